//! Whether two files are the same but for their debug info.
//!
//! Symbols and sections may be numbered differently, so whatever refers to one by number is compared by
//! what it refers to: relocations, groups, the symbol table and the list of address-significant symbols.

use object::{
    Object, ObjectComdat, ObjectSection, ObjectSegment, ObjectSymbol, RelocationTarget,
    SectionIndex, SymbolIndex, SymbolKind, SymbolSection,
};

use crate::Error;

/// The build id is a hash that takes in the debug sections.
const BUILD_ID: &[u8] = b".note.gnu.build-id";
const ADDRESS_SIGNIFICANT: &[u8] = b".llvm_addrsig";
/// Tables that only number and name the rest.
const TABLES: [&[u8]; 5] = [
    b".symtab",
    b".symtab_shndx",
    b".strtab",
    b".shstrtab",
    b".group",
];

/// Compares two objects or two linked files.
pub fn same_but_for_debug_info(left: &[u8], right: &[u8]) -> Result<bool, Error> {
    let (left, right) = (object::File::parse(left)?, object::File::parse(right)?);
    let header = |file: &object::File| {
        let segments = file
            .segments()
            .map(|it| (it.address(), it.size(), it.flags()));
        (
            file.kind(),
            file.architecture(),
            file.flags(),
            file.entry(),
            segments.collect::<Vec<_>>(),
        )
    };
    let (left_file, right_file) = (Compared::new(&left), Compared::new(&right));
    Ok(header(&left) == header(&right)
        && left_file.sections()? == right_file.sections()?
        && left_file.symbols() == right_file.symbols()
        && left_file.groups() == right_file.groups())
}

/// The size of a file's debug sections.
pub fn debug_bytes(file: &[u8]) -> Result<u64, Error> {
    let is_debug = |it: &object::Section| it.name().is_ok_and(|name| name.starts_with(".debug_"));
    Ok(object::File::parse(file)?
        .sections()
        .filter(is_debug)
        .map(|it| it.size())
        .sum())
}

struct Compared<'a, 'file> {
    file: &'file object::File<'a>,
    /// For each of the file's sections, its place among those that are compared.
    ranks: Vec<Option<usize>>,
}

#[derive(PartialEq)]
struct Section<'a> {
    name: &'a [u8],
    flags: object::SectionFlags,
    address: u64,
    alignment: u64,
    contents: Contents<'a>,
    relocations: Vec<(u64, object::RelocationFlags, i64, Option<Symbol<'a>>)>,
}

#[derive(PartialEq)]
enum Contents<'a> {
    /// With the size, since `.bss` has no bytes in the file.
    Bytes(&'a [u8], u64),
    Symbols(Vec<Option<Symbol<'a>>>),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Symbol<'a> {
    name: &'a [u8],
    section_rank: Option<usize>,
    is_undefined: bool,
    value: u64,
    size_bytes: u64,
    /// Its type and binding, and its visibility.
    attributes: (u8, u8),
}

impl<'a, 'file> Compared<'a, 'file> {
    fn new(file: &'file object::File<'a>) -> Self {
        let mut ranks = Vec::new();
        for (rank, section) in file.sections().filter(is_compared).enumerate() {
            ranks.resize(section.index().0, None);
            ranks.push(Some(rank));
        }
        Self { file, ranks }
    }

    fn rank(&self, section: SectionIndex) -> Option<usize> {
        *self.ranks.get(section.0)?
    }

    fn sections(&self) -> Result<Vec<Section<'a>>, Error> {
        let describe = |section: object::Section<'a, 'file>| {
            let name = section.name_bytes()?;
            let relocations = section.relocations().map(|(offset, relocation)| {
                let target = match relocation.target() {
                    RelocationTarget::Symbol(index) => self.symbol(index),
                    _ => None,
                };
                (offset, relocation.flags(), relocation.addend(), target)
            });
            Ok(Section {
                name,
                flags: section.flags(),
                address: section.address(),
                alignment: section.align(),
                contents: match name {
                    ADDRESS_SIGNIFICANT => Contents::Symbols(self.listed_symbols(section.data()?)),
                    _ => Contents::Bytes(section.data()?, section.size()),
                },
                relocations: relocations.collect(),
            })
        };
        self.file
            .sections()
            .filter(is_compared)
            .map(describe)
            .collect()
    }

    fn listed_symbols(&self, data: &[u8]) -> Vec<Option<Symbol<'a>>> {
        let mut reader = gimli::EndianSlice::new(data, gimli::LittleEndian);
        let indices = std::iter::from_fn(|| gimli::leb128::read::unsigned(&mut reader).ok());
        indices
            .map(|index| self.symbol(SymbolIndex(index as usize)))
            .collect()
    }

    fn symbol(&self, index: SymbolIndex) -> Option<Symbol<'a>> {
        let symbol = self.file.symbol_by_index(index).ok()?;
        let object::SymbolFlags::Elf { st_info, st_other } = symbol.flags() else {
            return None;
        };
        Some(Symbol {
            name: symbol.name_bytes().ok()?,
            section_rank: symbol
                .section_index()
                .and_then(|section| self.rank(section)),
            is_undefined: symbol.is_undefined(),
            value: symbol.address(),
            size_bytes: symbol.size(),
            attributes: (st_info.0, st_other.0),
        })
    }

    /// Leaves out what is there only for a relocation to name, and the names of a linker's temporary inputs.
    fn symbols(&self) -> Vec<Option<Symbol<'a>>> {
        let counts = |symbol: &object::Symbol| {
            let name = symbol.name_bytes().unwrap_or_default();
            let is_label = symbol.kind() == SymbolKind::Section
                || symbol.is_local() && name.starts_with(b".L");
            let is_input = symbol.kind() == SymbolKind::File && name.ends_with(b".o");
            let is_debug =
                matches!(symbol.section(), SymbolSection::Section(it) if self.rank(it).is_none());
            !(is_label || is_input || is_debug)
        };
        let symbols = self.file.symbols().filter(counts);
        let mut symbols: Vec<_> = symbols.map(|symbol| self.symbol(symbol.index())).collect();
        symbols.sort_unstable();
        symbols
    }

    fn groups(&self) -> Vec<(Option<Symbol<'a>>, Vec<usize>)> {
        let groups = self.file.comdats().map(|group| {
            let members: Vec<_> = group
                .sections()
                .filter_map(|section| self.rank(section))
                .collect();
            (self.symbol(group.symbol()), members)
        });
        groups.filter(|(_, members)| !members.is_empty()).collect()
    }
}

fn is_compared(section: &object::Section) -> bool {
    let name = section.name_bytes().unwrap_or_default();
    let object::SectionFlags::Elf { sh_type, sh_flags } = section.flags() else {
        return true;
    };
    let is_debug =
        name.starts_with(b".debug_") || name.starts_with(b".zdebug_") || name == b".gdb_index";
    // Relocations are compared with the section that they apply to.
    let is_relocations = [
        object::elf::SHT_REL,
        object::elf::SHT_RELA,
        object::elf::SHT_CREL,
    ]
    .contains(&sh_type);
    match sh_flags.contains(object::elf::SHF_ALLOC) {
        true => name != BUILD_ID,
        false => !(is_debug || is_relocations || TABLES.contains(&name)),
    }
}
