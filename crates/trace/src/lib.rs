//! Traces a running program, and judges the values that a debugger would show in it.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod tracer;
pub mod validate;
