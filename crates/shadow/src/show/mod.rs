//! The variables of a run, and their values as text.

mod condition;
mod hit;
mod path;
mod print;
mod types;
mod variables;

pub use condition::Condition;
pub use hit::{Frame, Hit, Query, Shown, ShownVariable, frames_of, hit_at, unknown_variables};
pub use path::{SyntaxError, VariablePath};
pub use print::Viewer;
pub use variables::{Level, in_scope, levels};
