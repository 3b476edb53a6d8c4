//! Writes the edited debug sections back into the file.
//!
//! `tree` writes each edited unit anew, and `layout` puts it in the place of the old one. What else a
//! unit needs is appended to its section, so offsets into every section but `.debug_info` stay valid.
//! Those into `.debug_info` are mended: `references` finds them in the other units, and `indexes` in
//! the tables of names and addresses.

mod container;
mod entries;
mod indexes;
mod layout;
mod lists;
mod moves;
mod object;
mod output;
mod ranges;
mod references;
mod rows;
mod tree;
mod unsplit;

use std::collections::BTreeMap;

use hashbrown::HashSet;
use rayon::prelude::*;

use self::layout::Layout;
use super::{Edits, Elf, Form, UnitId};
use crate::debug_info::{Unit, described_type};
use crate::{DebugInfo, Error};

/// A flag on the units that we have written. It takes no room in the entry.
pub(super) const REPAIRED: gimli::DwAt = gimli::DwAt(0x3d6b);

pub(super) fn rewrite(
    mut elf: Elf,
    info: &DebugInfo,
    mut edits: BTreeMap<UnitId, Edits>,
    form: Form,
) -> Result<Vec<u8>, Error> {
    // After link-time optimisation, a variable's type may be in another unit.
    let orders = edits
        .values_mut()
        .map(|it| std::mem::take(&mut it.variant_orders));
    for (part, order) in Vec::from_iter(orders.flatten()) {
        let own = edits.entry(part.unit()).or_default();
        own.variant_orders.insert(part, order);
    }
    let is_edited = |unit: &Unit| {
        edits.contains_key(&unit.index) && is_editable(unit) && !unit.root().has(REPAIRED)
    };
    let mut signatures = HashSet::new();
    let types = (info.split_type_units())
        .filter(|unit| signatures.insert(described_type(&unit.gimli().header).map(|it| it.0)));
    let units = info.units().filter(|it| it.is_split() || is_edited(it));
    let units: Vec<_> = units.chain(types).collect();
    let layout = Layout::prepare(&mut elf, info, &units, |unit| {
        edits
            .get(&unit.index)
            .is_some_and(|it| !it.lines.scopes.is_empty())
    })?;
    let no_edits = Edits::default();
    let written = units.par_iter().map(|&unit| {
        let edits = edits.get(&unit.index).unwrap_or(&no_edits);
        tree::write(unit, edits, layout.old_bytes(&elf, unit))
    });
    let written = written.collect::<Result<Vec<_>, _>>()?;
    drop(edits);
    layout.finish(&mut elf, written)?;
    Ok(elf.write(form))
}

pub(super) fn check(elf: &Elf, info: &DebugInfo, form: Form) -> Result<(), Error> {
    let is_old_split = |unit: Unit| unit.is_split() && unit.gimli().header.version() < 5;
    let what = if elf.find(".apple_names").is_some() {
        "Apple's name indexes"
    } else if elf.find(".gnu_debugaltlink").is_some() {
        "files whose debug info dwz has shared"
    } else if info.units().any(|unit| !is_32_bit(&unit)) {
        "formats other than 32-bit DWARF 4 and 5"
    } else if !elf.is_linked() && info.units().any(is_old_split) {
        "objects with split DWARF 4"
    } else if !elf.is_linked() && form == Form::DebugOnly {
        "separate debug files for objects"
    } else if elf.loaded.separate.is_some() && form == Form::Whole {
        return Err(Error::SeparateDebugFile);
    } else if elf.loaded.has_trailer && form == Form::Whole {
        "copies of files with data after their last section"
    } else if !info.units().any(|unit| is_editable(&unit)) {
        "formats other than 32-bit DWARF 4 and 5"
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(what))
}

fn is_32_bit(unit: &Unit) -> bool {
    unit.gimli().encoding().format == gimli::Format::Dwarf32
}

pub(super) fn is_editable(unit: &Unit) -> bool {
    is_32_bit(unit)
        && unit.gimli().header.version() >= 4
        && unit.root().tag() == gimli::DW_TAG_compile_unit
}
