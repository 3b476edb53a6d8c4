//! Runs the compiler of a replay with options that make it show its work.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dbgkeep_driver::cache::fingerprint;
use dbgkeep_driver::compile::{Compile, CompileError, Product, Variant};
use dbgkeep_driver::scratch;
use dbgkeep_mir::dump::Pipeline;
use dbgkeep_mir::passes::{LAST_ON_IR, LIVE_DEBUG_VALUES};

use super::dumps::Dumps;
use crate::error::Error;
use crate::stock::{Build, Optimizer, stock_variant};

/// The first LLVM with a `-print-before-pass-number` that we have tried.
const FIRST_THAT_CHOOSES: u32 = 19;

const PASS_NUMBERS: &str = "-print-pass-numbers";

/// One way through the passes, with some functions watched.
pub(crate) struct Replay<'a> {
    pub build: &'a Build,
    variant: Variant<'a>,
    /// If there is one, `variant` is only the back end, and reads what this has made.
    optimizer: Option<Optimizer>,
    /// The IR from which the passes start.
    pub(super) input: PathBuf,
    pub(super) folder: PathBuf,
    /// The functions whose changes are printed. Empty means all.
    pub watched: Vec<String>,
}

/// The files that a run left.
pub(super) struct Run {
    pub output: PathBuf,
    pub messages: PathBuf,
}

impl<'a> Replay<'a> {
    /// The user's own compiler on the source itself, or a link-time pipeline on its whole module.
    pub fn of_source(build: &'a Build, watched: &[String]) -> Result<Self, Error> {
        let (input, folder) = (
            &build.module_path,
            fingerprint(&(&build.module_path, watched)),
        );
        let replay = Self {
            build,
            variant: stock_variant(&build.compile, &build.source),
            optimizer: None,
            input: input.clone(),
            folder: build.folder.subfolder(folder)?,
            watched: watched.to_vec(),
        };
        match &build.engine {
            Some(engine) if build.is_link_time() || build.optimizer.is_some() => {
                replay.with_engine(engine, build.optimizer.as_ref())
            }
            _ => Ok(replay),
        }
    }

    /// `None` if nothing here can take IR through the compiler's passes.
    pub fn of_ir(
        build: &'a Build,
        optimizer: Option<&Optimizer>,
        ir: &[u8],
        watched: &[String],
    ) -> Result<Option<Self>, Error> {
        let Some(engine) = &build.engine else {
            return Ok(None);
        };
        let folder = (build.folder).subfolder(fingerprint(&(ir, optimizer, watched)))?;
        let input = folder.join("input.ll");
        fs::write(&input, ir)?;
        let replay = Self {
            build,
            variant: engine.variant(&build.source),
            optimizer: None,
            input,
            folder,
            watched: watched.to_vec(),
        };
        replay.with_engine(engine, optimizer).map(Some)
    }

    fn with_engine(
        mut self,
        engine: &'a Compile,
        optimizer: Option<&Optimizer>,
    ) -> Result<Self, Error> {
        self.variant = stock_variant(engine, &self.build.source).reading_ir(&self.input);
        self.optimizer = optimizer.cloned();
        if optimizer.is_some() {
            let optimized = self
                .run(Product::Bitcode, &[PASS_NUMBERS], &self.watched)?
                .output;
            self.variant = self.variant.reading_ir(&optimized).back_end_only();
        }
        Ok(self)
    }

    /// Only the back end, on every function. `None` as for [`Self::of_ir`].
    pub fn of_back_end(build: &'a Build, ir: &[u8]) -> Result<Option<Self>, Error> {
        Ok(Self::of_ir(build, None, ir, &[])?.map(|replay| Self {
            variant: replay.variant.back_end_only(),
            ..replay
        }))
    }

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
    pub(super) fn pipeline(&self) -> Result<Pipeline, Error> {
        let has_mir = self.files_of(&self.listing_options(true), &self.watched);
        let run = self.listing_run(has_mir.messages.exists())?;
        Ok(Pipeline::parse(&fs::read(run.messages)?))
    }

    /// The classes of the optimiser's runs on a watched function.
    pub(super) fn optimizer_passes(&self) -> Result<Vec<String>, Error> {
        if self.optimizer.is_none() {
            return Ok(self.pipeline()?.optimizer);
        }
        let run = self.run(Product::Bitcode, &[PASS_NUMBERS], &self.watched)?;
        Ok(Pipeline::parse(&fs::read(run.messages)?).optimizer)
    }

    /// The object, and nothing printed.
    pub fn object(&self) -> Result<PathBuf, Error> {
        Ok(self.run(Product::Object, &[] as &[&str], &[])?.output)
    }

    fn listing_run(&self, wants_mir: bool) -> Result<Run, Error> {
        let options = self.listing_options(wants_mir);
        self.run(Product::Object, &options, &self.watched)
    }

    fn listing_options(&self, wants_mir: bool) -> Vec<String> {
        let stop = match wants_mir {
            true => format!("-stop-before={LIVE_DEBUG_VALUES}"),
            false => format!("-stop-after={LAST_ON_IR}"),
        };
        let numbers = can_choose_snapshots(self.build).then(|| PASS_NUMBERS.to_owned());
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
        let mut command;
        if let (Some(optimizer), Product::Bitcode) = (&self.optimizer, product) {
            command = optimizer.command();
            command.args(options);
            command
                .arg(&self.input)
                .arg("-o")
                .arg(output)
                .stdin(Stdio::null());
        } else {
            let variant = options.fold(self.variant.clone(), Variant::llvm_option);
            command = variant.quiet().command(product, output);
        }
        command.stdout(Stdio::null());
        command
    }
}

/// Whether the compiler can print the module at an optimiser pass of our choice.
pub(super) fn can_choose_snapshots(build: &Build) -> bool {
    build.version.llvm_major >= Some(FIRST_THAT_CHOOSES)
}
