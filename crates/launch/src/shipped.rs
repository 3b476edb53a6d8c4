//! A binary that was built without us, beside its build.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::project::{self, Project, Selection};
use dbgkeep_dwarf::edit::{File, Form};
use dbgkeep_ir::Module;
use dbgkeep_repair::Options;

use crate::library::{Absence, Library, Trust};
use crate::outcome::Repaired;
use crate::units::{Activity, Progress, Units};

pub struct Request<'a> {
    pub binary: &'a Path,
    /// `None` has it looked for.
    pub project: Option<Project>,
    pub cache: &'a Cache,
    /// The user vouches for the sources of which the binary records no checksum.
    pub has_same_sources: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ShippedError {
    #[error(transparent)]
    Binary(#[from] dbgkeep_dwarf::Error),
    #[error(transparent)]
    Project(#[from] project::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "no build was found for it\n\
         help: give `-p DIR`, the folder with compile_commands.json or Cargo.toml, or the command after `--`"
    )]
    NoBuild,
    #[error(
        "the build compiles none of its sources, such as {}\n\
         help: give the build that made it; for cargo, set the CARGO_PROFILE_* and RUSTFLAGS that it was built with",
        .0.display()
    )]
    OtherBuild(PathBuf),
}

pub struct Shipped {
    pub file: File,
    path: PathBuf,
    library: Library,
}

impl Shipped {
    pub fn open(request: Request, progress: Progress) -> Result<Self, ShippedError> {
        let file = File::open(request.binary)?;
        progress(Activity::FindingCommands);
        let found = || Project::of_binary(request.binary, &file.info, request.cache);
        let project = request
            .project
            .or_else(found)
            .ok_or(ShippedError::NoBuild)?;
        let trust = Trust {
            has_same_sources: request.has_same_sources,
            described: match &project {
                Project::Command(..) => Some(SystemTime::now()),
                Project::Database(path) => fs::metadata(path).and_then(|it| it.modified()).ok(),
                Project::Cargo(..) | Project::Recorded(_) => None,
            },
            has_just_run: false,
        };
        let compiles = project.usable_compiles(Selection::All, request.cache)?;
        Ok(Self {
            file,
            path: request.binary.to_owned(),
            library: Library::new(compiles, request.cache, trust)?,
        })
    }

    pub fn has_link_time_passes(&self) -> bool {
        self.library.compiles().iter().any(|it| it.settings.lto)
    }

    fn units(&self) -> Units<'_> {
        Units::new(&self.file, Some(&self.path), &self.library)
    }

    /// The binary with better debug info. With `only`, that is for the source that has the code at this address.
    pub fn repair(
        &self,
        only: Option<u64>,
        options: &Options,
        form: Form,
        progress: Progress,
    ) -> Result<(Vec<u8>, Repaired), ShippedError> {
        let only = only.and_then(|it| self.file.unit_at(it));
        let (bytes, repaired) = self.units().repair(only, options, form, progress)?;
        let is_foreign = repaired.units == 0
            && repaired
                .left
                .iter()
                .all(|it| it.absence == Absence::NotInBuild);
        match repaired.left.first().filter(|_| is_foreign) {
            Some(first) => Err(ShippedError::OtherBuild(first.source.clone())),
            None => Ok((bytes, repaired)),
        }
    }

    /// The module with a callee that [`Self::module_at`] left out, since it left no trace in the code.
    pub fn module_defining(&self, name: &str) -> Option<Arc<Module>> {
        self.library.module(self.library.definer(name)?).ok()
    }

    /// The unoptimised IR of the function at an address, and of the calls that were inlined into it.
    /// A local that came from another module has [`dbgkeep_ir::Import::SUFFIX`] in its name.
    pub fn module_at(
        &self,
        address: u64,
        progress: Progress,
    ) -> Result<Result<Arc<Module>, Absence>, ShippedError> {
        match self.file.unit_at(address) {
            Some(unit) => Ok(self.units().module_of(unit, progress)?),
            None => Ok(Err(Absence::NotInBuild)),
        }
    }
}
