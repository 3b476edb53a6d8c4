//! Rules that find and repair faults in LLVM debug info.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.
//!
//! A rule is one file under `errors/`, `warnings/`, `gc/` or `machine/`, with its check, its fix
//! and its page.

mod check;
mod context;
mod errors;
mod finding;
mod fix;
mod gc;
mod machine;
mod options;
mod page;
mod registry;
mod rule;
mod safe_stack;
mod warnings;

pub use check::check;
#[doc(hidden)]
pub use check::check_mir;
#[doc(hidden)]
pub use context::count;
pub use finding::{Finding, Place, Related, Safety};
pub use fix::{Fixed, fix};
pub use options::{Options, UnknownRule};
#[doc(hidden)]
pub use page::{EXAMPLE_PRELUDE, Example};
pub use registry::{find_rule, rules};
pub use rule::{Activation, Rule, Severity};
#[doc(hidden)]
pub use safe_stack::hoist_safe_stack_declares;
