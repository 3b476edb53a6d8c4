//! Which location a lost variable can truly be given.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.
