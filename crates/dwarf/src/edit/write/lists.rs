//! Builds the section of location lists anew: the lists that stay, then ours.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::entries::Entries;
use super::output::Output;
use crate::edit::expression::unsigned;
use crate::edit::{Address, NewLocation, Section, unit};

/// The length, version, sizes and count that come before the offsets in DWARF 5.
const HEADER_BYTES: usize = 12;

pub(super) struct Lists<'a> {
    old: &'a Section,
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

impl<'a> Lists<'a> {
    pub fn new(entries: &Entries, old: &'a Section) -> Self {
        let attributes = || entries.all.iter().flat_map(|entry| &entry.attributes);
        let mut old_starts: Vec<_> = attributes()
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
            is_indexed: entries.unit.root().has(gimli::DW_AT_loclists_base),
            address_indexes: address_indexes.collect(),
        }
    }

    pub fn copy(&mut self, start: usize) -> ListReference {
        if let Some(&reference) = self.copied.get(&start) {
            return reference;
        }
        let reference = self.begin();
        let next = self.old_starts.partition_point(|&other| other <= start);
        let length = self.old.data.len();
        let end = self
            .old_starts
            .get(next)
            .map_or(length, |&end| end.min(length));
        self.output.copy(self.old, start.min(end)..end);
        self.copied.insert(start, reference);
        reference
    }

    pub fn add(&mut self, location: &NewLocation) -> ListReference {
        let is_empty = location.list.is_empty();
        if let Some(shared) = self.empty.filter(|_| is_empty) {
            return shared;
        }
        let reference = self.begin();
        self.empty = is_empty.then_some(reference).or(self.empty);
        let output = &mut self.output;
        match self.address_indexes.get(&location.base) {
            _ if is_empty => {}
            Some(&index) if self.is_dwarf_5 => {
                output.bytes.push(gimli::DW_LLE_base_addressx.0);
                unsigned(&mut output.bytes, index);
            }
            _ => {
                let marker: &[u8] = if self.is_dwarf_5 {
                    &[gimli::DW_LLE_base_address.0]
                } else {
                    &[0xff; 8]
                };
                output.bytes.extend(marker);
                output.address(location.base);
            }
        }
        for (range, expression) in &location.list {
            let offsets = [range.start - location.base, range.end - location.base];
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
        output
            .bytes
            .extend(&[0; 16][..if self.is_dwarf_5 { 1 } else { 16 }]);
        reference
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
        if !self.is_dwarf_5 {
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
