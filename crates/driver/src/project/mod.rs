//! Takes compile commands from a project. Each build system has a module with a `compiles` function.

mod cargo;
mod database;
mod error;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

pub use self::cargo::record_if_wrapper;
use self::cargo::{MANIFEST, is_cargo};
use self::database::FILE_NAME as DATABASE;
pub use self::error::Error;
use crate::cache::Cache;
use crate::compile::Compile;

/// The compiles of a command line, or of the project in `folder`. With `file`, only those that
/// may have code from it, the likeliest first.
pub fn compiles(
    words: &[OsString],
    folder: Option<&Path>,
    file: Option<&Path>,
    cache: &Cache,
) -> Result<Vec<Compile>, Error> {
    let here = std::env::current_dir()?;
    let Some(folder) = folder else {
        return match is_cargo(words) {
            true => cargo::compiles(words, &here, file, cache),
            false => Ok(vec![Compile::parse(words, &here)?]),
        };
    };
    let whole: PathBuf = here.join(folder).components().collect();
    if whole.is_file() {
        database::compiles(&whole, file)
    } else if !is_project(&whole)
        && let Some(nearby) = project_near(&whole)
    {
        Err(Error::Unusable {
            path: whole,
            message: format!(
                "no {DATABASE} or {MANIFEST} is here, but one is in {}",
                nearby.display()
            ),
            help: "if that is the build you mean, give its folder to `-p`",
        })
    } else if whole.join(MANIFEST).exists() && !whole.join(DATABASE).exists() {
        let words = ["cargo", "build", "--release"].map(Into::into);
        cargo::compiles(&words, &whole, file, cache)
    } else {
        database::compiles(&whole.join(DATABASE), file)
    }
}

fn is_project(folder: &Path) -> bool {
    folder.join(DATABASE).exists() || folder.join(MANIFEST).exists()
}

/// A build folder just below, or a project above. A CMake build's own database is the one to make.
fn project_near(folder: &Path) -> Option<PathBuf> {
    if folder.join("CMakeCache.txt").exists() {
        return None;
    }
    let below = fs::read_dir(folder).ok()?.flatten();
    let builds = below.map(|entry| entry.path());
    let build = builds.filter(|path| path.join(DATABASE).exists()).min();
    build.or_else(|| Some(folder.ancestors().find(|above| is_project(above))?.into()))
}
