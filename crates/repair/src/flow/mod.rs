//! Symbolic execution of a whole function, for source and machine code alike.

mod graph;
mod solve;
mod state;

pub use graph::{Graph, loop_bit};
pub use solve::{Flow, Induction, Semantics};
pub use state::{Access, Cell, Place, State};
