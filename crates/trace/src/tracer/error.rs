//! Why a program cannot be traced, or its core file opened.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Read {
        path: PathBuf,
        cause: dbgkeep_dwarf::Error,
    },
    #[error(
        "{}: an object file or a shared library cannot be run; give a program that uses its code",
        .0.display()
    )]
    NotExecutable(PathBuf),
    #[error("{}: only x86-64 programs can be run, and only on x86-64 Linux", .0.display())]
    Unsupported(PathBuf),
    #[error(
        "tracing is forbidden here ({0}); in a container allow ptrace (--cap-add=SYS_PTRACE), \
         set kernel.yama.ptrace_scope to 0 or 1, and do not run under another tracer"
    )]
    Forbidden(io::Error),
    #[error("cannot run {}: {cause}", path.display())]
    Run { path: PathBuf, cause: io::Error },
    #[error("cannot attach to process {process}: {cause}")]
    Attach { process: u32, cause: io::Error },
    #[error("process {process} runs another file than {}, or an earlier build of it", path.display())]
    OtherProcess { process: u32, path: PathBuf },
    #[error("{}: {cause}", path.display())]
    Core { path: PathBuf, cause: CoreError },
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CoreError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not the core file of an x86-64 Linux program")]
    NotCore,
    #[error("the core file is damaged or cut short: it describes no thread")]
    Damaged,
    #[error("this is the core file of another program, or of another build")]
    OtherProgram,
}

impl Error {
    pub(super) fn running(path: &Path, cause: io::Error) -> Self {
        match cause.raw_os_error() {
            Some(libc::EPERM | libc::ENOSYS) => Self::Forbidden(cause),
            _ => Self::Run {
                path: path.to_owned(),
                cause,
            },
        }
    }
}
