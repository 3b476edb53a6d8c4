//! Arithmetic on the values of the DWARF stack, for a target with 64-bit addresses.

use super::Op;
use crate::debug::vocabulary as dw;

/// A value on the stack. `bits` is always extended to 64 bits as its type says.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    pub(super) bits: u64,
    /// `None` for DWARF's generic type, which has the size of an address and no signedness.
    base_type: Option<IntegerType>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct IntegerType {
    size_bits: u32,
    is_signed: bool,
}

impl IntegerType {
    /// `None` unless it has 1 to 64 bits.
    pub(super) fn new(size_bits: u64, is_signed: bool) -> Option<Self> {
        let size_bits = u32::try_from(size_bits)
            .ok()
            .filter(|size| (1..=64).contains(size))?;
        Some(Self {
            size_bits,
            is_signed,
        })
    }

    pub(super) fn with_encoding(size_bits: u64, encoding: u64) -> Option<Self> {
        match encoding {
            dw::DW_ATE_signed | dw::DW_ATE_signed_char => Self::new(size_bits, true),
            dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char => Self::new(size_bits, false),
            _ => None,
        }
    }

    /// The low bits of `bits`, extended again.
    pub(super) fn wrap(self, bits: u64) -> u64 {
        let unused = 64 - self.size_bits;
        if self.is_signed {
            ((bits << unused) as i64 >> unused) as u64
        } else {
            bits << unused >> unused
        }
    }
}

impl Word {
    pub(super) fn generic(bits: u64) -> Self {
        Self {
            bits,
            base_type: None,
        }
    }

    pub(super) fn convert(self, to: IntegerType) -> Self {
        Self::typed(self.bits, Some(to))
    }

    /// Another value of this one's type.
    pub(super) fn with_bits(self, bits: u64) -> Self {
        Self::typed(bits, self.base_type)
    }

    pub(super) fn abs(self) -> Self {
        self.with_bits(self.number(true).unsigned_abs() as u64)
    }

    /// Applies a binary operator. `None` on a division by zero, and for any other operator.
    pub(super) fn apply(self, op: Op, right: Self) -> Option<Self> {
        if matches!(op, Op::Shl | Op::Shr | Op::Shra) {
            return Some(self.shift(op, right.bits.min(64) as u32));
        }
        // DWARF wants equal types, but LLVM mixes them: a base type wins, and then the wider one.
        let types = [right.base_type, self.base_type].into_iter().flatten();
        let common = types.max_by_key(|base_type| base_type.size_bits);
        let [left, right] = [self, right].map(|word| Self::typed(word.bits, common));
        let [a, b] = [left, right].map(|word| word.number(op != Op::Mod));
        let truth = |holds: bool| Some(Self::generic(holds.into()));
        let result = match op {
            Op::Plus => a + b,
            Op::Minus => a - b,
            Op::Mul => a.wrapping_mul(b),
            Op::Div => a.checked_div(b)?,
            Op::Mod => a.checked_rem(b)?,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Eq => return truth(a == b),
            Op::Ne => return truth(a != b),
            Op::Lt => return truth(a < b),
            Op::Le => return truth(a <= b),
            Op::Gt => return truth(a > b),
            Op::Ge => return truth(a >= b),
            _ => return None,
        };
        Some(left.with_bits(result as u64))
    }

    fn shift(self, op: Op, distance: u32) -> Self {
        let size_bits = self.base_type.map_or(64, |base_type| base_type.size_bits);
        let is_signed = op == Op::Shra;
        let number = self
            .convert(IntegerType {
                size_bits,
                is_signed,
            })
            .number(is_signed);
        let shifted = if op == Op::Shl {
            number << distance
        } else {
            number >> distance
        };
        self.with_bits(shifted as u64)
    }

    fn typed(bits: u64, base_type: Option<IntegerType>) -> Self {
        let bits = base_type.map_or(bits, |base_type| base_type.wrap(bits));
        Self { bits, base_type }
    }

    fn number(self, generic_is_signed: bool) -> i128 {
        if self
            .base_type
            .map_or(generic_is_signed, |base_type| base_type.is_signed)
        {
            (self.bits as i64).into()
        } else {
            self.bits.into()
        }
    }
}
