//! A location as pieces, each of which describes some bytes of the variable.

use std::ops::Range;

use dbgkeep_dwarf::edit::Expression;
use gimli::Operation;

use crate::expression::operations;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub bytes: Range<u64>,
    pub location: Expression,
}

/// The pieces that have a location, in order and cut off at the variable's end.
/// `None` for an expression that we cannot decode, or that has pieces of single bits.
pub fn split(expression: &Expression, size_bytes: u64) -> Option<Vec<Piece>> {
    let (mut pieces, mut offset, mut span) = (Vec::new(), 0u64, 0..0);
    let mut add = |bytes: Range<u64>, span: Range<usize>| {
        if !bytes.is_empty() && !span.is_empty() {
            let location = expression.slice(span);
            pieces.push(Piece { bytes, location });
        }
    };
    for operation in operations(&expression.bytes) {
        match operation? {
            (
                Operation::Piece {
                    size_in_bits,
                    bit_offset,
                },
                end,
            ) => {
                (size_in_bits % 8 == 0 && (bit_offset.is_none() || span.is_empty()))
                    .then_some(())?;
                let start = offset;
                offset = offset.saturating_add(size_in_bits / 8).min(size_bytes);
                add(start..offset, std::mem::replace(&mut span, end..end));
            }
            (_, end) => span.end = end,
        }
    }
    add(offset..size_bytes, span);
    Some(pieces)
}

/// The reverse of [`split`].
///
/// lldb prints a hole as zeros. So one that `is_hidden` is written as an empty `DW_OP_bit_piece`: gdb
/// reads that as any other hole, and lldb then shows no part of the variable.
pub fn join(
    pieces: &[Piece],
    size_bytes: u64,
    is_hidden: impl Fn(&Range<u64>) -> bool,
) -> Expression {
    match pieces {
        [] => return Expression::default(),
        [whole] if whole.bytes == (0..size_bytes) && (size_bytes <= 8 || !whole.is_zero()) => {
            return whole.location.clone();
        }
        _ => {}
    }
    let (mut out, mut done) = (Expression::default(), 0);
    let hole = |out: &mut Expression, bytes: Range<u64>| match bytes.end - bytes.start {
        0 => {}
        size if is_hidden(&bytes) => drop(
            out.op(gimli::DW_OP_bit_piece)
                .unsigned(size.saturating_mul(8))
                .unsigned(0),
        ),
        size => drop(out.op(gimli::DW_OP_piece).unsigned(size)),
    };
    for piece in pieces {
        hole(&mut out, done..piece.bytes.start);
        (out.append(&piece.location).op(gimli::DW_OP_piece)).unsigned(piece.size_bytes());
        done = piece.bytes.end;
    }
    // Without this hole, gdb 13 reads the missing end as zeros or as a synthetic pointer.
    hole(&mut out, done..size_bytes);
    out
}

/// The parts of `bytes` that no piece describes.
pub fn holes(pieces: &[Piece], bytes: &Range<u64>) -> Vec<Range<u64>> {
    let (mut found, mut start) = (Vec::new(), bytes.start);
    let rest = &pieces[pieces.partition_point(|it| it.bytes.end <= bytes.start)..];
    for piece in rest.iter().take_while(|it| it.bytes.start < bytes.end) {
        found.extend((start < piece.bytes.start).then_some(start..piece.bytes.start));
        start = piece.bytes.end;
    }
    found.extend((start < bytes.end).then_some(start..bytes.end));
    found
}

pub fn covers(pieces: &[Piece], bytes: &Range<u64>) -> bool {
    holes(pieces, bytes).is_empty()
}

pub fn overlap(left: &Range<u64>, right: &Range<u64>) -> Option<Range<u64>> {
    Some(left.start.max(right.start)..left.end.min(right.end)).filter(|it| !it.is_empty())
}

/// The one address of a variable whose pieces all lie in memory as they do in the variable.
pub fn common_address(pieces: &[Piece]) -> Option<Expression> {
    let start = |piece: &Piece| {
        let (base, offset) = piece.address()?;
        Some((base, offset.wrapping_sub(piece.bytes.start as i64)))
    };
    let first = pieces.first().filter(|it| it.bytes.start == 0)?;
    let wanted = Some(start(first)?);
    (pieces.iter().all(|it| start(it) == wanted)).then(|| first.location.clone())
}

/// What an address counts from.
#[derive(Clone, Copy, PartialEq)]
enum Base {
    Frame,
    CanonicalFrameAddress,
    Register(gimli::Register),
}

impl Piece {
    pub fn size_bytes(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub fn operations(&self) -> Vec<Operation<gimli::EndianSlice<'_, gimli::LittleEndian>>> {
        operations(&self.location.bytes)
            .map_while(|it| Some(it?.0))
            .collect()
    }

    pub fn is_in_memory(&self) -> bool {
        use Operation::{ImplicitPointer, ImplicitValue, Register, StackValue};
        !matches!(
            self.operations().last(),
            Some(Register { .. } | StackValue | ImplicitValue { .. } | ImplicitPointer { .. })
        )
    }

    /// The bytes of a constant. A number gives eight.
    pub fn constant(&self) -> Option<Vec<u8>> {
        use Operation::{ImplicitValue, Not, SignedConstant, StackValue, UnsignedConstant};
        let number = match self.operations()[..] {
            [ImplicitValue { data }] => return Some(data.to_vec()),
            [UnsignedConstant { value }, StackValue] => value,
            [UnsignedConstant { value }, Not, StackValue] => !value,
            [SignedConstant { value }, StackValue] => value as u64,
            _ => return None,
        };
        Some(number.to_le_bytes().to_vec())
    }

    /// Whether it is the number 0, by which LLVM means any number of zero bytes.
    pub fn is_zero(&self) -> bool {
        use Operation::{SignedConstant, StackValue, UnsignedConstant};
        matches!(
            self.operations()[..],
            [
                UnsignedConstant { value: 0 } | SignedConstant { value: 0 },
                StackValue
            ]
        )
    }

    pub fn needs_entry_value(&self) -> bool {
        (self.operations().iter()).any(|it| matches!(it, Operation::EntryValue { .. }))
    }

    pub fn is_for_gdb_alone(&self) -> bool {
        self.operations().iter().any(|operation| match operation {
            Operation::RegisterOffset { base_type, .. } | Operation::Deref { base_type, .. } => {
                base_type.0 != 0
            }
            Operation::Reinterpret { .. }
            | Operation::TypedLiteral { .. }
            | Operation::ImplicitPointer { .. } => true,
            _ => false,
        })
    }

    fn address(&self) -> Option<(Base, i64)> {
        let operations = self.operations();
        let (base, mut total) = match *operations.first()? {
            Operation::FrameOffset { offset } => (Base::Frame, offset),
            Operation::CallFrameCFA => (Base::CanonicalFrameAddress, 0),
            Operation::RegisterOffset {
                register, offset, ..
            } => (Base::Register(register), offset),
            _ => return None,
        };
        let mut rest = &operations[1..];
        loop {
            (total, rest) = match rest {
                [] => return Some((base, total)),
                [Operation::PlusConstant { value }, rest @ ..] => {
                    (total.wrapping_add_unsigned(*value), rest)
                }
                [
                    Operation::UnsignedConstant { value },
                    Operation::Minus,
                    rest @ ..,
                ] => (total.wrapping_sub_unsigned(*value), rest),
                _ => return None,
            };
        }
    }
}
