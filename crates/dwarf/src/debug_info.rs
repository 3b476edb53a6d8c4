//! An opened file and its units. Everything below a unit's root is read on first use.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use dbgkeep_ir::{Id, IdMap};
use gimli::{DebugTypeSignature, Dwarf, DwarfPackage, UnitHeader, UnitRef, UnitType};
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::allowance::Allowance;
use crate::entry::Entry;
use crate::error::UnitError;
use crate::file::{Architecture, Bytes, ElfFile, Files, Symbol};
use crate::source::{CallGraph, LineTable, Tree};
use crate::state::Unwinder;
use crate::types::Definitions;
use crate::{Error, Reader};

dbgkeep_ir::ids! {
    /// A unit of one file.
    pub UnitId,
}

/// The debug info of one executable, shared library or relocatable object.
pub struct DebugInfo {
    cell: Cell,
    caches: IdMap<UnitId, UnitCache>,
    /// For all that is cached.
    pub(crate) allowance: Allowance,
    unit_ranges: OnceLock<Vec<(Range<u64>, UnitId)>>,
    symbols: OnceLock<Vec<Symbol>>,
    pub(crate) unwinder: Unwinder,
    pub(crate) call_graph: CallGraph,
    /// For each type that is only declared, where another unit defines it.
    pub(crate) definitions: OnceLock<Definitions>,
}

self_cell::self_cell!(
    struct Cell {
        owner: Files,
        #[covariant]
        dependent: Units,
    }
);

struct Units<'a> {
    main: Arc<Dwarf<Reader<'a>>>,
    /// Those of the main file's `.debug_info` come first, in file order.
    list: Vec<ParsedUnit<'a>>,
    main_count: usize,
    types: HashMap<DebugTypeSignature, (UnitId, gimli::UnitOffset)>,
}

struct ParsedUnit<'a> {
    dwarf: Arc<Dwarf<Reader<'a>>>,
    unit: gimli::Unit<Reader<'a>, usize>,
    /// The half of a split unit that stays in the binary, with the line table.
    skeleton: Option<Box<gimli::Unit<Reader<'a>, usize>>>,
}

#[derive(Default)]
struct UnitCache {
    tree: OnceLock<Result<Tree, UnitError>>,
    lines: OnceLock<LineTable>,
    files: OnceLock<Vec<String>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub info: &'a DebugInfo,
    pub index: UnitId,
}

impl DebugInfo {
    /// Opens a file, and its separate debug file or split DWARF if it has any.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(Files::gather(ElfFile::open(path)?, path)?)
    }

    /// Opens a file for unwinding through it. It has no functions, lines or variables.
    pub fn open_without_dwarf(path: &Path) -> Result<Self, Error> {
        Self::new(Files::alone(ElfFile::open(path)?.without_dwarf()))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        let binary = ElfFile::parse(Bytes::Owned(bytes))?;
        Self::new(Files::gather(binary, Path::new(""))?)
    }

    fn new(files: Files) -> Result<Self, Error> {
        let allowance = files.allowance();
        let cell = Cell::try_new(files, |files| Units::parse(files, &allowance))?;
        let units = &cell.borrow_dependent().list;
        Ok(Self {
            caches: units.iter().map(|_| UnitCache::default()).collect(),
            cell,
            allowance,
            unit_ranges: OnceLock::new(),
            symbols: OnceLock::new(),
            unwinder: Unwinder::default(),
            call_graph: CallGraph::default(),
            definitions: OnceLock::new(),
        })
    }

    pub fn architecture(&self) -> Architecture {
        self.files().binary.architecture
    }

    /// Where the program starts. `None` for an object or a library, which cannot be run.
    pub fn entry_point(&self) -> Option<u64> {
        Some(self.files().binary.entry_point).filter(|&address| address != 0)
    }

    /// The loaded section that holds an address, and the offset in it.
    pub fn section_offset(&self, address: u64) -> Option<(&str, u64)> {
        let section = self.files().binary.section_at(address)?;
        Some((&section.name, address - section.addresses.start))
    }

    /// The functions of the symbol table, by address.
    pub fn symbols(&self) -> &[Symbol] {
        self.symbols.get_or_init(|| self.files().debug().symbols())
    }

    /// False for the placeholder addresses of functions that the linker discarded.
    pub(crate) fn is_code(&self, address: u64) -> bool {
        let section = self.files().binary.section_at(address);
        section.is_some_and(|section| section.is_code)
    }

    pub(crate) fn files(&self) -> &Files {
        self.cell.borrow_owner()
    }

    pub(crate) fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        (0..self.cell.borrow_dependent().main_count)
            .map(UnitId::at)
            .map(|index| Unit { info: self, index })
    }

    /// The type units that are in split DWARF files.
    pub(crate) fn split_type_units(&self) -> impl Iterator<Item = Unit<'_>> {
        let units = self.cell.borrow_dependent();
        let extra = (units.main_count..units.list.len()).map(UnitId::at);
        (extra.map(|index| Unit { info: self, index })).filter(|unit| unit.is_split())
    }

    pub(crate) fn unit_at(&self, address: u64) -> Option<Unit<'_>> {
        let ranges = self.unit_ranges.get_or_init(|| {
            let mut all = Vec::new();
            for unit in self.units() {
                let ranges = unit.with_lines().unit_ranges().unwrap_or_default();
                let live = (ranges.map_while(Result::ok))
                    .take_while(|_| self.allowance.spend(size_of::<Range<u64>>()).is_ok())
                    .filter(|range| self.is_code(range.begin));
                all.extend(live.map(|range| (range.begin..range.end, unit.index)));
            }
            sorted_by_start(all)
        });
        find_range(ranges, address).map(|&index| Unit { info: self, index })
    }

    pub(crate) fn entry_at(&self, offset: gimli::DebugInfoOffset) -> Option<Entry<'_>> {
        let units = self.cell.borrow_dependent();
        let index = units.list[..units.main_count]
            .partition_point(|unit| unit.in_binary().header.offset().0 <= offset.0)
            .checked_sub(1)?;
        let offset = offset.to_unit_offset(&units.list[index].unit.header)?;
        let index = UnitId::at(index);
        Some(Unit { info: self, index }.entry(offset))
    }

    pub(crate) fn type_entry(&self, signature: DebugTypeSignature) -> Option<Entry<'_>> {
        let &(index, offset) = self.cell.borrow_dependent().types.get(&signature)?;
        Some(Unit { info: self, index }.entry(offset))
    }
}

