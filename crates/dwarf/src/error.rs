//! The errors of this crate, each with the next step for the user.

use std::io;
use std::path::PathBuf;

use crate::allowance::Exceeded;

/// Why a file's debug info cannot be read. The caller names the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not an ELF file; give an executable, a shared library or an object file")]
    NotElf,
    #[error("this is an archive; give one of its objects (`ar x`) or a program linked with it")]
    Archive,
    #[error("this is LLVM bitcode, which has no DWARF yet; link it, or compile without -flto")]
    Bitcode,
    #[error("{0} are not supported")]
    Unsupported(&'static str),
    #[error("damaged ELF file: {0}")]
    Elf(String),
    #[error(
        "no debug info: the file was stripped; use the file from before `strip`, \
         or link without -s (cargo: `strip = false` and `debug = true` in the profile)"
    )]
    Stripped,
    #[error(
        "no debug info: the file was built without -g, or its debug sections were stripped; \
         compile with -g (cargo: `debug = true` in the profile)"
    )]
    NoDebugInfo,
    #[error(
        "the debug info was stripped into `{0}`, and no matching file of that name was found; \
         put it beside the binary"
    )]
    DebugFileMissing(String),
    #[error(
        "the split debug info `{}` is missing or from another build; \
         put it, or a .dwp package, beside the binary", .0.display()
    )]
    SplitFileMissing(PathBuf),
    #[error("its debug info is in a separate file; write a new one of those with `--debug-file`")]
    SeparateDebugFile,
    #[error("damaged DWARF in the unit at offset {unit_offset:#x}: {cause}")]
    Dwarf {
        unit_offset: usize,
        cause: gimli::Error,
    },
    #[error("damaged file: its sections, lists or names add up to far more than its size allows")]
    OutOfProportion,
    #[error(
        "damaged DWARF in the unit at offset {unit_offset:#x}: entries nest more than {MAX_DEPTH} deep"
    )]
    TooDeep { unit_offset: usize },
    #[error("the functions have too many variables and lines to list each variable on each line")]
    TooMuchToList,
}

/// Why one unit cannot be read.
#[derive(Clone, Copy)]
pub(crate) enum UnitError {
    Dwarf(gimli::Error),
    TooDeep,
    OutOfProportion,
}

impl UnitError {
    pub fn at(self, unit_offset: usize) -> Error {
        match self {
            Self::Dwarf(cause) => Error::Dwarf { unit_offset, cause },
            Self::TooDeep => Error::TooDeep { unit_offset },
            Self::OutOfProportion => Error::OutOfProportion,
        }
    }
}

impl From<gimli::Error> for UnitError {
    fn from(cause: gimli::Error) -> Self {
        Self::Dwarf(cause)
    }
}

impl From<Exceeded> for UnitError {
    fn from(_: Exceeded) -> Self {
        Self::OutOfProportion
    }
}

impl From<Exceeded> for Error {
    fn from(_: Exceeded) -> Self {
        Self::OutOfProportion
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Elf(error.to_string())
    }
}

/// Walks up a chain of scopes are bounded by this.
pub(crate) const MAX_DEPTH: usize = 2048;
