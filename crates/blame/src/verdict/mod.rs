//! Whether one snapshot still has a variable or a line.
//!
//! For what is missing, the snapshot's own records and locations tell (`variable`, `line`).
//! For what is wrong, the snapshot has to be run (`probe`, `instrument`).

mod calls;
mod criterion;
mod evidence;
mod instrument;
mod line;
mod probe;
mod variable;

pub(crate) use self::calls::CallsCriterion;
pub(crate) use self::criterion::{Criterion, Detail, Judgement};
pub use self::criterion::{Loss, Verdict};
pub(crate) use self::evidence::show_item;
pub(crate) use self::line::LineCriterion;
pub(crate) use self::probe::{AtJoins, Probe};
pub(crate) use self::variable::joining_phis;
