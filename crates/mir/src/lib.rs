//! LLVM machine IR and its debug values.
//!
//! [`read`] and [`write`] take MIR for any target. For x86-64 and AArch64, [`frame`] rewrites frame
//! indices, [`live_debug_values`] takes the place of LLVM's pass of that name, and [`proof`] checks
//! what it emits. [`dump`] reads what LLVM prints between its passes, and [`passes`] has the facts
//! about those.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod dump;
pub mod frame;
pub mod live_debug_values;
pub mod passes;
pub mod proof;
pub mod target;

mod cfg;
mod model;
mod passable;
mod refusal;
mod scopes;
mod text;

pub use cfg::{Cfg, control_flow};
pub use model::{
    Block, DebugValue, Frame, Instruction, Kind, MachineFunction, MirFile, Operand, Position, Slot,
    SlotAccess, StackObject, Substitution, Symbol,
};
pub use refusal::Refusal;
pub use text::{ReadError, read, write};
