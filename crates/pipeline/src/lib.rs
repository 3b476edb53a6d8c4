//! Runs compilers, LLVM tools and the programs they build.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod bitcode;
pub mod cc;
pub mod compile;
pub mod doctor;
pub mod llvm_tools;
pub mod losses;
pub mod replay;
pub mod scratch;
pub mod supervisor;
pub mod validate;
pub mod why;
