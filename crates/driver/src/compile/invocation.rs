//! Finds the compiler in a command, behind assignments and launchers.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::{CompileError, Family, stem, version};
use crate::llvm_tools::on_path;

/// Programs that run the rest of their command line as a compiler.
const LAUNCHERS: &[&str] = &[
    "dbgkeep",
    "ccache",
    "sccache",
    "distcc",
    "icecc",
    "buildcache",
    "env",
];

/// Options that only rustc has.
#[rustfmt::skip]
const RUSTC_OPTIONS: &[&str] = &["-vV", "--crate-name", "--crate-type", "--edition", "--emit", "--print"];

/// A compiler with its arguments as they were typed.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub program: OsString,
    /// Variables that it gets besides ours.
    pub environment: Vec<(OsString, OsString)>,
    pub arguments: Vec<OsString>,
}

impl Invocation {
    pub fn parse(words: &[OsString], directory: &Path) -> Result<Self, CompileError> {
        let mut environment = Vec::new();
        let mut words = words.iter();
        let program = loop {
            let word = words.next().ok_or(CompileError::Empty)?;
            if let Some((name, value)) = assignment(word) {
                environment.push((name.into(), value.into()));
            } else if stem(word) == "dbgkeep" && words.as_slice().first().is_some_and(|w| w == "cc")
            {
                words.next();
            } else if !LAUNCHERS.contains(&stem(word)) {
                break locate(word, directory);
            }
        };
        Ok(Self {
            program,
            environment,
            arguments: words.as_slice().to_vec(),
        })
    }

    /// Cargo puts `RUSTC_WORKSPACE_WRAPPER`, which can have any name, before the compiler.
    pub fn without_workspace_wrapper(mut self, directory: &Path) -> Self {
        let is_program = |word: &OsString| {
            let name = word.to_string_lossy();
            !name.starts_with(['-', '+', '@'])
                && !name.ends_with(".rs")
                && (name.contains('/') || on_path(&name).is_some())
        };
        if let [compiler, option, ..] = &self.arguments[..]
            && option == "--crate-name"
            && is_program(compiler)
        {
            self.program = locate(&self.arguments.remove(0), directory);
        }
        self
    }

    /// Starts no process unless the compiler's name, such as `cc`, leaves its family open.
    pub fn family(&self, directory: &Path) -> Result<Family, CompileError> {
        // After a prefix that we do not know, the first argument is the compiler and not an option.
        let may_be_rustc = self
            .arguments
            .first()
            .is_some_and(|first| first.as_encoded_bytes().starts_with(b"-"))
            && are_rustc_arguments(&self.arguments);
        version::family(&self.program, may_be_rustc, directory)
    }
}

/// Whether some word is an option that only rustc has.
pub fn are_rustc_arguments(words: &[OsString]) -> bool {
    let mut names = words
        .iter()
        .filter_map(|word| word.to_str()?.split('=').next());
    names.any(|name| RUSTC_OPTIONS.contains(&name))
}

/// `NAME=VALUE` in front of a command.
fn assignment(word: &OsStr) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.to_str()?
        .split_once('=')
        .filter(|(name, _)| !name.is_empty() && is_name(name))
}

/// What a relative program path means in a child with another folder differs between systems.
fn locate(program: &OsStr, directory: &Path) -> OsString {
    match Path::new(program).components().count() {
        1 => program.to_owned(),
        _ => directory.join(program).into(),
    }
}
