//! An object that is open for editing.

use super::{Edits, Elf, EntryId, Unit, write};
use crate::{DebugInfo, Error, Type};

/// These sections hold offsets of entries, or move entries out of their unit.
const UNSUPPORTED: [(&str, &str); 6] = [
    (".debug_names", "name indexes (-gpubnames)"),
    (".debug_pubnames", "name indexes (-gpubnames)"),
    (".debug_gnu_pubnames", "name indexes (-gpubnames)"),
    (".apple_names", "name indexes (-gpubnames)"),
    (".debug_types", "type units"),
    (".debug_info.dwo", SPLIT),
];
const SPLIT: &str = "split DWARF files";

pub struct File {
    pub elf: Elf,
    info: DebugInfo,
}

impl File {
    /// Refuses a file that [`Self::rewrite`] could not write, before any work is spent on it.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let info = DebugInfo::from_bytes(bytes.to_vec()).map_err(|error| match error {
            Error::SplitFileMissing(_) => Error::Unsupported(SPLIT),
            other => other,
        })?;
        let elf = Elf::parse(bytes)?;
        if let Some((_, what)) = UNSUPPORTED.iter().find(|it| elf.find(it.0).is_some()) {
            return Err(Error::Unsupported(what));
        }
        let sections = elf.sections.values().iter();
        if sections.filter(|it| it.name == b".debug_info").count() > 1 {
            return Err(Error::Unsupported("type units"));
        }
        write::only_unit(&info)?;
        Ok(Self { elf, info })
    }

    pub fn units(&self) -> Result<Vec<Unit>, Error> {
        self.info.units().map(Unit::read).collect()
    }

    pub fn type_at(&self, entry: EntryId) -> Option<Type<'_>> {
        (self.info.entry_at(gimli::DebugInfoOffset(entry.0))).map(Type::at)
    }

    /// The file with `edits`, which must come from its own units, applied.
    pub fn rewrite(&self, edits: &Edits) -> Result<Vec<u8>, Error> {
        write::rewrite(self.elf.clone(), &self.info, edits)
    }
}
