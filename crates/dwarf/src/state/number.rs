//! The typed values on a DWARF expression's stack, with the debuggers' arithmetic.
//!
//! gimli's evaluator keeps the generic type apart from `long` and has no 128-bit types.
//! gdb takes the generic type for a signed 64-bit integer, and LLVM's expressions rely on that.
//! lldb has no generic type: it promotes operands as C does, and takes a register for unsigned.

use gimli::Operation;

use super::debugger::{Debugger, ReadError};
use crate::Reader;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct NumberType {
    pub size_bits: u32,
    pub class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Generic,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub bits: u128,
    pub ty: NumberType,
}

pub(crate) fn low_bits(value: u128, size_bits: u32) -> u128 {
    value & u128::MAX.unbounded_shr(128 - size_bits)
}

pub(crate) fn sign_extend(value: u128, size_bits: u32) -> i128 {
    (value.unbounded_shl(128 - size_bits) as i128).unbounded_shr(128 - size_bits)
}

pub(crate) fn little_endian(bytes: &[u8]) -> u128 {
    (bytes.iter().rev()).fold(0, |value, &byte| value << 8 | u128::from(byte))
}

impl NumberType {
    pub const UNSIGNED_WORD: Self = Self {
        size_bits: 64,
        class: Class::Unsigned,
    };
    pub const GENERIC: Self = Self {
        size_bits: 64,
        class: Class::Generic,
    };

    pub fn with_bits(self, bits: u128) -> Number {
        Number {
            bits: low_bits(bits, self.size_bits),
            ty: self,
        }
    }

    fn with_float(self, value: f64) -> Number {
        self.with_bits(match self.size_bits {
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits().into(),
        })
    }

    fn is_compatible(self, other: Self) -> bool {
        let class = |ty: Self| match ty.class {
            Class::Generic => Class::Signed,
            class => class,
        };
        self.size_bits == other.size_bits && class(self) == class(other)
    }
}

impl Number {
    pub fn generic(value: u64) -> Self {
        NumberType::GENERIC.with_bits(value.into())
    }

    /// A `DW_AT_const_value`. Both debuggers hold it in 64 bits; gdb extends their sign.
    pub fn constant(value: i128, debugger: Option<Debugger>) -> Self {
        let (value, size_bits) = match debugger {
            Some(Debugger::Gdb) if u64::try_from(value).is_ok() => ((value as i64).into(), 128),
            Some(Debugger::Lldb) if (value >> 64).abs() <= 1 => (value, 64),
            _ => (value, 128),
        };
        let class = Class::Signed;
        NumberType { size_bits, class }.with_bits(value as u128)
    }

    /// lldb extends an integer by the sign of its new type.
    pub fn convert_as_lldb(mut self, to: NumberType) -> Self {
        if ![self.ty.class, to.class].contains(&Class::Float) {
            self.ty.class = to.class;
        }
        self.convert(to)
    }

    pub fn convert(self, to: NumberType) -> Self {
        match (self.float(), to.class) {
            (Some(value), Class::Float) => to.with_float(value),
            (Some(value), _) => to.with_bits(value as i128 as u128),
            (None, Class::Float) if to.size_bits == 32 => {
                to.with_float((self.integer() as f32).into())
            }
            (None, Class::Float) => to.with_float(self.integer() as f64),
            (None, _) => to.with_bits(self.integer() as u128),
        }
    }

    pub fn unary(self, operation: &Operation<Reader>) -> Result<Self, ReadError> {
        let integer = self.integer();
        let result = match (operation, self.float()) {
            (Operation::Neg, Some(value)) => return Ok(self.ty.with_float(-value)),
            (Operation::Abs, Some(value)) => return Ok(self.ty.with_float(value.abs())),
            (Operation::Neg, None) => integer.wrapping_neg(),
            (Operation::Abs, None) => integer.wrapping_abs(),
            (Operation::Not, None) => !integer,
            (Operation::PlusConstant { value }, None) => integer.wrapping_add((*value).into()),
            _ => return Err(ReadError::MixedTypes),
        };
        Ok(self.ty.with_bits(result as u128))
    }

    pub fn is_binary(operation: &Operation<Reader>) -> bool {
        use Operation::*;
        matches!(operation, Eq | Ne | Lt | Le | Gt | Ge)
            || matches!(operation, Plus | Minus | Mul | Div | Mod)
            || matches!(operation, And | Or | Xor | Shl | Shr | Shra)
    }

