//! Reports a program's variables at some lines, or at its crash, as its source has them.

mod backtrace;
mod crash;
mod lines;

pub use dbgkeep_shadow::{
    Condition, Frame, Gap, Loss, Place, PlanError, Query, Shown, ShownVariable, SyntaxError,
    VariablePath,
};

pub use self::crash::{Cause, Crash, CrashOutcome, watch_crash};
pub use self::lines::{Hit, Subject, Summary, Watch, watch_lines};
use crate::tracer;

#[derive(Debug)]
pub enum Error {
    Trace(tracer::Error),
    /// With the index of the line.
    Plan(usize, PlanError),
    /// No watched line has a variable of this name.
    NoVariable(String),
}

/// What a user should know while the program runs.
#[derive(Debug)]
pub enum Note {
    /// This function makes calls in a loop, and each costs two hidden stops.
    Looping(String),
    /// The source of this function has run for seconds without a call.
    Slow(String),
    /// An activation of this function is not followed from here on.
    Lost(String, Loss),
    /// The program has crashed, and runs again.
    SecondRun,
}

pub trait Audience {
    /// False if no more are wanted.
    fn hit(&mut self, hit: Hit) -> bool;
    fn note(&mut self, note: Note);
}
