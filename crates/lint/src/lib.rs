//! Rules that find and repair faults in LLVM debug info.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.
