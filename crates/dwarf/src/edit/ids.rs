//! How edits name the entries of a file.

/// An entry, by its offset in `.debug_info` before the edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
