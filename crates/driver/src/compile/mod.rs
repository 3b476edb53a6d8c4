//! A user's own compile command: what it does, and variants of it that leave their files alone.

mod c_family;
mod flang;
mod invocation;
mod ir_tool;
mod jobs;
mod linker;
mod response_file;
mod rustc;
mod variant;
mod version;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use invocation::{Invocation, are_rustc_arguments};
pub use jobs::{Job, Jobs};
pub use linker::{linker_output, linker_reports_into};
pub use variant::{Product, Variant, run};
pub use version::Version;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("the compile command is empty\nhelp: give it after `--`, as in `-- clang -g -O2 a.c`")]
    Empty,
    #[error(
        "`{0}` is not a compiler that dbgkeep knows\n\
         help: give the clang, flang, rustc, opt or llc command itself; `make V=1` and `ninja -v` print it"
    )]
    UnknownCompiler(String),
    #[error("cannot read the response file {}: {source}", path.display())]
    ResponseFile { path: PathBuf, source: io::Error },
    #[error(
        "cannot run `{program}`: {cause}\nhelp: `dbgkeep doctor` lists the compilers that are installed"
    )]
    Start { program: String, cause: io::Error },
    #[error("`{program}` failed ({status}):\n{messages}")]
    Failed {
        program: String,
        status: ExitStatus,
        messages: String,
    },
    #[error("{0}\nhelp: make the command work on its own first; it runs in {folder}", folder = .1.display())]
    OwnCommand(Box<CompileError>, PathBuf),
}

impl CompileError {
    /// Marks a failure as one of the user's own command, and not of a variant that we made of it.
    pub fn of_own_command(self, directory: &Path) -> Self {
        match self {
            Self::Failed { .. } => Self::OwnCommand(Box::new(self), directory.to_owned()),
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    Clang,
    Gcc,
    Rustc,
    Flang,
    /// LLVM's optimiser, on IR.
    Opt,
    /// LLVM's back end, on IR.
    Llc,
}

impl Family {
    pub fn takes_only_ir(self) -> bool {
        matches!(self, Self::Opt | Self::Llc)
    }
}

/// How far the command takes its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// No machine code: `-E`, `-fsyntax-only`, `--version`, `--emit=metadata`.
    NoCode,
    /// Assembly or LLVM IR.
    Listing,
    Object,
    /// A program or, for rustc, a library of any kind.
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugLevel {
    None,
    LineTables,
    Full,
}

/// What an argument is for, which decides the variants that keep it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A file that the compiler turns into LLVM IR.
    Source,
    /// An object, a library, an assembly file or an option for the linker.
    Link,
    /// `-x LANGUAGE` or `--`, which say how to take the words after them.
    Language,
    /// Says which outputs to write, or where.
    Output,
    /// Writes another file (dependencies, an incremental cache) or shapes the compiler's messages.
    SideEffect,
    Other,
}

/// An option with its value, or an input.
#[derive(Clone, Debug)]
pub struct Argument {
    pub words: Vec<OsString>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// As the command spells it: relative to [`Compile::directory`].
    pub path: PathBuf,
    /// The `-x` that is in force for it.
    pub language: Option<OsString>,
}

/// One `KIND` or `KIND=PATH` of rustc's `--emit`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Emit {
    pub kind: String,
    pub path: Option<PathBuf>,
}

/// What the arguments ask for.
#[derive(Clone, Debug)]
pub struct Settings {
    pub sources: Vec<Source>,
    pub stage: Stage,
    /// `-o`.
    pub output: Option<PathBuf>,
    /// rustc's `--out-dir`.
    pub output_folder: Option<PathBuf>,
    /// rustc's `-C extra-filename`.
    pub output_suffix: String,
    /// rustc's `--emit`s.
    pub emits: Vec<Emit>,
    /// Whether rustc has `-C incremental`.
    pub is_incremental: bool,
    pub debug: DebugLevel,
    pub splits_dwarf: bool,
    /// `0`, `1`, `2`, `3`, `s`, `z`, `g` or `fast`.
    pub optimization: String,
    /// Whether code is generated at link time.
    pub lto: bool,
    /// rustc's `-C codegen-units`, where it is given.
    pub codegen_units: Option<u32>,
    /// rustc's `--crate-type`s; none means a program.
    pub crate_types: Vec<String>,
    /// The target triple, where it is given.
    pub target: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            stage: Stage::Link,
            output: None,
            output_folder: None,
            output_suffix: String::new(),
            emits: Vec::new(),
            is_incremental: false,
            debug: DebugLevel::None,
            splits_dwarf: false,
            optimization: "0".to_owned(),
            lto: false,
            codegen_units: None,
            crate_types: Vec::new(),
            target: None,
        }
    }
}

/// One run of a compiler.
#[derive(Clone, Debug)]
pub struct Compile {
    /// The compiler itself, without any launcher in front of it.
    pub program: OsString,
    pub family: Family,
    /// Where it runs.
    pub directory: PathBuf,
    /// Variables that it gets besides ours.
    pub environment: Vec<(OsString, OsString)>,
    /// With response files expanded.
    pub arguments: Vec<Argument>,
    pub settings: Settings,
    /// Whether the user runs it through `dbgkeep cc`.
    pub is_repaired: bool,
    pub last_run: LastRun,
    /// Its outputs are in a build of our own, with the sources that build scripts made for it.
    pub own_folder: Option<PathBuf>,
}

/// What the project knows about the user's own run of a compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LastRun {
    Unknown,
    Began(SystemTime),
    /// Its inputs have changed since.
    Outdated,
}

