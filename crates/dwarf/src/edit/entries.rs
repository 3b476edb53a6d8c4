//! The entries of an object's one unit, each attribute with its value and the bytes that it took.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwForm, DwTag};
use hashbrown::HashMap;

use super::{Elf, EntryId, Relocation};
use crate::{Error, Reader};

/// Chains of origins and of types are short, unless the input is damaged.
const MAX_LINKS: usize = 64;
/// These sections hold offsets of entries, or move entries out of the unit.
const UNSUPPORTED: [(&str, &str); 6] = [
    (".debug_names", "name indexes (-gpubnames)"),
    (".debug_pubnames", "name indexes (-gpubnames)"),
    (".debug_gnu_pubnames", "name indexes (-gpubnames)"),
    (".apple_names", "name indexes (-gpubnames)"),
    (".debug_types", "type units"),
    (".debug_info.dwo", "split DWARF files"),
];

/// The debug sections, with their relocations applied.
pub(super) struct Relocated(HashMap<Vec<u8>, Vec<u8>>);

pub(super) struct Entries<'a> {
    pub dwarf: gimli::Dwarf<Reader<'a>>,
    pub unit: gimli::Unit<Reader<'a>>,
    /// In the order of the file; the first is the unit's own.
    pub all: Vec<Entry<'a>>,
}

pub(super) struct Entry<'a> {
    pub id: EntryId,
    pub tag: DwTag,
    pub depth: usize,
    pub has_children: bool,
    pub attributes: Vec<Attribute<'a>>,
}

pub(super) struct Attribute<'a> {
    pub name: DwAt,
    pub form: DwForm,
    pub value: AttributeValue<Reader<'a>>,
    pub bytes: Range<usize>,
}

pub(super) fn damaged(cause: gimli::Error) -> Error {
    Error::Dwarf {
        unit_offset: 0,
        cause,
    }
}

impl Relocated {
    pub fn new(elf: &Elf) -> Result<Self, Error> {
        if let Some((_, what)) = UNSUPPORTED
            .iter()
            .find(|(name, _)| elf.find(name).is_some())
        {
            return Err(Error::Unsupported(what));
        }
        let mut sections = HashMap::new();
        for section in elf
            .sections
            .iter()
            .filter(|it| it.name.starts_with(b".debug_"))
        {
            let mut data = section.data.clone();
            for relocation in &section.relocations {
                let size_bytes = match relocation.kind {
                    Relocation::ABSOLUTE_64 => 8,
                    Relocation::ABSOLUTE_32 => 4,
                    _ => continue,
                };
                let value = elf.target(relocation).unwrap_or(0).to_le_bytes();
                (data.get_mut(relocation.offset as usize..))
                    .and_then(|rest| rest.get_mut(..size_bytes))
                    .ok_or_else(|| Error::Elf("a relocation is out of range".into()))?
                    .copy_from_slice(&value[..size_bytes]);
            }
            if sections.insert(section.name.clone(), data).is_some() {
                return Err(Error::Unsupported("type units"));
            }
        }
        Ok(Self(sections))
    }

    pub fn section(&self, name: &str) -> &[u8] {
        self.0.get(name.as_bytes()).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Entries<'a> {
    pub fn read(sections: &'a Relocated) -> Result<Self, Error> {
        let load = |id: gimli::SectionId| {
            Ok::<_, Error>(Reader::new(
                sections.section(id.name()),
                gimli::LittleEndian,
            ))
        };
        let dwarf = gimli::Dwarf::load(load)?;
        let mut headers = dwarf.units();
        let header = headers.next().map_err(damaged)?.ok_or(Error::NoDebugInfo)?;
        if headers.next().map_err(damaged)?.is_some() {
            return Err(Error::Unsupported("objects with several units"));
        }
        if header.format() != gimli::Format::Dwarf32 || header.version() < 4 {
            return Err(Error::Unsupported(
                "formats other than 32-bit DWARF 4 and 5",
            ));
        }
        let unit = dwarf.unit(header).map_err(damaged)?;
        let all = read_entries(&unit).map_err(damaged)?;
        match all.first() {
            Some(root) if root.tag == gimli::DW_TAG_compile_unit => Ok(Self { dwarf, unit, all }),
            _ => Err(Error::Unsupported("split DWARF files")),
        }
    }

    pub fn index_of(&self, id: EntryId) -> Option<usize> {
        self.all.binary_search_by_key(&id, |entry| entry.id).ok()
    }

    /// Everything below the entry at `index`.
    pub fn descendants(&self, index: usize) -> impl Iterator<Item = (usize, &Entry<'a>)> {
        let depth = self.all[index].depth;
        (index + 1..)
            .zip(&self.all[index + 1..])
            .take_while(move |(_, it)| it.depth > depth)
    }

    pub fn children(&self, index: usize) -> impl Iterator<Item = &Entry<'a>> {
        let depth = self.all[index].depth + 1;
        self.descendants(index)
            .map(|it| it.1)
            .filter(move |it| it.depth == depth)
    }

