//! Gathers the IR of a build, and delivers its outputs with repaired debug info.
//!
//! [`cc`] does so while the compiler runs. The other modules hold what does not depend on when it is done.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod archive;
pub mod cc;
mod ir_dump;
mod object;
mod outcome;
mod slots;

/// What a repair is asked for, and what it says about its work.
pub mod report {
    pub use dbgkeep_repair::{
        Evidence, EvidenceSet, Gap, Objection, Obstacle, Options, ProvedPart, Report, Restatement,
        Span, Verdict,
    };
}
pub use outcome::{Delivery, Obstacle, Outcome, Refusal, Repaired};
pub use slots::Slots;
