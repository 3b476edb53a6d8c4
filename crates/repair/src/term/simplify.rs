//! The rewrites that give a source operation and the instructions chosen for it one form.

use smallvec::SmallVec;

use super::fold::fold;
use super::table::Operator::{self, *};
use super::table::{Kind, Parts, Term, Terms, mask};

impl Terms {
    /// An operator whose result is as wide as its operands.
    pub fn binary(&mut self, operator: Operator, left: Term, right: Term) -> Term {
        self.apply(operator, &[left, right], self.bits(left))
    }

    /// A shift that, like x86's, reads only the low bits of its amount. LLVM's is poison beyond them.
    pub fn shift(&mut self, operator: Operator, value: Term, amount: Term) -> Term {
        let bits = self.bits(value);
        let amount = self.resize(amount, if bits > 32 { 6 } else { 5 });
        let amount = self.resize(amount, bits);
        self.binary(operator, value, amount)
    }

    pub fn equal(&mut self, left: Term, right: Term) -> Term {
        let difference = self.sub(left, right);
        self.apply(IsZero, &[difference], 1)
    }

    pub fn select(&mut self, condition: Term, if_true: Term, if_false: Term) -> Term {
        self.apply(Select, &[condition, if_true, if_false], self.bits(if_true))
    }

    /// Truncates, or extends with zeros.
    pub fn resize(&mut self, term: Term, bits: u8) -> Term {
        self.apply(ZExt, &[term], bits)
    }

    pub fn resize_signed(&mut self, term: Term, bits: u8) -> Term {
        self.apply(SExt, &[term], bits)
    }

    /// `bits` bits, from `start` up.
    pub fn extract(&mut self, term: Term, start: u8, bits: u8) -> Term {
        let amount = self.constant(start.into(), self.bits(term));
        let shifted = self.binary(LShr, term, amount);
        self.resize(shifted, bits)
    }

    /// A word in place of the sum of its own parts, as when a struct's fields are read one by one.
    pub fn rejoined(&mut self, term: Term) -> Term {
        let (bits, mut parts) = (self.bits(term), self.as_sum(term).1);
        parts.sort_by_key(|it| it.1);
        let lowest = parts
            .first()
            .filter(|_| parts.len() > 1)
            .and_then(|it| self.operand_of(it.0, ZExt));
        let Some(leaf) = lowest.and_then(|it| self.as_leaf(it)) else {
            return term;
        };
        let (word, mut sum, mut start) = (self.leaf(leaf), self.constant(0, bits), 0);
        for (atom, _) in parts {
            let width = self.bits(self.unextended(atom));
            if start + width > bits {
                return term;
            }
            let part = self.extract(word, start, width);
            let part = self.resize(part, bits);
            (sum, start) = (self.add_scaled(sum, part, 1 << start), start + width);
        }
        if sum == term && start == bits {
            self.resize(word, bits)
        } else {
            term
        }
    }

    pub fn apply(&mut self, operator: Operator, operands: &[Term], bits: u8) -> Term {
        let width = self.bits(operands[0]);
        if matches!(operator, ZExt | SExt | Low) && bits <= width {
            return self.truncate(operands[0], bits);
        }
        let constants: Option<SmallVec<[u64; 3]>> =
            operands.iter().map(|&it| self.as_constant(it)).collect();
        if let Some(value) = constants.and_then(|values| fold(operator, &values, width, bits)) {
            return self.constant(value, bits);
        }
        let mut operands = SmallVec::<[Term; 3]>::from_slice(operands);
        if matches!(operator, Mul | MulHigh | And | Or | Xor | FAdd | FMul) {
            operands.sort_by_key(|&it| (self.as_constant(it).is_some(), it));
        }
        let simpler = match *operands.as_slice() {
            [operand] => self.simplify_unary(operator, operand, bits),
            [left, right] => self.simplify_binary(operator, left, right),
            [condition, if_true, if_false] => self.simplify_select(condition, if_true, if_false),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(Kind::Apply(operator, operands), bits))
    }

