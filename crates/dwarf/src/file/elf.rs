//! One ELF file, with its debug sections decompressed and relocated.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::Path;

use hashbrown::HashMap;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::proportions::{check_sections, is_read};
use super::relocate::Placement;
use crate::allowance::Allowance;
use crate::{Error, Reader};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    X86_64,
    AArch64,
    Other,
}

/// A function in the symbol table.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// As the linker spells it.
    pub name: String,
    pub addresses: Range<u64>,
}

pub(crate) enum Bytes {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

pub(crate) struct ElfFile {
    bytes: Bytes,
    sections: HashMap<String, SectionData>,
    /// The sections that are loaded when the program runs.
    pub loaded: Vec<LoadedSection>,
    pub architecture: Architecture,
    pub entry_point: u64,
    pub is_linked: bool,
}

pub(crate) struct LoadedSection {
    pub index: object::SectionIndex,
    pub name: String,
    pub addresses: Range<u64>,
    pub is_code: bool,
    /// `None` if the file does not hold the contents, as a separate debug file does not.
    file_offset: Option<u64>,
}

enum SectionData {
    InFile(Range<usize>),
    Rebuilt(Vec<u8>),
}

impl ElfFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::parse(Bytes::of_file(path)?)
    }

    pub fn parse(bytes: Bytes) -> Result<Self, Error> {
        let object = parse_object(&bytes)?;
        check_sections(&object, bytes.len())?;
        let placement = Placement::of(&object)?;
        let mut sections = HashMap::new();
        let mut loaded = Vec::new();
        for section in object.sections() {
            let name = String::from_utf8_lossy(section.name_bytes()?).replace(".zdebug", ".debug");
            if is_read(name.as_bytes()) {
                add_section(&mut sections, &name, &section, &object, &placement, &bytes)?;
            }
            if let Some(start) = placement.load_address(&section) {
                loaded.push(LoadedSection {
                    index: section.index(),
                    is_code: is_code(&section),
                    file_offset: section.file_range().map(|(offset, _)| offset),
                    addresses: start..start.saturating_add(section.size()),
                    name,
                });
            }
        }
        loaded.retain(|section| !section.addresses.is_empty());
        loaded.sort_by_key(|section| section.addresses.start);
        Ok(Self {
            sections,
            loaded,
            architecture: match object.architecture() {
                object::Architecture::X86_64 => Architecture::X86_64,
                object::Architecture::Aarch64 => Architecture::AArch64,
                _ => Architecture::Other,
            },
            entry_point: object.entry(),
            is_linked: object.kind() != object::ObjectKind::Relocatable,
            bytes,
        })
    }

    /// A debug section or `.eh_frame`; empty if there is none.
    pub fn section(&self, name: &str) -> Reader<'_> {
        let data = match self.sections.get(name) {
            Some(SectionData::InFile(range)) => &self.bytes[range.clone()],
            Some(SectionData::Rebuilt(data)) => data.as_slice(),
            None => &[],
        };
        Reader::new(data, gimli::LittleEndian)
    }

    /// Leaves the symbols and the call frame information.
    pub fn without_dwarf(mut self) -> Self {
        self.sections.retain(|name, _| name == ".eh_frame");
        self
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// As `.gnu_debuglink` gives it.
    pub fn checksum(&self) -> u32 {
        crc32fast::hash(&self.bytes)
    }

    /// The size of the debug sections once decompressed.
    pub fn debug_bytes(&self) -> usize {
        self.sections
            .keys()
            .map(|name| self.section(name).len())
            .sum()
    }

    pub fn section_at(&self, address: u64) -> Option<&LoadedSection> {
        let after = (self.loaded).partition_point(|section| section.addresses.start <= address);
        let section = self.loaded[..after].last()?;
        section.addresses.contains(&address).then_some(section)
    }

    /// The machine code at some addresses, without relocations applied.
    pub fn code(&self, addresses: Range<u64>) -> Option<&[u8]> {
        let section = self.section_at(addresses.start);
        let section = section.filter(|it| it.is_code && addresses.end <= it.addresses.end)?;
        let start =
            (section.file_offset?).checked_add(addresses.start - section.addresses.start)?;
        self.bytes
            .get(start as usize..)?
            .get(..addresses.end.checked_sub(addresses.start)? as usize)
    }

    pub fn object(&self) -> object::File<'_> {
        parse_object(&self.bytes).expect("the same bytes parsed when the file was opened")
    }

    /// The defined functions, by address.
    pub fn symbols(&self) -> Vec<Symbol> {
        let object = self.object();
        let Ok(placement) = Placement::of(&object) else {
            return Vec::new();
        };
        let functions = (object.symbols())
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
        let allowance = Allowance::for_input(self.bytes.len());
        let mut symbols: Vec<Symbol> = functions
            .take_while(|symbol| {
                allowance
                    .spend(symbol.name_bytes().map_or(0, <[u8]>::len))
                    .is_ok()
            })
            .map(|symbol| {
                let start = placement.symbol_address(&symbol);
                Symbol {
                    name: String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default()).into(),
                    addresses: start..start.saturating_add(symbol.size()),
                }
            })
            .collect();
        symbols.sort_by_key(|symbol| symbol.addresses.start);
        symbols
    }
}

