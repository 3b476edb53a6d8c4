//! Instructions that only compute. What is special here is that an operand may be a synthetic address.

use dbgkeep_diff::compute::{Typed, Val, operation, width};
use dbgkeep_ir::{BinaryOp, CastOp, Flags, IntPredicate, Module, Op, Type, TypeId};

use super::arena::{Object, is_synthetic};
use super::state::{Pause, Run};
use super::world::World;
use crate::reasons::Gap;

/// A number below this is a distance, or a pointer that leads nowhere.
const SMALL: u64 = 1 << 16;

impl Run {
    pub(super) fn compute(
        &mut self,
        world: &World,
        module: &Module,
        op: Op,
        flags: Flags,
        ty: TypeId,
        operands: &mut [Typed],
    ) -> Result<Val, Pause> {
        let word = |it: &Typed| it.1.known().and_then(|it| u64::try_from(it).ok());
        if operands.iter().filter_map(word).any(is_synthetic)
            && !self.ignores_addresses(world, op, operands)
        {
            for operand in operands.iter_mut() {
                self.make_real(world, &mut operand.1);
            }
        }
        let result = match (op, &*operands) {
            (Op::Cast(CastOp::BitCast), [(from, value)]) => recast(module, *from, value, ty),
            // The hardware's own NaN is what the program has.
            (Op::Binary(op), [(_, left), (_, right)]) if flags.is_empty() && is_float(ty) => {
                float_binary(op, ty, left, right).into()
            }
            (Op::Select | Op::Freeze, [.., (_, Val::Members(_))])
                if let Some(chosen) = select(op, operands) =>
            {
                chosen
            }
            _ => operation(module, op, flags, ty, operands).ok_or(Pause::Fault)?,
        };
        if matches!(result, Val::Unknown) && operands.iter().all(|it| it.1.known().is_some()) {
            return Ok(self.unknown(|| Gap::Operation));
        }
        Ok(result)
    }

    /// Replaces a synthetic address by the program's.
    pub(super) fn make_real(&mut self, world: &World, value: &mut Val) {
        let address = value.known().and_then(|it| u64::try_from(it).ok());
        if let Some(address) = address.filter(|&it| self.memory.object_at(world, it).is_some()) {
            *value = match self.memory.real_address(world, address) {
                Some(real) => Val::of(real.into()),
                None => self.unknown(|| Gap::Address),
            };
        }
    }

    /// Whether an operation means the same, wherever the objects that its operands point at are.
    fn ignores_addresses(&self, world: &World, op: Op, operands: &[Typed]) -> bool {
        let word = |index: usize| Some(operands.get(index)?.1.known()? as u64);
        let object = |index: usize| self.memory.object_at(world, word(index)?);
        let is_small =
            |index| word(index).is_some_and(|it| it < SMALL || it.wrapping_neg() < SMALL);
        let is_within = |object: Object, mask: Option<u64>| {
            mask.is_some_and(|it| it < object.align_bytes || !it < object.align_bytes)
        };
        match (op, object(0), object(1)) {
            (Op::Cast(cast), ..) => matches!(
                cast,
                CastOp::PtrToInt
                    | CastOp::PtrToAddr
                    | CastOp::IntToPtr
                    | CastOp::BitCast
                    | CastOp::AddrSpaceCast
            ),
            (Op::Binary(BinaryOp::Sub) | Op::ICmp(_), Some(left), Some(right)) if left == right => {
                true
            }
            (Op::Binary(BinaryOp::Add), Some(object), None) => {
                word(1).is_some_and(|it| it <= object.size_bytes) || is_small(1)
            }
            (Op::Binary(BinaryOp::Add), None, Some(object)) => {
                word(0).is_some_and(|it| it <= object.size_bytes) || is_small(0)
            }
            (Op::Binary(BinaryOp::Sub), Some(_), None) => is_small(1),
            (Op::Binary(BinaryOp::And), Some(object), None) => is_within(object, word(1)),
            (Op::Binary(_), ..) => false,
            (Op::ICmp(_), Some(_), None) if is_small(1) => true,
            (Op::ICmp(_), None, Some(_)) if is_small(0) => true,
            // No other pointer leads to an object whose address the code has not given away.
            (Op::ICmp(IntPredicate::Eq | IntPredicate::Ne), left, right) => {
                [left, right].into_iter().flatten().any(|it| {
                    self.memory.holds(it.start)
                        && self.memory.real_address(world, it.start).is_none()
                }) || left.is_some() && right.is_some()
            }
            (Op::ICmp(_), ..) => false,
            _ => true,
        }
    }
}

pub(super) fn is_float(ty: TypeId) -> bool {
    ty == TypeId::FLOAT || ty == TypeId::DOUBLE
}

fn select(op: Op, operands: &[Typed]) -> Option<Val> {
    match (op, operands) {
        (Op::Freeze, [(_, value)]) => Some(value.clone()),
        (_, [(_, condition), (_, yes), (_, no)]) => {
            Some(if condition.known()? != 0 { yes } else { no }.clone())
        }
        _ => None,
    }
}

fn float_binary(op: BinaryOp, ty: TypeId, left: &Val, right: &Val) -> Option<u128> {
    macro_rules! apply {
        ($float:ty) => {{
            let [left, right] =
                [left.known()?, right.known()?].map(|it| <$float>::from_bits(it as _));
            let result = match op {
                BinaryOp::FAdd => left + right,
                BinaryOp::FSub => left - right,
                BinaryOp::FMul => left * right,
                BinaryOp::FDiv => left / right,
                _ => left % right,
            };
            Some(result.to_bits().into())
        }};
    }
    if ty == TypeId::FLOAT {
        apply!(f32)
    } else {
        apply!(f64)
    }
}

/// A `bitcast`, which can change the number of lanes.
fn recast(module: &Module, from: TypeId, value: &Val, to: TypeId) -> Val {
    let shape = |ty: TypeId| match *module.ty(ty) {
        Type::Vector {
            length, element, ..
        } => Some((Some(length), width(module, element)?)),
        _ => Some((None, width(module, ty)?)),
    };
    let Some(((from_lanes, from_bits), (to_lanes, to_bits))) = shape(from).zip(shape(to)) else {
        return Val::Unknown;
    };
    let lanes: Vec<_> = match from_lanes {
        Some(count) => (0..count as usize).map(|it| value.member(it)).collect(),
        None => vec![value.clone()],
    };
    let lane = |index: u32| {
        let (mut bits, mut missing, mut done) = (0, 0, 0);
        while done < to_bits {
            let at = index * to_bits + done;
            let (source, undefined) = match lanes.get((at / from_bits) as usize) {
                Some(&Val::Bits { bits, undefined }) => (bits, undefined),
                _ => (0, u128::MAX >> (128 - from_bits)),
            };
            bits |= source >> (at % from_bits) << done;
            missing |= undefined >> (at % from_bits) << done;
            done += from_bits - at % from_bits;
        }
        Val::masked(bits, missing, to_bits)
    };
    to_lanes.map_or_else(
        || lane(0),
        |count| Val::Members((0..count).map(lane).collect()),
    )
}