    pub fn binary_as_lldb(
        self,
        operation: &Operation<Reader>,
        right: Self,
    ) -> Result<Self, ReadError> {
        let rank = |ty: &NumberType| {
            let [is_float, is_unsigned] = [Class::Float, Class::Unsigned].map(|it| ty.class == it);
            (is_float, ty.size_bits, is_unsigned)
        };
        let mut ty = match operation {
            Operation::Shl | Operation::Shr | Operation::Shra => self.ty,
            _ => std::cmp::max_by_key(self.ty, right.ty, rank),
        };
        let is_signed = ty.class == Class::Generic || matches!(operation, Operation::Div);
        if is_signed && ty.class != Class::Float {
            ty.class = Class::Signed;
        }
        let operation = match operation {
            Operation::Shra if ty.class == Class::Unsigned => &Operation::Shr,
            other => other,
        };
        self.convert(ty).binary(operation, right.convert(ty))
    }

    pub fn binary(self, operation: &Operation<Reader>, right: Self) -> Result<Self, ReadError> {
        if !self.ty.is_compatible(right.ty) {
            return Err(ReadError::MixedTypes);
        }
        let floats = self.float().zip(right.float());
        let order = match floats {
            Some((left, right)) => left.partial_cmp(&right),
            None if self.ty.class == Class::Unsigned => Some(self.bits.cmp(&right.bits)),
            None => Some(self.integer().cmp(&right.integer())),
        };
        let holds = match operation {
            Operation::Eq => order.is_some_and(|order| order.is_eq()),
            Operation::Ne => order.is_none_or(|order| order.is_ne()),
            Operation::Lt => order.is_some_and(|order| order.is_lt()),
            Operation::Le => order.is_some_and(|order| order.is_le()),
            Operation::Gt => order.is_some_and(|order| order.is_gt()),
            Operation::Ge => order.is_some_and(|order| order.is_ge()),
            _ => {
                return match floats {
                    Some((left, right)) => (float_result(operation, left, right))
                        .map(|result| self.ty.with_float(result))
                        .ok_or(ReadError::MixedTypes),
                    None => (self.integer_result(operation, right))
                        .map(|result| self.ty.with_bits(result))
                        .ok_or(ReadError::DivisionByZero),
                };
            }
        };
        Ok(Self::generic(holds.into()))
    }

    fn integer_result(self, operation: &Operation<Reader>, other: Self) -> Option<u128> {
        let (left, right) = (self.bits, other.bits);
        let shift = u32::try_from(right).unwrap_or(u32::MAX);
        Some(match (operation, self.ty.class) {
            (Operation::Plus, _) => left.wrapping_add(right),
            (Operation::Minus, _) => left.wrapping_sub(right),
            (Operation::Mul, _) => left.wrapping_mul(right),
            (Operation::And, _) => left & right,
            (Operation::Or, _) => left | right,
            (Operation::Xor, _) => left ^ right,
            (Operation::Shl, _) => left.unbounded_shl(shift),
            (Operation::Shr, _) => left.unbounded_shr(shift),
            (Operation::Shra, _) => {
                sign_extend(left, self.ty.size_bits).unbounded_shr(shift) as u128
            }
            (Operation::Div, Class::Unsigned) => left.checked_div(right)?,
            (Operation::Div, _) => self.integer().checked_div(other.integer())? as u128,
            (Operation::Mod, Class::Signed) => self.integer().checked_rem(other.integer())? as u128,
            (Operation::Mod, _) => left.checked_rem(right)?,
            _ => return None,
        })
    }

    fn integer(self) -> i128 {
        match self.ty.class {
            Class::Unsigned => self.bits as i128,
            _ => sign_extend(self.bits, self.ty.size_bits),
        }
    }

    fn float(self) -> Option<f64> {
        (self.ty.class == Class::Float).then(|| match self.ty.size_bits {
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits as u64),
        })
    }
}

fn float_result(operation: &Operation<Reader>, left: f64, right: f64) -> Option<f64> {
    match operation {
        Operation::Plus => Some(left + right),
        Operation::Minus => Some(left - right),
        Operation::Mul => Some(left * right),
        Operation::Div => Some(left / right),
        _ => None,
    }
}
