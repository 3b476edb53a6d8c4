//! Runs one build and records its stops.

mod budget;
mod chain;
mod history;
mod recorder;
mod recording;
mod snapshot;
mod stack;

pub use self::chain::{ChainId, Chains};
pub use self::history::{Moment, Past, Step};
pub use self::recorder::{Recorder, Reference, Role};
pub use self::recording::{Backtrace, Call, CallingFrame, Hit, Recording, StopKind, Thread};
pub use self::snapshot::{ANY_ADDRESS, Scalar, Snapshot, Value};
