//! The intrinsics that move memory or only compute.

use dbgkeep_ir::{Attribute, BinaryOp, Id, InstId, IntPredicate, TypeId};

use super::arithmetic::{binary, compare};
use super::point::Event;
use super::run::{Fields, Runner};
use crate::flow::Access;
use crate::ids::FrameId;
use crate::term::{Leaf, Operator, Term, Terms};

/// A copy of a larger struct leaves its fields unknown.
const MAX_COPIED_FIELDS: usize = 8;

impl Runner<'_> {
    pub fn intrinsic(
        &mut self,
        terms: &mut Terms,
        inst: InstId,
        name: &[u8],
        arguments: &[Option<Term>],
        fresh: Fields,
    ) -> Option<Fields> {
        let argument = |index: usize| *arguments.get(index)?;
        let constant = |terms: &Terms, index| terms.as_constant(argument(index)?);
        let length = constant(terms, 2).and_then(|bytes| i64::try_from(bytes).ok());
        match name {
            b"lifetime" => {
                let object = (*arguments.last()?)?;
                self.state.retain(|cell| cell.place.base != object);
            }
            b"memcpy" | b"memmove" => {
                self.load_fields(terms, inst, argument(0)?, argument(1)?, length);
                self.memory
                    .copy(terms, &mut self.state, argument(0)?, argument(1)?, length)
            }
            b"memset" => self.memory.fill(
                terms,
                &mut self.state,
                argument(0)?,
                constant(terms, 1),
                length,
            ),
            b"threadlocal" => {
                self.memory.thread_locals.extend(fresh[0]);
                return None;
            }
            b"expect" => return Some([Some(argument(0)?), None]),
            b"sadd" | b"uadd" | b"ssub" | b"usub" | b"smul" | b"umul" if fresh[1].is_some() => {
                let op = match &name[1..] {
                    b"add" => BinaryOp::Add,
                    b"sub" => BinaryOp::Sub,
                    _ => BinaryOp::Mul,
                };
                return Some([binary(terms, op, argument(0)?, argument(1)?), fresh[1]]);
            }
            _ => {
                return Some([
                    Some(self.pure_intrinsic(
                        terms,
                        name,
                        argument(0)?,
                        argument(1),
                        argument(2),
                    )?),
                    None,
                ]);
            }
        }
        Some(Fields::default())
    }

    /// Gives each field a value before it is copied to the stack from memory that others can see.
    fn load_fields(
        &mut self,
        terms: &mut Terms,
        inst: InstId,
        to: Term,
        from: Term,
        bytes: Option<i64>,
    ) -> Option<()> {
        let (object, bytes) = (self.memory.object_at(terms, to)?, bytes?);
        if self.memory.is_private(terms, from) {
            return None;
        }
        let ty = (object.ty)
            .filter(|&it| object.size_bytes == bytes && self.module.struct_body(it).is_some());
        // rustc's objects have no types, but their fields are mostly words.
        let words = || {
            let offsets = (0..bytes).step_by(8);
            let words = offsets.map(|it| (it, (bytes - it).min(8) as u8 * 8));
            (bytes <= 8 * MAX_COPIED_FIELDS as i64).then(|| words.collect())
        };
        let mut loads = Vec::new();
        for (field, (offset, bits)) in (ty.and_then(|it| self.scalars(it)).or_else(words)?)
            .into_iter()
            .enumerate()
        {
            let leaf = Leaf::Value {
                frame: self.frame,
                instruction: inst.index() as u32,
                field: field as u8,
            };
            let fresh = terms.leaf_in(leaf, bits, self.graph.enclosing[self.node]);
            let address = terms.offset(from, offset);
            let value = self.read(terms, address, fresh);
            loads.push(Access { address, value });
        }
        self.event = Event::Loads(loads);
        Some(())
    }

    /// The offset and width of each scalar in a struct, and in the structs that it holds.
    fn scalars(&self, ty: TypeId) -> Option<Vec<(i64, u8)>> {
        let (mut found, mut pending) = (Vec::new(), vec![(ty, 0)]);
        while let Some((ty, start)) = pending.pop() {
            if let Some(body) = self.module.struct_body(ty) {
                let offsets = self.module.field_offsets(ty)?.into_iter();
                pending.extend(
                    body.fields
                        .iter()
                        .copied()
                        .zip(offsets.map(|it| start + it as i64)),
                );
            }
            found.extend(self.bits(ty).map(|bits| (start, bits)));
            if found.len() + pending.len() > MAX_COPIED_FIELDS {
                return None;
            }
        }
        Some(found)
    }

    fn pure_intrinsic(
        &self,
        terms: &mut Terms,
        name: &[u8],
        first: Term,
        second: Option<Term>,
        third: Option<Term>,
    ) -> Option<Term> {
        let (predicate, other) = match name {
            b"smin" => (IntPredicate::Slt, second?),
            b"smax" => (IntPredicate::Sgt, second?),
            b"umin" => (IntPredicate::Ult, second?),
            b"umax" => (IntPredicate::Ugt, second?),
            b"abs" => (IntPredicate::Sgt, terms.scale(first, u64::MAX)),
            b"fabs" => {
                let magnitude =
                    terms.constant(u64::MAX >> (65 - terms.bits(first)), terms.bits(first));
                return Some(terms.binary(Operator::And, first, magnitude));
            }
            b"fmuladd" if !self.can_fuse() => {
                let product = terms.binary(Operator::FMul, first, second?);
                return Some(terms.binary(Operator::FAdd, product, third?));
            }
            _ => return integer_intrinsic(terms, name, first, second, third),
        };
        let condition = compare(terms, predicate, first, other);
        Some(terms.select(condition, first, other))
    }

    /// A fused multiply-add rounds once, which no DWARF expression does.
    fn can_fuse(&self) -> bool {
        let function = self
            .module
            .global(self.expansion.frames[FrameId::FUNCTION].function)
            .as_function();
        match function.and_then(|it| {
            self.module
                .find_attribute(it.attributes.function, "target-features")
        }) {
            Some(Attribute::Text(_, Some(features))) => self
                .module
                .text(*features)
                .windows(4)
                .any(|it| it == b"+fma"),
            _ => false,
        }
    }
}

