//! Stack frames: where their objects are, and debug instructions that name them by index.

mod bases;
mod index;
mod layout;

pub(crate) use bases::{BaseTrack, Bases};
pub use index::{rewrite, run};
pub(crate) use layout::{Base, FrameAddress};
pub use layout::{FrameLayout, Placement};
