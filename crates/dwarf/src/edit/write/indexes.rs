//! Mends the tables that name units and entries by their offsets.
//!
//! A table that cannot be mended is emptied. Debuggers then read the units themselves.

use gimli::{LittleEndian, Reader as _};
use hashbrown::HashMap;

use super::moves::Moves;
use crate::Reader;
use crate::edit::{Elf, Section, SectionId};

/// The words of a table to change, each by its offset.
type Patches = Vec<(usize, u32)>;

struct Table<'a> {
    elf: &'a Elf,
    section: &'a Section,
    info: SectionId,
    moves: &'a Moves,
    patches: Patches,
}

/// `has_new_units` says that type units have come in from split files, which an index would lack.
pub(super) fn mend(elf: &mut Elf, info: SectionId, moves: &Moves, has_new_units: bool) {
    for id in elf.sections.ids() {
        let mut table = Table {
            elf,
            section: &elf.sections[id],
            info,
            moves,
            patches: Vec::new(),
        };
        let is_mended = match &table.section.name[..] {
            b".debug_names" | b".gdb_index" if has_new_units => None,
            b".debug_names" => table.each_set(Table::names),
            b".gdb_index" => table.gdb_index(),
            b".debug_aranges" => {
                table.each_set(|table, set| table.unit_after_version(set).map(drop))
            }
            b".debug_pubnames" | b".debug_pubtypes" => table.each_set(|it, set| it.public(set, 0)),
            b".debug_gnu_pubnames" | b".debug_gnu_pubtypes" => {
                table.each_set(|it, set| it.public(set, 1))
            }
            _ => continue,
        };
        let patches = table.patches;
        match is_mended {
            Some(()) => elf.patch(id, patches),
            None => elf.replace(id, Vec::new(), Vec::new()),
        }
    }
}

impl<'a> Table<'a> {
    fn whole(&self) -> Reader<'a> {
        Reader::new(&self.section.data, LittleEndian)
    }

    /// Each object's part starts with its length.
    fn each_set(&mut self, mend: impl Fn(&mut Self, &mut Reader<'a>) -> Option<()>) -> Option<()> {
        let mut rest = self.whole();
        while !rest.is_empty() {
            let length = rest.read_u32().ok()?;
            let mut set = rest.split(length as usize).ok()?;
            if length != 0 {
                mend(self, &mut set)?;
            }
        }
        Some(())
    }

    fn put(&mut self, at: Reader, value: u32) {
        self.patches.push((at.offset_from(self.whole()), value));
    }

    /// Mends the offset of a unit, and gives the old one. That is `None` for a type unit in a section of its own.
    fn unit(&mut self, rest: &mut Reader<'a>) -> Option<Option<u32>> {
        let (at, word) = (*rest, rest.read_u32().ok()?);
        let old = match (self.section).relocation_at(at.offset_from(self.whole()) as u64) {
            Some(relocation) => (self.elf.target(relocation))
                .filter(|it| it.section == self.info)
                .map(|it| it.offset as u32),
            None => Some(word),
        };
        old.inspect(|&old| self.put(at, self.moves.offset(old)));
        Some(old)
    }

    fn unit_after_version(&mut self, set: &mut Reader<'a>) -> Option<u32> {
        set.skip(2).ok()?;
        self.unit(set)?
    }

    fn public(&mut self, set: &mut Reader<'a>, flag_bytes: usize) -> Option<()> {
        let unit = self.moves.unit(self.unit_after_version(set)?)?;
        self.put(set.split(4).ok()?, unit.new.len() as u32);
        while let (at, old @ 1..) = (*set, set.read_u32().ok()?) {
            self.put(at, unit.entry(old)?);
            set.skip(flag_bytes).ok()?;
            set.read_null_terminated_slice().ok()?;
        }
        Some(())
    }

    fn gdb_index(&mut self) -> Option<()> {
        let mut header = self.whole();
        let [_version, units, types, end] = [(); 4].map(|()| header.read_u32().ok());
        let list = |start: u32, end: u32| self.section.data.get(start as usize..end as usize);
        let (units, types) = (list(units?, types?)?, list(types?, end?)?);
        for record in units.chunks_exact(16) {
            let mut rest = Reader::new(record, LittleEndian);
            let unit = self.moves.unit(self.unit(&mut rest)??)?;
            self.put(rest.range_from(4..), unit.new.len() as u32);
        }
        let are_in_info = self.elf.find(".debug_types").is_none();
        for record in types.chunks_exact(24).filter(|_| are_in_info) {
            self.unit(&mut Reader::new(record, LittleEndian))?;
        }
        Some(())
    }

    fn names(&mut self, set: &mut Reader<'a>) -> Option<()> {
        set.skip(4).ok()?;
        let counts = [(); 7].map(|()| set.read_u32().map_or(0, |it| it as usize));
        let [
            units,
            types,
            foreign,
            buckets,
            names,
            abbreviation_bytes,
            augmentation,
        ] = counts;
        set.skip(augmentation).ok()?;
        let units: Vec<_> = (0..units).map(|_| self.unit(set)?).collect::<Option<_>>()?;
        (0..types).try_for_each(|_| self.unit(set).map(drop))?;
        let hashes = if buckets == 0 { 0 } else { names };
        set.skip(8 * foreign + 4 * (buckets + hashes + 2 * names))
            .ok()?;
        let shapes = abbreviations(set.split(abbreviation_bytes).ok()?)?;
        while !set.is_empty() {
            let code @ 1.. = set.read_uleb128().ok()? else {
                continue;
            };
            let (mut unit, mut entry, mut is_type) = (0, None, false);
            for &(index, form) in shapes.get(&code)? {
                let (at, value) = (*set, number(set, form)?);
                match index {
                    gimli::DW_IDX_compile_unit => unit = value as usize,
                    gimli::DW_IDX_type_unit => is_type = true,
                    gimli::DW_IDX_die_offset if form == gimli::DW_FORM_ref4 => {
                        entry = Some((at, value))
                    }
                    gimli::DW_IDX_die_offset => return None,
                    _ => {}
                }
            }
            if let Some((at, old)) = entry.filter(|_| !is_type) {
                self.put(at, self.moves.unit(*units.get(unit)?)?.entry(old as u32)?);
            }
        }
        Some(())
    }
}

type Shapes = HashMap<u64, Vec<(gimli::DwIdx, gimli::DwForm)>>;

fn abbreviations(mut rest: Reader) -> Option<Shapes> {
    let mut shapes = Shapes::new();
    while let code @ 1.. = rest.read_uleb128().ok()? {
        let (_tag, shape) = (rest.read_uleb128().ok()?, shapes.entry(code).or_default());
        while let (index @ 1.., form) =
            (rest.read_uleb128_u16().ok()?, rest.read_uleb128_u16().ok()?)
        {
            shape.push((gimli::DwIdx(index), gimli::DwForm(form)));
        }
    }
    Some(shapes)
}

fn number(rest: &mut Reader, form: gimli::DwForm) -> Option<u64> {
    match form {
        gimli::DW_FORM_flag_present => Ok(0),
        gimli::DW_FORM_data1 | gimli::DW_FORM_ref1 => rest.read_uint(1),
        gimli::DW_FORM_data2 | gimli::DW_FORM_ref2 => rest.read_uint(2),
        gimli::DW_FORM_data4 | gimli::DW_FORM_ref4 => rest.read_uint(4),
        gimli::DW_FORM_data8 | gimli::DW_FORM_ref8 => rest.read_uint(8),
        gimli::DW_FORM_udata | gimli::DW_FORM_ref_udata => rest.read_uleb128(),
        _ => return None,
    }
    .ok()
}
