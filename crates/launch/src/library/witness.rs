//! Holds the binary's code against what the commands make, to catch other options and a binary from another build.
//!
//! The build's own product serves where it is newer than the description of the commands. Otherwise
//! the command runs again, which costs as much as the build did.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use dbgkeep_driver::cache::{self, fingerprint};
use dbgkeep_driver::compile::{self, Compile, Family, LastRun, Product, Role, Stage, joined};
use dbgkeep_driver::{scratch, stamps};
use dbgkeep_dwarf::edit::{Elf, Unit};
use dbgkeep_repair::{Binary, Witness};

use super::freshness::modified;
use super::{Absence, JobId, Library};

pub struct Witnesses<'a> {
    library: &'a Library,
    /// The command that links the binary, if the build has one and only its product has the final code.
    linker: Option<&'a Compile>,
    linked: OnceLock<Result<Option<Elf>, Absence>>,
}

impl<'a> Witnesses<'a> {
    pub fn new(library: &'a Library, binary: Option<&Path>) -> Self {
        let links = |it: &&Compile| {
            let is_archive = |kind: &String| ["lib", "rlib", "staticlib"].contains(&&**kind);
            let kinds = &it.settings.crate_types;
            let makes_code = it.family == Family::Rustc || it.settings.lto;
            makes_code
                && it.settings.stage == Stage::Link
                && (kinds.is_empty() || !kinds.iter().all(is_archive))
        };
        let linkers = Vec::from_iter(library.compiles.iter().filter(links));
        let linker = match linkers[..] {
            _ if library.trust.has_just_run => None,
            [only] if library.compiles.len() == 1 => Some(only),
            _ => binary
                .and_then(|binary| linkers.into_iter().find(|it| it.makes_rust_program(binary))),
        };
        Self {
            library,
            linker,
            linked: OnceLock::new(),
        }
    }

    /// Whether the user's build is up to date, and its product is the binary with this build id.
    pub fn is_built(&self, build_id: Option<&[u8]>) -> bool {
        let is_users = self
            .linker
            .is_some_and(|it| matches!(it.last_run, LastRun::Began(_)));
        let is_same = || matches!(self.linked(), Ok(Some(it)) if it.build_id() == build_id);
        self.library.trust.has_just_run || is_users && build_id.is_some() && is_same()
    }

    fn linked(&self) -> Result<Option<&Elf>, Absence> {
        let linked = self.linked.get_or_init(|| {
            let Some(linker) = self.linker else {
                return Ok(None);
            };
            let bytes = match self.own_product(linker) {
                Some(path) => fs::read(path).map_err(Absence::failed)?,
                None => link_again(linker)?,
            };
            // One that is stripped has no symbols to compare by.
            Ok(Elf::read(&bytes).ok())
        });
        linked.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn own_product(&self, compile: &Compile) -> Option<PathBuf> {
        let is_current = |path: &PathBuf| {
            let is_code = path.extension().is_none_or(|it| it != "rlib" && it != "a");
            is_code
                && modified(path)
                    .is_some_and(|made| self.library.trust.described.is_none_or(|it| it <= made))
        };
        compile.outputs().into_iter().find(is_current)
    }

    pub fn check_code(&self, binary: &Binary, unit: &Unit, id: JobId) -> Result<(), Absence> {
        let job = self.library.job(id);
        let settings = &job.compile.settings;
        let object;
        let elf = match self.linked()? {
            Some(linked) => linked,
            None if self.library.trust.has_just_run
                || settings.lto
                || job.compile.family == Family::Rustc =>
            {
                return Ok(());
            }
            None => {
                let own = self
                    .own_product(job.compile)
                    .filter(|_| settings.stage == Stage::Object && settings.sources.len() == 1);
                let bytes = own.map_or_else(
                    || self.compile_again(id),
                    |it| fs::read(it).map_err(Absence::failed),
                )?;
                object = Elf::read(&bytes).map_err(Absence::failed)?;
                &object
            }
        };
        match binary.first_difference(unit, &Witness::new(elf)) {
            Some(function) => Err(Absence::OtherCode(
                String::from_utf8_lossy(&function.linkage_name).into(),
            )),
            None => Ok(()),
        }
    }

    /// With link-time optimisation an object has no code yet, but the command must still give that object.
    pub fn check_bitcode(&self, id: JobId) -> Result<(), Absence> {
        let job = self.library.job(id);
        let settings = &job.compile.settings;
        let is_in_doubt = settings.lto
            && settings.stage == Stage::Object
            && job.compile.family == Family::Clang
            && self.own_product(job.compile).is_none();
        match &job.compile.outputs()[..] {
            [path]
                if is_in_doubt
                    && path.exists()
                    && fs::read(path).ok() != Some(self.compile_again(id)?) =>
            {
                Err(Absence::OtherCode(job.source.path.display().to_string()))
            }
            _ => Ok(()),
        }
    }

    /// The object is kept beside the IR, since it follows from that and from the command.
    fn compile_again(&self, id: JobId) -> Result<Vec<u8>, Absence> {
        let job = self.library.job(id);
        let words = Vec::from_iter(job.compile.words(&[Role::Other]));
        let key = (
            self.library.digest(id),
            words,
            stamps::tools_stamp(job.compile),
        );
        let kept = self
            .library
            .folder
            .join(fingerprint(&key))
            .with_extension("o");
        if let Ok(bytes) = cache::touch(&kept).and_then(|()| fs::read(&kept)) {
            return Ok(bytes);
        }
        let variant = job.compile.variant(job.source).quiet();
        let bytes = made_in_scratch(|output| {
            variant
                .run(Product::Object, output)
                .map_err(io::Error::other)
        })?;
        scratch::replace_file(&kept, &bytes).ok();
        Ok(bytes)
    }
}

fn link_again(compile: &Compile) -> Result<Vec<u8>, Absence> {
    made_in_scratch(|output| {
        let (mut command, folder) = (compile.bare_command(), output.parent().unwrap_or(output));
        command.args(compile.words(&[Role::Other, Role::Source, Role::Link, Role::Language]));
        if compile.settings.is_incremental {
            command.arg(joined("-Cincremental=", &folder.join("incremental")));
        }
        command
            .args(compile.linker_reports_into(folder))
            .arg("-o")
            .arg(output);
        compile::run(&mut command)
            .map(drop)
            .map_err(io::Error::other)
    })
}

fn made_in_scratch(make: impl FnOnce(&Path) -> io::Result<()>) -> Result<Vec<u8>, Absence> {
    let folder = scratch::folder().map_err(Absence::failed)?;
    let output = folder.path().join("output");
    make(&output)
        .and_then(|()| fs::read(output))
        .map_err(Absence::failed)
}
