//! Puts the new units in the places of the old ones, and fills in the offsets between sections.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_ir::Id;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::moves::{Move, Moves};
use super::output::{Label, Old, Output, Pending};
use super::tree::{OldBytes, Written};
use super::{indexes, lists, ranges, references};
use crate::debug_info::Unit;
use crate::edit::{Address, Elf, Relocation, SectionId, SymbolId, UnitId};
use crate::{DebugInfo, Error};

const INFO: &str = ".debug_info";
const TYPES: &str = ".debug_types";
const LINES: &str = ".debug_line";
const STRINGS: &str = ".debug_str";

pub(super) struct Layout<'a> {
    /// The units of the section, in order, with their places in it.
    units: Vec<(Unit<'a>, Range<usize>)>,
    sections: HashMap<&'static str, SectionId>,
    /// The one unit of an object has all the location lists, so those that it no longer uses can go.
    replaces_lists: bool,
}

/// The sections in the making.
struct Linker<'a> {
    outputs: BTreeMap<SectionId, Output>,
    blocks: HashMap<(SectionId, Cow<'a, [u8]>), u64>,
    /// `None` for a linked file, which needs no relocations.
    symbols: Option<Symbols>,
}

/// For each address that has a symbol, and for each section that has one of its own.
struct Symbols(BTreeMap<Address, SymbolId>, BTreeMap<SectionId, SymbolId>);

/// Before DWARF 5, type units have a section of their own.
fn section_of(unit: Unit) -> &'static str {
    match unit.is_type_unit() && unit.gimli().header.version() < 5 {
        true => TYPES,
        false => INFO,
    }
}

impl<'a> Layout<'a> {
    /// Adds the sections and symbols that `rewritten` may need. That can renumber the other symbols.
    pub fn prepare(
        elf: &mut Elf,
        info: &'a DebugInfo,
        rewritten: &[Unit],
        has_new_ranges: impl Fn(Unit) -> bool,
    ) -> Result<Self, Error> {
        let own = elf.find(INFO).ok_or(Error::NoDebugInfo)?;
        let (mut sections, mut names) = (HashMap::new(), vec![INFO, ".debug_abbrev"]);
        for &unit in rewritten {
            names.extend([lists::section_name(unit), section_of(unit)]);
            names.push(LINES);
            names.extend(has_new_ranges(unit).then(|| ranges::section_name(unit)));
            if unit.is_split() {
                names.push(STRINGS);
                names.extend((unit.gimli().header.version() >= 5).then_some(".debug_rnglists"));
            }
        }
        for name in names {
            if !sections.contains_key(name) {
                sections.insert(name, elf.debug_section(name)?);
            }
        }
        // The reader joins an object's sections of this name.
        let earlier = elf.sections.values()[..own.index()].iter();
        let earlier = earlier.filter(|it| it.name == INFO.as_bytes());
        let base: usize = earlier.map(|it| it.data.len()).sum();
        let units = info.units().filter_map(|unit| {
            let header = &unit.with_lines().unit.header;
            let start = header.offset().0.checked_sub(base)?;
            let end = start + header.length_including_self();
            (end <= elf.sections[own].data.len()).then_some((unit, start..end))
        });
        let units: Vec<_> = units.collect();
        Ok(Self {
            replaces_lists: !elf.is_linked() && matches!(&units[..], [(it, _)] if !it.is_split()),
            units,
            sections,
        })
    }

