//! Proves a claim about terms that their normal form does not settle, for all values of the leaves.
//!
//! Each bit of the claim becomes a decision diagram. A product, a quotient or a floating-point
//! operation becomes unknown bits of its own, which can only make a proof fail. The one assumption
//! is that no loop goes round 2⁴⁸ times.

use std::hash::BuildHasher;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::bdd::{Bit, Diagrams};
use super::table::{Kind, Leaf, Operator, Term, Terms, inverse, signed};

const COUNT_BITS: u8 = 48;
/// Only the latest conditions that bear on a claim are used.
const MAX_PREMISES: usize = 4;
/// Bounds the depth of a diagram, and so the recursion over one.
const MAX_UNKNOWNS: u16 = 12;

impl Terms {
    /// Whether the 1-bit `claim` is true whenever all of `given` are.
    pub fn proves(&mut self, claim: Term, given: &[Term]) -> bool {
        if let Some(value) = self.as_constant(claim) {
            return value == 1;
        }
        let premises = self.bearing_on(claim, given);
        if premises.contains(&claim) {
            return true;
        }
        let key = (claim, premises);
        if let Some(&known) = self.proofs.get(&key) {
            return known;
        }
        let is_proved =
            !self.has_counterexample(claim, &key.1) && self.diagrams_prove(claim, &key.1);
        self.proofs.insert(key, is_proved);
        is_proved
    }

    pub fn proves_equal(&mut self, left: Term, right: Term, given: &[Term]) -> bool {
        if left == right || self.bits(left) != self.bits(right) {
            return left == right;
        }
        let difference = self.sub(left, right);
        let reduced = self.restate(difference, given);
        let claim = self.equal(left, right);
        self.as_constant(reduced) == Some(0) || self.proves(claim, given)
    }

    /// Whether some small numbers, which overflow nothing, give two terms different values.
    pub fn can_differ(&self, left: Term, right: Term) -> bool {
        (0..4).any(|trial| {
            let [left, right] =
                [left, right].map(|it| self.evaluate(it, &|leaf| trial_value(leaf, trial)));
            left.zip(right).is_some_and(|(left, right)| left != right)
        })
    }

    /// The value of a 1-bit term, if `given` settles it.
    pub fn decide(&mut self, condition: Term, given: &[Term]) -> Option<bool> {
        let opposite = self.not(condition);
        if given.contains(&opposite) {
            return Some(false);
        }
        (self.proves(condition, given).then_some(true))
            .or_else(|| self.proves(opposite, given).then_some(false))
    }

    /// Another form of `value`, by the equalities among `given`.
    pub fn restate(&mut self, mut value: Term, given: &[Term]) -> Term {
        for &known in given.iter().rev() {
            if self.leaf_hint(known) & self.leaf_hint(value) == 0 {
                continue;
            }
            let zeros = [
                Some(self.not(known)),
                self.operand_of(known, Operator::IsZero),
            ];
            let next =
                (zeros.into_iter().flatten()).fold(value, |it, zero| self.eliminate(it, zero));
            if self.size(next) <= super::table::MAX_SIZE {
                value = next;
            }
        }
        value
    }

    /// Restates one atom of a sum that is zero by the others: a count of iterations, or else the newest.
    fn eliminate(&mut self, value: Term, zero: Term) -> Term {
        let mut parts = self.as_sum(zero).1;
        parts.retain(|part| part.1 % 2 == 1);
        let is_count = |atom| matches!(self.as_leaf(atom), Some(Leaf::Iterations(_)));
        let Some(&(atom, factor)) = parts.iter().max_by_key(|it| (is_count(it.0), it.0)) else {
            return value;
        };
        let rest = self.add_scaled(zero, atom, factor.wrapping_neg());
        let equal = self.scale(rest, inverse(factor).wrapping_neg());
        self.replace(value, self.unextended(atom), equal)
    }

