//! Why a question cannot be answered, and what to do next.

use std::io;
use std::path::PathBuf;

use crate::replay;
use dbgkeep_driver::compile::CompileError;
use dbgkeep_trace::{tracer, validate};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Replay(#[from] replay::Error),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Path(#[from] dbgkeep_dwarf::PathError),
    #[error(transparent)]
    Validate(#[from] validate::Error),
    #[error(transparent)]
    Trace(#[from] tracer::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "the command compiles no source file\nhelp: give the command that compiles the file, not the one that links it"
    )]
    NoSource,
    #[error(
        "the command compiles nothing from {file}, only {sources}\n\
         help: check the name, or give the command that compiles that file or uses its code",
        file = .file.display()
    )]
    NotInCommand { file: PathBuf, sources: String },
    #[error("{file} could be {candidates}\nhelp: give more of its path", file = .file.display())]
    AmbiguousFile { file: PathBuf, candidates: String },
    #[error("{file} has only {lines} lines", file = .file.display())]
    PastTheEnd { file: PathBuf, lines: usize },
    #[error("no local variable `{name}` is in scope at line {line}\nhelp: {help}")]
    NoVariable {
        name: String,
        line: u32,
        help: String,
    },
    #[error("no copy of the line is in a function named `{name}`\nhelp: it is in {functions}")]
    NoFunction { name: String, functions: String },
    #[error(
        "`--run` needs a command that makes a program\n\
         help: {0}; or leave out `--run`, which only wrong values need"
    )]
    NoProgram(&'static str),
    #[error(
        "several programs use this library, and `--run` needs one\n\
         help: choose it, as in `-- cargo build --release --bin NAME`"
    )]
    SeveralPrograms,
    #[error("{}: {message}\nhelp: {help}", .path.display())]
    Project {
        path: PathBuf,
        message: String,
        help: &'static str,
    },
}
