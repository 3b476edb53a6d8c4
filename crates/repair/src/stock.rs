//! Reads the compiler's own location expressions as terms.

use gimli::Operation;

use crate::analysis::Analysis;
use crate::flow::{Place, State};
use crate::machine::{RSP, register_value, survives_calls};
use crate::term::{Leaf, Operator, Term, Terms};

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
    pub fn overlaps(&self, offset: i64, bytes: i64) -> bool {
        self.offset < offset + bytes && offset < self.offset.saturating_add(self.bytes)
    }
}

pub enum Meaning {
    Value(Term),
    Memory(Term),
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

/// The registers that an expression reads. `None` if it needs anything else of a frame, or memory.
pub fn registers_alone(expression: &[u8]) -> Option<Vec<u8>> {
    let mut found = Vec::new();
    for operation in operations(expression) {
        match operation?.0 {
            Operation::RegisterOffset { register, .. } => found.push(register.0.try_into().ok()?),
            Operation::EntryValue { .. } | Operation::CallFrameCFA | Operation::Deref { .. } => {
                return None;
            }
            _ => {}
        }
    }
    Some(found)
}

/// Whether an expression reads a register that a callee need not preserve.
pub fn reads_scratch_register(expression: &[u8]) -> bool {
    operations(expression)
        .map_while(|it| it)
        .any(|it| match it.0 {
            Operation::RegisterOffset { register, .. } => {
                u8::try_from(register.0).is_ok_and(|it| !survives_calls(it))
            }
            _ => false,
        })
}

/// Whether an expression counts from the frame base or from a register.
pub fn is_relative(expression: &[u8]) -> bool {
    operations(expression).map_while(|it| it).any(|it| {
        matches!(
            it.0,
            Operation::FrameOffset { .. } | Operation::RegisterOffset { .. }
        )
    })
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
        ] if register.0 != u16::from(RSP) => true,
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

/// `None` for an expression that reads unknown memory, or has an operation that we do not follow.
pub fn meaning(
    terms: &mut Terms,
    state: &State,
    analysis: &Analysis,
    expression: &[u8],
) -> Option<Meaning> {
    if let Some(register) = plain_register(expression) {
        return register_value(terms, state, register).map(Meaning::Value);
    }
    let mut stack: Vec<Term> = Vec::new();
    // A value of a narrower type is kept extended. Only another conversion keeps it within its type.
    for operation in operations(expression) {
        let value = match operation?.0 {
            Operation::StackValue => return stack.pop().map(Meaning::Value),
            Operation::Convert { base_type } => {
                let ty = analysis
                    .program
                    .unit
                    .integer_types
                    .get(&base_type.0)
                    .filter(|it| it.bits <= 64)?;
                let operator = if ty.is_signed {
                    Operator::SExt
                } else {
                    Operator::ZExt
                };
                let narrow = terms.resize(stack.pop()?, ty.bits);
                terms.apply(operator, &[narrow], 64)
            }
            Operation::Neg => terms.scale(stack.pop()?, u64::MAX),
            Operation::ImplicitValue { data } if data.len() <= 8 => {
                let value = data
                    .iter()
                    .rev()
                    .fold(0, |value, &byte| value << 8 | u64::from(byte));
                return Some(Meaning::Value(terms.constant(value, 64)));
            }
            Operation::UnsignedConstant { value } => terms.constant(value, 64),
            Operation::SignedConstant { value } => terms.constant(value as u64, 64),
            Operation::CallFrameCFA => terms.leaf(Leaf::Frame),
            Operation::RegisterOffset {
                register,
                offset,
                base_type,
            } if base_type.0 == 0 => {
                let value = register_value(terms, state, register.0.try_into().ok()?)?;
                terms.offset(value, offset)
            }
            Operation::FrameOffset { offset } => {
                let frame_base = Some(analysis.function.frame_base.as_slice());
                let (Meaning::Value(base) | Meaning::Memory(base)) = meaning(
                    terms,
                    state,
                    analysis,
                    frame_base.filter(|&it| it != expression)?,
                )?;
                terms.offset(base, offset)
            }
            Operation::EntryValue { expression } => {
                terms.leaf(Leaf::Entry(plain_register(expression.slice())?))
            }
            Operation::Deref {
                size: size @ 1..=8,
                base_type,
                ..
            } if base_type.0 == 0 => {
                let place = Place::of(terms, stack.pop()?);
                let value = state.read(terms, place, size)?;
                terms.resize(value, 64)
            }
            Operation::PlusConstant { value } => terms.offset(stack.pop()?, value as i64),
            Operation::Not => terms.not(stack.pop()?),
            operation => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                match operation {
                    Operation::Plus => terms.add(left, right),
                    Operation::Minus => terms.sub(left, right),
                    Operation::Mul => terms.binary(Operator::Mul, left, right),
                    Operation::And => terms.binary(Operator::And, left, right),
                    Operation::Or => terms.binary(Operator::Or, left, right),
                    Operation::Xor => terms.binary(Operator::Xor, left, right),
                    Operation::Shl => terms.binary(Operator::Shl, left, right),
                    Operation::Shr if !is_typed(expression) => {
                        terms.binary(Operator::LShr, left, right)
                    }
                    _ => return None,
                }
            }
        };
        stack.push(value);
    }
    stack.pop().map(Meaning::Memory)
}

fn is_typed(expression: &[u8]) -> bool {
    operations(expression)
        .map_while(|it| it)
        .any(|it| matches!(it.0, Operation::Convert { .. }))
}

impl Meaning {
    /// The value of `bytes` bytes, `skipped` bytes into the piece.
    pub fn read(&self, terms: &mut Terms, state: &State, skipped: i64, bytes: u8) -> Option<Term> {
        match *self {
            Self::Value(value) => (skipped + i64::from(bytes) <= 8)
                .then(|| terms.extract(value, skipped as u8 * 8, bytes * 8)),
            Self::Memory(address) => {
                let place = Place::of(terms, address).plus(skipped);
                state.read(terms, place, bytes)
            }
        }
    }
}
