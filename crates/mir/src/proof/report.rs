//! What the checker found.

use dbgkeep_ir::MdId;

use crate::{Instruction, Position};

/// The outcome of checking a function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many times a location was shown to be true at an instruction.
    pub proved: usize,
    /// At most one for each variable.
    pub unproved: Vec<Unproved>,
}

/// A location that a debugger would be given, and that may be wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unproved {
    pub variable: MdId,
    /// The `DBG_VALUE`.
    pub claim: Instruction,
    /// The first instruction at which it cannot be proved.
    pub at: Instruction,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// On some path no record has assigned the variable.
    Unassigned,
    /// On some path the last record, which is here, computes it another way or leaves it unavailable.
    OtherRecord(Position),
    /// On some path the place was last written here, and not with the variable's value.
    Overwritten(Position),
    /// On some path the place has held something else since the function was entered.
    NeverHeld,
    /// The stack or frame pointer that it counts from has moved since.
    FrameMoved,
}
