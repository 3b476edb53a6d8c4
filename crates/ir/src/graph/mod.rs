//! Order, dominators and loops of any control-flow graph: IR, MIR or machine code.
//!
//! Nodes are named by the caller's own [`Id`](crate::Id) type. Nothing here recurses.

mod dominators;
mod edges;
mod loops;
mod order;
mod paths;

pub use dominators::DominatorTree;
pub use edges::Graph;
pub use loops::{Loop, Loops};
pub(crate) use order::Order;
pub use paths::Paths;
