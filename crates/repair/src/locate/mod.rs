//! Turns what is proved about a function into new locations and call-site values.
//!
//! `solve` searches for a formula, the checker accepts it or not, and `emit` writes it as DWARF.

mod calls;
mod dump;
mod emit;
mod explain;
mod formulas;
mod function;
mod globals;
mod implausible;
mod list;
mod pieces;
mod pointers;
mod promoted;
mod solve;
mod stale;
mod unproved;
mod variable;
mod views;

pub use calls::CallRepair;
pub use dump::dump;
pub use function::{FunctionRepair, repair};
pub use list::covering;
pub use stale::lags;
