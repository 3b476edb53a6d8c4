//! How edits name the entries of a file.

use dbgkeep_ir::Id;
use serde::{Deserialize, Serialize};

use crate::debug_info::UnitId;

/// An entry before the edits: its unit in the upper half, and its offset there in the lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId(pub u64);

impl EntryId {
    pub(crate) fn new(unit: UnitId, offset: gimli::UnitOffset) -> Self {
        Self((unit.index() as u64) << 32 | u64::from(offset.0 as u32))
    }

    pub fn unit(self) -> UnitId {
        UnitId::from_index((self.0 >> 32) as usize)
    }

    pub(crate) fn offset(self) -> gimli::UnitOffset {
        gimli::UnitOffset(self.0 as u32 as usize)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum VariableEntry {
    Present(EntryId),
    /// Only the abstract function has it; an entry is made under `scope`.
    Omitted {
        scope: EntryId,
        origin: EntryId,
    },
    /// A local of the global's name and type is made under `scope`, and a debugger finds it first.
    Shadow {
        scope: EntryId,
        global: EntryId,
    },
}