fn integer_intrinsic(
    terms: &mut Terms,
    name: &[u8],
    first: Term,
    second: Option<Term>,
    third: Option<Term>,
) -> Option<Term> {
    use Operator::*;
    let bits = terms.bits(first);
    let (zero, ones) = (terms.constant(0, bits), terms.constant(u64::MAX, bits));
    Some(match name {
        b"usub" => {
            let (wraps, difference) = (
                terms.apply(ULess, &[first, second?], 1),
                terms.sub(first, second?),
            );
            terms.select(wraps, zero, difference)
        }
        b"uadd" => {
            let sum = terms.add(first, second?);
            let wraps = terms.apply(ULess, &[sum, first], 1);
            terms.select(wraps, ones, sum)
        }
        b"ctpop" => terms.apply(CountOnes, &[first], bits),
        b"ctlz" => terms.apply(LeadingZeros, &[first], bits),
        b"cttz" => {
            let (inverted, before) = (terms.not(first), terms.offset(first, -1));
            let below = terms.binary(And, inverted, before);
            terms.apply(CountOnes, &[below], bits)
        }
        b"bswap" => (0..bits).step_by(8).fold(zero, |sum, start| {
            let byte = terms.extract(first, start, 8);
            let byte = terms.resize(byte, bits);
            terms.add_scaled(sum, byte, 1 << (bits - 8 - start))
        }),
        b"fshl" | b"fshr" if bits.is_power_of_two() && bits > 1 => {
            // One of the shifts is made in two steps, since it may be by the whole width.
            let (last, one) = (
                terms.constant(u64::from(bits) - 1, bits),
                terms.constant(1, bits),
            );
            let amount = terms.binary(And, third?, last);
            let rest = terms.sub(last, amount);
            let (upper, lower) = match name {
                b"fshl" => ((first, amount), (terms.binary(LShr, second?, one), rest)),
                _ => ((terms.scale(first, 2), rest), (second?, amount)),
            };
            let (upper, lower) = (
                terms.binary(Shl, upper.0, upper.1),
                terms.binary(LShr, lower.0, lower.1),
            );
            terms.add(upper, lower)
        }
        _ => return None,
    })
}
