//! Intrinsics, and the functions of the C library that are computed here.

use dbgkeep_diff::compute::{Val, pure_intrinsic, width};
use dbgkeep_ir::{Attribute, TypeId};

use super::arena::Byte;
use super::arithmetic::is_float;
use super::state::{Pause, Run};
use super::values::scalar_of;
use super::world::World;
use crate::reasons::{Gap, Loss};
use crate::source::{Call, Routine};

/// Long copies and searches go in parts of this size.
const CHUNK_BYTES: u64 = 4096;
const VA_LIST_BYTES: u64 = 24;
/// A copy counts as one step for so many bytes.
const BYTES_PER_STEP: u64 = 4;

impl Run {
    pub(super) fn builtin(
        &mut self,
        world: &World,
        routine: &Routine,
        name: &str,
        call: &Call,
        mut arguments: Vec<Val>,
    ) -> Result<Val, Pause> {
        let words: smallvec::SmallVec<[&[u8]; 6]> =
            name.as_bytes().split(|&it| it == b'.').collect();
        let word = |index: usize| Some(arguments.get(index)?.known()? as u64);
        let stuck = || Pause::Stuck(self.undecided());
        let first = || arguments.first().cloned().unwrap_or(Val::Unknown);
        match &words[..] {
            [
                b"memcpy" | b"memmove" | b"mempcpy" | b"__memcpy_chk" | b"__memmove_chk"
                | b"va_copy",
                ..,
            ] => {
                let count = if words[0] == b"va_copy" {
                    VA_LIST_BYTES
                } else {
                    word(2).ok_or_else(stuck)?
                };
                let to = word(0).or((count == 0).then_some(0)).ok_or_else(stuck)?;
                match word(1) {
                    Some(from) => self.copy(world, to, from, count)?,
                    None => self.fill(world, to, Byte::UNKNOWN, count)?,
                }
                Ok(Val::of(
                    (to + if words[0] == b"mempcpy" { count } else { 0 }).into(),
                ))
            }
            [b"memset" | b"__memset_chk", ..] => {
                let (to, count) = word(0).zip(word(2)).ok_or_else(stuck)?;
                self.fill(
                    world,
                    to,
                    word(1).map_or(Byte::UNKNOWN, |it| Byte::of(it as u8)),
                    count,
                )?;
                Ok(first())
            }
            [b"va_start", ..] => {
                let list = word(0).ok_or_else(stuck)?;
                self.fill(world, list, Byte::UNKNOWN, VA_LIST_BYTES)?;
                Ok(self.unknown(|| Gap::Operation))
            }
            [b"strcpy" | b"stpcpy" | b"strncpy" | b"strcat" | b"__strcpy_chk"] => {
                let (to, from) = word(0).zip(word(1)).ok_or_else(stuck)?;
                let limit = if name == "strncpy" {
                    word(2).ok_or_else(stuck)?
                } else {
                    u64::MAX
                };
                self.copy_string(world, name, to, from, limit)
            }
            [b"memcmp" | b"bcmp" | b"strcmp" | b"strncmp"] => {
                let limit = if name == "strcmp" {
                    Some(u64::MAX)
                } else {
                    word(2)
                };
                let Some(((left, right), limit)) = word(0).zip(word(1)).zip(limit) else {
                    return Ok(Val::Unknown);
                };
                self.compare(world, [left, right], limit, name.starts_with("str"))
            }
            [b"strlen" | b"strnlen" | b"memchr" | b"strchr" | b"strrchr"] => {
                let found = self.search(world, name, [0, 1, 2].map(word))?;
                Ok(found.map(u128::from).into())
            }
            [b"stacksave", ..] => Ok(Val::of(self.memory.stack.top().into())),
            [b"stackrestore", ..] => {
                let top = word(0).ok_or_else(stuck)?;
                self.memory.release(top);
                Ok(Val::Unknown)
            }
            [
                b"expect" | b"threadlocal" | b"launder" | b"strip" | b"annotation",
                ..,
            ]
            | [b"ptr", b"annotation", ..] => Ok(first()),
            [
                b"assume" | b"invariant" | b"prefetch" | b"va_end" | b"sideeffect" | b"donothing"
                | b"var" | b"fake",
                ..,
            ]
            | [b"experimental", b"noalias", ..]
            | [b"eh", b"typeid", ..] => Ok(Val::Unknown),
            [b"is", b"constant", ..] => Ok(Val::of(0)),
            [b"objectsize", ..] => Ok(Val::of(if word(1) == Some(0) {
                u64::MAX.into()
            } else {
                0
            })),
            [b"trap" | b"ubsantrap" | b"__stack_chk_fail"] => Err(Pause::Fault),
            _ if *routine.module().ty(call.ty) == dbgkeep_ir::Type::Void => {
                let has_pointer = call
                    .arguments
                    .iter()
                    .any(|it| routine.module().ty(it.0).address_space().is_some());
                match has_pointer && name != "assembly" {
                    true => Err(Pause::Stuck(Loss::Unsupported)),
                    false => Ok(Val::Unknown),
                }
            }
            _ => {
                arguments
                    .iter_mut()
                    .for_each(|it| self.make_real(world, it));
                let typed: Vec<_> = call
                    .arguments
                    .iter()
                    .map(|it| it.0)
                    .zip(arguments)
                    .collect();
                let result = match (&words[..], &typed[..]) {
                    ([b"abs" | b"labs" | b"llabs"], [number]) => {
                        let operands = [number.clone(), (TypeId::I1, Val::of(0))];
                        pure_intrinsic(routine.module(), &[b"abs"], call.ty, &operands)
                    }
                    (_, [(ty, _), ..]) if is_float(*ty) => {
                        float_function(routine, &words, call.ty, &typed).into()
                    }
                    _ => pure_intrinsic(routine.module(), &words, call.ty, &typed),
                };
                match matches!(result, Val::Unknown) {
                    true => Ok(self.unknown(|| Gap::Operation)),
                    false => Ok(result),
                }
            }
        }
    }

