//! What the user's own commands make: the front end's IR, the objects, and for `--run` the programs.

mod build;
mod builds;
mod debuggee;
mod host;
mod ir_tools;
mod link_time;
mod object;
mod programs;
mod shipped;
mod source_line;
mod statics;
mod thin;

pub(crate) use self::build::{Build, Optimizer, stock_variant};
pub(crate) use self::builds::Builds;
pub(crate) use self::debuggee::Debuggee;
pub(crate) use self::host::Host;
pub(crate) use self::ir_tools::sibling;
pub(crate) use self::link_time::{LinkTime, pre_link_optimizer};
pub(crate) use self::object::{has_same_code, references_to, without_unit_suffix};
pub(crate) use self::programs::Programs;
pub(crate) use self::shipped::{ShippedBinary, with_sources_of_object};
pub(crate) use self::source_line::{SourceLine, builds_with, read_line};
pub(crate) use self::statics::{Static, statics_in};
pub(crate) use self::thin::{thin, thin_text, without_unused_nodes};
