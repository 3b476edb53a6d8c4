//! Finds the LLVM pass that lost or broke debug info.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod losses;
pub mod replay;
pub mod why;
