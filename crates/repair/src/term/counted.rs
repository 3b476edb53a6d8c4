//! Conditions that change at a known iteration of a loop, such as `i < n` or `p != end`.

use super::table::{Kind, Leaf, Operator, Term, Terms, inverse, signed};

/// A condition that first changes when `step * iterations + start` is zero.
pub struct CountedTest {
    pub step: i64,
    pub start: Term,
    /// The comparison at the first iteration, if it is one of order: that may be past its change already.
    order: Option<Term>,
    /// What the condition is once it has changed.
    pub outcome: bool,
}

impl CountedTest {
    /// `count` is the loop's count of iterations. The caller must know that `start` is the same in each.
    pub fn of(terms: &mut Terms, condition: Term, count: Term) -> Option<Self> {
        let (negation, parts) = terms.as_sum(condition);
        let &[(test, _)] = parts.as_slice() else {
            return None;
        };
        let Kind::Apply(operator, operands) = terms.kind(test).clone() else {
            return None;
        };
        let (leaf, zero) = (terms.as_leaf(count), terms.constant(0, 64));
        let is_count = |it: Leaf| Some(it) == leaf;
        let difference = match (operator, operands.as_slice()) {
            (Operator::IsZero, &[difference]) => difference,
            (Operator::ULess | Operator::SLess, &[left, right])
                if terms.has_leaf(left, is_count) != terms.has_leaf(right, is_count) =>
            {
                terms.sub(left, right)
            }
            _ => return None,
        };
        let bits = terms.bits(difference);
        let iterations = terms.resize(count, bits);
        let factor = terms
            .as_sum(difference)
            .1
            .iter()
            .find(|it| it.0 == iterations)?
            .1;
        let start = terms.add_scaled(difference, iterations, factor.wrapping_neg());
        let step = signed(factor, bits);
        let is_order = operator != Operator::IsZero;
        if terms.has_leaf(start, is_count) || is_order && step.unsigned_abs() != 1 {
            return None;
        }
        Some(Self {
            step,
            start: terms.offset(start, i64::from(is_order && step < 0)),
            order: is_order.then(|| terms.replace(test, count, zero)),
            outcome: (!is_order || step < 0) == (negation == 0),
        })
    }

    /// Whether two tests of one count change at the same iteration, as far as their low bits tell.
    pub fn keeps_step_with(&self, terms: &mut Terms, other: &Self, given: &[Term]) -> bool {
        let bits = terms.bits(self.start).min(terms.bits(other.start));
        let [ours, theirs] = [(self, other), (other, self)].map(|(test, other)| {
            let start = terms.resize(test.start, bits);
            terms.scale(start, other.step as u64)
        });
        terms.proves_equal(ours, theirs, given)
    }

    /// The first iteration at which the condition has its outcome.
    pub fn last_iteration(&self, terms: &mut Terms) -> Term {
        let (shift, bits) = (self.step.trailing_zeros(), terms.bits(self.start));
        let factor = inverse((self.step >> shift) as u64).wrapping_neg();
        let multiple = terms.scale(self.start, factor);
        let (iterations, zero) = (
            terms.extract(multiple, shift as u8, bits),
            terms.constant(0, bits),
        );
        let iterations = match self.order {
            Some(is_less) if self.step > 0 => terms.select(is_less, iterations, zero),
            Some(is_less) => terms.select(is_less, zero, iterations),
            None => iterations,
        };
        terms.resize(iterations, 64)
    }
}
