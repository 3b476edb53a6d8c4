//! What a debugger sees in an ELF file with DWARF.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.
