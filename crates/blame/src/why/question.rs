//! What the user asks.

use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::project::Project;
use dbgkeep_trace::tracer::Launch;

use crate::stock::ShippedBinary;

pub struct Question {
    pub position: Position,
    /// A name or a path; without one, every variable in scope.
    pub variable: Option<String>,
    /// The build. For a binary, it is looked for if there is none.
    pub project: Option<Project>,
    /// The folder for a reproducer of the first fault.
    pub reproducer: Option<PathBuf>,
    pub cache: Cache,
    pub tools: LlvmTools,
    /// This program, with which a repair is tried.
    pub dbgkeep: PathBuf,
}

impl Question {
    pub(super) fn shipped(&self, binary: &Path) -> ShippedBinary {
        ShippedBinary {
            path: binary.to_owned(),
            project: self.project.clone(),
            cache: self.cache.clone(),
        }
    }
}

/// Where the user stands.
pub enum Position {
    Line(AtLine),
    Address(AtAddress),
    /// In the thread that got the signal. Frames count as in gdb; without one, the first in the program's own code.
    Core {
        binary: PathBuf,
        core: PathBuf,
        frame: Option<usize>,
    },
}

pub struct AtLine {
    pub file: PathBuf,
    pub line: u32,
    pub binary: Option<PathBuf>,
    /// Only the copies of the line in machine functions whose name contains this.
    pub function: Option<String>,
    /// How to run the program; without it, nothing of the user's is executed.
    pub launch: Option<Launch>,
}

pub struct AtAddress {
    pub binary: PathBuf,
    /// As in the file, or from the start of `section`.
    pub address: u64,
    pub section: Option<String>,
    pub is_return_address: bool,
    /// Only the frame that lies so many inlined calls inside the machine function.
    pub inlined_depth: Option<usize>,
    pub seen: Seen,
}

/// What the user's debugger makes of the variables at an address, by their names.
#[derive(Default)]
pub struct Seen {
    pub readable: Vec<String>,
    pub unreadable: Vec<String>,
    /// Each with the debugger's message.
    pub failing: Vec<(String, String)>,
}

/// What the work on a question has just begun.
pub enum Activity<'a> {
    FindingCommands,
    Compiling,
    RunningProgram,
    /// For the variable or the part with this path.
    RunningSnapshots(&'a str),
    /// On the machine function with this name.
    ReplayingFunction(&'a str),
    ReplayingLine,
    TryingAdvice,
}

pub type Progress<'a> = &'a (dyn Fn(Activity) + Sync);
