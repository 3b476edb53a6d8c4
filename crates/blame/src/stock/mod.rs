//! What the user's own command makes: the front end's IR, the object, and for `--run` the programs.

mod build;
mod debuggee;
mod host;
mod object;
mod programs;
mod source_line;

pub(crate) use self::build::{Build, stock_variant};
pub(crate) use self::debuggee::Debuggee;
pub(crate) use self::host::Host;
pub(crate) use self::object::{function_code, references_to};
pub(crate) use self::programs::Programs;
pub(crate) use self::source_line::{SourceLine, builds_with};
