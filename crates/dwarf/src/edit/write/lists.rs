//! Builds a unit's new location lists. In an object with one unit they take the section's place, and
//! so begin with the old lists that stay.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::entries::Entries;
use super::output::{Old, Output};
use crate::debug_info::Unit;
use crate::edit::expression::unsigned;
use crate::edit::{Address, LocationList, unit};

/// The length, version, sizes and count that come before the offsets in DWARF 5.
const HEADER_BYTES: usize = 12;

pub(super) struct Lists<'a> {
    /// `None` if the old lists stay where they are.
    old: Option<Old<'a>>,
    /// Where each old list starts, sorted.
    old_starts: Vec<usize>,
    copied: BTreeMap<usize, ListReference>,
    /// The one list without entries.
    empty: Option<ListReference>,
    output: Output,
    starts: Vec<usize>,
    is_dwarf_5: bool,
    /// The unit names its lists by number, which takes no relocation.
    is_indexed: bool,
    address_indexes: HashMap<Address, u64>,
}

#[derive(Clone, Copy)]
pub(super) enum ListReference {
    Index(u64),
    Offset(u64),
}

pub(super) fn section_name(unit: Unit) -> &'static str {
    match unit.gimli().header.version() {
        5.. => ".debug_loclists",
        _ => ".debug_loc",
    }
}

impl<'a> Lists<'a> {
    pub fn new(entries: &Entries, old: Option<Old<'a>>) -> Self {
        let attributes = || entries.all.iter().flat_map(|entry| &entry.attributes);
        let mut old_starts: Vec<_> = attributes()
            .take_while(|_| old.is_some())
            .filter_map(|it| entries.list_offset(it))
            .collect();
        old_starts.sort_unstable();
        let address_indexes = attributes().filter_map(|attribute| match attribute.value {
            gimli::AttributeValue::DebugAddrIndex(index) => Some((
                unit::address(entries.unit.info, entries.unit.gimli().address(index).ok()?)?,
                index.0 as u64,
            )),
            _ => None,
        });
        Self {
            old,
            old_starts,
            copied: BTreeMap::new(),
            empty: None,
            output: Output::default(),
            starts: Vec::new(),
            is_dwarf_5: entries.is_dwarf_5(),
            is_indexed: old.is_some() && entries.unit.root().has(gimli::DW_AT_loclists_base),
            address_indexes: address_indexes.collect(),
        }
    }

    /// `None` if the old list stays where it is.
    pub fn copy(&mut self, start: usize) -> Option<ListReference> {
        let old = self.old?;
        if let Some(&reference) = self.copied.get(&start) {
            return Some(reference);
        }
        let reference = self.begin();
        let next = self.old_starts.partition_point(|&other| other <= start);
        let length = old.bytes.len();
        let end = self
            .old_starts
            .get(next)
            .map_or(length, |&end| end.min(length));
        self.output.copy(old, start.min(end)..end);
        self.copied.insert(start, reference);
        Some(reference)
    }

    /// `base` is the address that ranges are counted from, where they can be.
    pub fn add(&mut self, mut base: Address, list: &LocationList) -> ListReference {
        let is_empty = list.is_empty();
        if let Some(shared) = self.empty.filter(|_| is_empty) {
            return shared;
        }
        let reference = self.begin();
        self.empty = is_empty.then_some(reference).or(self.empty);
        for (index, (range, expression)) in list.iter().enumerate() {
            let is_elsewhere = range.start.section != base.section || range.start < base;
            if is_elsewhere {
                base = range.start;
            }
            if index == 0 || is_elsewhere {
                self.set_base(base);
            }
            let (output, offsets) = (&mut self.output, [range.start - base, range.end - base]);
            if self.is_dwarf_5 {
                output.bytes.push(gimli::DW_LLE_offset_pair.0);
                offsets
                    .into_iter()
                    .for_each(|offset| unsigned(&mut output.bytes, offset));
                unsigned(&mut output.bytes, expression.bytes.len() as u64);
            } else if let Ok(length) = u16::try_from(expression.bytes.len()) {
                output
                    .bytes
                    .extend(offsets.into_iter().flat_map(u64::to_le_bytes));
                output.bytes.extend(length.to_le_bytes());
            } else {
                continue;
            }
            output.expression(expression);
        }
        (self.output.bytes).extend(&[0; 16][..if self.is_dwarf_5 { 1 } else { 16 }]);
        reference
    }

    fn set_base(&mut self, base: Address) {
        let output = &mut self.output;
        match self.address_indexes.get(&base) {
            Some(&index) if self.is_dwarf_5 => {
                output.bytes.push(gimli::DW_LLE_base_addressx.0);
                return unsigned(&mut output.bytes, index);
            }
            _ if self.is_dwarf_5 => output.bytes.push(gimli::DW_LLE_base_address.0),
            _ => output.bytes.extend([0xff; 8]),
        }
        output.address(base);
    }

    fn begin(&mut self) -> ListReference {
        let start = self.output.bytes.len();
        if self.is_indexed {
            self.starts.push(start);
            return ListReference::Index(self.starts.len() as u64 - 1);
        }
        ListReference::Offset((start + if self.is_dwarf_5 { HEADER_BYTES } else { 0 }) as u64)
    }

    pub fn finish(mut self) -> Output {
        if !self.is_dwarf_5 || self.output.bytes.is_empty() && self.old.is_none() {
            return self.output;
        }
        let table_bytes = 4 * self.starts.len();
        let length = HEADER_BYTES - 4 + table_bytes + self.output.bytes.len();
        let mut header = (length as u32).to_le_bytes().to_vec();
        header.extend([5, 0, 8, 0]);
        header.extend((self.starts.len() as u32).to_le_bytes());
        header.extend(
            self.starts
                .iter()
                .flat_map(|start| ((table_bytes + start) as u32).to_le_bytes()),
        );
        let mut section = Output {
            bytes: header,
            ..Output::default()
        };
        section.take_from(&mut self.output);
        section
    }
}
