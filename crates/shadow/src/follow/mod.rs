//! Keeps the source in step with the code, for each activation of the functions that are followed.

mod ahead;
mod arguments;
mod follower;
mod host;
mod inspect;
mod matching;
mod midway;
mod shadow;
mod visits;

pub use follower::Follower;
pub use host::{Listener, Report, Stop, Traps};
pub use inspect::Kept;
