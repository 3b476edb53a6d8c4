//! Reads what LLVM prints while its passes run: banners, lists of passes, and machine functions.
//!
//! A dump of a machine function is not MIR: it has no metadata, but spells out each location and
//! variable name. One run gives a dump for every pass, where MIR would take a run for each.

mod function;
mod instruction;
mod messages;
mod names;
mod numbering;

pub use function::{MachineDump, Position};
pub use instruction::{Instruction, LineColumn};
pub use messages::{Banner, BisectedPass, Pipeline, is_banner, running_pass};
pub use names::VariableNames;
pub use numbering::Numbering;
