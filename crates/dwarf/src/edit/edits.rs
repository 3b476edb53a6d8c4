//! What to change in a file's DWARF.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Address, EntryId, Expression, LocationList, OmittedBlock, VariableEntry};

#[derive(Default)]
pub struct Edits {
    pub locations: Vec<NewLocation>,
    pub call_sites: Vec<NewCallSite>,
    /// By call site: the registers that it now also describes.
    pub arguments: BTreeMap<EntryId, Vec<Argument>>,
    /// By call site: the address after a tail call that is known only by its jump, which gdb ignores.
    pub return_addresses: BTreeMap<EntryId, Address>,
    /// By scope: blocks that get an entry without code, with the variables that stay in them.
    pub empty_blocks: BTreeMap<EntryId, Vec<OmittedBlock>>,
    /// Parameters of call sites that are left out.
    pub withdrawn_parameters: BTreeSet<EntryId>,
    /// By variant part: the variants that it keeps, in their new order.
    pub variant_orders: BTreeMap<EntryId, Vec<EntryId>>,
    /// Functions that now have an entry for each of their calls.
    pub fully_described: Vec<EntryId>,
    pub lines: LineEdits,
}

/// Which line and which scope instructions belong to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LineEdits {
    pub rows: Vec<RowEdit>,
    /// Scopes with all the code that they have left.
    pub scopes: Vec<(EntryId, Vec<Range<Address>>)>,
    /// New blocks, each with its parent. gdb stops only once on a line in each block.
    pub blocks: Vec<(EntryId, Range<Address>)>,
}

/// Takes the place of the row that covers one instruction.
#[derive(Clone, Serialize, Deserialize)]
pub struct RowEdit {
    pub code: Range<Address>,
    /// The last covers the instruction. The others only take breakpoints.
    pub rows: Vec<NewRow>,
    /// For a call on line 0: gdb is to name no line for its frame, and not that of the code before it.
    pub hides_line: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct NewRow {
    /// An index into [`Unit::files`](super::Unit::files), unless the file stays.
    pub file: Option<u32>,
    pub line: u32,
    pub column: u32,
    pub is_statement: bool,
}

#[derive(Serialize, Deserialize)]
pub struct NewLocation {
    pub variable: VariableEntry,
    /// Where the function starts.
    pub base: Address,
    pub list: LocationList,
    /// The list has one location, which holds in all of the variable's scope.
    pub is_uniform: bool,
}

#[derive(Serialize, Deserialize)]
pub struct NewCallSite {
    pub function: EntryId,
    pub return_address: Address,
    pub is_tail_call: bool,
    pub callee: Callee,
    pub arguments: Vec<Argument>,
}

#[derive(Serialize, Deserialize)]
pub enum Callee {
    Entry(EntryId),
    /// A function of another unit, by its symbol.
    Named(Vec<u8>),
    Computed(Expression),
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub struct Argument {
    /// DWARF's number.
    pub register: u8,
    pub value: Expression,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.locations.is_empty()
            && self.lines.rows.is_empty()
            && self.lines.blocks.is_empty()
            && self.call_sites.is_empty()
            && self.variant_orders.is_empty()
            && self.arguments.is_empty()
            && self.return_addresses.is_empty()
            && self.withdrawn_parameters.is_empty()
    }
}

impl LineEdits {
    pub fn extend(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.scopes.extend(other.scopes);
        self.blocks.extend(other.blocks);
    }
}