    pub(super) fn copy(
        &mut self,
        world: &World,
        to: u64,
        from: u64,
        count: u64,
    ) -> Result<(), Pause> {
        self.steps += count / BYTES_PER_STEP;
        let mut buffer = smallvec::SmallVec::<[Byte; 64]>::from_elem(
            Byte::UNKNOWN,
            count.min(CHUNK_BYTES) as usize,
        );
        let chunks = count.div_ceil(CHUNK_BYTES);
        for index in 0..chunks {
            // The two may overlap.
            let offset = CHUNK_BYTES
                * if to.wrapping_sub(from) < count {
                    chunks - 1 - index
                } else {
                    index
                };
            let bytes = &mut buffer[..(count - offset).min(CHUNK_BYTES) as usize];
            self.memory.read(world, from.wrapping_add(offset), bytes)?;
            self.memory.write(world, to.wrapping_add(offset), bytes)?;
        }
        Ok(())
    }

    fn fill(&mut self, world: &World, to: u64, byte: Byte, count: u64) -> Result<(), Pause> {
        self.steps += count / BYTES_PER_STEP;
        let buffer = vec![byte; count.min(CHUNK_BYTES) as usize];
        for offset in (0..count).step_by(CHUNK_BYTES as usize) {
            let bytes = &buffer[..(count - offset).min(CHUNK_BYTES) as usize];
            self.memory.write(world, to.wrapping_add(offset), bytes)?;
        }
        Ok(())
    }

    fn byte(&mut self, world: &World, address: u64) -> Result<Option<u8>, Pause> {
        let mut byte = [Byte::UNKNOWN];
        self.steps += 1;
        self.memory.read(world, address, &mut byte)?;
        Ok(scalar_of(&byte, 8).known().map(|it| it as u8))
    }

    /// How far it is to the first byte that `is_end` accepts, or `limit`.
    fn scan(
        &mut self,
        world: &World,
        start: u64,
        limit: u64,
        is_end: impl Fn(u8) -> bool,
    ) -> Result<Option<u64>, Pause> {
        for offset in 0..limit {
            match self.byte(world, start.wrapping_add(offset))? {
                Some(byte) if !is_end(byte) => {}
                found => return Ok(found.map(|_| offset)),
            }
        }
        Ok(Some(limit))
    }

    fn search(
        &mut self,
        world: &World,
        name: &str,
        arguments: [Option<u64>; 3],
    ) -> Result<Option<u64>, Pause> {
        let is_nul = |byte| byte == 0;
        Ok(match (name, arguments) {
            ("strlen", [Some(start), ..]) => self.scan(world, start, u64::MAX, is_nul)?,
            ("strnlen", [Some(start), Some(limit), _]) => self.scan(world, start, limit, is_nul)?,
            ("memchr", [Some(start), Some(wanted), Some(limit)]) => {
                let found = self.scan(world, start, limit, |it| it == wanted as u8)?;
                found.map(|it| if it < limit { start + it } else { 0 })
            }
            ("strchr" | "strrchr", [Some(start), Some(wanted), _]) => {
                let mut found = 0;
                for address in start.. {
                    let Some(byte) = self.byte(world, address)? else {
                        return Ok(None);
                    };
                    found = if byte == wanted as u8 { address } else { found };
                    if byte == 0 || found != 0 && name == "strchr" {
                        break;
                    }
                }
                Some(found)
            }
            _ => None,
        })
    }

    /// glibc gives the difference of the first two bytes that differ.
    fn compare(
        &mut self,
        world: &World,
        starts: [u64; 2],
        limit: u64,
        ends_at_nul: bool,
    ) -> Result<Val, Pause> {
        for offset in 0..limit {
            let [left, right] = starts.map(|it| self.byte(world, it.wrapping_add(offset)));
            let Some((left, right)) = left?.zip(right?) else {
                return Ok(Val::Unknown);
            };
            if left != right || ends_at_nul && left == 0 {
                return Ok(Val::of(u32::from(left).wrapping_sub(right.into()).into()));
            }
        }
        Ok(Val::of(0))
    }

