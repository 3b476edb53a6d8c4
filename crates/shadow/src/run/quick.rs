//! Short cuts for the steps that make up most of unoptimised code: whole numbers of at most 64 bits, and
//! loads and stores of them on the source's own stack. Anything unusual is left to the general way.

use dbgkeep_diff::compute::Val;
use dbgkeep_ir::{BinaryOp, CastOp, IntPredicate, Op};

use super::arena::{Byte, is_synthetic};
use super::state::Run;
use crate::source::{Action, Operand, Step};

impl Run {
    /// Makes steps for as long as they are simple, up to `limit` in all.
    pub(super) fn run_quickly(&mut self, steps: &[Step], limit: u64) {
        let (first_slot, mut next, mut made) = (self.top().first_slot, self.top().step, self.steps);
        let (slots, stack) = (&mut self.slots[first_slot..], &mut self.memory.stack);
        while made < limit {
            let step = &steps[next];
            let word = |operand: &Operand| match operand {
                Operand::Slot(slot) => slots[*slot].known().map(|it| it as u64),
                Operand::Value(value) => value.known().map(|it| it as u64),
                Operand::Constant(_) => None,
            };
            let mut result = || match (&step.action, step.word_bits) {
                (
                    Action::Load {
                        pointer,
                        is_shared: false,
                        ..
                    },
                    Some([bits, _]),
                ) => {
                    let bytes = stack.get(word(pointer)?, bits.div_ceil(8).into())?;
                    let value = bytes
                        .iter()
                        .rev()
                        .try_fold(0, |value, it| Some(value << 8 | u64::from(it.known()?)))?;
                    Some((value & mask(bits), next + 1))
                }
                (Action::Store { value, pointer, .. }, Some([bits, _])) => {
                    let (value, bytes) = (
                        word(value)?,
                        stack.get_mut(word(pointer)?, bits.div_ceil(8).into())?,
                    );
                    (bytes.iter_mut().zip(value.to_le_bytes()))
                        .for_each(|(to, from)| *to = Byte::of(from));
                    Some((0, next + 1))
                }
                (
                    Action::Offset {
                        base,
                        bytes,
                        scaled,
                    },
                    _,
                ) if scaled.is_empty() => Some((word(base)?.wrapping_add_signed(*bytes), next + 1)),
                (Action::Compute { op, operands, .. }, Some([from, to])) => {
                    let left = word(&operands[0].1).filter(|&it| !is_synthetic(it))?;
                    let right = operands
                        .get(1)
                        .map_or(Some(0), |it| word(&it.1))
                        .filter(|&it| !is_synthetic(it))?;
                    Some((compute(*op, left, right, from)? & mask(to), next + 1))
                }
                (Action::Jump(edge), _) if edge.phis.is_empty() => Some((0, edge.to)),
                (
                    Action::Choose {
                        value,
                        cases,
                        edges,
                    },
                    Some(_),
                ) => {
                    let case = cases.binary_search_by_key(&word(value)?.into(), |it| it.0);
                    let edge = &edges[case.map_or(0, |it| cases[it].1)];
                    edge.phis.is_empty().then_some((0, edge.to))
                }
                _ => None,
            };
            let Some((value, following)) = result() else {
                break;
            };
            slots[step.result] = Val::of(value.into());
            (next, made) = (following, made + 1);
        }
        (self.top_mut().step, self.steps) = (next, made);
    }
}

fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// `bits` is the width of the operands.
fn compute(op: Op, left: u64, right: u64, bits: u8) -> Option<u64> {
    let signed = |value: u64| (value << (64 - bits)) as i64 >> (64 - bits);
    Some(match op {
        Op::Binary(BinaryOp::Add) => left.wrapping_add(right),
        Op::Binary(BinaryOp::Sub) => left.wrapping_sub(right),
        Op::Binary(BinaryOp::Mul) => left.wrapping_mul(right),
        Op::Binary(BinaryOp::And) => left & right,
        Op::Binary(BinaryOp::Or) => left | right,
        Op::Binary(BinaryOp::Xor) => left ^ right,
        Op::Binary(BinaryOp::Shl) if right < bits.into() => left << right,
        Op::Binary(BinaryOp::LShr) if right < bits.into() => left >> right,
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr) => left,
        Op::Cast(CastOp::SExt) => signed(left) as u64,
        Op::ICmp(predicate) => u64::from(match predicate {
            IntPredicate::Eq => left == right,
            IntPredicate::Ne => left != right,
            IntPredicate::Ult => left < right,
            IntPredicate::Ugt => left > right,
            IntPredicate::Slt => signed(left) < signed(right),
            IntPredicate::Sgt => signed(left) > signed(right),
            _ => return None,
        }),
        _ => return None,
    })
}
