//! A relocatable ELF64 object whose sections keep their numbers, bytes and order when written.
//!
//! `object`'s builder rejects LLVM's own section types, such as the address-significance table.

use gimli::leb128;

use super::compression;
use crate::Error;

/// A section's number in the upper half and an offset in the lower.
pub type Address = u64;

const HEADER_BYTES: usize = 64;
const RECORD_BYTES: usize = 24;
const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_RELA: u32 = 4;
const SHT_NOBITS: u32 = 8;
const SHT_GROUP: u32 = 17;
const SHT_CREL: u32 = 0x4000_0014;
const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
const SHF_INFO_LINK: u64 = 0x40;
const SHF_COMPRESSED: u64 = 0x800;
const STT_SECTION: u8 = 3;
/// Section numbers from here on have special meanings.
const SHN_LORESERVE: usize = 0xff00;

#[derive(Clone)]
pub struct Elf {
    header: [u8; HEADER_BYTES],
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    symbol_table: usize,
}

#[derive(Clone, Default)]
pub struct Section {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
    pub size_bytes: u64,
    /// Sorted by offset, as LLVM writes them.
    pub relocations: Vec<Relocation>,
    name_offset: u32,
    kind: u32,
    flags: u64,
    link: u32,
    info: u32,
    align: u64,
    entry_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: usize,
    pub addend: i64,
}

#[derive(Clone, Default)]
pub struct Symbol {
    pub name: Vec<u8>,
    /// `None` for one that is undefined, absolute or common.
    pub address: Option<Address>,
    pub size_bytes: u64,
    info: u8,
}

impl Relocation {
    pub const ABSOLUTE_64: u32 = 1;
    pub const RELATIVE_32: u32 = 2;
    pub const ABSOLUTE_32: u32 = 10;
}

impl Symbol {
    pub fn is_local(&self) -> bool {
        self.info >> 4 == 0
    }

    pub fn is_function(&self) -> bool {
        self.info & 15 == 2
    }

    pub fn is_section(&self) -> bool {
        self.info & 15 == STT_SECTION
    }
}

impl Section {
    pub fn is_loaded(&self) -> bool {
        self.flags & 2 != 0
    }

    pub fn relocation_at(&self, offset: u64) -> Option<&Relocation> {
        let found = (self.relocations).binary_search_by_key(&offset, |it| it.offset);
        found.ok().map(|index| &self.relocations[index])
    }

    pub fn relocations_in(&self, offsets: std::ops::Range<usize>) -> &[Relocation] {
        let index = |at: usize| self.relocations.partition_point(|it| it.offset < at as u64);
        &self.relocations[index(offsets.start)..index(offsets.end)]
    }
}

fn number<const BYTES: usize>(bytes: &[u8], at: usize) -> u64 {
    let mut word = [0; 8];
    word[..BYTES].copy_from_slice(&bytes[at..at + BYTES]);
    u64::from_le_bytes(word)
}

fn slice(bytes: &[u8], start: u64, length: u64) -> Result<&[u8], Error> {
    (bytes.get(start as usize..))
        .and_then(|rest| rest.get(..length as usize))
        .ok_or_else(|| Error::Elf(format!("the data at {start:#x} is cut short")))
}

fn string(table: &[u8], at: u64) -> Vec<u8> {
    let rest = table.get(at as usize..).unwrap_or_default();
    rest.iter().copied().take_while(|&byte| byte != 0).collect()
}

