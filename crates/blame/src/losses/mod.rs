//! Ranks the passes of a compile by the variables and scope bytes that they finally cost.
//!
//! The stock object says where each variable has no location. A few stops stand for those bytes
//! (`sample`), and each goes through the searches of `why` (`attribute`).

mod attribute;
mod report;
mod sample;

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::{Compile, Source};
use dbgkeep_driver::llvm_tools::LlvmTools;

pub use self::report::{Example, FileLosses, LostVariable, Ranking, Row, Saved, Total};
use crate::error::Error;
use crate::stock::{Builds, LinkTime};

/// The losses of one source.
pub fn measure(compile: &Compile, source: &Source, tools: &LlvmTools) -> Result<FileLosses, Error> {
    if compile.settings.lto {
        return Err(Error::Lto);
    }
    let cache = Cache::default();
    let builds = Builds::new(&[], None, &cache, tools);
    let build = builds.of((compile, source))?;
    let no_clang = || Error::NoClang(build.version.llvm_major.unwrap_or_default());
    let functions = sample::collect(&build.object);
    let culprits = attribute::attribute(&build, &functions)?.ok_or_else(no_clang)?;
    let blamed = functions
        .iter()
        .flatten()
        .zip(culprits.into_iter().flatten());
    let link_time = LinkTime::of(&builds, &build)?;
    let objects = build.final_objects(link_time.as_ref());
    Ok(FileLosses::new(&build, &objects, blamed))
}
