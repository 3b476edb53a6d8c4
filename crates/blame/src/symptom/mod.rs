//! What a debugger shows for a variable or a line, before anyone is blamed.
//!
//! The DWARF says what is missing (`variables`, `line`) and what cannot be evaluated (`reading`).
//! Only a run says which values are wrong (`running`).

mod assigned;
mod folded;
mod line;
mod merged;
mod observation;
mod reading;
mod running;
mod values;
mod variables;

pub(crate) use self::folded::Folded;
pub(crate) use self::line::{LineSymptom, MissingCode};
pub(crate) use self::merged::{Merged, lacks_line};
pub(crate) use self::observation::{Observation, select};
pub use self::observation::{Shown, Symptom};
pub use self::running::RunRemark;
pub(crate) use self::running::observe_running;
pub(crate) use self::values::{
    MAX_HITS, MAX_REFERENCE_HITS, Seen, is_pointer, reference_values, until, values_at,
};
pub(crate) use self::variables::observe_variables;
