//! LLVM IR and its debug info, without libLLVM.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod debug;
