//! What a debugger sees in an ELF file with DWARF.
//!
//! [`DebugInfo`] opens a file. From there:
//!
//! - [`DebugInfo::breakpoints`] gives the addresses where gdb stops for a source line;
//! - [`DebugInfo::frames_at`] gives the inlined frames at an address, and each [`Frame`] its variables;
//! - [`Variable::availability`] says whether a variable or a part of it has a location there;
//! - [`MachineFrame`] reads the value from a stopped program;
//! - [`coverage`] measures the whole file.
//!
//! Addresses are those of the file, before any load bias. The sections of a relocatable object
//! are laid out one after another; [`DebugInfo::section_offset`] undoes that.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod allowance;
pub mod coverage;
mod debug_info;
pub mod edit;
mod entry;
mod error;
mod file;
mod source;
mod state;
mod types;

pub use debug_info::DebugInfo;
pub use entry::demangle;
pub use error::Error;
pub use file::{
    Architecture, Definition, DefinitionKind, Export, Segments, SlotTarget, Symbol,
    ThreadLocalSegment, path_by_build_id,
};
pub use source::{
    Availability, CompileUnit, Frame, Global, LineRow, Location, Scope, SourcePosition, Variable,
    is_standard_library, names_file, normalize,
};
pub use state::{Contents, Debugger, Machine, MachineFrame, ReadError, Reading};
pub use types::{
    AccessPath, Enum, Layout, Part, PartKind, PathError, PathStep, PointerKind, Selection, Shape,
    Type, Variant,
};

type Reader<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
