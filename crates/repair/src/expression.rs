//! What the bytes of a DWARF expression say, without evaluating it.

use dbgkeep_dwarf::edit::{Address, Expression, Variable};
use gimli::Operation;

use crate::machine::{ARCHITECTURE, STACK_POINTER};

const ENCODING: gimli::Encoding = gimli::Encoding {
    address_size: 8,
    format: gimli::Format::Dwarf32,
    version: 5,
};

/// Some bytes of a variable and their location, which is empty if they have none.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub offset: i64,
    pub bytes: i64,
    pub location: &'a [u8],
}

impl Piece<'_> {
    pub fn is_within(&self, offset: i64, bytes: i64) -> bool {
        offset <= self.offset && self.offset.saturating_add(self.bytes) <= offset + bytes
    }

    pub fn overlaps(&self, offset: i64, bytes: i64) -> bool {
        self.offset < offset + bytes && offset < self.offset.saturating_add(self.bytes)
    }
}

type Reader<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

/// Each operation with the offset at which it ends; `None` for one that cannot be decoded.
pub fn operations(
    expression: &[u8],
) -> impl Iterator<Item = Option<(Operation<Reader<'_>>, usize)>> {
    let mut rest = Reader::new(expression, gimli::LittleEndian);
    std::iter::from_fn(move || {
        (!rest.is_empty()).then(|| {
            Some((
                Operation::parse(&mut rest, ENCODING).ok()?,
                expression.len() - rest.len(),
            ))
        })
    })
}

/// `None` if a piece is not made of whole bytes.
pub fn pieces(expression: &[u8], size_bytes: i64) -> Option<Vec<Piece<'_>>> {
    let (mut found, mut offset, mut location) = (Vec::new(), 0i64, 0..0);
    for operation in operations(expression) {
        match operation? {
            (
                Operation::Piece {
                    size_in_bits,
                    bit_offset: None,
                },
                end,
            ) if size_in_bits % 8 == 0 => {
                let bytes = size_in_bits as i64 / 8;
                found.push(Piece {
                    offset,
                    bytes,
                    location: &expression[location],
                });
                (offset, location) = (offset.saturating_add(bytes), end..end);
            }
            (Operation::Piece { .. }, _) => return None,
            (_, end) => location.end = end,
        }
    }
    if found.is_empty() {
        found.push(Piece {
            offset: 0,
            bytes: size_bytes,
            location: expression,
        });
    }
    found.retain(|piece| !piece.location.is_empty());
    Some(found)
}

/// The registers whose values at entry an expression needs.
pub fn entry_registers(expression: &[u8]) -> impl Iterator<Item = u8> {
    operations(expression)
        .map_while(|it| it)
        .filter_map(|(operation, _)| match operation {
            Operation::EntryValue { expression } => plain_register(expression.slice()),
            _ => None,
        })
}

/// Whether an expression names or reads a register that a callee need not preserve.
pub fn is_destroyed_by_calls(expression: &[u8]) -> bool {
    let all = operations(expression).map_while(|it| Some(it?.0));
    ARCHITECTURE.register_destroyed_by_calls(all).is_some()
}

/// The compiler's location of a variable at an address.
pub fn location_at(variable: &Variable, address: Address) -> Option<&Expression> {
    let all = &variable.locations;
    let latest = all[..all.partition_point(|it| it.0.start <= address)].last()?;
    latest.0.contains(&address).then_some(&latest.1)
}

/// Whether an expression counts from the frame base or from the stack pointer.
pub fn is_on_stack(expression: &[u8]) -> bool {
    operations(expression)
        .map_while(|it| it)
        .any(|it| match it.0 {
            Operation::RegisterOffset { register, .. } => register.0 == u16::from(STACK_POINTER),
            other => matches!(other, Operation::FrameOffset { .. }),
        })
}

/// Whether an expression is only an address at a fixed distance from the frame base.
pub fn is_frame_address(expression: &[u8]) -> bool {
    matches!(operations(expression).next().flatten(), Some((Operation::FrameOffset { .. }, end)) if end == expression.len())
}

/// The register that holds the address, if an expression is only that.
pub fn pointing_register(expression: &[u8]) -> Option<u8> {
    match operations(expression).next()?? {
        (
            Operation::RegisterOffset {
                register,
                offset: 0,
                ..
            },
            end,
        ) if end == expression.len() => u8::try_from(register.0).ok(),
        _ => None,
    }
}

/// Whether an expression gives a value, or a register, and not an address.
pub fn is_implicit(expression: &[u8]) -> bool {
    let last = operations(expression).map_while(|it| it).last();
    last.is_some_and(|it| gives_value(&it.0))
}

/// Whether some piece of a location is a value or a register.
pub fn has_implicit_piece(expression: &[u8]) -> bool {
    let mut all = operations(expression).map_while(|it| it);
    all.any(|it| gives_value(&it.0))
}

fn gives_value<R: gimli::Reader>(operation: &Operation<R>) -> bool {
    use Operation::{ImplicitValue, Register, StackValue};
    matches!(
        operation,
        StackValue | ImplicitValue { .. } | Register { .. }
    )
}

/// The number, if an expression is only that.
pub fn constant(expression: &[u8]) -> Option<u64> {
    let all: Option<Vec<_>> = operations(expression).map(|it| Some(it?.0)).collect();
    match all?[..] {
        [Operation::UnsignedConstant { value }, Operation::StackValue] => Some(value),
        [Operation::SignedConstant { value }, Operation::StackValue] => Some(value as u64),
        _ => None,
    }
}

/// Whether an expression begins with a register's value.
pub fn starts_from(expression: &[u8], number: u8) -> bool {
    let first = operations(expression).next().flatten();
    matches!(first, Some((Operation::RegisterOffset { register, .. }, _)) if register.0 == u16::from(number))
}

pub fn plain_register(expression: &[u8]) -> Option<u8> {
    match operations(expression).next()?? {
        (Operation::Register { register }, end) if end == expression.len() => {
            u8::try_from(register.0).ok()
        }
        _ => None,
    }
}

/// Whether an address is worked out from something that was loaded from outside the stack, or converted.
pub fn is_computed_address(expression: &[u8]) -> bool {
    let all: Vec<_> = operations(expression).map_while(|it| Some(it?.0)).collect();
    match all.as_slice() {
        [.., Operation::StackValue | Operation::Piece { .. }] => false,
        [
            Operation::RegisterOffset { register, .. },
            Operation::Deref { .. },
            _,
            ..,
        ] if register.0 != u16::from(STACK_POINTER) => true,
        _ => is_typed(expression),
    }
}

/// LLVM does not extend the sign of a narrow operand, so some operations go wrong below zero. It also
/// goes on calculating after a conversion, which gdb refuses as a mix of types.
pub fn is_unreliable(expression: &[u8]) -> bool {
    use Operation::*;
    let mut is_converted = false;
    operations(expression)
        .map_while(|it| it)
        .any(|(operation, _)| {
            is_converted |= matches!(operation, Convert { .. });
            matches!(operation, Div | Mod | Shra | Lt | Le | Gt | Ge)
                || is_converted
                    && matches!(
                        operation,
                        Plus | Minus | Mul | And | Or | Xor | Shl | Shr | Eq | Ne
                    )
        })
}

pub fn is_typed(expression: &[u8]) -> bool {
    operations(expression)
        .map_while(|it| it)
        .any(|it| matches!(it.0, Operation::Convert { .. }))
}
