//! Refuses a file whose tables would take far more memory than its size, before they are built.

use gimli::Reader as _;
use hashbrown::HashSet;
use object::{Object, ObjectSection};

use crate::allowance::Allowance;
use crate::{Error, Reader};

/// Refuses sections that overlap, or that claim to decompress, to many times the file's size.
pub(super) fn check_sections(object: &object::File, file_bytes: usize) -> Result<(), Error> {
    let allowance = Allowance::for_input(file_bytes);
    for section in object.sections() {
        let name = section.name_bytes()?;
        allowance.spend(name.len())?;
        if is_read(name) {
            allowance.spend(section.compressed_file_range()?.uncompressed_size as usize)?;
            let mut meter = allowance.meter();
            (section.relocations()).try_for_each(|_| meter.spend(size_of::<u64>()))?;
        }
    }
    Ok(())
}

/// Each unit can start its table of abbreviations in the middle of another's.
pub(super) fn check_abbreviations(
    info: Reader,
    abbreviations: Reader,
    allowance: &Allowance,
) -> Result<(), Error> {
    /// Roughly what a byte of a table takes once it is parsed.
    const EXPANSION: usize = 8;
    let units = gimli::DebugInfo::from(info).units();
    let headers = units.map_while(Result::ok);
    let starts: HashSet<_> = headers.map(|unit| unit.debug_abbrev_offset().0).collect();
    for start in starts {
        let mut rest = abbreviations;
        if rest.skip(start).is_ok() {
            let before = rest.len();
            // A damaged table is reported with its unit.
            skip_table(&mut rest).ok();
            allowance.spend((before - rest.len()) * EXPANSION)?;
        }
    }
    Ok(())
}

fn skip_table(rest: &mut Reader) -> gimli::Result<()> {
    while rest.read_uleb128()? != 0 {
        let (_tag, _has_children) = (rest.read_uleb128()?, rest.read_u8()?);
        while let (1.., form) = (rest.read_uleb128()?, rest.read_uleb128()?) {
            if form == u64::from(gimli::DW_FORM_implicit_const.0) {
                rest.read_sleb128()?;
            }
        }
    }
    Ok(())
}

pub(super) fn is_read(section: &[u8]) -> bool {
    section.starts_with(b".debug_") || section.starts_with(b".zdebug_") || section == b".eh_frame"
}
