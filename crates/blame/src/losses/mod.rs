//! Ranks the passes of a compile by the variables and scope bytes that they finally cost.
//!
//! The stock object says where each variable has no location. A few stops stand for those bytes
//! (`sample`), and each is judged as `why` would judge it (`attribute`).

mod attribute;
mod report;
mod sample;

pub use self::report::{Example, FileLosses, LostVariable, Ranking, Row, Saved, Total};
use crate::replay::{self, Build, Cache};
use dbgkeep_driver::compile::{Compile, Source};
use dbgkeep_driver::llvm_tools::LlvmTools;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Replay(#[from] replay::Error),
    #[error(
        "replaying a Rust crate function by function takes clang {0}, the LLVM release of this rustc\n\
         help: install it, or name its folder with `--llvm-bin DIR`"
    )]
    NoClang(u32),
}

/// The losses of one source.
pub fn measure(compile: &Compile, source: &Source, tools: &LlvmTools) -> Result<FileLosses, Error> {
    let build = Build::new(compile, source, &Cache::default(), tools)?;
    let no_clang = || Error::NoClang(build.version.llvm_major.unwrap_or_default());
    let functions = sample::collect(&build.object);
    let culprits = attribute::attribute(&build, &functions)?.ok_or_else(no_clang)?;
    let blamed = functions
        .iter()
        .flatten()
        .zip(culprits.into_iter().flatten());
    Ok(FileLosses::new(&build, blamed))
}
