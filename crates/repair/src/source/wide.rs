//! Integers of 128 bits, which are followed as two words.

use dbgkeep_ir::{BinaryOp, CastOp, InstId, IntPredicate, Op, Type, TypeId, Value};

use super::arithmetic::{binary, compare};
use super::run::{Fields, Runner};
use crate::term::Operator::*;
use crate::term::{Term, Terms};

/// The lower first.
type Words = [Term; 2];

impl Runner<'_> {
    pub fn is_wide(&self, ty: TypeId) -> bool {
        matches!(self.module.ty(ty), Type::Integer { bits: 128 })
    }

    /// Whether an instruction makes such an integer, or starts from one.
    pub fn has_wide_value(&self, inst: InstId) -> bool {
        let (body, first) = (self.body(), self.body().operands(inst).first());
        self.is_wide(body[inst].ty)
            || first.is_some_and(|&it| self.is_wide(body.type_of(self.module, it)))
    }

    fn words(&self, terms: &mut Terms, value: Value) -> Option<Words> {
        let [low, high] = self.fields_in(terms, self.frame, value);
        Some([low?, high?]).filter(|_| self.is_wide(self.body().type_of(self.module, value)))
    }

    pub fn compute_wide(&self, terms: &mut Terms, inst: InstId) -> Option<Fields> {
        let (body, operands) = (self.body(), self.body().operands(inst));
        let words = |terms: &mut Terms, index: usize| self.words(terms, *operands.get(index)?);
        let result = match body[inst].op {
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => {
                let narrow = self.scalar(terms, operands[0])?;
                let low = terms.apply(if op == CastOp::ZExt { ZExt } else { SExt }, &[narrow], 64);
                [low, filler(terms, low, op == CastOp::SExt)]
            }
            Op::Cast(CastOp::Trunc) => {
                let ([low, _], bits) = (words(terms, 0)?, self.bits(body[inst].ty)?);
                return Some([Some(terms.resize(low, bits)), None]);
            }
            Op::ICmp(predicate) => {
                let (left, right) = (words(terms, 0)?, words(terms, 1)?);
                return Some([Some(compare_wide(terms, predicate, left, right)), None]);
            }
            Op::Binary(op) => {
                let (left, right) = (words(terms, 0)?, words(terms, 1)?);
                binary_wide(terms, op, left, right)?
            }
            Op::Select => {
                let condition = self.scalar(terms, operands[0])?;
                let (if_true, if_false) = (words(terms, 1)?, words(terms, 2)?);
                [0, 1].map(|it| terms.select(condition, if_true[it], if_false[it]))
            }
            Op::Freeze => words(terms, 0)?,
            _ => return None,
        };
        Some(result.map(Some))
    }
}

/// The word that extends another.
fn filler(terms: &mut Terms, word: Term, is_signed: bool) -> Term {
    let amount = terms.constant(if is_signed { 63 } else { 0 }, 64);
    if is_signed {
        terms.binary(AShr, word, amount)
    } else {
        amount
    }
}

/// Carries have the form that `machine` gives them.
fn binary_wide(terms: &mut Terms, op: BinaryOp, left: Words, right: Words) -> Option<Words> {
    let (carry, factor) = match op {
        BinaryOp::Add => ([terms.not(right[0]), left[0]], 1),
        BinaryOp::Sub => ([left[0], right[0]], u64::MAX),
        BinaryOp::Mul => {
            let products = [(Mul, 0, 0), (MulHigh, 0, 0), (Mul, 0, 1), (Mul, 1, 0)];
            let [low, high, first, second] =
                products.map(|it| terms.binary(it.0, left[it.1], right[it.2]));
            let crossed = terms.add(first, second);
            return Some([low, terms.add(high, crossed)]);
        }
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
            return Some([
                binary(terms, op, left[0], right[0])?,
                binary(terms, op, left[1], right[1])?,
            ]);
        }
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
            let amount = terms.as_constant(right[0]).filter(|&it| it < 128)? as usize;
            let (zero, above) = (
                terms.constant(0, 64),
                filler(terms, left[1], op == BinaryOp::AShr),
            );
            let all = [zero, zero, left[0], left[1], above, above, above];
            let start = if op == BinaryOp::Shl {
                128 - amount
            } else {
                128 + amount
            };
            return Some([start, start + 64].map(|it| word_at(terms, &all, it)));
        }
        _ => return None,
    };
    let carry = terms.apply(ULess, &carry, 1);
    let carry = terms.resize(carry, 64);
    let high = terms.add(right[1], carry);
    Some([
        terms.add_scaled(left[0], right[0], factor),
        terms.add_scaled(left[1], high, factor),
    ])
}

/// The 64 bits from bit `start` up.
fn word_at(terms: &mut Terms, words: &[Term], start: usize) -> Term {
    let (index, shift) = (start / 64, start % 64);
    let low = terms.extract(words[index], shift as u8, 64);
    match shift {
        0 => low,
        _ => terms.add_scaled(low, words[index + 1], 1 << (64 - shift)),
    }
}

/// The upper words decide, unless they are equal.
fn compare_wide(terms: &mut Terms, predicate: IntPredicate, left: Words, right: Words) -> Term {
    use IntPredicate::*;
    let unsigned = match predicate {
        Slt => Ult,
        Sle => Ule,
        Sgt => Ugt,
        Sge => Uge,
        other => other,
    };
    let is_tie = terms.equal(left[1], right[1]);
    let (low, high) = (
        compare(terms, unsigned, left[0], right[0]),
        compare(terms, predicate, left[1], right[1]),
    );
    terms.select(is_tie, low, high)
}
