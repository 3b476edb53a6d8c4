//! The sections, symbols and relocations of an x86-64 ELF object.

use dbgkeep_ir::{Id, IdMap};
use object::elf::{self, FileHeader64, SectionHeader64, SymbolInfo};
use object::read::elf::{ElfFile64, ElfSection64, Sym};
use object::{LittleEndian as LE, ObjectSection};

use super::{Address, SectionId};
use crate::Error;

dbgkeep_ir::ids! {
    /// A symbol, by its number in the symbol table.
    pub SymbolId,
}

#[derive(Clone)]
pub struct Elf {
    pub sections: IdMap<SectionId, Section>,
    pub symbols: IdMap<SymbolId, Symbol>,
    pub(super) header: FileHeader64<LE>,
    pub(super) symbol_table: SectionId,
}

#[derive(Clone)]
pub struct Section {
    pub name: Vec<u8>,
    /// Decompressed.
    pub data: Vec<u8>,
    /// Sorted by offset.
    pub relocations: Vec<Relocation>,
    pub(super) header: SectionHeader64<LE>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: SymbolId,
    pub addend: i64,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: Vec<u8>,
    /// `None` for one that is undefined, absolute or common.
    pub address: Option<Address>,
    pub size_bytes: u64,
    pub(super) info: SymbolInfo,
}

impl Relocation {
    pub const ABSOLUTE_64: u32 = 1;
    pub const RELATIVE_32: u32 = 2;
    pub const ABSOLUTE_32: u32 = 10;
}

impl Symbol {
    pub fn is_local(&self) -> bool {
        self.info.st_bind() == elf::STB_LOCAL
    }

    pub fn is_function(&self) -> bool {
        self.info.st_type() == elf::STT_FUNC
    }

    pub fn is_section(&self) -> bool {
        self.info.st_type() == elf::STT_SECTION
    }
}

impl Section {
    pub(super) fn empty() -> Self {
        Self {
            name: Vec::new(),
            data: Vec::new(),
            relocations: Vec::new(),
            header: zeroed(),
        }
    }

    fn read(section: &ElfSection64<LE>) -> Result<Self, Error> {
        let header = *section.elf_section_header();
        if header.sh_type.get(LE) == elf::SHT_CREL {
            return Err(Error::Unsupported("compact relocations"));
        }
        Ok(Self {
            name: section.name_bytes()?.to_vec(),
            data: section.uncompressed_data()?.into_owned(),
            relocations: Vec::new(),
            header,
        })
    }

    pub fn is_loaded(&self) -> bool {
        self.header.sh_flags.get(LE).contains(elf::SHF_ALLOC)
    }

    pub fn is_writable(&self) -> bool {
        self.header.sh_flags.get(LE).contains(elf::SHF_WRITE)
    }

    /// Whether the linker moves each constant or string in it by itself.
    pub fn is_merged(&self) -> bool {
        self.header.sh_flags.get(LE).contains(elf::SHF_MERGE)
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

impl Elf {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Error> {
        use object::Object;
        let is_ours = |file: &ElfFile64<LE>| {
            let header = file.elf_header();
            (header.e_machine.get(LE), header.e_type.get(LE)) == (elf::EM_X86_64, elf::ET_REL)
        };
        let file = (ElfFile64::<LE>::parse(bytes).ok().filter(is_ours))
            .ok_or(Error::Unsupported("targets other than x86-64 ELF"))?;
        // The writer adds a few sections, and has no extended numbering.
        if file.elf_section_table().len() + 8 > usize::from(elf::SHN_LORESERVE) {
            return Err(Error::Unsupported("objects with over 65,000 sections"));
        }
        let sections = file.sections().map(|section| Section::read(&section));
        let table = file.elf_symbol_table();
        let mut elf = Self {
            sections: ([Ok(Section::empty())].into_iter().chain(sections))
                .collect::<Result<_, _>>()?,
            symbols: IdMap::default(),
            header: *file.elf_header(),
            symbol_table: SectionId::from_index(table.section().0),
        };
        if table.is_empty() {
            return Err(Error::NoDebugInfo);
        }
        for (index, symbol) in table.enumerate() {
            let section = table.symbol_section(LE, symbol, index)?;
            let section = section.filter(|it| it.0 < elf.sections.len());
            elf.symbols.push(Symbol {
                name: table.symbol_name(LE, symbol)?.to_vec(),
                address: section
                    .map(|it| SectionId::from_index(it.0).start() + symbol.st_value(LE)),
                size_bytes: symbol.st_size(LE),
                info: symbol.st_info(),
            });
        }
        for section in file.sections() {
            let relocation = |record: &elf::Rela64<LE>| {
                let symbol = record.r_sym(LE, false) as usize;
                (symbol < table.len()).then(|| Relocation {
                    offset: record.r_offset.get(LE),
                    kind: record.r_type(LE, false).0,
                    symbol: SymbolId::from_index(symbol),
                    addend: record.r_addend.get(LE),
                })
            };
            let stray = || Error::Elf(format!("section {} has stray relocations", section.index()));
            let all = section.elf_linked_rela()?.iter().map(relocation);
            let mut all: Vec<_> = all.collect::<Option<_>>().ok_or_else(stray)?;
            all.sort_by_key(|it| it.offset);
            elf.sections[SectionId::from_index(section.index().0)].relocations = all;
        }
        Ok(elf)
    }

    pub fn find(&self, name: &str) -> Option<SectionId> {
        (self.sections.ids()).find(|&id| self.sections[id].name == name.as_bytes())
    }

    /// The section that holds `address`, and the offset in it.
    pub fn locate(&self, address: Address) -> Option<(&Section, usize)> {
        Some((self.sections.get(address.section)?, address.offset as usize))
    }

    /// What a relocation's symbol and addend come to, if the symbol is defined here.
    pub fn target(&self, relocation: &Relocation) -> Option<Address> {
        let symbol = &self.symbols[relocation.symbol];
        Some(symbol.address?.shifted(relocation.addend))
    }
}

pub(super) fn zeroed<T: object::Pod>() -> T {
    *(object::from_bytes(&[0; 64]).expect("ELF's records are small and need no alignment")).0
}
