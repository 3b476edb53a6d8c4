//! Changes the debug info of an x86-64 object or linked file, and nothing that is loaded.
//!
//! A [`File`] says what its DWARF describes, as [`Unit`]s, and applies [`Edits`]. The units come from
//! the same reader as everything else in this crate. Entries that no edit names keep their bytes, so
//! forms that we do not know survive.

mod address;
mod edits;
mod elf;
mod expression;
mod file;
mod guard;
mod ids;
mod linked;
mod omitted;
mod portable;
mod statics;
mod unit;
mod write;

pub use address::{Address, SectionId};
pub use edits::{Argument, Callee, Edits, LineEdits, NewCallSite, NewLocation, NewRow, RowEdit};
pub use elf::{Elf, Relocation, Section, Symbol, SymbolId};
pub use expression::{BaseType, Expression, LocationList};
pub use file::{File, Form};
pub use guard::{debug_bytes, same_but_for_debug_info};
pub use ids::{EntryId, VariableEntry};
pub use omitted::OmittedBlock;
pub use portable::Surroundings;
pub use statics::StaticVariable;
pub use unit::{
    CallParameter, CallSite, Function, Global, Inlined, IntegerType, Row, Scope, ScopeId,
    SourceFile, Unit, Variable,
};

pub use crate::debug_info::UnitId;
