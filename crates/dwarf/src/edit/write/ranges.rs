//! The range lists of a unit in which the code of some scopes has changed.
//!
//! In DWARF 5, lldb reads a unit's lists only from the table that `DW_AT_rnglists_base` names. So a unit
//! that gains a list gets a new table, with a copy of each list that it keeps.

use std::ops::Range;

use gimli::{EndianSlice, LittleEndian, Reader};

use super::output::Output;
use crate::debug_info::Unit;
use crate::edit::Address;
use crate::edit::expression::unsigned;

/// The length, the version, the size of an address, and one offset, which leads to the first list.
const HEADER: [u8; 16] = [0, 0, 0, 0, 5, 0, 8, 0, 1, 0, 0, 0, 4, 0, 0, 0];
/// Where a table's offsets start.
pub(super) const BASE: u64 = 12;

pub(super) fn section_name(unit: Unit) -> &'static str {
    match unit.gimli().header.version() >= 5 {
        true => ".debug_rnglists",
        false => ".debug_ranges",
    }
}

/// Appends a list to a unit's new ones, and gives its offset among them.
pub(super) fn add(output: &mut Output, is_dwarf_5: bool, ranges: &[Range<Address>]) -> u64 {
    let base = ranges.first().map(|it| it.start);
    if !is_dwarf_5 {
        let start = output.bytes.len() as u64;
        if let Some(base) = base {
            output.bytes.extend([0xff; 8]);
            output.address(base);
            let offsets = ranges
                .iter()
                .flat_map(|it| [it.start - base, it.end - base]);
            output.bytes.extend(offsets.flat_map(u64::to_le_bytes));
        }
        output.bytes.extend([0; 16]);
        return start;
    }
    in_table(output, |output| {
        if let Some(base) = base {
            output.bytes.push(gimli::DW_RLE_base_address.0);
            output.address(base);
            for range in ranges {
                output.bytes.push(gimli::DW_RLE_offset_pair.0);
                unsigned(&mut output.bytes, range.start - base);
                unsigned(&mut output.bytes, range.end - base);
            }
        }
        output.bytes.push(gimli::DW_RLE_end_of_list.0);
    })
}

/// The same for the old list of DWARF 5 at an offset of `section`.
/// LLVM names its addresses by index, so it has no relocations.
pub(super) fn copy(output: &mut Output, section: &[u8], offset: usize) -> gimli::Result<u64> {
    let mut rest = EndianSlice::new(section, LittleEndian);
    rest.skip(offset)?;
    loop {
        let (addresses, numbers) = match gimli::DwRle(rest.read_u8()?) {
            gimli::DW_RLE_end_of_list => break,
            gimli::DW_RLE_base_addressx => (0, 1),
            gimli::DW_RLE_startx_endx | gimli::DW_RLE_startx_length | gimli::DW_RLE_offset_pair => {
                (0, 2)
            }
            gimli::DW_RLE_base_address => (1, 0),
            gimli::DW_RLE_start_end => (2, 0),
            gimli::DW_RLE_start_length => (1, 1),
            other => return Err(gimli::Error::UnknownRangeListsEntry(other)),
        };
        rest.skip(8 * addresses)?;
        (0..numbers).try_for_each(|_| rest.skip_leb128())?;
    }
    let list = &section[offset..section.len() - rest.len()];
    Ok(in_table(output, |output| output.bytes.extend(list)))
}

fn in_table(output: &mut Output, write_list: impl FnOnce(&mut Output)) -> u64 {
    if output.bytes.is_empty() {
        output.bytes.extend(HEADER);
    }
    let start = output.bytes.len() as u64;
    write_list(output);
    let length = output.bytes.len() as u32 - 4;
    output.bytes[..4].copy_from_slice(&length.to_le_bytes());
    start
}
