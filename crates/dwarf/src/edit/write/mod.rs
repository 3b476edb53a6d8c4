//! Writes the edited debug sections back into the object.

mod entries;
mod lists;
mod object;
mod output;
mod tree;

use std::collections::BTreeMap;

use self::entries::Entries;
use self::output::{Label, Output, Pending};
use super::{Address, Edits, Elf, Relocation, SectionId, SymbolId};
use crate::debug_info::Unit;
use crate::{DebugInfo, Error};

pub(super) fn rewrite(mut elf: Elf, info: &DebugInfo, edits: &Edits) -> Result<Vec<u8>, Error> {
    let unit = only_unit(info)?;
    let mut entries = Entries::read(unit).map_err(|cause| unit.damaged(cause))?;
    entries.reorder(&edits.variant_orders);
    let find = |name| elf.find(name).ok_or(Error::NoDebugInfo);
    let (info, abbreviations) = (find(".debug_info")?, find(".debug_abbrev")?);
    let name = match entries.is_dwarf_5() {
        true => ".debug_loclists",
        false => ".debug_loc",
    };
    let lists = (elf.find(name))
        .unwrap_or_else(|| elf.add_section(name.as_bytes(), ::object::elf::SHT_PROGBITS));
    elf.ensure_section_symbol(info)?;
    elf.ensure_section_symbol(lists)?;

    let written = tree::write(&entries, edits, &elf.sections[info], &elf.sections[lists])?;
    let linker = Linker::new(&elf, written.labels, info, lists);
    let (unit, list_section) = (linker.link(written.unit)?, linker.link(written.lists)?);
    elf.replace(info, unit.bytes, unit.relocations);
    elf.replace(lists, list_section.bytes, list_section.relocations);
    elf.replace(abbreviations, written.abbreviations, Vec::new());
    Ok(elf.write())
}

/// The writer makes `.debug_info` anew from one whole unit.
pub(super) fn only_unit(info: &DebugInfo) -> Result<Unit<'_>, Error> {
    let units: Vec<_> = info.units().collect();
    let what = match units[..] {
        [unit] => match unit.gimli().encoding() {
            _ if unit.gimli().dwo_id.is_some() => "split DWARF files",
            it if it.format == gimli::Format::Dwarf32 && it.version >= 4 => match unit.root().tag()
            {
                gimli::DW_TAG_compile_unit => return Ok(unit),
                _ => "units that LLVM did not write",
            },
            _ => "formats other than 32-bit DWARF 4 and 5",
        },
        _ => "objects with several units",
    };
    Err(Error::Unsupported(what))
}

struct Linker {
    labels: BTreeMap<Label, usize>,
    /// A symbol for each address that has one.
    symbols: BTreeMap<Address, SymbolId>,
    /// For each section that has one, its own symbol.
    section_symbols: BTreeMap<SectionId, SymbolId>,
    info: Address,
    lists: Address,
}

impl Linker {
    fn new(elf: &Elf, labels: BTreeMap<Label, usize>, info: SectionId, lists: SectionId) -> Self {
        let (mut symbols, mut section_symbols) = (BTreeMap::new(), BTreeMap::new());
        for (index, symbol) in elf.symbols.iter() {
            match symbol.address {
                Some(address) if symbol.is_section() => {
                    section_symbols.insert(address.section, index)
                }
                Some(address) => symbols.insert(address, index),
                None => None,
            };
        }
        Self {
            labels,
            symbols,
            section_symbols,
            info: info.start(),
            lists: lists.start(),
        }
    }

    fn link(&self, mut output: Output) -> Result<Output, Error> {
        for (at, pending) in std::mem::take(&mut output.pending) {
            let mut fill =
                |word: u32| output.bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
            let (kind, target) = match pending {
                Pending::Address(address) => (Relocation::ABSOLUTE_64, address),
                Pending::List(offset) => (Relocation::ABSOLUTE_32, self.lists + offset),
                Pending::InSection(label) => (
                    Relocation::ABSOLUTE_32,
                    self.info + u64::from(self.offset(&label)?),
                ),
                Pending::InUnit(label) => {
                    fill(self.offset(&label)?);
                    continue;
                }
                Pending::InUnitLeb(label) => {
                    let offset = self.offset(&label)?;
                    fill((0..4).fold(0x80_8080, |word, n| {
                        word | (offset >> (7 * n) & 0x7f) << (8 * n)
                    }));
                    continue;
                }
            };
            let (symbol, addend) = self.symbol_for(target)?;
            output.relocations.push(Relocation {
                offset: at as u64,
                kind,
                symbol,
                addend,
            });
        }
        Ok(output)
    }

    fn offset(&self, label: &Label) -> Result<u32, Error> {
        let offset = self.labels.get(label).map(|&offset| offset as u32);
        offset.ok_or(Error::Unsupported("references to the middle of an entry"))
    }

    /// A section's own symbol comes first: another could resolve to a different copy of the code.
    fn symbol_for(&self, address: Address) -> Result<(SymbolId, i64), Error> {
        let start = address.section.start();
        let own = self
            .section_symbols
            .get(&address.section)
            .map(|symbol| (&start, symbol));
        let found = own.or_else(|| self.symbols.range(start..=address).next_back());
        let (base, &symbol) = found.ok_or(Error::Unsupported("sections without symbols"))?;
        Ok((symbol, (address - *base) as i64))
    }
}
