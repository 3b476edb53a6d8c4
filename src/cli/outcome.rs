//! How a command that returned no error ended.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done,
    /// A gate has findings.
    Findings,
    /// Some of the work could not be done, and the command has said why.
    Failed,
    /// The exit status of a compiler that was run on the user's behalf.
    Compiler(u8),
    /// The exit status of the worker process, which ran the command.
    Supervised(u8),
}
