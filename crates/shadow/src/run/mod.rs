//! The interpreter. It runs the source ahead of the code, until it needs to know what the code does.

mod arena;
mod arithmetic;
mod builtins;
mod calls;
mod constants;
mod memory;
mod midway;
mod quick;
mod state;
mod step;
mod values;
mod world;

pub use arena::{Byte, is_synthetic, word_of};
pub use calls::Allocator;
pub use memory::{Access, Passing};
pub use state::{Pause, PendingCall, Run};
pub use world::{Shared, World};
