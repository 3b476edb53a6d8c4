//! Compiles a source again with LLVM's dumps turned on, for the code after each pass.
//!
//! A [`Replay`] takes the whole source, or a slice of its IR, through the compiler's own passes.
//! A [`Timeline`] has its snapshots of IR, and [`MachineSteps`] those of machine code.

mod bisect;
mod checked;
mod dumps;
mod machine_steps;
mod print;
mod replay;
mod scope;
mod slice;

mod timeline;

pub(crate) use self::checked::{BUDGETS, CheckedReplay, can_replay_whole};
pub(crate) use self::machine_steps::{MachineStep, MachineSteps};
pub(crate) use self::replay::Replay;
pub(crate) use self::scope::ReplayScope;
pub(crate) use self::slice::{callees, isolate};

pub(crate) use self::timeline::Timeline;
