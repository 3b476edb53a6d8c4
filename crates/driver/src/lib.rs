//! Understands a user's compile commands and projects, and runs their compilers and LLVM's tools.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod bitcode;
pub mod cache;
pub mod compile;
pub mod llvm_tools;
pub mod paths;
pub mod project;
pub mod scratch;
pub mod stamps;
pub mod supervisor;
