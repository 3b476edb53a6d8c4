//! What the user asks.

use std::path::PathBuf;

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_trace::tracer::Launch;

#[derive(Clone, Default)]
pub struct Question {
    pub file: PathBuf,
    pub line: u32,
    /// A name or a path; without one, every variable in scope.
    pub variable: Option<String>,
    /// Only the copies of the line in machine functions whose name contains this.
    pub function: Option<String>,
    /// How to run the program; without it, nothing of the user's is executed.
    pub launch: Option<Launch>,
    /// The folder for a reproducer of the first fault.
    pub reproducer: Option<PathBuf>,
    pub cache: Cache,
    pub tools: LlvmTools,
}

/// What the work on a question has just begun.
pub enum Activity<'a> {
    Compiling,
    RunningProgram,
    /// For the variable or the part with this path.
    RunningSnapshots(&'a str),
    /// On the machine function with this name.
    ReplayingFunction(&'a str),
    ReplayingLine,
}

pub type Progress<'a> = &'a (dyn Fn(Activity) + Sync);
