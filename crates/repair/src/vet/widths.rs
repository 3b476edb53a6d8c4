//! Pieces that give fewer bytes than they are to describe.
//!
//! Debuggers make up the rest: from zeros, from the next register, or from their own memory.

use std::ops::Range;

use gimli::Operation;

use super::Objection;
use super::pieces::Piece;
use crate::machine;

const WORD_BYTES: u64 = 8;
/// The x87's numbers, which are stored with padding.
const EXTENDED_BYTES: usize = 10;

/// Restates or shortens a piece. `typed_bytes` is the size of its value if that has a type, and
/// `is_padding` tells the bytes that mean nothing.
pub fn fit(
    piece: &mut Piece,
    typed_bytes: Option<u64>,
    is_padding: impl Fn(&Range<u64>) -> bool,
) -> Result<(), Objection> {
    let operations = piece.operations();
    if narrows_address(&operations) {
        return Err(Objection::NarrowedAddress);
    }
    let given = match operations[..] {
        [Operation::Register { register }] => machine::register_bytes(register.0),
        [Operation::ImplicitValue { data }] => data.len() as u64,
        [.., Operation::StackValue] => typed_bytes.unwrap_or(WORD_BYTES),
        _ => return Ok(()),
    };
    if piece.size_bytes() <= given || piece.is_zero() {
        return Ok(());
    }
    // When LLVM spills the address of an object, it may describe the object by its first word.
    if let [
        ref address @ ..,
        Operation::Deref { .. },
        Operation::StackValue,
    ] = operations[..]
        && piece
            .location
            .bytes
            .ends_with(&[gimli::DW_OP_deref.0, gimli::DW_OP_stack_value.0])
        && address
            .iter()
            .any(|it| matches!(it, Operation::Deref { .. }))
    {
        piece.location = piece.location.slice(0..piece.location.bytes.len() - 2);
        return Ok(());
    }
    let rest = piece.bytes.start + given..piece.bytes.end;
    match piece.constant() {
        Some(mut bytes) if bytes.len() == EXTENDED_BYTES && piece.size_bytes() <= 16 => {
            bytes.resize(piece.size_bytes() as usize, 0);
            piece.location = Default::default();
            piece.location.implicit_value(&bytes);
        }
        // One word of a larger variable may as well be its address.
        None if given <= WORD_BYTES && !is_padding(&rest) => return Err(Objection::TooNarrow),
        _ => piece.bytes.end = rest.start,
    }
    Ok(())
}

/// LLVM masks a register that it takes to be part of a wider one. It also applies one operand's mask to
/// the next, which may be the address of a spill slot.
fn narrows_address<R: gimli::Reader>(operations: &[Operation<R>]) -> bool {
    use Operation::{And, FrameOffset, RegisterOffset, UnsignedConstant};
    operations.windows(3).any(|window| match window {
        [
            base,
            UnsignedConstant {
                value: 0xff | 0xffff | 0xffff_ffff,
            },
            And,
        ] => match base {
            RegisterOffset { register, .. } if register.0 == machine::STACK_POINTER.into() => {
                operations
                    .iter()
                    .any(|it| matches!(it, Operation::Deref { .. }))
            }
            FrameOffset { .. } => true,
            _ => operations.len() == window.len(),
        },
        _ => false,
    })
}