    pub fn old_bytes<'e>(&self, elf: &'e Elf, unit: Unit) -> OldBytes<'e> {
        let old = |name, start: usize| {
            let section = &elf.sections[self.sections[name]];
            Old {
                bytes: &section.data[start..],
                start,
                relocations: &section.relocations,
            }
        };
        let place = self.position(unit.index).map(|it| self.units[it].1.start);
        OldBytes {
            unit: place.map_or(Old::default(), |start| old(INFO, start)),
            lines: (self
                .line_table(unit)
                .filter(|it| it.start < elf.sections[self.sections[LINES]].data.len()))
            .map_or(Old::default(), |table| old(LINES, table.start)),
            lists: (self.replaces_lists).then(|| old(lists::section_name(unit), 0)),
        }
    }

    fn line_table(&self, unit: Unit) -> Option<Range<usize>> {
        let header = unit.with_lines().unit.line_program.as_ref()?.header();
        let start = header.offset().0;
        (!unit.is_type_unit() && self.sections.contains_key(LINES))
            .then(|| start..start + 4 + header.unit_length())
    }

    /// Takes out the line tables that are written anew. Other units may take their file names from
    /// one, so its header stays where it is, unless the new table can take that very place.
    fn retire_line_tables(&self, section: &mut Output, written: &BTreeMap<UnitId, Written>) {
        let replaced: Vec<_> = written.values().filter(|it| it.lines.is_some()).collect();
        for new in &replaced {
            let (Some(table), Some(program)) = (
                self.line_table(new.source),
                &new.source.with_lines().unit.line_program,
            ) else {
                continue;
            };
            let start = if replaced.len() == 1
                && table.end == section.bytes.len()
                && !new.source.is_split()
            {
                section.bytes.truncate(table.start);
                table.start
            } else {
                let start = table.end - program.header().raw_program_buf().len();
                section.bytes[start..table.end].fill(gimli::DW_LNS_set_basic_block.0);
                start
            };
            (section.relocations).retain(|it| !(start..table.end).contains(&(it.offset as usize)));
        }
    }

    fn position(&self, unit: UnitId) -> Option<usize> {
        self.units.binary_search_by_key(&unit, |it| it.0.index).ok()
    }

    pub fn finish(&self, elf: &mut Elf, written: Vec<Written<'a>>) -> Result<(), Error> {
        let info = self.sections[INFO];
        let mut written: BTreeMap<_, _> = written
            .into_iter()
            .map(|it| (it.source.index, it))
            .collect();
        let moves = self.moves(&written)?;
        let has_new_units = written.keys().any(|&it| self.position(it).is_none());
        self.mend_references(elf, &moves, &written)?;
        indexes::mend(elf, info, &moves, has_new_units);

        let mut linker = Linker::new(elf);
        for (&name, &id) in &self.sections {
            let section = &mut elf.sections[id];
            let is_replaced = name == INFO || self.replaces_lists && name.starts_with(".debug_loc");
            let mut output = Output::default();
            if !is_replaced {
                output.bytes = std::mem::take(&mut section.data);
                output.relocations = std::mem::take(&mut section.relocations);
            }
            if name == LINES {
                self.retire_line_tables(&mut output, &written);
            }
            linker.outputs.insert(id, output);
        }
        for (unit, place) in &self.units {
            match written.remove(&unit.index) {
                Some(new) => self.add(&mut linker, new, &moves)?,
                None => (linker.output(info)).copy(self.old_bytes(elf, *unit).unit, 0..place.len()),
            }
        }
        for new in written.into_values() {
            self.add(&mut linker, new, &moves)?;
        }
        for (id, output) in linker.outputs {
            u32::try_from(output.bytes.len()).map_err(|_| too_large())?;
            elf.replace(id, output.bytes, output.relocations);
        }
        Ok(())
    }

    fn moves(&self, written: &BTreeMap<UnitId, Written>) -> Result<Moves, Error> {
        let (mut moves, mut start) = (Moves::default(), 0u32);
        for (unit, old) in &self.units {
            let new = written.get(&unit.index);
            let length = new.map_or(old.len(), |it| it.unit.bytes.len());
            let end = u32::try_from(start as usize + length).map_err(|_| too_large())?;
            moves.units.push(Move {
                old: old.start as u32..old.end as u32,
                new: start..end,
                entries: new.map_or(Vec::new(), |it| it.entries.clone()),
            });
            start = end;
        }
        Ok(moves)
    }

    /// Mends, where they lie, the references of the units that are copied.
    fn mend_references(
        &self,
        elf: &mut Elf,
        moves: &Moves,
        written: &BTreeMap<UnitId, Written>,
    ) -> Result<(), Error> {
        let info = self.sections[INFO];
        let mut places: BTreeMap<SectionId, Vec<usize>> = BTreeMap::new();
        if elf.is_linked() {
            let copied = self.units.par_iter().map(|it| it.0);
            let found = (copied.filter(|it| !written.contains_key(&it.index)))
                .map(|it| Ok((it, references::find(it).map_err(|cause| it.damaged(cause))?)));
            for (unit, found) in found.collect::<Result<Vec<_>, Error>>()? {
                places.entry(info).or_default().extend(found.in_entries);
                if let Some(lists) = elf.find(lists::section_name(unit)) {
                    places.entry(lists).or_default().extend(found.in_lists);
                }
            }
        }
        for (id, places) in places {
            let data = &elf.sections[id].data;
            let old = |at: usize| Some(u32::from_le_bytes(*data.get(at..)?.first_chunk()?));
            let patches = places
                .into_iter()
                .filter_map(|at| Some((at, moves.offset(old(at)?))));
            elf.patch(id, patches.collect());
        }
        let names = [INFO, ".debug_loc", ".debug_loclists"];
        for id in names.map(|name| elf.find(name)).into_iter().flatten() {
            let patches = elf.sections[id].relocations.iter().filter_map(|it| {
                let target = elf.target(it).filter(|target| target.section == info)?;
                Some((it.offset as usize, moves.offset(target.offset as u32)))
            });
            elf.patch(id, patches.collect());
        }
        Ok(())
    }

    fn add(
        &self,
        linker: &mut Linker<'a>,
        mut new: Written<'a>,
        moves: &Moves,
    ) -> Result<(), Error> {
        let [info, own, lists] = [
            INFO,
            section_of(new.source),
            lists::section_name(new.source),
        ]
        .map(|name| self.sections[name]);
        let [own_start, lists_start] =
            [own, lists].map(|id| id.start() + linker.output(id).bytes.len() as u64);
        let blocks = std::mem::take(&mut new.blocks).into_iter();
        let blocks =
            blocks.map(|(name, bytes)| linker.block(self.sections[name], bytes, name == STRINGS));
        let blocks: Vec<_> = blocks.collect();
        let mut outputs = vec![
            (own, std::mem::take(&mut new.unit)),
            (lists, std::mem::take(&mut new.lists)),
        ];
        let mut append = |name, output: Option<Output>| {
            let id = self.sections.get(name).copied().unwrap_or(own);
            outputs.extend(Some(id).zip(output));
            id.start() + linker.output(id).bytes.len() as u64
        };
        let lines_start = append(LINES, new.lines.take());
        let ranges_start = append(
            ranges::section_name(new.source),
            Some(std::mem::take(&mut new.ranges)),
        );
        for (section, mut output) in outputs {
            for (at, pending) in std::mem::take(&mut output.pending) {
                let (kind, target) = match pending {
                    Pending::Address(address) => (Relocation::ABSOLUTE_64, address),
                    Pending::List(offset) => (Relocation::ABSOLUTE_32, lists_start + offset),
                    Pending::Ranges(offset) => (Relocation::ABSOLUTE_32, ranges_start + offset),
                    Pending::Lines => (Relocation::ABSOLUTE_32, lines_start),
                    Pending::InBlock(number, offset) => {
                        (Relocation::ABSOLUTE_32, blocks[number] + offset)
                    }
                    Pending::InSection(Label::Old(id)) if id.unit() != new.source.index => {
                        let unit = self.position(id.unit()).map(|it| &moves.units[it]);
                        let offset = unit
                            .and_then(|it| Some(it.new.start + it.entry(id.offset().0 as u32)?));
                        let offset =
                            offset.ok_or(Error::Unsupported("references that lead nowhere"))?;
                        (Relocation::ABSOLUTE_32, info.start() + offset.into())
                    }
                    Pending::InSection(label) => (
                        Relocation::ABSOLUTE_32,
                        own_start + new.offset_of(&label)?.into(),
                    ),
                    Pending::InUnit(_) | Pending::InUnitLeb(_) => {
                        unreachable!("the unit has filled these in")
                    }
                };
                linker.refer(&mut output, at, kind, target)?;
            }
            linker.output(section).take_from(&mut output);
        }
        Ok(())
    }
}

