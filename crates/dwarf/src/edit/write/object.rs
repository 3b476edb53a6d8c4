//! Changes an object's sections and writes it. Those that do not change keep their numbers, bytes and order.
//!
//! `object`'s builder cannot do this: it rejects LLVM's own section types.

use std::io::Write;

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
    pub(super) fn add_section(&mut self, name: &[u8], kind: elf::SectionType) -> SectionId {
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
    pub(super) fn ensure_section_symbol(&mut self, section: SectionId) -> Result<(), Error> {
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

    pub(super) fn write(&self) -> Vec<u8> {
        let mut file = vec![0; size_of_val(&self.header)];
        let mut table = bytes_of(&Section::empty().header).to_vec();
        for section in &self.sections.values()[1..] {
            let mut header = section.header;
            let align = header.sh_addralign.get(LE).clamp(1, 4096);
            let start = file.len().next_multiple_of(align as usize);
            file.resize(start, 0);
            match header.sh_flags.get(LE).contains(elf::SHF_COMPRESSED) {
                true => file.extend(compress(&section.data)),
                false => file.extend(&section.data),
            }
            header.sh_offset.set(LE, start as u64);
            if header.sh_type.get(LE) != elf::SHT_NOBITS {
                header.sh_size.set(LE, (file.len() - start) as u64);
            }
            table.extend(bytes_of(&header));
        }
        file.resize(file.len().next_multiple_of(8), 0);
        let mut header = self.header;
        header.e_shoff.set(LE, file.len() as u64);
        header.e_shnum.set(LE, self.sections.len() as u16);
        file[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
        file.extend(table);
        file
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

/// Always with zlib, which every linker reads. Debug sections need no alignment.
fn compress(contents: &[u8]) -> Vec<u8> {
    let header = [elf::ELFCOMPRESS_ZLIB.0.into(), contents.len() as u64, 1].map(u64::to_le_bytes);
    let mut encoder = flate2::write::ZlibEncoder::new(header.concat(), Default::default());
    let written = encoder.write_all(contents).and_then(|()| encoder.finish());
    written.expect("writing to memory does not fail")
}