impl Compile {
    pub fn parse(words: &[OsString], directory: &Path) -> Result<Self, CompileError> {
        let invocation = Invocation::parse(words, directory)?.without_workspace_wrapper(directory);
        let family = invocation.family(directory)?;
        let mut launchers = words
            .iter()
            .take_while(|it| !it.as_encoded_bytes().starts_with(b"-"));
        Ok(Self {
            is_repaired: launchers.any(|it| stem(it) == "dbgkeep"),
            ..Self::of(invocation, family, directory)?
        })
    }

    /// Reads the arguments as a compiler of `family` would.
    pub fn of(
        invocation: Invocation,
        family: Family,
        directory: &Path,
    ) -> Result<Self, CompileError> {
        let Invocation {
            program,
            environment,
            arguments,
        } = invocation;
        let words = response_file::expand(&arguments, family, directory)?;
        let (arguments, settings) = match family {
            Family::Clang | Family::Gcc => c_family::classify(words),
            Family::Flang => flang::classify(words),
            Family::Opt | Family::Llc => ir_tool::classify(words),
            Family::Rustc => rustc::classify(words),
        };
        Ok(Self {
            program,
            family,
            directory: directory.to_owned(),
            environment,
            arguments,
            settings,
            is_repaired: false,
            last_run: LastRun::Unknown,
            own_folder: None,
        })
    }

    /// Asks the compiler, which takes some tens of milliseconds.
    pub fn version(&self) -> Result<Version, CompileError> {
        version::ask(self)
    }

    /// The compiler in its folder and environment, with no arguments yet.
    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(&self.directory)
            .envs(self.environment.iter().cloned());
        command
    }

    /// The words of the arguments that have one of these roles, in order.
    pub fn words<'a>(&'a self, roles: &'a [Role]) -> impl Iterator<Item = &'a OsString> {
        self.arguments
            .iter()
            .filter(|argument| roles.contains(&argument.role))
            .flat_map(|argument| &argument.words)
    }

    pub fn is_optimized(&self) -> bool {
        self.settings.optimization != "0"
    }

    /// Whether rustc is asked for any crate type but a program.
    pub fn is_rust_library(&self) -> bool {
        self.settings.crate_types.iter().any(|kind| kind != "bin")
    }

    pub fn crate_name(&self) -> Option<&str> {
        self.values_of("--crate-name").next()
    }

    /// The values of a long option, joined to it or in the next word.
    fn values_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        (self.arguments.iter()).filter_map(move |argument| match &argument.words[..] {
            [option, value] if option == name => value.to_str(),
            [joined] => joined.to_str()?.strip_prefix(name)?.strip_prefix('='),
            _ => None,
        })
    }

    /// The files of the crates that rustc is told of.
    pub fn externs(&self) -> impl Iterator<Item = PathBuf> {
        (self.values_of("--extern"))
            .filter_map(|it| Some(self.directory.join(it.split_once('=')?.1)))
    }

    /// The value of a variable of the environment, as the compiler gets it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.environment.iter().rfind(|it| it.0 == name);
        own.map(|it| it.1.clone())
            .or_else(|| std::env::var_os(name))
    }

    /// The files that it may write code to. rustc's can depend on attributes in the source.
    pub fn outputs(&self) -> Vec<PathBuf> {
        let named = match self.family {
            Family::Rustc => rustc::outputs(self),
            _ => c_family::outputs(&self.settings),
        };
        named.iter().map(|it| self.directory.join(it)).collect()
    }

    /// Whether it is the rustc that links a file of this name, to which cargo may have added a hash.
    pub fn makes_rust_program(&self, binary: &Path) -> bool {
        let stem = binary
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace('-', "_");
        let is_archive = |kind: &String| kind == "lib" || kind == "rlib";
        let kinds = &self.settings.crate_types;
        let is_named = |name: &str| {
            let rest = stem
                .strip_prefix(name)
                .or_else(|| stem.strip_prefix("lib")?.strip_prefix(name));
            rest.is_some_and(|hash| hash.is_empty() || hash.len() == "_0123456789abcdef".len())
        };
        self.family == Family::Rustc
            && (kinds.is_empty() || !kinds.iter().all(is_archive))
            && self.crate_name().is_none_or(is_named)
    }

    /// Without optimisation rustc would turn on its checks, which may change what the program does.
    pub fn unoptimized_flags(&self) -> Vec<&'static str> {
        if self.family != Family::Rustc {
            return vec!["-O0", "-w"];
        }
        let is_chosen = (self.words(&[Role::Other]))
            .any(|word| word.to_string_lossy().contains("debug-assertions"));
        let checks = (self.is_optimized() && !is_chosen).then_some("-Cdebug-assertions=off");
        ["-Copt-level=0"].into_iter().chain(checks).collect()
    }

    /// Whether rustc may cut the crate into several LLVM modules.
    pub fn has_several_codegen_units(&self) -> bool {
        let Settings {
            stage,
            codegen_units,
            ..
        } = self.settings;
        self.family == Family::Rustc && codegen_units.map_or(stage == Stage::Link, |n| n > 1)
    }
}

fn stem(program: &OsStr) -> &str {
    let name = Path::new(program).file_name().and_then(OsStr::to_str);
    name.unwrap_or_default().trim_end_matches(".exe")
}

/// An option with a path joined to it.
pub fn joined(option: &str, path: &Path) -> OsString {
    let mut word = OsString::from(option);
    word.push(path);
    word
}

#[cfg(test)]
mod tests;

/// Every source of a project, with the command that compiles it.
pub fn sources_of(compiles: &[Compile]) -> impl Iterator<Item = (&Compile, &Source)> {
    compiles.iter().flat_map(|compile| {
        compile
            .settings
            .sources
            .iter()
            .map(move |source| (compile, source))
    })
}