impl Elf {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let header: [u8; HEADER_BYTES] = *bytes.first_chunk().ok_or(Error::NotElf)?;
        if !header.starts_with(b"\x7fELF") {
            return Err(Error::NotElf);
        }
        if header[4..6] != [2, 1] || header[16..20] != [1, 0, 62, 0] {
            return Err(Error::Unsupported("targets other than x86-64 ELF"));
        }
        let count = number::<2>(&header, 60);
        if count == 0 || count as usize > SHN_LORESERVE - 8 {
            return Err(Error::Unsupported("objects with over 65,000 sections"));
        }
        let table = slice(bytes, number::<8>(&header, 40), count * HEADER_BYTES as u64)?;
        let sections = (table.chunks_exact(HEADER_BYTES))
            .map(|header| read_section(bytes, header))
            .collect::<Result<Vec<_>, _>>()?;
        let symbol_table =
            (sections.iter().position(|it| it.kind == SHT_SYMTAB)).ok_or(Error::NoDebugInfo)?;
        let mut elf = Self {
            header,
            sections,
            symbols: Vec::new(),
            symbol_table,
        };
        elf.read_names()?;
        elf.read_relocations()?;
        Ok(elf)
    }

    fn data_of(&self, section: u64) -> Result<Vec<u8>, Error> {
        let found = self
            .sections
            .get(section as usize)
            .map(|it| it.data.clone());
        found.ok_or_else(|| Error::Elf(format!("there is no section {section}")))
    }

    fn read_names(&mut self) -> Result<(), Error> {
        let names = self.data_of(number::<2>(&self.header, 62))?;
        for section in &mut self.sections {
            section.name = string(&names, section.name_offset.into());
        }
        let table = &self.sections[self.symbol_table];
        let names = self.data_of(table.link.into())?;
        let symbol = |record: &[u8]| {
            let section = number::<2>(record, 6);
            let is_defined = (1..self.sections.len() as u64).contains(&section);
            Symbol {
                name: string(&names, number::<4>(record, 0)),
                address: is_defined.then(|| section << 32 | number::<4>(record, 8)),
                size_bytes: number::<8>(record, 16),
                info: record[4],
            }
        };
        self.symbols = table.data.chunks_exact(RECORD_BYTES).map(symbol).collect();
        Ok(())
    }

    fn read_relocations(&mut self) -> Result<(), Error> {
        for index in 0..self.sections.len() {
            let table = &self.sections[index];
            if table.kind != SHT_RELA {
                continue;
            }
            let relocation = |record: &[u8]| Relocation {
                offset: number::<8>(record, 0),
                kind: number::<4>(record, 8) as u32,
                symbol: number::<4>(record, 12) as usize,
                addend: number::<8>(record, 16) as i64,
            };
            let mut list: Vec<_> = table
                .data
                .chunks_exact(RECORD_BYTES)
                .map(relocation)
                .collect();
            list.sort_by_key(|it| it.offset);
            let target = table.info as usize;
            let is_sound = list.iter().all(|it| it.symbol < self.symbols.len());
            match self.sections.get_mut(target) {
                Some(section) if is_sound => section.relocations = list,
                _ => return Err(Error::Elf(format!("section {index} has stray relocations"))),
            }
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.sections
            .iter()
            .position(|it| it.name == name.as_bytes())
    }

    /// The section that holds `address`, and the offset in it.
    pub fn locate(&self, address: Address) -> Option<(&Section, usize)> {
        Some((
            self.sections.get((address >> 32) as usize)?,
            address as u32 as usize,
        ))
    }

    /// What a relocation's symbol and addend come to, if the symbol is defined here.
    pub fn target(&self, relocation: &Relocation) -> Option<Address> {
        Some(
            self.symbols[relocation.symbol]
                .address?
                .wrapping_add_signed(relocation.addend),
        )
    }

    pub(super) fn add_section(&mut self, name: &str) -> usize {
        let names = &mut self.sections[number::<2>(&self.header, 62) as usize].data;
        let name_offset = names.len() as u32;
        names.extend(name.bytes().chain([0]));
        self.sections.push(Section {
            name: name.into(),
            name_offset,
            kind: SHT_PROGBITS,
            align: 1,
            ..Section::default()
        });
        self.sections.len() - 1
    }

    /// Makes sure that a section has a symbol of its own. That may renumber the other symbols.
    pub(super) fn ensure_section_symbol(&mut self, section: usize) {
        let address = Some((section as u64) << 32);
        if (self.symbols.iter()).any(|it| it.is_section() && it.address == address) {
            return;
        }
        let table = &mut self.sections[self.symbol_table];
        // Local symbols come first, and the table's `info` counts them.
        let index = (table.info as usize).min(self.symbols.len());
        table.info += 1;
        let mut record = [0; RECORD_BYTES];
        record[4] = STT_SECTION;
        record[6..8].copy_from_slice(&(section as u16).to_le_bytes());
        table
            .data
            .splice(index * RECORD_BYTES..index * RECORD_BYTES, record);
        self.symbols.insert(
            index,
            Symbol {
                address,
                info: STT_SECTION,
                ..Symbol::default()
            },
        );
        let moved = |symbol: usize| symbol + usize::from(symbol >= index);
        for section in &mut self.sections {
            (section.relocations.iter_mut()).for_each(|it| it.symbol = moved(it.symbol));
            match section.kind {
                SHT_GROUP => section.info = moved(section.info as usize) as u32,
                SHT_RELA => {
                    for record in section.data.chunks_exact_mut(RECORD_BYTES) {
                        let symbol = moved(number::<4>(record, 12) as usize) as u32;
                        record[12..16].copy_from_slice(&symbol.to_le_bytes());
                    }
                }
                SHT_LLVM_ADDRSIG => {
                    let old = std::mem::take(&mut section.data);
                    let mut rest = crate::Reader::new(&old, gimli::LittleEndian);
                    while let Ok(symbol) = leb128::read::unsigned(&mut rest) {
                        super::expression::unsigned(
                            &mut section.data,
                            moved(symbol as usize) as u64,
                        );
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn replace(
        &mut self,
        section: usize,
        data: Vec<u8>,
        mut relocations: Vec<Relocation>,
    ) {
        relocations.sort_by_key(|it| it.offset);
        let is_its_table = |it: &Section| it.kind == SHT_RELA && it.info as usize == section;
        let mut table = self.sections.iter().position(is_its_table);
        if table.is_none() && !relocations.is_empty() {
            let name = format!(
                ".rela{}",
                String::from_utf8_lossy(&self.sections[section].name)
            );
            let index = *table.insert(self.add_section(&name));
            let new = &mut self.sections[index];
            (new.kind, new.flags, new.align) = (SHT_RELA, SHF_INFO_LINK, 8);
            (new.link, new.info) = (self.symbol_table as u32, section as u32);
            new.entry_bytes = RECORD_BYTES as u64;
        }
        if let Some(table) = table {
            let words = |it: &Relocation| {
                [
                    it.offset,
                    (it.symbol as u64) << 32 | u64::from(it.kind),
                    it.addend as u64,
                ]
            };
            self.sections[table].data = relocations
                .iter()
                .flat_map(words)
                .flat_map(u64::to_le_bytes)
                .collect();
        }
        (
            self.sections[section].data,
            self.sections[section].relocations,
        ) = (data, relocations);
    }

    pub(super) fn write(&self) -> Vec<u8> {
        let mut file = self.header.to_vec();
        let mut table = vec![0; HEADER_BYTES];
        for section in &self.sections[1..] {
            file.resize(
                file.len()
                    .next_multiple_of(section.align.clamp(1, 4096) as usize),
                0,
            );
            let compressed =
                (section.flags & SHF_COMPRESSED != 0).then(|| compression::compress(&section.data));
            let data = compressed.as_ref().unwrap_or(&section.data);
            let size_bytes = match section.kind {
                SHT_NOBITS => section.size_bytes,
                _ => data.len() as u64,
            };
            let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
            let words = [
                pair(section.name_offset, section.kind),
                section.flags,
                0,
                file.len() as u64,
                size_bytes,
                pair(section.link, section.info),
                section.align,
                section.entry_bytes,
            ];
            table.extend(words.into_iter().flat_map(u64::to_le_bytes));
            file.extend(data);
        }
        let table_offset = file.len().next_multiple_of(8);
        file.resize(table_offset, 0);
        file[40..48].copy_from_slice(&(table_offset as u64).to_le_bytes());
        file[60..62].copy_from_slice(&(self.sections.len() as u16).to_le_bytes());
        file.extend(table);
        file
    }
}

fn read_section(file: &[u8], header: &[u8]) -> Result<Section, Error> {
    let (kind, flags) = (number::<4>(header, 4) as u32, number::<8>(header, 8));
    if kind == SHT_CREL {
        return Err(Error::Unsupported("compact relocations"));
    }
    let size_bytes = number::<8>(header, 32);
    let stored_bytes = if kind == SHT_NOBITS { 0 } else { size_bytes };
    let stored = slice(file, number::<8>(header, 24), stored_bytes)?;
    let data = match flags & SHF_COMPRESSED {
        0 => stored.to_vec(),
        _ => compression::expand(stored)?,
    };
    Ok(Section {
        name: Vec::new(),
        data,
        size_bytes,
        relocations: Vec::new(),
        name_offset: number::<4>(header, 0) as u32,
        kind,
        flags,
        link: number::<4>(header, 40) as u32,
        info: number::<4>(header, 44) as u32,
        align: number::<8>(header, 48),
        entry_bytes: number::<8>(header, 56),
    })
}
