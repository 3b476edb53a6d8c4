//! Takes compile commands from a project. Each build system has a module with a `compiles` function.

mod cargo;
mod database;
mod error;
mod includes;
pub mod records;
mod selection;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use dbgkeep_dwarf::DebugInfo;

pub use self::cargo::record_if_wrapper;
use self::cargo::{MANIFEST, is_cargo};
use self::database::FILE_NAME as DATABASE;
pub use self::error::Error;
pub use self::selection::Selection;
use crate::cache::Cache;
use crate::compile::Compile;
use crate::paths::is_named;

/// A build, and the way to learn its commands.
#[derive(Clone, Debug)]
pub enum Project {
    /// A compiler's command line, and the folder in which it runs.
    Command(Vec<OsString>, PathBuf),
    /// The same for cargo.
    Cargo(Vec<OsString>, PathBuf),
    Database(PathBuf),
    /// The sources of a binary, for whose commands `cc` may have left records.
    Recorded(Vec<PathBuf>),
}

impl Project {
    pub fn of_command(words: &[OsString]) -> Result<Self, Error> {
        let kind = if is_cargo(words) {
            Self::Cargo
        } else {
            Self::Command
        };
        Ok(kind(words.to_vec(), env::current_dir()?))
    }

    /// `folder` may also be the database itself. For cargo, the place of `binary` tells the profile.
    pub fn in_folder(folder: &Path, binary: Option<&Path>) -> Result<Self, Error> {
        let whole: PathBuf = env::current_dir()?.join(folder).components().collect();
        if whole.is_file() {
            Ok(Self::Database(whole))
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
            let words = binary
                .and_then(|binary| cargo::command_for(&std::path::absolute(binary).ok()?, &whole));
            let release = || ["cargo", "build", "--release"].map(Into::into).into();
            Ok(Self::Cargo(words.unwrap_or_else(release), whole))
        } else {
            Ok(Self::Database(whole.join(DATABASE)))
        }
    }

    /// The build at or above the binary's folder, or else above the folders in which its units were
    /// compiled, or else the one that `cc` has seen.
    pub fn of_binary(binary: &Path, info: &DebugInfo, cache: &Cache) -> Option<Self> {
        let binary = fs::canonicalize(binary).ok()?;
        let units = info.compile_units();
        // A dependency is compiled in its own package, and the units of the program itself come first.
        let folders = units
            .iter()
            .map(|unit| Path::new(&unit.folder))
            .filter(|it| it.is_absolute());
        let is_rust = units.iter().any(|unit| unit.codegen_unit.is_some());
        let describes_it = |folder: &&Path| {
            folder
                .join(if is_rust { MANIFEST } else { DATABASE })
                .exists()
        };
        let mut starts = binary.parent().into_iter().chain(folders);
        match starts.find_map(|start| start.ancestors().find(describes_it)) {
            Some(folder) => Self::in_folder(folder, Some(&binary)).ok(),
            None => {
                let sources = BTreeSet::from_iter(units.iter().map(|it| it.source_path()));
                let is_recorded = |it: &PathBuf| records::find(cache, it).is_some();
                let recorded = Vec::from_iter(sources.into_iter().filter(is_recorded));
                (!recorded.is_empty()).then_some(Self::Recorded(recorded))
            }
        }
    }

    /// Each compile can fail on its own, as that of a tool that we do not know does.
    pub fn compiles(
        &self,
        selection: Selection,
        cache: &Cache,
    ) -> Result<Vec<Result<Compile, Error>>, Error> {
        Ok(match self {
            Self::Command(words, directory) => vec![Ok(Compile::parse(words, directory)?)],
            Self::Cargo(words, directory) => {
                let compiles = cargo::compiles(words, directory, selection, cache)?;
                compiles.into_iter().map(Ok).collect()
            }
            Self::Database(path) => database::compiles(path, selection)?,
            Self::Recorded(sources) => {
                let mut compiles =
                    Vec::from_iter(sources.iter().filter_map(|it| records::find(cache, it)));
                if let Selection::WithCodeFrom(file) = selection {
                    let is_own = |it: &Compile| {
                        (it.settings.sources.iter())
                            .any(|source| is_named(file, &it.directory.join(&source.path)))
                    };
                    compiles.sort_by_key(|it| !is_own(it));
                }
                compiles.into_iter().map(Ok).collect()
            }
        })
    }

    /// Fails only if there are compiles and none can be used.
    pub fn usable_compiles(
        &self,
        selection: Selection,
        cache: &Cache,
    ) -> Result<Vec<Compile>, Error> {
        let mut all = self.compiles(selection, cache)?;
        if all.iter().any(Result::is_ok) {
            all.retain(Result::is_ok);
        }
        all.into_iter().collect()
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
