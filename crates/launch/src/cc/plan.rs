//! Decides, before the compiler starts, what there is to do for a command.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::SystemTime;
use std::{env, fs};

use dbgkeep_driver::compile::{
    Compile, CompileError, DebugLevel, Family, Invocation, Jobs, LastRun, Settings, Stage,
    linker_output,
};
use dbgkeep_repair::Options;

use super::{clang, link, rustc};
use crate::outcome::{Delivery, Obstacle, Outcome, Refusal, guarded};

pub enum Plan {
    /// The command makes no debug info of variables.
    Nothing,
    /// The outcome is known already.
    Report(Delivery),
    Clang(clang::Build),
    Link(Box<link::Build>),
    Rustc(Box<rustc::Build>),
}

impl Plan {
    /// Also gives the command, if it is one to record. It begins at `began`.
    pub fn of(
        program: &OsString,
        arguments: &[OsString],
        began: SystemTime,
    ) -> (Self, Option<Compile>) {
        let mut compile = None;
        let plan = Self::decide(program, arguments, began, &mut compile);
        (
            plan,
            compile
                .filter(|it| it.settings.stage != Stage::NoCode && !it.settings.sources.is_empty()),
        )
    }

    fn decide(
        program: &OsString,
        arguments: &[OsString],
        began: SystemTime,
        seen: &mut Option<Compile>,
    ) -> Self {
        let words: Vec<_> = [program].into_iter().chain(arguments).cloned().collect();
        let directory = env::current_dir().unwrap_or(".".into());
        let Ok(invocation) = Invocation::parse(&words, &directory) else {
            return Self::Nothing;
        };
        // Where the compiler cannot tell us, the words alone say whether the user should hear of it.
        let refuse = |refusal| {
            let families = [Family::Clang, Family::Rustc].into_iter();
            let mut readings = families.filter_map(|family| {
                let settings = Compile::of(invocation.clone(), family, &directory)
                    .ok()?
                    .settings;
                let is_meant = |path: &Path| {
                    family != Family::Rustc || path.extension().is_some_and(|it| it == "rs")
                };
                let source = settings
                    .sources
                    .iter()
                    .find(|source| is_meant(&source.path));
                source
                    .filter(|_| makes_debug_info(&settings))
                    .map(|source| source.path.clone())
            });
            readings.next().map_or(Self::Nothing, |source| {
                Self::Report(Delivery::refused(source, refusal))
            })
        };
        // Whoever reads a pipe first takes its contents from the compiler.
        if let Some(pipe) = invocation.arguments.iter().find_map(|word| stream_in(word)) {
            let is_response_file = |word: &OsString| {
                word.as_bytes().strip_prefix(b"@") == Some(pipe.as_os_str().as_bytes())
            };
            return match invocation.arguments.iter().any(is_response_file) {
                true => Self::Report(Delivery::refused(pipe, Obstacle::Stream)),
                false => refuse(Obstacle::Stream.into()),
            };
        }
        let is_direct = invocation.arguments.len() == arguments.len();
        guarded(|| Self::ask(invocation.clone(), is_direct, &directory, began, seen))
            .unwrap_or_else(refuse)
    }

    fn ask(
        invocation: Invocation,
        is_direct: bool,
        directory: &Path,
        began: SystemTime,
        seen: &mut Option<Compile>,
    ) -> Result<Self, Refusal> {
        let invocation = invocation.without_workspace_wrapper(directory);
        let family = invocation.family(directory).map_err(|error| match error {
            CompileError::UnknownCompiler(name) => Obstacle::UnknownCompiler(name.into()).into(),
            other => Refusal::from(other),
        })?;
        let mut compile = Compile::of(invocation.clone(), family, directory);
        if let Ok(compile) = &mut compile {
            compile.last_run = LastRun::Began(began);
            // A crate without debug info still leads to those that it depends on.
            *seen = (family == Family::Rustc || compile.settings.debug == DebugLevel::Full)
                .then(|| compile.clone());
        }
        match (family, compile) {
            (Family::Gcc, _) => Err(Obstacle::NotLlvm.into()),
            (Family::Flang | Family::Opt | Family::Llc, _) => {
                Err(Obstacle::UnknownCompiler(invocation.program.into()).into())
            }
            (Family::Rustc, compile) => Self::for_rustc(compile?),
            // Asking takes as long as a small compile, so spare the commands that only link or preprocess.
            (Family::Clang, Ok(compile))
                if compiles_nothing(&compile) && !link::is_awaited(&compile) =>
            {
                Ok(Self::Nothing)
            }
            (Family::Clang, compile) => {
                Self::for_clang(invocation, compile.ok(), is_direct, directory)
            }
        }
    }

