//! The `llvm.*` functions.

use dbgkeep_ir::{BinaryOp, Module, TypeId};

use super::arithmetic::{Typed, by_lanes, width, with_overflow};
use super::memory::Byte;
use super::value::{Val, mask, signed};
use super::{Halt, Machine, Step};

impl Machine<'_> {
    /// `name` is what follows `llvm.`, with the suffix of types.
    pub(super) fn intrinsic(&mut self, name: &[u8], ty: TypeId, arguments: &[Typed]) -> Step<Val> {
        let module = self.module;
        let words: Vec<&[u8]> = name.split(|&byte| byte == b'.').collect();
        let known = |value: &Val| value.known().map(|bits| bits as u64).ok_or(Halt::GaveUp);
        match (&words[..], arguments) {
            ([b"memcpy" | b"memmove", ..], [(_, to), (_, from), (_, length), _]) => {
                let bytes = self.read(known(from)?, known(length)?)?;
                self.write(known(to)?, &bytes)?;
            }
            ([b"memset", variant @ ..], [(_, to), (_, byte), (_, length), _])
                if !matches!(variant, [b"pattern", ..]) =>
            {
                self.spend(known(length)? as usize / 8)?;
                self.write(
                    known(to)?,
                    &vec![Byte::of(byte, 0); known(length)? as usize],
                )?;
            }
            ([b"lifetime", ..], [.., (_, slot)]) => self.memory.forget(known(slot)?),
            ([b"assume"], [(_, holds)]) if holds.known() == Some(0) => {
                return Err(Halt::UndefinedBehaviour);
            }
            (
                [
                    b"assume" | b"invariant" | b"stackrestore" | b"prefetch" | b"objectsize",
                    ..,
                ]
                | [b"experimental", b"noalias", ..],
                _,
            ) => {}
            ([b"trap" | b"ubsantrap"] | [b"experimental", b"guard" | b"deoptimize", ..], _) => {
                return Err(Halt::GaveUp);
            }
            ([b"expect" | b"threadlocal" | b"launder", ..], [(_, value), ..]) => {
                return Ok(value.clone());
            }
            // It may write to memory in a way that is not modelled.
            _ if arguments.iter().any(|argument| {
                module
                    .ty(module.scalar_type(argument.0))
                    .address_space()
                    .is_some()
            }) =>
            {
                return Err(Halt::GaveUp);
            }
            _ => return Ok(pure_intrinsic(module, &words, ty, arguments)),
        }
        Ok(Val::Unknown)
    }
}

/// An intrinsic that only computes with integers. `words` are the parts of its name after `llvm.`.
pub fn pure_intrinsic(module: &Module, words: &[&[u8]], ty: TypeId, arguments: &[Typed]) -> Val {
    let result = match words {
        [operation, b"with", b"overflow", ..] => overflowing(module, operation, arguments),
        _ => by_lanes(module, ty, arguments, |ty, arguments| {
            Ok(integer(module, words, ty, arguments).into())
        })
        .ok(),
    };
    result.unwrap_or(Val::Unknown)
}

/// `operation` is `uadd`, `smul` or the like.
fn overflowing(module: &Module, operation: &[u8], arguments: &[Typed]) -> Option<Val> {
    let ([sign, name @ ..], [(ty, left), (_, right)]) = (operation, arguments) else {
        return None;
    };
    let (result, wraps_unsigned, wraps_signed) = with_overflow(
        BinaryOp::from_keyword(name)?,
        left.known()?,
        right.known()?,
        width(module, *ty)?,
    );
    let wraps = if *sign == b's' {
        wraps_signed
    } else {
        wraps_unsigned
    };
    Some(Val::Members(
        [Val::of(result), Val::of(wraps.into())].into(),
    ))
}

fn integer(module: &Module, words: &[&[u8]], ty: TypeId, arguments: &[Typed]) -> Option<u128> {
    let width = width(module, ty)?;
    let values: Vec<u128> = arguments
        .iter()
        .map(|argument| argument.1.known())
        .collect::<Option<_>>()?;
    let as_signed = |&bits: &u128| signed(bits, width);
    let largest = (mask(width) >> 1) as i128;
    let clamp = |number: i128| number.clamp(-largest - 1, largest) as u128;
    let result = match (words, &values[..]) {
        ([b"umin", ..], &[a, b]) => a.min(b),
        ([b"umax", ..], &[a, b]) => a.max(b),
        ([b"smin", ..], &[a, b]) => std::cmp::min_by_key(a, b, as_signed),
        ([b"smax", ..], &[a, b]) => std::cmp::max_by_key(a, b, as_signed),
        ([b"uadd", b"sat", ..], &[a, b]) => a.saturating_add(b).min(mask(width)),
        ([b"usub", b"sat", ..], &[a, b]) => a.saturating_sub(b),
        ([b"sadd", b"sat", ..], &[a, b]) => clamp(as_signed(&a).saturating_add(as_signed(&b))),
        ([b"ssub", b"sat", ..], &[a, b]) => clamp(as_signed(&a).saturating_sub(as_signed(&b))),
        ([b"ucmp", ..], &[a, b]) => a.cmp(&b) as i128 as u128,
        ([b"scmp", ..], &[a, b]) => {
            let from = self::width(module, arguments[0].0)?;
            signed(a, from).cmp(&signed(b, from)) as i128 as u128
        }
        ([b"abs", ..], &[a, is_poison]) if is_poison == 0 || a != 1 << (width - 1) => {
            signed(a, width).unsigned_abs()
        }
        ([b"fabs", ..], &[a]) => a & !(1 << (width - 1)),
        ([b"ctpop", ..], &[a]) => a.count_ones().into(),
        ([b"ctlz", ..], &[a, is_poison]) if a != 0 || is_poison == 0 => {
            (a << (128 - width)).leading_zeros().min(width).into()
        }
        ([b"cttz", ..], &[a, is_poison]) if a != 0 || is_poison == 0 => {
            a.trailing_zeros().min(width).into()
        }
        ([b"bswap", ..], &[a]) => a.swap_bytes() >> (128 - width),
        ([b"bitreverse", ..], &[a]) => a.reverse_bits() >> (128 - width),
        ([name @ (b"fshl" | b"fshr"), ..], &[high, low, amount]) => {
            let amount = (amount % u128::from(width)) as u32;
            let left = if *name == b"fshl" {
                amount
            } else {
                width - amount
            };
            high.checked_shl(left).unwrap_or(0) | low.checked_shr(width - left).unwrap_or(0)
        }
        _ => return None,
    };
    Some(result & mask(width))
}
