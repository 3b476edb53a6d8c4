//! Changes a file's sections and symbols. Those that do not change keep their numbers, bytes and order.
//!
//! `object`'s builder cannot do this: it rejects LLVM's own section types.

use dbgkeep_ir::Id;
use object::elf::{self, Sym64, SymbolInfo};
use object::{LittleEndian as LE, bytes_of};

use crate::Error;
use crate::edit::elf::{Elf, Relocation, Section, Symbol, SymbolId, zeroed};
use crate::edit::{SectionId, expression};

const SHT_LLVM_ADDRSIG: elf::SectionType = elf::SectionType(0x6fff_4c03);
/// It holds only weights; its relocations name the functions.
const SHT_LLVM_CALL_GRAPH_PROFILE: elf::SectionType = elf::SectionType(0x6fff_4c09);
const RELA_BYTES: usize = size_of::<elf::Rela64<LE>>();
/// Where the symbol's number is in a relocation, with or without an addend.
const SYMBOL_FIELD: usize = 12;

impl Elf {
    /// The section of this name, which is made if need be, and which relocations can then refer to.
    pub(super) fn debug_section(&mut self, name: &str) -> Result<SectionId, Error> {
        let found = self.find(name);
        let id = found.unwrap_or_else(|| self.add_section(name.as_bytes(), elf::SHT_PROGBITS));
        if !self.is_linked() {
            self.ensure_section_symbol(id)?;
        }
        Ok(id)
    }

    /// Changes 32-bit words, or the targets of their relocations.
    pub(super) fn patch(&mut self, id: SectionId, patches: Vec<(usize, u32)>) {
        if patches.is_empty() {
            return;
        }
        let section = &mut self.sections[id];
        let mut data = std::mem::take(&mut section.data);
        let mut relocations = std::mem::take(&mut section.relocations);
        for (at, value) in patches {
            match relocations.binary_search_by_key(&(at as u64), |it| it.offset) {
                Ok(index) => {
                    let relocation = &mut relocations[index];
                    let base = self.symbols[relocation.symbol]
                        .address
                        .map_or(0, |it| it.offset);
                    relocation.addend = i64::from(value).wrapping_sub_unsigned(base);
                }
                Err(_) => data[at..at + 4].copy_from_slice(&value.to_le_bytes()),
            }
        }
        self.replace(id, data, relocations);
    }

    fn add_section(&mut self, name: &[u8], kind: elf::SectionType) -> SectionId {
        let names = SectionId::from_index(self.header.e_shstrndx.get(LE).0.into());
        let (names, mut section) = (&mut self.sections[names].data, Section::empty());
        section.name = name.to_vec();
        section.header.sh_name.set(LE, names.len() as u32);
        section.header.sh_type.set(LE, kind);
        section.header.sh_addralign.set(LE, 1);
        names.extend(name.iter().chain(&[0]));
        self.sections.push(section)
    }

    /// Makes sure that a section has a symbol of its own. That may renumber the other symbols.
    fn ensure_section_symbol(&mut self, section: SectionId) -> Result<(), Error> {
        let address = Some(section.start());
        if (self.symbols.values().iter()).any(|it| it.is_section() && it.address == address) {
            return Ok(());
        }
        let table = &mut self.sections[self.symbol_table];
        // Local symbols come first, and the table's `sh_info` counts them.
        let index = (table.header.sh_info.get(LE) as usize).min(self.symbols.len());
        table.header.sh_info.set(LE, index as u32 + 1);
        let (mut record, info) = (
            zeroed::<Sym64<LE>>(),
            SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION),
        );
        record.st_info = info;
        (record.st_shndx).set(LE, elf::SymbolSection(section.index() as u16));
        let at = index * size_of_val(&record);
        table.data.splice(at..at, bytes_of(&record).iter().copied());
        let symbol = Symbol {
            name: Vec::new(),
            address,
            size_bytes: 0,
            info,
            is_hidden: false,
        };
        self.symbols.as_vec_mut().insert(index, symbol);
        let moved = |symbol: u32| symbol.saturating_add(u32::from(symbol as usize >= index));
        for section in self.sections.values_mut() {
            for relocation in &mut section.relocations {
                let symbol = moved(relocation.symbol.index() as u32);
                relocation.symbol = SymbolId::from_index(symbol as usize);
            }
            if section.header.sh_link.get(LE) as usize == self.symbol_table.index() {
                renumber_symbols(section, moved)?;
            }
        }
        Ok(())
    }

    pub(super) fn replace(
        &mut self,
        id: SectionId,
        data: Vec<u8>,
        mut relocations: Vec<Relocation>,
    ) {
        relocations.sort_by_key(|it| it.offset);
        let mut table = self.sections.ids().find(|&other| {
            let header = &self.sections[other].header;
            header.sh_type.get(LE) == elf::SHT_RELA && header.sh_info.get(LE) as usize == id.index()
        });
        if table.is_none() && !relocations.is_empty() {
            let name = [b".rela", &*self.sections[id].name].concat();
            let added = *table.insert(self.add_section(&name, elf::SHT_RELA));
            let header = &mut self.sections[added].header;
            header.sh_flags.set(LE, elf::SHF_INFO_LINK);
            header.sh_addralign.set(LE, 8);
            header.sh_link.set(LE, self.symbol_table.index() as u32);
            header.sh_info.set(LE, id.index() as u32);
            header.sh_entsize.set(LE, RELA_BYTES as u64);
        }
        if let Some(table) = table {
            let words = relocations.iter().flat_map(|it| {
                let info = (it.symbol.index() as u64) << 32 | u64::from(it.kind);
                [it.offset, info, it.addend as u64]
            });
            self.sections[table].data = words.flat_map(u64::to_le_bytes).collect();
        }
        let section = &mut self.sections[id];
        (section.data, section.relocations) = (data, relocations);
    }
}

/// Updates a section that is linked to the symbol table.
fn renumber_symbols(section: &mut Section, moved: impl Fn(u32) -> u32) -> Result<(), Error> {
    let record_bytes = match section.header.sh_type.get(LE) {
        elf::SHT_RELA => RELA_BYTES,
        elf::SHT_REL => size_of::<elf::Rel64<LE>>(),
        elf::SHT_GROUP => {
            let signature = &mut section.header.sh_info;
            signature.set(LE, moved(signature.get(LE)));
            return Ok(());
        }
        SHT_LLVM_ADDRSIG => {
            let old = std::mem::take(&mut section.data);
            let mut rest = crate::Reader::new(&old, gimli::LittleEndian);
            while let Ok(symbol) = gimli::leb128::read::unsigned(&mut rest) {
                expression::unsigned(&mut section.data, moved(symbol as u32).into());
            }
            return Ok(());
        }
        SHT_LLVM_CALL_GRAPH_PROFILE => return Ok(()),
        _ => return Err(Error::Unsupported("unknown sections that name symbols")),
    };
    for record in section.data.chunks_exact_mut(record_bytes) {
        let field = &mut record.as_chunks_mut().0[SYMBOL_FIELD / 4];
        *field = moved(u32::from_le_bytes(*field)).to_le_bytes();
    }
    Ok(())
}
