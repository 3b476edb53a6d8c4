//! What only a linked file has: addresses, what the loader fills in, and tables for unwinding.

use std::ops::Range;

use gimli::UnwindSection;
use hashbrown::HashMap;
use object::read::elf::{ElfFile64, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Object, elf};

use super::{Address, Elf, Relocation, SectionId, SymbolId};
use crate::Error;
use crate::debug_info::{find_range, sorted_by_start};

#[derive(Clone, Default)]
pub(super) struct Loaded {
    sections: Vec<(Range<u64>, SectionId)>,
    /// Sorted by address. Their symbols are those of the full symbol table.
    relocations: Vec<Relocation>,
    /// The start of the file, up to the end of its last segment.
    pub bytes: Vec<u8>,
    pub segments: Vec<elf::ProgramHeader64<LE>>,
    /// The debug info came from a separate file, which the stripped one may know by this checksum.
    pub separate: Option<Option<u32>>,
    /// Something was appended to the file that is in no section.
    pub has_trailer: bool,
    build_id: Option<Vec<u8>>,
}

impl Loaded {
    pub fn section_at(&self, address: u64) -> Option<(SectionId, u64)> {
        let after = self.sections.partition_point(|it| it.0.start <= address);
        let start = self.sections[..after].last()?.0.start;
        find_range(&self.sections, address).map(|&id| (id, address - start))
    }
}

impl Elf {
    /// Reads a file for its code and symbols, whatever its debug info.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let mut elf = Self::parse_sections(bytes, false)?;
        if elf.is_linked() {
            elf.load(bytes, false)?;
        }
        Ok(elf)
    }

    /// Takes what is loaded from `binary`. The sections and symbols may be those of its separate debug file.
    pub(super) fn load(&mut self, binary: &[u8], is_separate: bool) -> Result<(), Error> {
        let file = ElfFile64::<LE>::parse(binary)?;
        let loaded = self
            .sections
            .iter()
            .filter(|(_, it)| it.is_loaded() && !it.header.sh_flags.get(LE).contains(elf::SHF_TLS));
        let ranges = loaded.map(|(id, it)| {
            let start = it.header.sh_addr.get(LE);
            (start..start.saturating_add(it.header.sh_size.get(LE)), id)
        });
        let segments = file.elf_program_headers();
        let end = |(start, size): (u64, u64)| start.saturating_add(size) as usize;
        let header = file.elf_header();
        let program_headers = (header.e_phoff.get(LE), size_of_val(segments) as u64);
        let ends = (segments.iter().map(|it| it.file_range(LE))).chain([program_headers]);
        let loaded_end = ends.map(end).max().unwrap_or(0).max(size_of_val(header));
        let table = file.elf_section_table();
        let section_headers = (header.e_shoff.get(LE), (table.len() * 64) as u64);
        let ends = (table.iter().filter_map(|it| it.file_range(LE))).chain([section_headers]);
        let outside = || Error::Elf("a segment lies outside the file".into());
        self.loaded = Loaded {
            sections: sorted_by_start(ranges.collect()),
            relocations: self.dynamic_relocations(&file)?,
            bytes: binary.get(..loaded_end).ok_or_else(outside)?.to_vec(),
            segments: segments.to_vec(),
            separate: is_separate.then_some(file.gnu_debuglink()?.map(|it| it.1)),
            has_trailer: ends.map(end).fold(loaded_end, usize::max) < binary.len(),
            build_id: file.build_id()?.map(<[u8]>::to_vec),
        };
        for section in table.iter().filter(|_| is_separate) {
            if let Some((id, 0)) = self.loaded.section_at(section.sh_addr(LE))
                && self.sections[id].name == table.section_name(LE, section)?
            {
                self.sections[id].data = section.data(LE, binary)?.to_vec();
            }
        }
        Ok(())
    }

    fn dynamic_relocations(&self, file: &ElfFile64<LE>) -> Result<Vec<Relocation>, Error> {
        let public = self.symbols.iter().filter(|it| !it.1.is_local());
        let by_name: HashMap<_, _> = public.map(|(id, it)| (&it.name[..], id)).collect();
        let (symbols, mut all) = (file.elf_dynamic_symbol_table(), Vec::new());
        let tables = file.elf_section_table().iter();
        for section in tables.filter(|it| it.sh_flags(LE).contains(elf::SHF_ALLOC)) {
            let records = section.rela(LE, file.data())?.map_or(&[][..], |it| it.0);
            for record in records {
                let index = object::SymbolIndex(record.r_sym(LE, false) as usize);
                let name = (symbols.symbol(index).ok())
                    .and_then(|symbol| symbols.symbol_name(LE, symbol).ok());
                all.push(Relocation {
                    offset: record.r_offset.get(LE),
                    kind: record.r_type(LE, false).0,
                    symbol: (name.and_then(|it| by_name.get(it)).copied())
                        .unwrap_or(SymbolId::NONE),
                    addend: record.r_addend.get(LE),
                });
            }
        }
        all.sort_by_key(|it| it.offset);
        Ok(all)
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.loaded.build_id.as_deref()
    }

    /// What the loader fills in, sorted. Their offsets are addresses.
    pub fn load_time_relocations(&self) -> &[Relocation] {
        &self.loaded.relocations
    }

    /// The sections of a linked file that are loaded, with their addresses.
    pub fn loaded_sections(&self) -> impl Iterator<Item = (Address, &super::Section)> {
        let sections = self.loaded.sections.iter();
        sections.map(|(range, id)| (Address::linked(range.start), &self.sections[*id]))
    }

    /// The start of each function that has an exception table, with the table.
    pub fn exception_tables(&self) -> Result<Vec<(Address, Address)>, Error> {
        let Some(section) = self.find(".eh_frame").map(|id| &self.sections[id]) else {
            return Ok(Vec::new());
        };
        if !self.is_linked() {
            // A frame description names its function, and next its exception table.
            let pairs = section.relocations.windows(2).filter_map(|pair| {
                let table = self.target(&pair[1])?;
                let is_table = self.locate(table)?.0.name.starts_with(b".gcc_except_table");
                is_table.then_some((self.target(&pair[0])?, table))
            });
            return Ok(pairs.collect());
        }
        let frames = gimli::EhFrame::new(&section.data, gimli::LittleEndian);
        let bases = gimli::BaseAddresses::default().set_eh_frame(section.header.sh_addr.get(LE));
        let damaged = |cause| Error::Elf(format!("in .eh_frame: {cause}"));
        let (mut entries, mut found) = (frames.entries(&bases), Vec::new());
        while let Some(entry) = entries.next().map_err(damaged)? {
            let gimli::CieOrFde::Fde(partial) = entry else {
                continue;
            };
            let frame = partial
                .parse(UnwindSection::cie_from_offset)
                .map_err(damaged)?;
            if let Some(gimli::Pointer::Direct(table @ 1..)) = frame.lsda() {
                found.push([frame.initial_address(), table].map(Address::linked).into());
            }
        }
        Ok(found)
    }
}