impl<'a> Unit<'a> {
    pub fn gimli(self) -> UnitRef<'a, Reader<'a>> {
        let parsed = self.parsed();
        parsed.unit.unit_ref(&parsed.dwarf)
    }

    /// The half of the unit that has the line table and the address ranges.
    pub fn with_lines(self) -> UnitRef<'a, Reader<'a>> {
        (self.parsed().in_binary()).unit_ref(&self.info.cell.borrow_dependent().main)
    }

    /// Whether its entries are in a `.dwo` or `.dwp` file.
    pub fn is_split(self) -> bool {
        self.parsed().dwarf.file_type == gimli::DwarfFileType::Dwo
    }

    pub fn is_type_unit(self) -> bool {
        described_type(&self.parsed().unit.header).is_some()
    }

    pub fn entry(self, offset: gimli::UnitOffset) -> Entry<'a> {
        Entry { unit: self, offset }
    }

    pub fn root(self) -> Entry<'a> {
        self.entry(self.gimli().header.root_offset())
    }

    pub fn tree(self) -> Result<&'a Tree, Error> {
        let tree = self
            .cache()
            .tree
            .get_or_init(|| Tree::read(self, &self.info.allowance));
        tree.as_ref().map_err(|&cause| self.damaged(cause))
    }

    pub fn lines(self) -> &'a LineTable {
        self.cache()
            .lines
            .get_or_init(|| LineTable::read(self, &self.info.allowance))
    }

    /// Source paths, indexed as `DW_AT_decl_file` and the line table index them.
    pub fn files(self) -> &'a [String] {
        (self.cache().files)
            .get_or_init(|| crate::source::file_paths(self.with_lines(), &self.info.allowance))
    }

    pub fn file(self, index: u64) -> &'a str {
        self.files().get(index as usize).map_or("", String::as_str)
    }

    pub fn damaged(self, cause: impl Into<UnitError>) -> Error {
        cause.into().at(self.parsed().in_binary().header.offset().0)
    }

    fn parsed(self) -> &'a ParsedUnit<'a> {
        &self.info.cell.borrow_dependent().list[self.index.index()]
    }

    fn cache(self) -> &'a UnitCache {
        &self.info.caches[self.index]
    }
}

