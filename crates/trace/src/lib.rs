//! Traces a running program, and judges the values that a debugger would show in it.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod following;
pub mod remote;
pub mod tracer;
pub mod validate;
pub mod watch;

pub use following::Builds;