fn too_large() -> Error {
    Error::Unsupported("debug sections of over 4 GiB")
}

impl<'a> Linker<'a> {
    fn new(elf: &Elf) -> Self {
        Self {
            outputs: BTreeMap::new(),
            blocks: HashMap::new(),
            symbols: (!elf.is_linked()).then(|| Symbols::of(elf)),
        }
    }

    fn output(&mut self, section: SectionId) -> &mut Output {
        self.outputs.entry(section).or_default()
    }

    fn block(&mut self, section: SectionId, bytes: Cow<'a, [u8]>, is_string: bool) -> Address {
        let output = &mut self.outputs.entry(section).or_default().bytes;
        let offset = self
            .blocks
            .entry((section, bytes))
            .or_insert_with_key(|(_, bytes)| {
                let start = output.len() as u64;
                output.extend(bytes.iter().chain(is_string.then_some(&0)));
                start
            });
        section.start() + *offset
    }

    fn refer(
        &self,
        output: &mut Output,
        at: usize,
        kind: u32,
        target: Address,
    ) -> Result<(), Error> {
        let Some(symbols) = &self.symbols else {
            let size_bytes = if kind == Relocation::ABSOLUTE_64 {
                8
            } else {
                4
            };
            output.bytes[at..][..size_bytes]
                .copy_from_slice(&target.offset.to_le_bytes()[..size_bytes]);
            return Ok(());
        };
        let (symbol, addend) = symbols.nearest(target)?;
        output.relocations.push(Relocation {
            offset: at as u64,
            kind,
            symbol,
            addend,
        });
        Ok(())
    }
}

impl Symbols {
    fn of(elf: &Elf) -> Self {
        let mut symbols = Self(BTreeMap::new(), BTreeMap::new());
        for (index, symbol) in elf.symbols.iter() {
            match symbol.address {
                Some(address) if symbol.is_section() => symbols.1.insert(address.section, index),
                Some(address) => symbols.0.insert(address, index),
                None => None,
            };
        }
        symbols
    }

    /// A section's own symbol comes first: another could resolve to a different copy of the code.
    fn nearest(&self, address: Address) -> Result<(SymbolId, i64), Error> {
        let start = address.section.start();
        let own = self.1.get(&address.section).map(|symbol| (&start, symbol));
        let found = own.or_else(|| self.0.range(start..=address).next_back());
        let (base, &symbol) = found.ok_or(Error::Unsupported("sections without symbols"))?;
        Ok((symbol, (address - *base) as i64))
    }
}
