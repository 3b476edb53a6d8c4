//! Runs compilers, LLVM tools and the programs they build.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod bitcode;
pub mod llvm_tools;
pub mod validate;