fn parse_object(bytes: &[u8]) -> Result<object::File<'_>, Error> {
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] => {}
        [b'!', b'<', ..] => return Err(Error::Archive),
        [b'B', b'C', 0xc0, 0xde, ..] => return Err(Error::Bitcode),
        _ => return Err(Error::NotElf),
    }
    let object = object::File::parse(bytes)?;
    if !object.is_little_endian() {
        return Err(Error::Unsupported("big-endian files"));
    }
    Ok(object)
}

/// A separate debug file keeps the flags of its code sections but not their kind.
fn is_code(section: &object::Section) -> bool {
    section.kind() == SectionKind::Text
        || super::relocate::has_flag(section, object::elf::SHF_EXECINSTR)
}

/// Sections of one name, which type units produce in an object, are joined as a linker would.
fn add_section(
    sections: &mut HashMap<String, SectionData>,
    name: &str,
    section: &object::Section,
    object: &object::File,
    placement: &Placement,
    file: &[u8],
) -> Result<(), Error> {
    let mut data = section.uncompressed_data()?;
    placement.relocate(object, section, &mut data)?;
    let joined = match (sections.remove(name), data, section.file_range()) {
        (None, Cow::Borrowed(data), Some((start, _))) if !data.is_empty() => {
            SectionData::InFile(start as usize..start as usize + data.len())
        }
        (None, data, _) => SectionData::Rebuilt(data.into_owned()),
        (Some(SectionData::InFile(range)), data, _) => {
            SectionData::Rebuilt([&file[range], &data].concat())
        }
        (Some(SectionData::Rebuilt(mut earlier)), data, _) => {
            earlier.extend_from_slice(&data);
            SectionData::Rebuilt(earlier)
        }
    };
    sections.insert(name.to_owned(), joined);
    Ok(())
}

impl Bytes {
    #[allow(unsafe_code)]
    fn of_file(path: &Path) -> Result<Self, Error> {
        let mut file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: the map is only read. Like every tool that maps its input, we rely on
            // nobody rewriting the file in place meanwhile; linkers replace it instead.
            return Ok(Self::Mapped(unsafe { memmap2::Mmap::map(&file)? }));
        }
        // The magic number comes first, so that an endless device is refused.
        let mut bytes = Vec::new();
        file.by_ref().take(4).read_to_end(&mut bytes)?;
        if bytes == b"\x7fELF" {
            file.read_to_end(&mut bytes)?;
        }
        Ok(Self::Owned(bytes))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}