    fn copy_string(
        &mut self,
        world: &World,
        name: &str,
        to: u64,
        from: u64,
        limit: u64,
    ) -> Result<Val, Pause> {
        let kept = self.scan(
            world,
            to,
            if name == "strcat" { u64::MAX } else { 0 },
            |it| it == 0,
        )?;
        let length = self.scan(world, from, limit, |it| it == 0)?;
        let (kept, length) = kept
            .zip(length)
            .ok_or_else(|| Pause::Stuck(self.undecided()))?;
        self.copy(world, to + kept, from, length)?;
        let nuls = if name == "strncpy" { limit - length } else { 1 };
        self.fill(world, to + kept + length, Byte::of(0), nuls)?;
        Ok(Val::of(
            (if name == "stpcpy" { to + length } else { to }).into(),
        ))
    }
}

/// A function of floating-point numbers. This process and the program share their C library's.
fn float_function(
    routine: &Routine,
    words: &[&[u8]],
    ty: TypeId,
    arguments: &[(TypeId, Val)],
) -> Option<u128> {
    let bits: Vec<u128> = arguments
        .iter()
        .map(|it| it.1.known())
        .collect::<Option<_>>()?;
    let is_single = arguments[0].0 == TypeId::FLOAT;
    let name = match words {
        [name] if is_single => name.strip_suffix(b"f")?,
        _ => words[0],
    };
    let result_bits = width(routine.module(), ty)?;
    macro_rules! apply {
        ($float:ty) => {{
            let [x, y, z] =
                [0, 1, 2].map(|it| <$float>::from_bits(bits.get(it).copied().unwrap_or(0) as _));
            let unary: fn($float) -> $float = match name {
                b"sqrt" => <$float>::sqrt,
                b"cbrt" => <$float>::cbrt,
                b"fabs" => <$float>::abs,
                b"floor" => <$float>::floor,
                b"ceil" => <$float>::ceil,
                b"trunc" => <$float>::trunc,
                b"round" => <$float>::round,
                b"rint" | b"nearbyint" | b"roundeven" => <$float>::round_ties_even,
                b"exp" => <$float>::exp,
                b"exp2" => <$float>::exp2,
                b"log" => <$float>::ln,
                b"log2" => <$float>::log2,
                b"log10" => <$float>::log10,
                b"sin" => <$float>::sin,
                b"cos" => <$float>::cos,
                b"tan" => <$float>::tan,
                b"asin" => <$float>::asin,
                b"acos" => <$float>::acos,
                b"atan" => <$float>::atan,
                b"sinh" => <$float>::sinh,
                b"cosh" => <$float>::cosh,
                b"tanh" => <$float>::tanh,
                _ => |it| it,
            };
            let result = match name {
                b"fptosi" => {
                    let largest = i128::MAX >> (128 - result_bits);
                    return Some(
                        (x as i128).clamp(-largest - 1, largest) as u128
                            & u128::MAX >> (128 - result_bits),
                    );
                }
                b"fptoui" => return Some((x as u128).min(u128::MAX >> (128 - result_bits))),
                b"is" => {
                    return Some(u128::from(
                        bits[1] >> class(x.classify(), x.is_sign_negative()) & 1 == 1,
                    ));
                }
                b"fmod" => x % y,
                b"fmin" | b"minnum" | b"minimumnum" => x.min(y),
                b"fmax" | b"maxnum" | b"maximumnum" => x.max(y),
                b"copysign" => x.copysign(y),
                b"pow" => x.powf(y),
                b"powi" => x.powi(bits[1] as i32),
                b"ldexp" => {
                    (f64::from(x)
                        * 2f64.powi(bits[1] as i32 / 2)
                        * 2f64.powi(bits[1] as i32 - bits[1] as i32 / 2)) as $float
                }
                b"atan2" => x.atan2(y),
                b"hypot" => x.hypot(y),
                b"fmuladd" if !can_fuse(routine) => x * y + z,
                b"fma" | b"fmuladd" => x.mul_add(y, z),
                _ if arguments.len() == 1 && is_unary(name) => unary(x),
                _ => return None,
            };
            Some(result.to_bits().into())
        }};
    }
    if is_single { apply!(f32) } else { apply!(f64) }
}

fn is_unary(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(crate::code::is_modelled)
}

/// The bit that `llvm.is.fpclass` has for a number.
fn class(category: std::num::FpCategory, is_negative: bool) -> u32 {
    use std::num::FpCategory::*;
    let magnitude = match category {
        Nan => return 1,
        Zero => 0,
        Subnormal => 1,
        Normal => 2,
        Infinite => 3,
    };
    if is_negative {
        5 - magnitude
    } else {
        6 + magnitude
    }
}

fn can_fuse(routine: &Routine) -> bool {
    let module = routine.module();
    let function = module.global(routine.function).as_function();
    let features =
        function.and_then(|it| module.find_attribute(it.attributes.function, "target-features"));
    matches!(features, Some(Attribute::Text(_, Some(text))) if module.text(*text).windows(4).any(|it| it == b"+fma"))
}
