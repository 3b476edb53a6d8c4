//! Restates the expressions of a split unit for the whole unit that takes its place.
//!
//! The root entry gains the skeleton's attributes, which moves the base types that conversions name.
//! And before DWARF 5, only a split unit has a table of addresses.

use gimli::Operation;

use super::moves::new_offset;
use crate::Reader;
use crate::debug_info::Unit;
use crate::edit::Expression;

/// `entries` gives the new offsets so far. `None` if it cannot be restated; it then describes nothing.
pub(super) fn expression(
    unit: Unit,
    entries: &[(u32, u32)],
    old: &Expression,
) -> Option<Expression> {
    let own = unit.gimli();
    let mut rest = Reader::new(&old.bytes, gimli::LittleEndian);
    let (mut new, mut has_branch) = (Expression::default(), false);
    while !rest.is_empty() {
        let start = old.bytes.len() - rest.len();
        let operation = Operation::parse(&mut rest, own.encoding()).ok()?;
        let mut part = old.slice(start..old.bytes.len() - rest.len());
        let mut number = |op: gimli::DwOp, index| {
            part.bytes = [&[op.0][..], &own.address(index).ok()?.to_le_bytes()].concat();
            Some(())
        };
        match operation {
            Operation::AddressIndex { index } if own.header.version() < 5 => {
                number(gimli::DW_OP_addr, index)?
            }
            Operation::ConstantIndex { index } if own.header.version() < 5 => {
                number(gimli::DW_OP_const8u, index)?
            }
            Operation::Bra { .. } | Operation::Skip { .. } => has_branch = true,
            // Those that we add have no offsets yet.
            _ if part.has_new_types() => {}
            Operation::Convert { base_type } | Operation::Reinterpret { base_type }
                if base_type.0 != 0 =>
            {
                let offset = new_offset(entries, base_type.0 as u32)?;
                part.bytes.truncate(1);
                part.bytes.extend(super::output::padded_leb(offset));
            }
            Operation::RegisterOffset { base_type, .. } | Operation::Deref { base_type, .. }
                if base_type.0 != 0 =>
            {
                return None;
            }
            Operation::TypedLiteral { .. }
            | Operation::Call { .. }
            | Operation::ParameterRef { .. } => return None,
            _ => {}
        }
        new.append(&part);
    }
    (!has_branch || new.bytes.len() == old.bytes.len()).then_some(new)
}
