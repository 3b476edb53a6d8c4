//! Which location a lost variable can truly be given.
//!
//! Nothing is carried through LLVM's passes. For each function of an object or a linked file:
//!
//! 1. `source` runs the front end's IR symbolically, which gives each variable's value at each
//!    source position;
//! 2. `machine` runs the code, which gives what each register and slot holds at each instruction;
//! 3. `propose` guesses how the two line up, and `check` proves which of the source's unknowns then
//!    equal which of the machine's, and for how long;
//! 4. `locate` solves for each variable in terms of what the machine still holds, and writes the
//!    formulas that the checker accepts;
//! 5. `vet` cuts or restates whatever a debugger would misread, in our locations and the compiler's.
//! 6. `lines` mends the line table, from the same match between source and code.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod analysis;
mod binary;
mod check;
mod expression;
mod flow;
mod gather;
mod ids;
mod inlined_entries;
mod lines;
mod locate;
mod machine;
mod meaning;
mod memo;
mod object;
mod only;
mod passing;
mod position;
mod program;
mod propose;
mod report;
mod signature;
mod source;
mod sources;
mod stack;
mod statics;
mod symbol_name;
mod tail_calls;
mod term;
#[cfg(test)]
mod tests;
mod unmerge;
mod vet;

pub use binary::Binary;
pub use gather::UnitRepair;
pub use lines::{Activation, MergedCall, Origin, SourceFrame, Stack};
pub use machine::Witness;
pub use machine::{Slot, argument_slots};
pub use memo::{Keys, Memo, Recalled};
pub use object::{dump, repair};
pub use report::{
    Evidence, EvidenceSet, Explanation, Gap, Obstacle, Options, ProofStep, ProvedPart, Report,
    Restatement, Skipped, Span, Stats, Verdict,
};
pub use signature::{Passing, signature};
pub use sources::Sources;
pub use statics::Statics;
pub use symbol_name::{is_rust as is_rust_symbol, original as original_symbol};
pub use unmerge::separate_merged_variables;
pub use vet::Objection;