    /// The latest of `given` that share a leaf with `term`.
    pub fn bearing_on(&self, term: Term, given: &[Term]) -> SmallVec<[Term; 4]> {
        let shares_leaf = |&known: &Term| {
            self.leaf_hint(known) & self.leaf_hint(term) != 0
                && self.has_leaf(known, |leaf| self.has_leaf(term, |other| other == leaf))
        };
        let latest = given.iter().rev().copied();
        latest.filter(shares_leaf).take(MAX_PREMISES).collect()
    }

    pub(super) fn diagrams_prove(&self, claim: Term, given: &[Term]) -> bool {
        Blaster::new(self).proves(claim, given) == Some(true)
    }

    /// Tries a few numbers, which spares most false claims a diagram.
    fn has_counterexample(&self, claim: Term, given: &[Term]) -> bool {
        (0..8).any(|trial| {
            let value_of = |leaf| trial_value(leaf, trial);
            self.evaluate(claim, &value_of) == Some(0)
                && (given.iter()).all(|&it| self.evaluate(it, &value_of) == Some(1))
        })
    }
}

/// Zero in the first trial, then small numbers, then large ones.
fn trial_value(leaf: Leaf, trial: u64) -> u64 {
    let random = foldhash::fast::FixedState::with_seed(trial).hash_one(leaf);
    match (trial, leaf) {
        (0, _) => 0,
        (1..4, _) | (_, Leaf::Iterations(_)) => random >> (64 - 2 * trial),
        _ => random,
    }
}

/// The lowest bit first.
type Word = Vec<Bit>;

struct Blaster<'a> {
    terms: &'a Terms,
    diagrams: Diagrams,
    words: HashMap<Term, Word>,
    /// The narrow forms of a leaf share its number.
    unknowns: HashMap<Result<Leaf, Term>, u16>,
}

impl<'a> Blaster<'a> {
    fn new(terms: &'a Terms) -> Self {
        Self {
            terms,
            diagrams: Diagrams::new(),
            words: HashMap::new(),
            unknowns: HashMap::new(),
        }
    }

    fn proves(&mut self, claim: Term, given: &[Term]) -> Option<bool> {
        let holds = self.word(claim)?[0];
        let mut fails = self.diagrams.not(holds)?;
        for &known in given {
            if fails != Bit::FALSE {
                let known = self.word(known)?[0];
                fails = self.diagrams.and(fails, known)?;
            }
        }
        Some(fails == Bit::FALSE)
    }

    fn word(&mut self, term: Term) -> Option<Word> {
        if let Some(known) = self.words.get(&term) {
            return Some(known.clone());
        }
        let bits = self.terms.bits(term);
        let word = match self.terms.kind(term) {
            Kind::Leaf(leaf @ Leaf::Iterations(_)) => resized(
                self.unknown(Ok(*leaf), bits.min(COUNT_BITS))?,
                bits,
                Bit::FALSE,
            ),
            Kind::Leaf(leaf) => self.unknown(Ok(*leaf), bits)?,
            Kind::Sum(constant, parts) => (parts.iter())
                .try_fold(number(*constant, bits), |sum, &(atom, factor)| {
                    self.add_multiple(sum, atom, signed(factor, bits))
                })?,
            Kind::Apply(operator, operands) => self.apply(term, *operator, operands)?,
        };
        self.words.insert(term, word.clone());
        Some(word)
    }

    /// The bits of all unknowns are interleaved, which keeps sums and comparisons small.
    fn unknown(&mut self, name: Result<Leaf, Term>, bits: u8) -> Option<Word> {
        let next = self.unknowns.len() as u16;
        let number =
            Some(*self.unknowns.entry(name).or_insert(next)).filter(|&it| it < MAX_UNKNOWNS)?;
        let variables = (0..u16::from(bits)).map(|bit| bit * MAX_UNKNOWNS + number);
        Some(variables.map(|it| self.diagrams.variable(it)).collect())
    }

