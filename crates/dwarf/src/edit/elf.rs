//! The sections, symbols and relocations of an x86-64 ELF file.

use dbgkeep_ir::{Id, IdMap};
use object::elf::{self, FileHeader64, SectionHeader64, SymbolInfo};
use object::read::elf::{ElfFile64, ElfSection64, Sym};
use object::{LittleEndian as LE, ObjectSection};

use super::linked::Loaded;
use super::{Address, SectionId};
use crate::Error;

dbgkeep_ir::ids! {
    /// A symbol, by its number in the symbol table.
    pub SymbolId,
}

impl SymbolId {
    /// The null symbol, which has no name.
    pub const NONE: Self = Self::at(0);
}

#[derive(Clone)]
pub struct Elf {
    pub sections: IdMap<SectionId, Section>,
    pub symbols: IdMap<SymbolId, Symbol>,
    pub(super) header: FileHeader64<LE>,
    pub(super) symbol_table: SectionId,
    /// Empty for an object.
    pub(super) loaded: Loaded,
    has_name_index: bool,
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
    /// Other objects of its link could name it, even if the linker has made it local since.
    pub is_hidden: bool,
}

impl Relocation {
    pub const ABSOLUTE_64: u32 = 1;
    pub const RELATIVE_32: u32 = 2;
    /// The loader fills a slot of the global offset table with a symbol's address.
    pub const GOT_SLOT: u32 = 6;
    pub const PLT_SLOT: u32 = 7;
    /// The loader adds the load bias to the addend.
    pub const BIASED: u32 = 8;
    pub const ABSOLUTE_32: u32 = 10;
}

impl Symbol {
    pub fn is_local(&self) -> bool {
        self.info.st_bind() == elf::STB_LOCAL
    }

    pub fn is_function(&self) -> bool {
        self.info.st_type() == elf::STT_FUNC
    }

    pub fn is_variable(&self) -> bool {
        self.info.st_type() == elf::STT_OBJECT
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

    fn read(section: &ElfSection64<LE>, with_debug_info: bool) -> Result<Self, Error> {
        let header = *section.elf_section_header();
        if header.sh_type.get(LE) == elf::SHT_CREL {
            return Err(Error::Unsupported("compact relocations"));
        }
        if section.name_bytes()?.starts_with(b".zdebug") {
            return Err(Error::Unsupported("`.zdebug` sections"));
        }
        Ok(Self {
            name: section.name_bytes()?.to_vec(),
            data: match with_debug_info || header.sh_flags.get(LE).contains(elf::SHF_ALLOC) {
                true => section.uncompressed_data()?.into_owned(),
                false => Vec::new(),
            },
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

    pub fn is_code(&self) -> bool {
        self.header.sh_flags.get(LE).contains(elf::SHF_EXECINSTR)
    }

    /// Whether it holds the program's own variables and constants, and not the loader's tables.
    pub fn is_data(&self) -> bool {
        let kinds = [elf::SHT_PROGBITS, elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY];
        kinds.contains(&self.header.sh_type.get(LE))
            && !self.is_code()
            && !self.name.starts_with(b".eh_")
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
    pub(super) fn parse_sections(bytes: &[u8], with_debug_info: bool) -> Result<Self, Error> {
        use object::Object;
        let is_ours = |file: &ElfFile64<LE>| {
            let header = file.elf_header();
            header.e_machine.get(LE) == elf::EM_X86_64
                && [elf::ET_REL, elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type.get(LE))
        };
        let file = (ElfFile64::<LE>::parse(bytes).ok().filter(is_ours))
            .ok_or(Error::Unsupported("targets other than x86-64 ELF"))?;
        // The writer adds a few sections, and has no extended numbering.
        if file.elf_section_table().len() + 8 > usize::from(elf::SHN_LORESERVE) {
            return Err(Error::Unsupported("files with over 65,000 sections"));
        }
        let sections = file
            .sections()
            .map(|section| Section::read(&section, with_debug_info));
        let table = file.elf_symbol_table();
        let mut elf = Self {
            sections: ([Ok(Section::empty())].into_iter().chain(sections))
                .collect::<Result<_, _>>()?,
            symbols: IdMap::default(),
            header: *file.elf_header(),
            symbol_table: SectionId::from_index(table.section().0),
            loaded: Loaded::default(),
            has_name_index: file.section_by_name(".debug_names").is_some(),
        };
        if table.is_empty() {
            return Err(Error::Unsupported("files without a symbol table"));
        }
        for (index, symbol) in table.enumerate() {
            let section = table.symbol_section(LE, symbol, index)?;
            let section = section.filter(|it| it.0 < elf.sections.len());
            let name = table.symbol_name(LE, symbol)?;
            let (name, section) = match elf.is_linked() {
                // GNU ld adds the version to the name. A thread-local symbol's value is no address.
                true => (
                    name.split(|&byte| byte == b'@').next().unwrap_or(name),
                    (section.filter(|_| symbol.st_type() != elf::STT_TLS))
                        .map(|_| SectionId::IMAGE),
                ),
                false => (name, section.map(|it| SectionId::from_index(it.0))),
            };
            elf.symbols.push(Symbol {
                name: name.to_vec(),
                address: section.map(|it| it.start() + symbol.st_value(LE)),
                is_hidden: symbol.st_visibility() == elf::STV_HIDDEN,
                size_bytes: symbol.st_size(LE),
                info: symbol.st_info(),
            });
        }
        let is_object = !elf.is_linked();
        for section in file.sections().filter(|_| is_object) {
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

    pub fn is_linked(&self) -> bool {
        self.header.e_type.get(LE) != elf::ET_REL
    }

    /// Whether it is loaded at the very addresses that it has in the file.
    pub fn has_fixed_addresses(&self) -> bool {
        self.header.e_type.get(LE) == elf::ET_EXEC
    }

    pub fn has_name_index(&self) -> bool {
        self.has_name_index
    }

    /// Leaves out the members of groups: each type unit of an object has a `.debug_info` of its own.
    pub fn find(&self, name: &str) -> Option<SectionId> {
        let is_it = |it: &Section| {
            it.name == name.as_bytes() && !it.header.sh_flags.get(LE).contains(elf::SHF_GROUP)
        };
        self.sections.ids().find(|&id| is_it(&self.sections[id]))
    }

    /// The section that holds `address`, and the offset in it.
    pub fn locate(&self, address: Address) -> Option<(&Section, usize)> {
        let (section, offset) = match address.section {
            SectionId::IMAGE => self.loaded.section_at(address.offset)?,
            section => (section, address.offset),
        };
        Some((self.sections.get(section)?, offset as usize))
    }

    /// The bytes from `address` to the end of its section.
    pub fn bytes_from(&self, address: Address) -> Option<&[u8]> {
        let (section, offset) = self.locate(address)?;
        section.data.get(offset..)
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
