//! How a run starts, and how it ends.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::input::Input;

/// How to start a program.
#[derive(Clone)]
#[non_exhaustive]
pub struct Launch {
    pub arguments: Vec<OsString>,
    /// What the program takes for its own name, if not its path.
    pub name: Option<OsString>,
    /// Added to our own environment.
    pub environment: Vec<(OsString, OsString)>,
    pub input: Input,
    /// The program is ended after running this long without a stop.
    pub timeout: Duration,
    pub schedule: Schedule,
    /// False loads everything where gdb would have it, if the system allows that.
    pub randomizes_addresses: bool,
    pub company: Company,
    /// Once this is set, the run ends as if the observer had seen enough.
    pub interrupt: Arc<AtomicBool>,
}

/// What a program has to do with the user and with other processes.
#[derive(Clone, Default)]
pub enum Company {
    /// Its output is discarded, and its children are ended with it.
    #[default]
    None,
    /// It runs as it would without us: with the terminal, with job control, and with children that are its own affair.
    Own(Box<Surroundings>),
}

#[derive(Clone, Default)]
pub struct Surroundings {
    /// Standard input, output and error.
    pub streams: [Stream; 3],
    pub folder: Option<PathBuf>,
    /// Taken out of our own environment.
    pub unset: Vec<OsString>,
}

#[derive(Clone, Default)]
pub enum Stream {
    /// Our own.
    #[default]
    Inherited,
    OurError,
    /// [`Launch::input`].
    Replayed,
    Null,
    File(Arc<File>),
}

/// Which thread runs when. Under the last two, threads run one at a time and each until it blocks,
/// so that a run can be repeated. The two put every pair of threads in opposite orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// The kernel decides.
    Free,
    /// A new thread waits until its parent blocks. Then the youngest goes first.
    ParentFirst,
    /// A new thread runs at once.
    ChildFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// It replaced itself with another program.
    Executed,
    TimedOut(Duration),
    /// The caller had seen enough.
    Abandoned,
}

/// The signals that a program's own instructions or `abort` raise.
pub(super) const CRASH_SIGNALS: [(i32, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGABRT, "SIGABRT"),
];

impl Ending {
    /// The name of the signal, if the program crashed.
    pub fn crash_signal(self) -> Option<&'static str> {
        let mut signals = CRASH_SIGNALS.into_iter();
        Some(
            signals
                .find(|&(signal, _)| self == Self::Signalled(signal))?
                .1,
        )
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
            schedule: Schedule::Free,
            randomizes_addresses: true,
            company: Company::None,
            interrupt: Arc::default(),
        }
    }
}
