//! Runs the compiler of a replay with options that make it show its work.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::dumps::Dumps;
use super::passes::Passes;
use super::{Build, Error, LIVE_DEBUG_VALUES, can_choose_snapshots, fingerprint};
use dbgkeep_driver::compile::{CompileError, Product, Variant};
use dbgkeep_driver::scratch;

/// One way through the passes, with some functions watched.
pub(crate) struct Replay<'a> {
    pub(super) build: &'a Build,
    pub(super) variant: Variant<'a>,
    /// The IR from which the passes start.
    pub(super) input: PathBuf,
    pub(super) folder: PathBuf,
    /// None means all.
    pub watched: Vec<String>,
}

/// The files that a run left.
pub(super) struct Run {
    pub output: PathBuf,
    pub messages: PathBuf,
}

impl Replay<'_> {
    pub fn input_bytes(&self) -> io::Result<usize> {
        Ok(fs::metadata(&self.input)?.len() as usize)
    }

    /// Frees the disk space of its dumps.
    pub fn discard(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.folder)
    }

    /// The MIR file in front of `livedebugvalues`.
    pub fn final_mir(&self) -> Result<Vec<u8>, Error> {
        Ok(fs::read(self.listing_run(true)?.output)?)
    }

    /// The MIR file in front of a machine pass: `NAME`, or `NAME,N` for its later runs.
    pub fn mir_before(&self, pass: &str) -> Result<Vec<u8>, Error> {
        let run = self.run(Product::Object, &[&format!("-stop-before={pass}")], &[])?;
        Ok(fs::read(run.output)?)
    }

    /// The list comes free with [`Self::final_mir`]. Without that, a shorter run makes it.
    pub(super) fn passes(&self) -> Result<Passes, Error> {
        let has_mir = self.files_of(&self.listing_options(true), &self.watched);
        let run = self.listing_run(has_mir.messages.exists())?;
        Ok(Passes::parse(&fs::read(run.messages)?))
    }

    fn listing_run(&self, wants_mir: bool) -> Result<Run, Error> {
        let options = self.listing_options(wants_mir);
        self.run(Product::Object, &options, &self.watched)
    }

    fn listing_options(&self, wants_mir: bool) -> Vec<String> {
        let stop = match wants_mir {
            true => format!("-stop-before={LIVE_DEBUG_VALUES}"),
            false => STOP_AT_MACHINE_CODE.to_owned(),
        };
        let numbers = can_choose_snapshots(self.build).then(|| "-print-pass-numbers".to_owned());
        ([stop, "-debug-pass=Arguments".to_owned()].into_iter())
            .chain(numbers)
            .collect()
    }

    pub(super) fn dumps(
        &self,
        product: Product,
        options: &[impl AsRef<str>],
        functions: &[String],
    ) -> Result<Dumps, Error> {
        Ok(Dumps::index(
            &self.run(product, options, functions)?.messages,
        )?)
    }

    /// Runs the compiler, unless an earlier question did. Its dumps are only of `functions`.
    pub(super) fn run(
        &self,
        product: Product,
        options: &[impl AsRef<str>],
        functions: &[String],
    ) -> Result<Run, Error> {
        let run = self.files_of(options, functions);
        if !run.messages.exists() {
            let scratch = scratch::folder_in(&self.folder)?;
            let [output, messages] = ["output", "messages"].map(|name| scratch.path().join(name));
            let mut command = self.command(product, options, functions, &output);
            let status = (command.stderr(File::create(&messages)?).status())
                .map_err(|cause| CompileError::start(&command, cause))?;
            if !status.success() {
                return Err(CompileError::failed(&command, status, &fs::read(messages)?).into());
            }
            fs::rename(output, &run.output)?;
            fs::rename(messages, &run.messages)?;
        }
        Ok(run)
    }

    fn files_of(&self, options: &[impl AsRef<str>], functions: &[String]) -> Run {
        let options: Vec<_> = options.iter().map(AsRef::as_ref).collect();
        let stem = self.folder.join(fingerprint(&(options, functions)));
        Run {
            output: stem.with_extension("out"),
            messages: stem.with_extension("messages"),
        }
    }

    pub(super) fn command(
        &self,
        product: Product,
        options: &[impl AsRef<str>],
        functions: &[String],
        output: &Path,
    ) -> Command {
        // The system limits the length of one argument.
        let filters: Vec<_> = (functions.chunks(64))
            .map(|names| format!("-filter-print-funcs={}", names.join(",")))
            .collect();
        let options = (options.iter().map(AsRef::as_ref)).chain(filters.iter().map(String::as_str));
        let variant = options.fold(self.variant.clone(), Variant::llvm_option);
        let mut command = variant.quiet().command(product, output);
        command.stdout(Stdio::null());
        command
    }
}

/// Every target's last pass on IR.
pub(super) const STOP_AT_MACHINE_CODE: &str = "-stop-after=stack-protector";
