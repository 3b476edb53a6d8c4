//! What a debugger shows for a variable or a line, before anyone is blamed.
//!
//! The DWARF says what is missing (`variables`, `line`). Only a run says what is wrong (`running`).

mod assigned;
mod line;
mod observation;
mod running;
mod values;
mod variables;

pub(crate) use self::line::{LineSymptom, MissingCode};
pub(crate) use self::observation::{Observation, select};
pub use self::observation::{Shown, Symptom};
pub use self::running::RunRemark;
pub(crate) use self::running::observe_running;
pub(crate) use self::values::{
    MAX_HITS, Seen, first_wrong, is_pointer, reference_values, until, values_at,
};
pub(crate) use self::variables::observe_variables;