    fn truncate(&mut self, term: Term, bits: u8) -> Term {
        if self.bits(term) == bits {
            return term;
        }
        if let Some(&known) = self.truncations.get(&(term, bits)) {
            return known;
        }
        let narrow = match self.kind(term).clone() {
            Kind::Leaf(leaf) => self.leaf_in(leaf, bits, 0),
            Kind::Sum(constant, parts) => {
                let start = self.constant(constant, bits);
                parts.into_iter().fold(start, |total, (atom, factor)| {
                    let atom = self.truncate(atom, bits);
                    self.add_scaled(total, atom, factor)
                })
            }
            Kind::Apply(operator @ (ZExt | SExt | Low), operands) => {
                self.apply(operator, &operands, bits)
            }
            Kind::Apply(operator @ (Mul | And | Or | Xor | Select), mut operands) => {
                for operand in &mut operands[usize::from(operator == Select)..] {
                    *operand = self.truncate(*operand, bits);
                }
                self.apply(operator, &operands, bits)
            }
            Kind::Apply(..) => self.intern(Kind::Apply(Low, SmallVec::from_slice(&[term])), bits),
        };
        self.truncations.insert((term, bits), narrow);
        narrow
    }

    fn simplify_unary(&mut self, operator: Operator, operand: Term, bits: u8) -> Option<Term> {
        let (zero_extended, sign_extended) = (
            self.operand_of(operand, ZExt),
            self.operand_of(operand, SExt),
        );
        let width = self.bits(operand);
        match operator {
            ZExt | SExt if zero_extended.is_some() => Some(self.resize(zero_extended?, bits)),
            SExt => Some(self.resize_signed(sign_extended?, bits)),
            IsZero if width == 1 => Some(self.not(operand)),
            IsZero => {
                if let Some(narrow) = zero_extended.or(sign_extended) {
                    return Some(self.apply(IsZero, &[narrow], 1));
                }
                let first = self.as_sum(operand).1.first()?.1;
                (first.wrapping_neg() & mask(width) < first).then(|| {
                    let negated = self.scale(operand, u64::MAX);
                    self.apply(IsZero, &[negated], 1)
                })
            }
            _ => None,
        }
    }

    fn simplify_binary(&mut self, operator: Operator, left: Term, right: Term) -> Option<Term> {
        let bits = self.bits(left);
        let Some(constant) = self.as_constant(right) else {
            return match operator {
                And | Or if left == right => Some(left),
                Xor if left == right || bits == 1 => Some(self.sub(left, right)),
                ULess | SLess => {
                    let largest = mask(bits) >> u8::from(operator == SLess);
                    let bound = self.as_constant(left).filter(|&bound| bound != largest)?;
                    let next = self.constant(bound.wrapping_add(1), bits);
                    let below = self.apply(operator, &[right, next], 1);
                    Some(self.not(below))
                }
                _ => None,
            };
        };
        let (low_ones, low_zeros) = (
            constant.trailing_ones() as u8,
            constant.trailing_zeros() as u8,
        );
        Some(match operator {
            Mul => self.scale(left, constant),
            Shl if constant < 64 => self.scale(left, 1 << constant),
            Or | Xor | LShr | AShr if constant == 0 => left,
            And if constant == 0 => right,
            And if constant == mask(low_ones.max(1)) => {
                let low = self.resize(left, low_ones);
                self.resize(low, bits)
            }
            Or if constant == mask(bits) => right,
            Xor if constant == mask(bits) => self.not(left),
            Or | Xor if constant.checked_shr(self.trailing_zeros(left)) == Some(0) => {
                self.add(left, right)
            }
            URem if constant.is_power_of_two() => {
                let low_bits = self.constant(constant - 1, bits);
                self.binary(And, left, low_bits)
            }
            UDiv if constant.is_power_of_two() => {
                self.extract(left, constant.trailing_zeros() as u8, bits)
            }
            // The code for a remainder subtracts a multiple of the quotient.
            URem if constant != 0 => {
                let quotient = self.binary(UDiv, left, right);
                self.add_scaled(left, quotient, constant.wrapping_neg())
            }
            UDiv if constant != 0 => {
                let narrow = self.operand_of(left, ZExt)?;
                let narrow_bits = Some(self.bits(narrow)).filter(|&it| constant <= mask(it))?;
                let divisor = self.constant(constant, narrow_bits);
                let quotient = self.binary(UDiv, narrow, divisor);
                self.resize(quotient, bits)
            }
            And if constant | mask(low_zeros.max(1)) == mask(bits) => {
                let quotient = self.quotient(left, low_zeros)?;
                self.scale(quotient, 1 << low_zeros)
            }
            LShr if constant < u64::from(bits) => (self.quotient(left, constant as u8))
                .or_else(|| self.upper_part(left, constant as u8))?,
            _ => return None,
        })
    }

