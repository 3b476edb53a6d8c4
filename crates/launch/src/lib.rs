//! Runs a compile, gathers its IR, and delivers the output with repaired debug info.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod cc;
