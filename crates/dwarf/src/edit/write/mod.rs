//! Writes the edited debug sections back into the object.

mod output;
mod tree;

use std::collections::BTreeMap;

pub(super) use output::Output;
use output::{Label, Pending};

use super::entries::{Entries, Relocated};
use super::{Address, Edits, Elf, Relocation};
use crate::Error;

/// The object with `edits`, which must come from its own [`Unit`](super::Unit), applied.
pub fn rewrite(elf: &Elf, edits: &Edits) -> Result<Vec<u8>, Error> {
    let relocated = Relocated::new(elf)?;
    let entries = Entries::read(&relocated)?;
    let mut elf = elf.clone();
    let find = |name| elf.find(name).ok_or(Error::NoDebugInfo);
    let (info, abbreviations) = (find(".debug_info")?, find(".debug_abbrev")?);
    let name = if entries.unit.header.version() >= 5 {
        ".debug_loclists"
    } else {
        ".debug_loc"
    };
    let lists = elf.find(name).unwrap_or_else(|| elf.add_section(name));
    elf.ensure_section_symbol(info);
    elf.ensure_section_symbol(lists);

    let written = tree::write(&entries, edits, &elf.sections[info], &elf.sections[lists])?;
    let linker = Linker::new(&elf, written.labels, info, lists);
    let (unit, list_section) = (linker.link(written.unit)?, linker.link(written.lists)?);
    elf.replace(info, unit.bytes, unit.relocations);
    elf.replace(lists, list_section.bytes, list_section.relocations);
    elf.replace(abbreviations, written.abbreviations, Vec::new());
    Ok(elf.write())
}

struct Linker {
    labels: BTreeMap<Label, usize>,
    /// A symbol for each address that has one.
    symbols: BTreeMap<Address, usize>,
    /// For each section that has one, its own symbol.
    section_symbols: BTreeMap<u64, usize>,
    info: Address,
    lists: Address,
}

impl Linker {
    fn new(elf: &Elf, labels: BTreeMap<Label, usize>, info: usize, lists: usize) -> Self {
        let (mut symbols, mut section_symbols) = (BTreeMap::new(), BTreeMap::new());
        for (index, symbol) in elf.symbols.iter().enumerate() {
            match symbol.address {
                Some(address) if symbol.is_section() => {
                    section_symbols.insert(address >> 32, index)
                }
                Some(address) => symbols.insert(address, index),
                None => None,
            };
        }
        Self {
            labels,
            symbols,
            section_symbols,
            info: (info as u64) << 32,
            lists: (lists as u64) << 32,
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
    fn symbol_for(&self, address: Address) -> Result<(usize, i64), Error> {
        let start = address >> 32 << 32;
        let own = self
            .section_symbols
            .get(&(address >> 32))
            .map(|symbol| (&start, symbol));
        let found = own.or_else(|| self.symbols.range(start..=address).next_back());
        let (base, &symbol) = found.ok_or(Error::Unsupported("sections without symbols"))?;
        Ok((symbol, (address - base) as i64))
    }
}
