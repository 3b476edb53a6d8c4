//! An object or a linked file that is open for editing.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;

use super::{Edits, Elf, EntryId, StaticVariable, Unit, UnitId, write};
use crate::{DebugInfo, Error, Type, debug_info};

pub struct File {
    /// Without the contents of its debug sections, which `info` has.
    pub elf: Elf,
    pub info: DebugInfo,
}

/// What is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The file with its code and data.
    Whole,
    /// A separate debug file: the debug sections, the symbols and the notes.
    DebugOnly,
}

impl File {
    /// Also opens its separate debug file or its split DWARF.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(DebugInfo::open(path)?)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        Self::new(DebugInfo::from_bytes(bytes.to_vec())?)
    }

    fn new(info: DebugInfo) -> Result<Self, Error> {
        let elf = read_elf(&info, false)?;
        Ok(Self { elf, info })
    }

    /// Refuses what [`Self::rewrite`] could not write, before any work is spent on it.
    pub fn check_writable(&self, form: Form) -> Result<(), Error> {
        write::check(&self.elf, &self.info, form)
    }

    /// Those that LLVM may have written, without their functions. [`Self::read_functions`] adds these.
    pub fn unit_headers(&self) -> Vec<Unit> {
        let units: Vec<_> = self.info.units().filter(write::is_editable).collect();
        units.into_par_iter().filter_map(Unit::of).collect()
    }

    pub fn read_functions(&self, unit: &mut Unit) -> Result<(), Error> {
        unit.read(self.unit(unit.id))?;
        // An index must list each variable whose location names an address, and we add no names to it.
        if self.elf.has_name_index() {
            unit.globals.clear();
        }
        Ok(())
    }

    pub fn units(&self) -> Result<Vec<Unit>, Error> {
        let mut units = self.unit_headers();
        (units.par_iter_mut()).try_for_each(|unit| self.read_functions(unit))?;
        Ok(units)
    }

    /// The unit that has the code at an address of a linked file.
    pub fn unit_at(&self, address: u64) -> Option<UnitId> {
        Some(self.info.unit_at(address)?.index)
    }

    /// The size of its debug sections as they are stored, with those of its split DWARF.
    pub fn debug_bytes(&self) -> u64 {
        let files = self.info.files().with_dwarf();
        files
            .filter_map(|it| super::debug_bytes(it.bytes()).ok())
            .sum()
    }

    /// The variables of a unit, at any depth, that `is_wanted` by their name and line, and that lie
    /// at fixed addresses as far as they lie anywhere.
    pub fn static_variables(
        &self,
        unit: UnitId,
        is_wanted: impl Fn(&[u8], u32) -> bool,
    ) -> Vec<StaticVariable> {
        StaticVariable::all_in(self.unit(unit), is_wanted)
    }

    pub fn type_at(&self, entry: EntryId) -> Type<'_> {
        Type::at(self.unit(entry.unit()).entry(entry.offset()))
    }

    /// The file with `edits`, which must come from its own units, applied.
    /// Split DWARF is taken in, so the result needs no `.dwo` or `.dwp` file.
    pub fn rewrite(&self, edits: BTreeMap<UnitId, Edits>, form: Form) -> Result<Vec<u8>, Error> {
        self.check_writable(form)?;
        if edits.is_empty() && form == Form::Whole {
            return Ok(self.info.files().binary.bytes().to_vec());
        }
        write::rewrite(read_elf(&self.info, true)?, &self.info, edits, form)
    }

    fn unit(&self, index: UnitId) -> debug_info::Unit<'_> {
        let info = &self.info;
        debug_info::Unit { info, index }
    }
}

fn read_elf(info: &DebugInfo, with_debug_info: bool) -> Result<Elf, Error> {
    let files = info.files();
    let mut elf = Elf::parse_sections(files.debug().bytes(), with_debug_info)?;
    if elf.is_linked() {
        elf.load(files.binary.bytes(), files.separate.is_some())?;
    }
    Ok(elf)
}
