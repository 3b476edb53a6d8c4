//! The IR that the front end made, in a form that is quick to run.

mod lines;
mod lower;
mod routine;
mod unit;

pub use lines::{Place, file_of, function_name, is_rust, linkage_name, starts_in};
pub use lower::{label_value, lower};
pub use routine::{Action, Call, Callee, Edge, Home, Operand, Routine, Slot, Step};
pub use unit::{Unit, Writes};
