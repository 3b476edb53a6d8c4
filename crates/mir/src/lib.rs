//! LLVM machine IR and its debug values.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.
