//! Why a project gives no compile commands.

use std::io;
use std::path::PathBuf;

use crate::compile::CompileError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{}: {}", .0.display(), .1)]
    Entry(PathBuf, CompileError),
    #[error("{}: {message}\nhelp: {help}", .path.display())]
    Unusable {
        path: PathBuf,
        message: String,
        help: &'static str,
    },
}
