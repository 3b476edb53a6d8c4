//! A unit's entries as the writer copies them: each attribute with the bytes that it took.

use std::collections::{BTreeMap, VecDeque};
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
        Self::read_from(unit, unit.gimli().unit, usize::MAX)
    }

    /// The attributes of a split unit's skeleton.
    pub fn skeleton(unit: Unit<'a>) -> gimli::Result<Vec<Attribute<'a>>> {
        let root = Self::read_from(unit, unit.with_lines().unit, 1)?.all.pop();
        Ok(root.map_or(Vec::new(), |it| it.attributes))
    }

    fn read_from(
        unit: Unit<'a>,
        half: &'a gimli::Unit<Reader<'a>>,
        count: usize,
    ) -> gimli::Result<Self> {
        let mut all = Vec::new();
        let mut raw = half.entries_raw(None)?;
        while !raw.is_empty() && all.len() < count {
            let (id, depth) = (
                EntryId::new(unit.index, raw.next_offset()),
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

    /// Leaves each variant part in `orders` the variants that it names, in that order.
    pub fn reorder(&mut self, orders: &BTreeMap<EntryId, Vec<EntryId>>) {
        let mut done = VecDeque::with_capacity(self.all.len());
        while let Some(parent) = self.all.pop() {
            if let Some(order) = orders.get(&parent.id) {
                let count = done
                    .iter()
                    .take_while(|it: &&Entry| it.depth > parent.depth)
                    .count();
                let mut rank = None;
                let ranked = done.drain(..count).filter_map(|entry| {
                    if entry.depth == parent.depth + 1 {
                        rank = match entry.tag {
                            gimli::DW_TAG_variant => {
                                order.iter().position(|&it| it == entry.id).map(Some)
                            }
                            _ => Some(None),
                        };
                    }
                    Some((rank?, entry))
                });
                let mut ranked: Vec<_> = ranked.collect();
                ranked.sort_by_key(|it| it.0);
                ranked
                    .into_iter()
                    .rev()
                    .for_each(|it| done.push_front(it.1));
            }
            done.push_front(parent);
        }
        self.all = done.into();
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
