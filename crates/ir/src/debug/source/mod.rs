//! The source program's variables and types, as typed views of their metadata nodes.
//!
//! Like [`Node`](crate::Node), the views cope with broken debug info: what is absent or of the
//! wrong kind is `None`. Types can refer to themselves, so a walk over them needs a limit or a
//! set of the ids that it has seen.

mod types;
mod variables;

pub use self::types::{DebugType, Dimension, Enumerator, Member, TypeKind, Variant};
pub use self::variables::DebugVariable;