    fn add_multiple(&mut self, mut sum: Word, atom: Term, factor: i64) -> Option<Word> {
        let word = self.word(atom)?;
        for shift in (0..sum.len()).filter(|it| factor.unsigned_abs() >> it & 1 == 1) {
            let shifted = [&vec![Bit::FALSE; shift], &word[..sum.len() - shift]].concat();
            sum = self.add(&sum, &shifted, factor < 0)?.0;
        }
        Some(sum)
    }

    /// The sum or the difference, and the carry. A difference carries unless it borrows.
    fn add(&mut self, left: &[Bit], right: &[Bit], subtracts: bool) -> Option<(Word, Bit)> {
        let (diagrams, mut sum) = (&mut self.diagrams, Word::new());
        let mut carry = if subtracts { Bit::TRUE } else { Bit::FALSE };
        for (&left, &right) in left.iter().zip(right) {
            let right = if subtracts {
                diagrams.not(right)?
            } else {
                right
            };
            let differs = diagrams.xor(left, right)?;
            sum.push(diagrams.xor(differs, carry)?);
            carry = diagrams.choose(differs, carry, left)?;
        }
        Some((sum, carry))
    }

    fn apply(&mut self, term: Term, operator: Operator, operands: &[Term]) -> Option<Word> {
        use Operator::*;
        let bits = self.terms.bits(term);
        let amount = operands.get(1).and_then(|&it| self.terms.as_constant(it));
        let amount = amount.filter(|&it| it < u64::from(bits));
        let is_followed = matches!(
            operator,
            And | Or | Xor | IsZero | ULess | SLess | Select | ZExt | SExt | Low
        ) || matches!(operator, LShr | AShr) && amount.is_some();
        if !is_followed {
            return self.unknown(Err(term), bits);
        }
        let words: Option<Vec<Word>> = operands.iter().map(|&it| self.word(it)).collect();
        let mut words = words?;
        let (first, diagrams) = (words.remove(0), &mut self.diagrams);
        let sign = *first.last()?;
        Some(match operator {
            And | Or | Xor => {
                let combine = match operator {
                    And => Diagrams::and,
                    Or => Diagrams::or,
                    _ => Diagrams::xor,
                };
                let pairs = first.iter().zip(&words[0]);
                pairs
                    .map(|(&a, &b)| combine(diagrams, a, b))
                    .collect::<Option<_>>()?
            }
            Select => {
                let pairs = words[0].iter().zip(&words[1]);
                pairs
                    .map(|(&a, &b)| diagrams.choose(sign, a, b))
                    .collect::<Option<_>>()?
            }
            IsZero => {
                let mut bits = first.iter();
                vec![bits.try_fold(Bit::TRUE, |all, &it| diagrams.choose(it, Bit::FALSE, all))?]
            }
            ULess | SLess => {
                let mut is_less = Bit::FALSE;
                for (index, (&left, &right)) in first.iter().zip(&words[0]).enumerate() {
                    let is_sign = operator == SLess && index + 1 == first.len();
                    let differs = diagrams.xor(left, right)?;
                    is_less =
                        diagrams.choose(differs, if is_sign { left } else { right }, is_less)?;
                }
                vec![is_less]
            }
            LShr => resized(first[amount? as usize..].to_vec(), bits, Bit::FALSE),
            AShr => resized(first[amount? as usize..].to_vec(), bits, sign),
            SExt => resized(first, bits, sign),
            _ => resized(first, bits, Bit::FALSE),
        })
    }
}

fn number(value: u64, bits: u8) -> Word {
    let bit = |index| [Bit::FALSE, Bit::TRUE][(value >> index & 1) as usize];
    (0..bits).map(bit).collect()
}

fn resized(mut word: Word, bits: u8, filler: Bit) -> Word {
    word.resize(bits.into(), filler);
    word
}
