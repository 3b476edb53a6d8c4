//! Finds the pass after the last good snapshot.
//!
//! What is missing is searched for in IR (`in_ir`), then in machine code (`in_machine_code`). If it
//! outlasts both, `livedebugvalues` found no place for its value (`tracking`). What is wrong is
//! searched for by running snapshots (`by_running`), and then builds with fewer machine passes
//! (`by_bisection`). All of them end in the one rule of `blame`.

mod blame;
mod by_bisection;
mod by_running;
pub(crate) mod in_ir;
pub(crate) mod in_machine_code;
mod listing;
mod liveness;
mod missing;
mod narrow;
mod pre_link;
mod surviving;
mod tracking;

pub use self::blame::{
    Blame, Cause, Held, Need, Overwrite, Pass, Reason, Stage, Step, Whereabouts,
};
pub(crate) use self::by_running::{of_hidden_wrong_value, of_wrong_value};
pub(crate) use self::missing::{is_any_lost, of_missing};
pub(crate) use self::pre_link::before_link;
pub(crate) use self::surviving::tell_surviving_code;
