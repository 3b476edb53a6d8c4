//! A unit's entries as the writer copies them: each attribute with the bytes that it took.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwForm, DwTag};

use crate::Reader;
use crate::debug_info::Unit;
use crate::edit::EntryId;

pub(super) struct Entries<'a> {
    pub unit: Unit<'a>,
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

impl<'a> Entries<'a> {
    pub fn read(unit: Unit<'a>) -> gimli::Result<Self> {
        let mut all = Vec::new();
        let mut raw = unit.gimli().unit.entries_raw(None)?;
        while !raw.is_empty() {
            let (id, depth) = (
                EntryId(raw.next_offset().0),
                raw.next_depth().max(0) as usize,
            );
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
        Ok(Self { unit, all })
    }

    pub fn is_dwarf_5(&self) -> bool {
        self.unit.gimli().header.version() >= 5
    }

    /// Where the location list that an attribute names starts in its section.
    pub fn list_offset(&self, attribute: &Attribute<'a>) -> Option<usize> {
        let offset = self.unit.gimli().attr_locations_offset(attribute.value);
        Some(offset.ok()??.0)
    }
}
