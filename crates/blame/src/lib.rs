//! Finds the LLVM pass that lost or broke debug info.
//!
//! A question flows one way, and each stage uses only those above it:
//!
//! | stage | answers |
//! |---|---|
//! | `stock` | What does the user's own command make? |
//! | `locate` | Where is this copy of a line, and its variable, in DWARF, in IR and in machine code? |
//! | `symptom` | What does a debugger show there? |
//! | `snapshots` | What did the code look like after each pass? |
//! | `verdict` | Does one snapshot still have the variable or the line? |
//! | `cause` | Which pass follows the last good snapshot? |
//! | `reproducer` | Which `opt` or `llc` command repeats that step? |
//!
//! [`why`] takes one line through all of them, and [`losses`] takes samples of a whole file.
//! [`pipeline`] needs none of them: it compares the modules between all passes of an `opt` command.
//! Their results are data, from which the command line makes its sentences.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod losses;
pub mod pipeline;
pub mod why;

mod cause;
mod error;
mod locate;
mod reproducer;
mod snapshots;
mod stock;
mod symptom;
mod verdict;

pub use cause::{Blame, Cause, Held, Need, Overwrite, Pass, Reason, Stage, Step, Whereabouts};
pub use error::Error;
pub use reproducer::{NoReproducer, Written};
pub use symptom::{RunRemark, Shown, Symptom};
pub use verdict::{Loss, Verdict};
