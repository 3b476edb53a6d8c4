//! The range lists of the scopes whose code has changed.

use std::ops::Range;

use super::output::Output;
use crate::debug_info::Unit;
use crate::edit::Address;
use crate::edit::expression::unsigned;

pub(super) fn section_name(unit: Unit) -> &'static str {
    match unit.gimli().header.version() >= 5 {
        true => ".debug_rnglists",
        false => ".debug_ranges",
    }
}

/// Appends a list to a unit's new ones, and gives its offset among them.
pub(super) fn add(output: &mut Output, is_dwarf_5: bool, ranges: &[Range<Address>]) -> u64 {
    if is_dwarf_5 && output.bytes.is_empty() {
        // The length, the version, the size of an address, and no table of offsets.
        output.bytes.extend([0, 0, 0, 0, 5, 0, 8, 0, 0, 0, 0, 0]);
    }
    let start = output.bytes.len() as u64;
    if let Some(base) = ranges.first().map(|it| it.start) {
        output.bytes.extend(match is_dwarf_5 {
            true => &[gimli::DW_RLE_base_address.0][..],
            false => &[0xff; 8],
        });
        output.address(base);
        for offsets in ranges.iter().map(|it| [it.start - base, it.end - base]) {
            if is_dwarf_5 {
                output.bytes.push(gimli::DW_RLE_offset_pair.0);
                offsets
                    .into_iter()
                    .for_each(|it| unsigned(&mut output.bytes, it));
            } else {
                output
                    .bytes
                    .extend(offsets.into_iter().flat_map(u64::to_le_bytes));
            }
        }
    }
    output
        .bytes
        .extend(&[0; 16][..if is_dwarf_5 { 1 } else { 16 }]);
    if is_dwarf_5 {
        let length = output.bytes.len() as u32 - 4;
        output.bytes[..4].copy_from_slice(&length.to_le_bytes());
    }
    start
}
