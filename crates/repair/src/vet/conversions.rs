//! Withdraws LLVM's conversions where gdb fails on them, and restates those that debuggers misread.
//!
//! LLVM goes on calculating after `DW_OP_convert`, with operands that have no type, and gdb refuses
//! the mix. What comes this far has not been proved, and making it readable would show wrong values
//! for the first time. Debuggers also read a type of one bit as a whole byte.
//!
//! The restated expression keeps each typed value extended to 64 bits, as its type says.

use std::collections::BTreeMap;

use dbgkeep_dwarf::edit::{Expression, IntegerType};
use gimli::Operation;

use super::Objection;
use super::pieces::Piece;
use crate::expression::operations;

/// Leaves a piece as it is where that works. Returns the size of the value if it still has a type.
pub fn restate(
    piece: &mut Piece,
    types: &BTreeMap<usize, IntegerType>,
) -> Result<Option<u64>, Objection> {
    let is_typed = (piece.operations().iter()).any(|it| matches!(it, Operation::Convert { .. }));
    if !is_typed || piece.location.has_new_types() {
        return Ok(None);
    }
    let plain = Plain::of(&piece.location, types).ok_or(Objection::MixedTypes)?;
    // LLVM also writes a signed bit for values that are no such thing, so neither reading can be trusted.
    if plain.is_mixed || plain.has_signed_bit {
        return Err(Objection::MixedTypes);
    }
    let result_bytes = plain.result.map(|ty| u64::from(ty.bits) / 8);
    let is_short = result_bytes.is_some_and(|it| it < piece.size_bytes().min(8));
    // LLVM also widens a wider value as if it were one bit, and then the mask would spoil what gdb shows.
    let needs_mask = plain.has_odd_width && (!plain.has_bit || piece.size_bytes() == 1);
    if !plain.is_exact || !needs_mask && !is_short {
        return Ok(result_bytes);
    }
    piece.location = plain.expression;
    Ok(None)
}

#[derive(Default)]
struct Plain {
    expression: Expression,
    result: Option<IntegerType>,
    is_mixed: bool,
    has_odd_width: bool,
    has_bit: bool,
    has_signed_bit: bool,
    /// False if an operation depends on a width or a sign that the expression does not give.
    is_exact: bool,
}

impl Plain {
    /// `None` for an expression that LLVM does not write.
    fn of(typed: &Expression, types: &BTreeMap<usize, IntegerType>) -> Option<Self> {
        use Operation::*;
        let mut plain = Self {
            is_exact: true,
            ..Self::default()
        };
        let (mut stack, mut start) = (Vec::<Option<IntegerType>>::new(), 0);
        for operation in operations(&typed.bytes) {
            let (operation, end) = operation?;
            if !matches!(operation, Convert { .. }) {
                plain.expression.bytes.extend(&typed.bytes[start..end]);
            }
            start = end;
            let ty = match operation {
                StackValue => break,
                UnsignedConstant { .. }
                | SignedConstant { .. }
                | RegisterOffset { .. }
                | FrameOffset { .. }
                | EntryValue { .. }
                | CallFrameCFA => None,
                Deref { .. } => stack.pop().map(|_| None)?,
                Not | Neg | PlusConstant { .. } => stack.pop()?,
                Pick { index } => *stack.iter().rev().nth(index.into())?,
                Convert { base_type } => {
                    stack.pop()?;
                    match base_type.0 {
                        0 => None,
                        offset => Some(*types.get(&offset)?),
                    }
                }
                _ => {
                    let (right, left) = (stack.pop()?, stack.pop()?);
                    plain.is_mixed |= left != right;
                    plain.is_exact &= match operation {
                        Plus | Minus | Mul | And | Or | Xor | Shl => true,
                        Shr => left.is_none_or(|ty| !ty.is_signed),
                        Eq | Ne => [left, right].iter().flatten().all(|ty| !ty.is_signed),
                        Div | Mod | Shra | Lt | Le | Gt | Ge => false,
                        _ => return None,
                    };
                    match operation {
                        Eq | Ne | Lt | Le | Gt | Ge => None,
                        Shl | Shr | Shra => left,
                        _ => left.or(right),
                    }
                }
            };
            ty.into_iter().for_each(|ty| plain.extend(ty));
            stack.push(ty);
        }
        plain.result = stack.pop()?;
        Some(plain)
    }

    fn extend(&mut self, ty: IntegerType) {
        self.has_odd_width |= ty.bits < 8 || !ty.bits.is_power_of_two();
        self.has_bit |= ty.bits == 1;
        self.has_signed_bit |= ty.bits == 1 && ty.is_signed;
        self.is_exact &= ty.bits <= 64;
        if ty.bits < 64 {
            let (out, sign) = (&mut self.expression, 1 << (ty.bits - 1));
            out.constant(sign - 1 + sign).op(gimli::DW_OP_and);
            if ty.is_signed {
                out.constant(sign).op(gimli::DW_OP_xor);
                out.constant(sign).op(gimli::DW_OP_minus);
            }
        }
    }
}