    fn for_clang(
        invocation: Invocation,
        compile: Option<Compile>,
        is_direct: bool,
        directory: &Path,
    ) -> Result<Self, Refusal> {
        let jobs = Jobs::of(&invocation, directory)?;
        if jobs.jobs.is_empty() {
            return Err(Obstacle::UnknownCompiler(invocation.program.into()).into());
        }
        let obstacle = clang::obstacle(&jobs.jobs);
        let awaits_link = matches!(obstacle, Some(Obstacle::Lto | Obstacle::SplitDwarf));
        if let Some(linker) = clang::linker(&jobs.jobs)
            && let Some(mut compile) =
                compile.filter(|it| awaits_link || obstacle.is_none() && link::is_awaited(it))
            && let Some(output) =
                linker_output(&linker.arguments, &jobs.directory).filter(|it| it != "/dev/null")
        {
            // The options may be in a file that only clang has read.
            compile.settings.lto |= obstacle == Some(Obstacle::Lto);
            return Ok(Self::Link(Box::new(link::Build::new(compile, output))));
        }
        let Some(subject) = clang::subject(&jobs) else {
            return Ok(Self::Nothing);
        };
        if awaits_link {
            let (file, outcome) = (subject, Outcome::AwaitsLink(false));
            return Ok(Self::Report(Delivery { file, outcome }));
        }
        Ok(
            match clang::Build::new(jobs, invocation, is_direct, subject.clone()) {
                Ok(build) => Self::Clang(build),
                Err(refusal) => Self::Report(Delivery::refused(subject, refusal)),
            },
        )
    }

    fn for_rustc(compile: Compile) -> Result<Self, Refusal> {
        if !makes_debug_info(&compile.settings) {
            return Ok(Self::Nothing);
        }
        let file = compile.settings.sources[0].path.clone();
        Ok(match rustc::Build::new(compile) {
            Ok(Ok(build)) => Self::Rustc(Box::new(build)),
            Ok(Err(outcome)) => Self::Report(Delivery { file, outcome }),
            Err(refusal) => Self::Report(Delivery::refused(file, refusal)),
        })
    }

    /// What the user's own run gets besides its arguments.
    pub fn added_arguments(&self) -> Vec<OsString> {
        match self {
            Self::Clang(build) => build.added_arguments(),
            _ => Vec::new(),
        }
    }

    pub fn may_have_caused_failure(&self) -> bool {
        matches!(self, Self::Clang(build) if build.may_have_caused_failure())
    }

    /// Whether there is a second run, and it needs nothing from the first.
    pub fn can_run_beside(&self) -> bool {
        match self {
            Self::Nothing | Self::Report(_) | Self::Link(_) => false,
            Self::Clang(build) => build.can_run_beside(),
            Self::Rustc(_) => true,
        }
    }

    pub fn run_again(&mut self) -> Result<(), Refusal> {
        match self {
            Self::Nothing | Self::Report(_) | Self::Link(_) => Ok(()),
            Self::Clang(build) => build.run_again(),
            Self::Rustc(build) => {
                build.run_again();
                Ok(())
            }
        }
    }

    pub fn subject(&self) -> Option<&Path> {
        match self {
            Self::Nothing => None,
            Self::Report(delivery) => Some(&delivery.file),
            Self::Clang(build) => Some(&build.subject),
            Self::Link(build) => Some(&build.output),
            Self::Rustc(build) => Some(build.source()),
        }
    }

    pub fn refused(self, refusal: Refusal) -> Self {
        (self.subject()).map_or(Self::Nothing, |file| {
            Self::Report(Delivery::refused(file, refusal))
        })
    }

    pub fn deliver(self, began: SystemTime, options: &Options) -> Vec<Delivery> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Report(delivery) => vec![delivery],
            Self::Clang(build) => build.deliver(options),
            Self::Link(build) => build.deliver(options),
            Self::Rustc(build) => build.deliver(began, options),
        }
    }
}

fn makes_debug_info(settings: &Settings) -> bool {
    let is_discarded = settings.output.as_deref() == Some(Path::new("/dev/null"));
    let is_plain_listing = settings.stage == Stage::Listing && settings.optimization == "0";
    settings.debug == DebugLevel::Full
        && settings.stage != Stage::NoCode
        && !settings.sources.is_empty()
        && !is_plain_listing
        && !is_discarded
}

fn compiles_nothing(compile: &Compile) -> bool {
    let is_linkable = |argument: &OsString| {
        let name = argument.to_string_lossy();
        name.starts_with('-')
            || name.ends_with(".o")
            || name.ends_with(".a")
            || name.contains(".so")
    };
    let only_links = compile.settings.sources.is_empty()
        && compile
            .arguments
            .iter()
            .all(|argument| is_linkable(&argument.words[0]));
    compile.settings.stage == Stage::NoCode || only_links
}

/// The pipe or device that a word names, by itself or after `@` or `=`.
pub fn stream_in(word: &OsStr) -> Option<&Path> {
    let last = word.as_bytes().rsplit(|byte| b"@=".contains(byte)).next()?;
    let paths = [word, OsStr::from_bytes(last)].map(Path::new);
    let is_stream = |path: &&Path| {
        *path != Path::new("/dev/null")
            && fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
    };
    paths.into_iter().find(is_stream)
}
