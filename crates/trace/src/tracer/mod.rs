//! Runs a program under `ptrace` and stops it at breakpoints.
//!
//! The program is the only process: it is ended as soon as it forks or starts a thread,
//! and the kernel ends it if we die.

mod input;
mod observe;
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    path = "unsupported.rs"
)]
mod process;
mod stop;
mod watchdog;

use std::ffi::OsString;
use std::fmt;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dbgkeep_dwarf::{Architecture, DebugInfo};

pub use self::input::Input;
pub use self::observe::observe_line;
use self::process::Process;
use self::stop::Breakpoints;
pub use self::stop::Stop;
use self::watchdog::Watchdog;

/// A program and its debug info.
pub struct Program {
    pub path: PathBuf,
    pub info: DebugInfo,
}

/// How to start a program. Its output is discarded.
#[derive(Clone)]
pub struct Launch {
    pub arguments: Vec<OsString>,
    /// What the program takes for its own name, if not its path.
    pub name: Option<OsString>,
    /// Added to our own environment.
    pub environment: Vec<(OsString, OsString)>,
    pub input: Input,
    /// The program is ended after running this long without a stop.
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    Forked,
    StartedThread,
    Executed,
    TimedOut(Duration),
    /// The caller had seen enough.
    Abandoned,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Read {
        path: PathBuf,
        cause: dbgkeep_dwarf::Error,
    },
    #[error(
        "{}: an object file or a shared library cannot be run; link its code into a program",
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
}

/// Why a traced process is not running.
enum Event {
    Trap,
    Signal(i32),
    Ended(Ending),
}

impl Program {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let path = path.to_owned();
        let info = match DebugInfo::open(&path) {
            Ok(info) => info,
            Err(cause) => return Err(Error::Read { path, cause }),
        };
        if info.entry_point().is_none() {
            return Err(Error::NotExecutable(path));
        }
        if info.architecture() != Architecture::X86_64 || !process::IS_SUPPORTED {
            return Err(Error::Unsupported(path));
        }
        Ok(Self { path, info })
    }

    /// Runs the program, and calls `on_stop` each time it reaches one of the file's `addresses`.
    pub fn trace(
        &self,
        launch: &Launch,
        addresses: impl IntoIterator<Item = u64>,
        on_stop: impl FnMut(&Stop) -> ControlFlow<()>,
    ) -> Result<Ending, Error> {
        let failed = |cause| Error::running(&self.path, cause);
        let process = Process::start(&self.path, launch).map_err(failed)?;
        let entry_point = self.info.entry_point().unwrap_or(0);
        let load_bias = (process.entry_point().map_err(failed)?).wrapping_sub(entry_point);
        let breakpoints = Breakpoints::insert(&process, load_bias, addresses).map_err(failed)?;
        let watchdog = Watchdog::start(process.killer(), launch.timeout);
        let ending = drive(&process, &breakpoints, &watchdog, on_stop);
        if watchdog.finish() {
            return Ok(Ending::TimedOut(launch.timeout));
        }
        ending.map_err(failed)
    }
}

/// Whether programs can be traced here. It tries with this program, which never gets to run.
pub fn check_permitted() -> Result<(), Error> {
    let this_program = std::env::current_exe().unwrap_or_default();
    if !process::IS_SUPPORTED {
        return Err(Error::Unsupported(this_program));
    }
    let started = Process::start(&this_program, &Launch::default());
    (started.map(drop)).map_err(|cause| Error::running(&this_program, cause))
}

impl Error {
    fn running(path: &Path, cause: io::Error) -> Self {
        match cause.raw_os_error() {
            Some(libc::EPERM | libc::ENOSYS) => Self::Forbidden(cause),
            _ => Self::Run {
                path: path.to_owned(),
                cause,
            },
        }
    }
}

fn drive(
    process: &Process,
    breakpoints: &Breakpoints,
    watchdog: &Watchdog,
    mut on_stop: impl FnMut(&Stop) -> ControlFlow<()>,
) -> io::Result<Ending> {
    let mut event = process.resume(0)?;
    loop {
        event = match event {
            Event::Ended(ending) => return Ok(ending),
            Event::Signal(signal) => process.resume(signal)?,
            Event::Trap => match breakpoints.stop()? {
                None => process.resume(libc::SIGTRAP)?,
                Some(stop) => {
                    watchdog.note_progress();
                    if on_stop(&stop).is_break() {
                        return Ok(Ending::Abandoned);
                    }
                    stop.resume()?
                }
            },
        }
    }
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            arguments: Vec::new(),
            name: None,
            environment: Vec::new(),
            input: Input::default(),
            timeout: Duration::from_secs(10),
        }
    }
}

/// Completes "the program ...".
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Signalled(libc::SIGSEGV) => write!(f, "crashed with SIGSEGV"),
            Self::Signalled(libc::SIGABRT) => write!(f, "crashed with SIGABRT"),
            Self::Signalled(libc::SIGFPE) => write!(f, "crashed with SIGFPE"),
            Self::Signalled(libc::SIGILL) => write!(f, "crashed with SIGILL"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::Forked => write!(f, "was ended when it forked"),
            Self::StartedThread => write!(f, "was ended when it started a thread"),
            Self::Executed => write!(f, "was ended when it called exec"),
            Self::TimedOut(after) => write!(f, "timed out after {after:?} without a stop"),
            Self::Abandoned => write!(f, "was ended early"),
        }
    }
}