    pub fn follow(&self, entry: &Entry<'a>, name: DwAt) -> Option<&Entry<'a>> {
        Some(&self.all[self.index_of(entry.reference(name)?)?])
    }

    /// An attribute of the entry, or else of its origin or declaration.
    pub fn inherited(&self, entry: &Entry<'a>, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        let origin = |entry: &&Entry<'a>| {
            (self.follow(entry, gimli::DW_AT_abstract_origin))
                .or_else(|| self.follow(entry, gimli::DW_AT_specification))
        };
        std::iter::successors(Some(entry), origin)
            .take(MAX_LINKS)
            .find_map(|it| it.value(name))
    }

    pub fn text(&self, entry: &Entry<'a>, name: DwAt) -> Option<Vec<u8>> {
        Some(
            self.dwarf
                .attr_string(&self.unit, self.inherited(entry, name)?)
                .ok()?
                .to_vec(),
        )
    }

    /// The name that a function's symbol has.
    pub fn linkage_name(&self, entry: &Entry<'a>) -> Vec<u8> {
        (self.text(entry, gimli::DW_AT_linkage_name))
            .or_else(|| self.text(entry, gimli::DW_AT_name))
            .unwrap_or_default()
    }

    pub fn address(&self, entry: &Entry<'a>, name: DwAt) -> Option<u64> {
        self.dwarf
            .attr_address(&self.unit, entry.value(name)?)
            .ok()?
    }

    pub fn ranges(&self, entry: &Entry<'a>) -> gimli::Result<Vec<Range<u64>>> {
        let mut found = Vec::new();
        if let Some(value) = entry.value(gimli::DW_AT_ranges) {
            let mut ranges = self.dwarf.attr_ranges(&self.unit, value)?;
            while let Some(range) = ranges.as_mut().map_or(Ok(None), |it| it.next())? {
                found.push(range.begin..range.end);
            }
        } else if let Some(start) = self.address(entry, gimli::DW_AT_low_pc) {
            found.push(start..start.saturating_add(entry.number(gimli::DW_AT_high_pc)));
        }
        Ok(found)
    }

    /// Where the location list that an attribute names starts in its section.
    pub fn list_offset(&self, attribute: &Attribute<'a>) -> Option<usize> {
        Some(
            self.dwarf
                .attr_locations_offset(&self.unit, attribute.value)
                .ok()??
                .0,
        )
    }
}

impl<'a> Entry<'a> {
    pub fn attribute(&self, name: DwAt) -> Option<&Attribute<'a>> {
        self.attributes.iter().find(|it| it.name == name)
    }

    pub fn value(&self, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.attribute(name).map(|it| it.value)
    }

    pub fn has(&self, name: DwAt) -> bool {
        self.attribute(name).is_some()
    }

    pub fn number(&self, name: DwAt) -> u64 {
        self.value(name)
            .and_then(|it| it.udata_value())
            .unwrap_or(0)
    }

    pub fn reference(&self, name: DwAt) -> Option<EntryId> {
        match self.value(name)? {
            AttributeValue::UnitRef(offset) => Some(offset.0),
            _ => None,
        }
    }
}

fn read_entries<'a>(unit: &gimli::Unit<Reader<'a>>) -> gimli::Result<Vec<Entry<'a>>> {
    let mut all = Vec::new();
    let mut raw = unit.entries_raw(None)?;
    while !raw.is_empty() {
        let (id, depth) = (raw.next_offset().0, raw.next_depth().max(0) as usize);
        let Some(abbreviation) = raw.read_abbreviation()? else {
            continue;
        };
        let mut attributes = Vec::with_capacity(abbreviation.attributes().len());
        for &specification in abbreviation.attributes() {
            let start = raw.next_offset().0;
            let value = raw.read_attribute(specification)?.value();
            let (name, form) = (specification.name(), specification.form());
            attributes.push(Attribute {
                name,
                form,
                value,
                bytes: start..raw.next_offset().0,
            });
        }
        let (tag, has_children) = (abbreviation.tag(), abbreviation.has_children());
        all.push(Entry {
            id,
            tag,
            depth,
            has_children,
            attributes,
        });
    }
    Ok(all)
}