impl<'a> Units<'a> {
    fn parse(files: &'a Files, allowance: &Allowance) -> Result<Self, Error> {
        let mut main = files.dwarf();
        main.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let main = Arc::new(main);
        let package = files.package();
        let mut headers: Vec<UnitHeader<Reader>> = Vec::new();
        for header in main.units() {
            let end = |last: &UnitHeader<Reader>| last.offset().0 + last.length_including_self();
            headers.push(header.map_err(|cause| damaged(headers.last().map_or(0, end), cause))?);
        }
        let parsed: Vec<_> = (headers.into_par_iter())
            .map(|header| {
                allowance.spend(0)?;
                let parsed = ParsedUnit::parse(files, &main, package.as_ref(), header)?;
                allowance.spend(parsed.file_table_bytes())?;
                Ok(parsed)
            })
            .collect();
        let mut list = parsed.into_iter().collect::<Result<Vec<_>, Error>>()?;
        let main_count = list.len();
        let split = list.iter().filter(|unit| unit.skeleton.is_some());
        let mut extra: Vec<_> = split.flat_map(|unit| type_units(&unit.dwarf)).collect();
        if let Some(package) = &package {
            let rows = 1..=package.tu_index.unit_count();
            for dwarf in rows.map_while(|row| package.tu_sections(row, &main).ok()) {
                extra.extend(type_units(&Arc::new(dwarf)));
                allowance.spend(size_of::<ParsedUnit>())?;
            }
        }
        let old_style = main.type_units().map_while(Result::ok);
        extra.extend(old_style.filter_map(|header| ParsedUnit::whole(&main, header).ok()));
        list.append(&mut extra);
        let signature = |(index, parsed): (usize, &ParsedUnit)| {
            let (signature, offset) = described_type(&parsed.unit.header)?;
            Some((signature, (UnitId::at(index), offset)))
        };
        Ok(Self {
            types: list.iter().enumerate().filter_map(signature).collect(),
            main,
            list,
            main_count,
        })
    }
}

impl<'a> ParsedUnit<'a> {
    fn parse(
        files: &'a Files,
        main: &Arc<Dwarf<Reader<'a>>>,
        package: Option<&DwarfPackage<Reader<'a>>>,
        header: UnitHeader<Reader<'a>>,
    ) -> Result<Self, Error> {
        let first = Self::whole(main, header).map_err(|cause| damaged(header.offset().0, cause))?;
        let Some(id) = first.unit.dwo_id else {
            return Ok(first);
        };
        let dwarf = match package {
            Some(package) => package.find_cu(id, main).ok().flatten(),
            None => files.split_dwarf(id, main),
        };
        let dwarf = Arc::new(dwarf.ok_or_else(|| files.missing_split_file(id))?);
        let mut split = (dwarf.units().map_while(Result::ok))
            .filter_map(|header| Self::whole(&dwarf, header).ok())
            .find(|split| split.unit.dwo_id == Some(id))
            .ok_or_else(|| files.missing_split_file(id))?;
        split.unit.copy_relocated_attributes(&first.unit);
        split.skeleton = Some(Box::new(first.unit));
        Ok(split)
    }

    fn whole(
        dwarf: &Arc<Dwarf<Reader<'a>>>,
        header: UnitHeader<Reader<'a>>,
    ) -> gimli::Result<Self> {
        Ok(Self {
            unit: dwarf.unit(header)?,
            dwarf: Arc::clone(dwarf),
            skeleton: None,
        })
    }

    /// Each compile unit keeps a copy. Type units share their compile unit's table by design.
    fn file_table_bytes(&self) -> usize {
        let program = (self.in_binary().line_program.as_ref())
            .filter(|_| described_type(&self.unit.header).is_none());
        program.map_or(0, |program| size_of_val(program.header().file_names()))
    }

    fn in_binary(&self) -> &gimli::Unit<Reader<'a>> {
        self.skeleton.as_deref().unwrap_or(&self.unit)
    }
}

fn type_units<'a>(dwarf: &Arc<Dwarf<Reader<'a>>>) -> impl Iterator<Item = ParsedUnit<'a>> {
    (dwarf.units().map_while(Result::ok))
        .chain(dwarf.type_units().map_while(Result::ok))
        .filter(|header| described_type(header).is_some())
        .filter_map(|header| ParsedUnit::whole(dwarf, header).ok())
}

pub(crate) fn described_type(
    header: &UnitHeader<Reader>,
) -> Option<(DebugTypeSignature, gimli::UnitOffset)> {
    match header.type_() {
        UnitType::Type {
            type_signature,
            type_offset,
        }
        | UnitType::SplitType {
            type_signature,
            type_offset,
        } => Some((type_signature, type_offset)),
        _ => None,
    }
}

fn damaged(unit_offset: usize, cause: gimli::Error) -> Error {
    Error::Dwarf { unit_offset, cause }
}

pub(crate) fn sorted_by_start<T>(mut ranges: Vec<(Range<u64>, T)>) -> Vec<(Range<u64>, T)> {
    ranges.retain(|(range, _)| !range.is_empty());
    ranges.sort_by_key(|(range, _)| range.start);
    ranges
}

/// Looks an address up in the result of [`sorted_by_start`].
pub(crate) fn find_range<T>(ranges: &[(Range<u64>, T)], address: u64) -> Option<&T> {
    let after = ranges.partition_point(|(range, _)| range.start <= address);
    let (range, value) = ranges[..after].last()?;
    range.contains(&address).then_some(value)
}
