//! Gathers the IR of a build, and delivers its outputs with repaired debug info.
//!
//! [`cc`] does so while the compiler runs, and [`Shipped`] for a binary that was built without us.
//! Both take the IR of a linked file from a `library`.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod archive;
pub mod cc;
mod ir_dump;
mod library;
mod object;
mod outcome;
mod shipped;
mod slots;
mod units;

/// What a repair is asked for, and what it says about its work.
pub mod report {
    pub use dbgkeep_repair::{
        Evidence, EvidenceSet, Gap, Objection, Obstacle, Options, ProvedPart, Report, Restatement,
        Span, Verdict,
    };
}
pub use dbgkeep_dwarf::edit::Form;
pub use library::Absence;
pub use outcome::{Delivery, LeftUnit, Obstacle, Outcome, Refusal, Repaired};
pub use shipped::{Request, Shipped, ShippedError};
pub use slots::Slots;
pub use units::{Activity, Progress};
