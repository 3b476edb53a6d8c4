//! Changes the locations of variables in a relocatable x86-64 object, and nothing that is loaded.
//!
//! [`Elf`] holds the object, [`Unit`] says what its DWARF describes, and [`rewrite`] applies
//! [`Edits`]. Entries that no edit names keep their bytes, so forms that we do not know survive.

mod compression;
mod elf;
mod entries;
mod expression;
mod lists;
mod loaded;
mod unit;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use elf::{Address, Elf, Relocation, Section, Symbol};
pub use expression::{BaseType, Expression};
pub use loaded::{debug_bytes, same_loaded_bytes};
pub use unit::{CallParameter, CallSite, Function, Inlined, Row, Scope, Unit, Variable};
pub use write::rewrite;

/// An entry of the unit, by its offset before the edits.
pub type EntryId = usize;

/// Sorted and disjoint ranges of one function, each with its location.
pub type LocationList = Vec<(Range<Address>, Expression)>;

#[derive(Default)]
pub struct Edits {
    pub locations: Vec<NewLocation>,
    pub call_sites: Vec<NewCallSite>,
    /// By call site: the registers that it now also describes.
    pub arguments: BTreeMap<EntryId, Vec<Argument>>,
    /// Parameters of call sites that are left out.
    pub withdrawn_parameters: BTreeSet<EntryId>,
    /// Functions that now have an entry for each of their calls.
    pub fully_described: Vec<EntryId>,
}

pub struct NewLocation {
    pub variable: VariableEntry,
    /// Where the function starts.
    pub base: Address,
    pub list: LocationList,
    /// The list has one location, which holds in all of the variable's scope.
    pub is_uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VariableEntry {
    Present(EntryId),
    /// Only the abstract function has it; an entry is made under `scope`.
    Omitted {
        scope: EntryId,
        origin: EntryId,
    },
}

pub struct NewCallSite {
    pub function: EntryId,
    pub return_address: Address,
    pub is_tail_call: bool,
    pub callee: Callee,
    pub arguments: Vec<Argument>,
}

pub enum Callee {
    Entry(EntryId),
    /// A function of another unit, by its symbol.
    Named(Vec<u8>),
    Computed(Expression),
    Unknown,
}

pub struct Argument {
    /// DWARF's number.
    pub register: u8,
    pub value: Expression,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.locations.is_empty()
            && self.call_sites.is_empty()
            && self.arguments.is_empty()
            && self.withdrawn_parameters.is_empty()
    }
}
