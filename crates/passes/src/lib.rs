//! Transformations of LLVM IR that keep its debug info true.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.
