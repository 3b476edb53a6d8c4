//! Gives the sections of a relocatable object distinct addresses, and applies relocations.
//!
//! Without this, every function compiled with `-ffunction-sections` would start at address 0.

use std::borrow::Cow;

use hashbrown::HashMap;
use object::{
    Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationKind,
    RelocationTarget, SectionFlags, SectionIndex, SectionKind, elf,
};

use crate::Error;

/// Where each section of a relocatable object starts. Empty for a linked file.
pub(super) struct Placement {
    starts: HashMap<SectionIndex, u64>,
}

impl Placement {
    pub fn of(object: &object::File) -> Result<Self, Error> {
        let mut starts = HashMap::new();
        if object.kind() != ObjectKind::Relocatable {
            return Ok(Self { starts });
        }
        let mut sections: Vec<_> = object.sections().collect();
        // Code comes first, so that addresses in `.text` are the offsets that other tools print.
        sections.sort_by_key(|section| section.kind() != SectionKind::Text);
        let mut next_address = 0u64;
        let mut joined_sizes: HashMap<&[u8], u64> = HashMap::new();
        for section in sections {
            if has_flag(&section, elf::SHF_ALLOC) {
                starts.insert(section.index(), next_address);
                // The gap keeps a call that ends one section from returning into the next.
                let padded = section.size().saturating_add(16) & !15;
                next_address = next_address.saturating_add(padded);
            } else {
                let joined = joined_sizes.entry(section.name_bytes()?).or_default();
                starts.insert(section.index(), *joined);
                *joined = joined.saturating_add(section.compressed_file_range()?.uncompressed_size);
            }
        }
        Ok(Self { starts })
    }

    pub fn load_address(&self, section: &object::Section) -> Option<u64> {
        // Thread-local sections overlap the ones that follow them.
        let is_loaded = has_flag(section, elf::SHF_ALLOC) && !has_flag(section, elf::SHF_TLS);
        let placed = self.starts.get(&section.index()).copied();
        is_loaded.then(|| placed.unwrap_or(section.address()))
    }

    pub fn symbol_address(&self, symbol: &object::Symbol) -> u64 {
        let start = symbol.section_index().and_then(|at| self.starts.get(&at));
        symbol.address().wrapping_add(start.copied().unwrap_or(0))
    }

    pub fn relocate(
        &self,
        object: &object::File,
        section: &object::Section,
        data: &mut Cow<[u8]>,
    ) -> Result<(), Error> {
        let Some(&start) = self.starts.get(&section.index()) else {
            return Ok(());
        };
        let is_known = matches!(
            object.architecture(),
            Architecture::X86_64 | Architecture::Aarch64
        );
        for (offset, relocation) in section.relocations() {
            if !is_known {
                return Err(Error::Unsupported(
                    "relocatable objects for targets other than x86-64 and AArch64",
                ));
            }
            let RelocationTarget::Symbol(symbol) = relocation.target() else {
                continue;
            };
            let target = (self.symbol_address(&object.symbol_by_index(symbol)?))
                .wrapping_add_signed(relocation.addend());
            let value = match relocation.kind() {
                RelocationKind::Absolute => target,
                RelocationKind::Relative => target.wrapping_sub(start.wrapping_add(offset)),
                // The rest are offsets of thread-local variables, which need a running thread.
                _ => continue,
            };
            let size_bytes = usize::from(relocation.size() / 8).min(8);
            let field = (data.to_mut().get_mut(offset as usize..))
                .and_then(|rest| rest.get_mut(..size_bytes))
                .ok_or_else(|| Error::Elf(format!("relocation at {offset:#x} is out of range")))?;
            field.copy_from_slice(&value.to_le_bytes()[..size_bytes]);
        }
        Ok(())
    }
}

pub(super) fn has_flag(section: &object::Section, flag: elf::SectionFlags) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(flag))
}
