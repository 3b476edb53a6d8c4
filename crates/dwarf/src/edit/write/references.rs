//! Finds the offsets into `.debug_info` that a unit of a linked file holds. In an object, they are relocations.

use gimli::{AttributeValue, DieReference, Operation, RawLocListEntry, Section};

use crate::Reader;
use crate::debug_info::Unit;

/// The positions of the words, in `.debug_info` and in the unit's section of location lists.
#[derive(Default)]
pub(super) struct References {
    pub in_entries: Vec<usize>,
    pub in_lists: Vec<usize>,
}

pub(super) fn find(unit: Unit) -> gimli::Result<References> {
    let (own, mut found) = (unit.gimli(), References::default());
    // gcc's expressions can name entries, and so can ours. LLVM's cannot.
    let producer = unit
        .root()
        .string(gimli::DW_AT_producer)
        .unwrap_or_default();
    let reads_expressions = producer.starts_with(b"GNU") || unit.root().has(super::REPAIRED);
    let section = *own.dwarf.debug_info.reader();
    let mut raw = own.unit.entries_raw(None)?;
    while !raw.is_empty() {
        let Some(abbreviation) = raw.read_abbreviation()? else {
            continue;
        };
        let attributes = abbreviation.attributes();
        if !reads_expressions
            && attributes
                .iter()
                .all(|it| it.form() != gimli::DW_FORM_ref_addr)
        {
            raw.skip_attributes(attributes)?;
            continue;
        }
        for &specification in attributes {
            let at = own.header.offset().0 + raw.next_offset().0;
            match raw.read_attribute(specification)?.value() {
                AttributeValue::DebugInfoRef(_) => found.in_entries.push(at),
                _ if !reads_expressions => {}
                AttributeValue::Exprloc(it) => {
                    (found.in_entries).extend(operands(unit, it).map(|it| it.offset_from(section)))
                }
                value => {
                    if let Some(list) = own.attr_locations_offset(value)? {
                        in_list(unit, list, &mut found.in_lists)?;
                    }
                }
            }
        }
    }
    Ok(found)
}

fn in_list(
    unit: Unit,
    list: gimli::LocationListsOffset,
    found: &mut Vec<usize>,
) -> gimli::Result<()> {
    use RawLocListEntry::*;
    let name = super::lists::section_name(unit);
    let section = unit.info.files().debug().section(name);
    let (mut entries, mut meter) = (
        unit.gimli().raw_locations(list)?,
        unit.info.allowance.meter(),
    );
    while let Some(entry) = entries.next()?
        && meter.spend(1).is_ok()
    {
        let (AddressOrOffsetPair { data, .. }
        | StartxEndx { data, .. }
        | StartxLength { data, .. }
        | OffsetPair { data, .. }
        | DefaultLocation { data }
        | StartEnd { data, .. }
        | StartLength { data, .. }) = entry
        else {
            continue;
        };
        found.extend(operands(unit, data).map(|it| it.offset_from(section)));
    }
    Ok(())
}

/// The rest of the expression, from each operand that names an entry by its offset in the section.
fn operands<'a>(
    unit: Unit,
    expression: gimli::Expression<Reader<'a>>,
) -> impl Iterator<Item = Reader<'a>> {
    let (mut rest, encoding) = (expression.0, unit.gimli().encoding());
    let operations =
        std::iter::from_fn(move || Some((rest, Operation::parse(&mut rest, encoding).ok()?)));
    operations.filter_map(|(start, operation)| match operation {
        Operation::ImplicitPointer { .. }
        | Operation::VariableValue { .. }
        | Operation::Call {
            offset: DieReference::DebugInfoRef(_),
        } => Some(start.range_from(1..)),
        _ => None,
    })
}
