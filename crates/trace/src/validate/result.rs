//! The result of a validation. Its serialised fields are the command's JSON.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::tracer::{Ending, ModuleId, ThreadId};

/// The `variable` of a finding about the calling frame.
pub const CALLER: &str = "@caller";
/// The `variable` of a finding about a stop on a line that the program does not run.
pub const LINE: &str = "@line";

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// Samples in which both builds show a value.
    pub compared: usize,
    /// Those of them that are in calling frames.
    pub compared_in_calling_frames: usize,
    /// Samples in which only the reference shows a value.
    pub missing: usize,
    /// One for each variable and line, in the order of the source.
    pub wrong: Vec<Finding>,
    /// Values on which gdb 13 dies, one for each variable. Later releases print them.
    pub aborts_gdb_13: Vec<Finding>,
    /// Stops that were paired with one of the reference's.
    pub matched_stops: usize,
    /// The threads in which there was such a stop.
    pub threads: usize,
    pub left_out: LeftOut,
    /// Whether a run was cut short.
    pub partial: bool,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    /// If [`super::Options::keeps_samples`]: every sample that is compared or missing, and as right
    /// each pointer that points somewhere in both builds. Builds with the same code have the same keys.
    #[serde(skip)]
    pub samples: Vec<Sample>,
}

/// One variable at one stop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Sample {
    pub module: ModuleId,
    pub address: u64,
    pub thread: ThreadId,
    /// Which of the thread's hits of the address, counted from 1.
    pub hit: u32,
    /// 0 for the innermost frame, 1 for the one that it is inlined into or called from, and so on.
    pub frame: usize,
    /// For a pointee, `*` and the pointer's name.
    pub variable: Arc<str>,
    pub subject: Subject,
    pub is_calling_frame: bool,
    pub verdict: Verdict,
    /// Each scalar that the debugger shows: its offset in bits, and its value. All addresses count as one value.
    pub shown: Vec<(u64, u128)>,
    /// The offsets of the scalars that are wrong, or on which the debugger fails.
    pub wrong: Vec<u64>,
    pub aborts_gdb_13: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    /// A parameter, or a local or static variable of a function.
    Variable,
    /// What such a variable points or refers to.
    Pointee,
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Wrong,
    Missing,
    /// Some fields or elements are right, and the rest missing.
    Partial,
    Right,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub kind: Kind,
    /// A name, a path such as `task.retries` or `node->next`, [`CALLER`] or [`LINE`].
    pub variable: String,
    /// The variable with which the path starts.
    #[serde(skip)]
    pub root: String,
    /// As [`dbgkeep_dwarf::Part::path`], within the subject.
    #[serde(skip)]
    pub part: String,
    #[serde(skip)]
    pub subject: Subject,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub shown: String,
    pub expected: String,
    /// At how many stops on the line it is wrong. The other fields describe one of them.
    pub stops: usize,
    /// Whether the function is waiting for a call to return.
    pub calling_frame: bool,
    /// The executable or library that holds `address`.
    pub module: PathBuf,
    /// Where the program is stopped.
    pub address: u64,
    /// In the order of their start, counted from 1.
    pub thread: usize,
    pub hit: u32,
    /// Commands that show it.
    pub gdb: Vec<String>,
    pub lldb: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    Value,
    /// A pointer that points nowhere, or elsewhere than it should.
    Pointer,
    /// The debugger prints an error in place of the value.
    Error,
    Caller,
    Line,
    Abort,
}

/// Counts of samples, except for the stops.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    pub uninitialized: usize,
    pub addresses: usize,
    /// Two runs of one build disagree.
    pub unstable: usize,
    /// The line itself, or code that was moved across it, assigns the variable.
    pub unsettled: usize,
    /// The reference is known to describe the variable wrongly.
    pub faulty_reference: usize,
    pub unmatched_stops: usize,
    /// Stops at which the frame has too many variables to read them all.
    pub crowded_stops: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    CutShort {
        program: PathBuf,
        ending: Ending,
    },
    /// The tested build's, then the reference's.
    DifferentEndings([(PathBuf, Ending); 2]),
    OptimizedReference(PathBuf),
    /// clang's unoptimised coroutine shows a parameter as it was passed, whatever it is assigned.
    StaleParameter {
        function: String,
        variable: String,
    },
    NotFollowed(Unfollowed),
}

/// Code that ran, and was not checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unfollowed {
    /// The debug info of an executable or a library cannot be read.
    Undescribed { module: PathBuf, cause: String },
    /// It has line tables only.
    NoVariables(PathBuf),
    /// Both builds load this very file.
    SharedLibrary(PathBuf),
    /// The reference has none of its lines.
    NoCounterpart(PathBuf),
    /// Functions that were compiled without debug info, by their symbols.
    Functions(Vec<String>),
    /// So many children went on in the program's code after a fork.
    Children(usize),
    /// So many threads had stops, none of which could be paired.
    Threads(usize),
}