    /// `product >> shift` as a division, where it multiplies by a reciprocal that is exact for every
    /// dividend: the error of the reciprocal, times the largest dividend, stays below one unit.
    fn quotient(&mut self, product: Term, shift: u8) -> Option<Term> {
        let bits = self.bits(product);
        let (dividend, factor, shift) = match self.kind(product) {
            Kind::Apply(MulHigh, operands) => {
                (operands[0], self.as_constant(operands[1])?, 64 + shift)
            }
            Kind::Sum(0, parts) if parts.len() == 1 => {
                let narrow = self.operand_of(parts[0].0, ZExt)?;
                let largest = mask(self.bits(narrow)).checked_mul(parts[0].1)?;
                (largest <= mask(bits)).then_some((narrow, parts[0].1, shift))?
            }
            _ => return None,
        };
        let (unit, factor) = (1u128 << shift, u128::from(factor));
        let largest = mask(self.bits(dividend));
        let divisor = u64::try_from(unit.div_ceil(factor.max(1))).ok()?;
        let error = (u128::from(divisor) * factor).checked_sub(unit)?;
        if divisor.is_power_of_two() || divisor > largest || error * u128::from(largest) >= unit {
            return None;
        }
        let divisor = self.constant(divisor, self.bits(dividend));
        let quotient = self.binary(UDiv, dividend, divisor);
        Some(self.resize(quotient, bits))
    }

    fn trailing_zeros(&self, term: Term) -> u32 {
        let (constant, parts) = self.as_sum(term);
        parts
            .iter()
            .fold(constant, |all, part| all | part.1)
            .trailing_zeros()
    }

    /// Undoes the packing of two values into one, where nothing can carry from the lower.
    fn upper_part(&mut self, term: Term, start: u8) -> Option<Term> {
        let (constant, parts) = self.as_sum(term);
        let (upper, lower): (Parts, Parts) = parts
            .into_iter()
            .partition(|part| part.1 & mask(start) == 0);
        let mut largest = constant & mask(start);
        for (atom, factor) in lower {
            let range = mask(self.bits(self.operand_of(atom, ZExt)?));
            largest = largest.checked_add(range.checked_mul(factor)?)?;
        }
        (largest <= mask(start)).then(|| {
            let bits = self.bits(term);
            let upper = upper
                .into_iter()
                .map(|(atom, factor)| (atom, factor >> start))
                .collect();
            let shifted = self.sum(constant >> start, upper, bits);
            let kept = self.resize(shifted, bits - start);
            self.resize(kept, bits)
        })
    }

    fn simplify_select(&mut self, condition: Term, if_true: Term, if_false: Term) -> Option<Term> {
        if let Some(constant) = self.as_constant(condition) {
            return Some(if constant == 0 { if_false } else { if_true });
        }
        if self.as_sum(condition).0 == 1 {
            let opposite = self.not(condition);
            return Some(self.select(opposite, if_false, if_true));
        }
        let difference = self.sub(if_true, if_false);
        let difference = self.as_constant(difference)?;
        let chosen = self.resize(condition, self.bits(if_true));
        Some(self.add_scaled(if_false, chosen, difference))
    }
}
