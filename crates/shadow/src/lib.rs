//! Runs a function's source in the shadow of its optimised code, to know the values that the code has lost.
//!
//! **The idea.** A function's values follow from its arguments, the memory that it reads and the
//! results of its calls. So when the program enters the function, an interpreter starts on the IR
//! that the front end made, with the real arguments. It reads the program's memory and keeps its own
//! writes to itself, until it comes to a call that the code makes too. There it waits. When the code
//! has made that call, the interpreter takes the result and runs on. It passes every line with all of
//! its variables, however the optimiser has unrolled, merged or deleted the code between two calls.
//!
//! **The check.** A *landmark* is a call, a return or an atomic update. At each, the code must do what
//! the source is waiting for, with the same arguments. Only then are the lines since the last one
//! reported. If it does not, the activation is *lost*, and its values are unknown from there on.
//! An input that cannot be had is unknown too, and so is all that follows from it.
//!
//! **What it assumes.** The code is a correct translation of the IR, and the program has no data race.
//! At a landmark, memory holds what the source's does, but for stores that the code is seen not to have made.
//!
//! | Folder | Knows |
//! |---|---|
//! | `code` | the linked file: symbols, landmarks, and how arguments are really passed |
//! | `source` | the IR, in a form that is quick to run |
//! | `run` | the interpreter and its memory |
//! | `show` | variables, and their values as text |
//! | `follow` | keeps the two in step, for each activation of each thread |
//!
//! It starts no process, and writes nothing to the program. This crate is internal: the stable
//! interface is what the `dbgkeep` crate exports.

mod binary;
mod code;
mod follow;
mod plan;
mod reasons;
mod run;
mod show;
mod source;

pub use binary::{Binary, Sources};
pub use dbgkeep_ir::Module;
pub use follow::{Follower, Kept, Listener, Report, Stop, Traps};
pub use plan::{Plan, PlanError};
pub use reasons::{Divergence, Gap, Loss};
pub use run::is_synthetic;
pub use show::{
    Condition, Frame, Hit, Query, Shown, ShownVariable, SyntaxError, VariablePath,
    unknown_variables,
};
pub use source::Place;
