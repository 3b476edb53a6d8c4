//! Why a value is not known.

/// Why one value is unknown, in an activation that is followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The source has not given it a value yet.
    NotAssigned,
    /// The front end's IR does not say where it is.
    NotDescribed,
    /// No variable or field of this name is in scope.
    NotInScope,
    /// It is behind a pointer that leads nowhere.
    BadAddress,
    /// The function is not passed one of its arguments, and its caller is not followed.
    Argument,
    /// The code does not keep what this function returns or writes.
    Call(String),
    /// The optimiser removed or split this global.
    Global(String),
    /// It depends on the address of an object that the code does not have.
    Address,
    /// Another thread changed memory while it was read.
    Shared,
    /// Inline assembly, fast floating-point arithmetic or an intrinsic that is not modelled.
    Operation,
    Lost(Loss),
}

/// Why an activation is not followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// It began before anyone asked for it.
    AlreadyRunning,
    /// With what the build said.
    NoSource(String),
    /// The code made a call, or passed an argument, that the source does not.
    Diverged(Option<Box<Divergence>>),
    /// The source branches on, or writes through, a value that is unknown for this reason.
    Undecided(Box<Gap>),
    /// The source does something that is not modelled.
    Unsupported,
    /// The source writes outside an object.
    Overrun,
    /// It runs too long without a call.
    TooLong,
    /// A debugger changed the program's state.
    Changed,
}

/// Each side's next call. An empty name stands for anything else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    pub line: u32,
    pub source: String,
    pub code: String,
}
