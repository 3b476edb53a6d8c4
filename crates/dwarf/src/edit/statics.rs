//! Globals and static locals, whole or in the parts that the optimiser has left of them.

use std::ops::Range;

use gimli::Operation;

use super::{Address, EntryId, unit};
use crate::debug_info::Unit;
use crate::entry::Entry;
use crate::{Type, error};

pub struct StaticVariable {
    pub entry: EntryId,
    pub name: Vec<u8>,
    pub line: u32,
    pub size_bytes: u64,
    /// The bytes that have an address, in order.
    pub parts: Vec<(Range<u64>, Address)>,
}

impl StaticVariable {
    pub(super) fn all_in(unit: Unit, is_wanted: impl Fn(&[u8], u32) -> bool) -> Vec<Self> {
        let (mut found, mut pending) = (Vec::new(), vec![(unit.root(), 0)]);
        while let Some((parent, depth)) = pending.pop() {
            for entry in parent.children() {
                match entry.tag() {
                    gimli::DW_TAG_variable => found.extend(Self::read(entry, &is_wanted)),
                    gimli::DW_TAG_namespace
                    | gimli::DW_TAG_subprogram
                    | gimli::DW_TAG_lexical_block
                        if depth < error::MAX_DEPTH.isqrt() =>
                    {
                        pending.push((entry, depth + 1))
                    }
                    _ => {}
                }
            }
        }
        found
    }

    fn read(entry: Entry, is_wanted: impl Fn(&[u8], u32) -> bool) -> Option<Self> {
        let others = [
            gimli::DW_AT_declaration,
            gimli::DW_AT_const_value,
            gimli::DW_AT_abstract_origin,
        ];
        let (name, line) = (entry.name()?, entry.declared_line());
        if !is_wanted(name.as_bytes(), line) || others.into_iter().any(|it| entry.has(it)) {
            return None;
        }
        let size_bytes = entry.origins().find_map(Type::of)?.size_bytes()?;
        let parts = match entry.has(gimli::DW_AT_location) {
            true => parts(entry, size_bytes)?,
            false => Vec::new(),
        };
        Some(Self {
            entry: entry.edit_id(),
            name: name.as_bytes().to_vec(),
            line,
            size_bytes,
            parts,
        })
    }
}

/// `None` for a location that is more than addresses.
fn parts(entry: Entry, size_bytes: u64) -> Option<Vec<(Range<u64>, Address)>> {
    let (mut parts, mut offset, mut pending) = (Vec::new(), 0u64, None);
    let place = |address| unit::address(entry.unit.info, address);
    for operation in entry.location(gimli::DW_AT_location, 0)?.operations() {
        match (operation, pending.take()) {
            (Operation::Address { address }, None) => pending = Some(place(address)?),
            (Operation::AddressIndex { index }, None) => {
                pending = Some(place(entry.unit.gimli().address(index).ok()?)?)
            }
            (Operation::PlusConstant { value }, Some(address)) => pending = Some(address + value),
            (
                Operation::Piece {
                    size_in_bits,
                    bit_offset: None,
                },
                address,
            ) if size_in_bits % 8 == 0 => {
                let end = (offset.checked_add(size_in_bits / 8)).filter(|&it| it <= size_bytes)?;
                parts.extend(address.map(|it| (offset..end, it)));
                offset = end;
            }
            _ => return None,
        }
    }
    parts.extend(pending.map(|it| (offset..size_bytes, it)));
    Some(parts)
}
