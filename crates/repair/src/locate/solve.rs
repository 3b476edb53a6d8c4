//! Expresses a machine term through what the machine still holds.
//!
//! The result is a formula: a term over registers, loads, entry values and fixed addresses. A sum
//! is solved by elimination, so `i` is found from `base + 4 * i` and `base`.

use smallvec::SmallVec;

use crate::flow::{Cell, State};
use crate::machine::{STACK_POINTER, is_in_frame, is_upper_lane, register_of, survives_calls};
use crate::passing::has_entry_value;
use crate::term::{Leaf, Operator, Term, Terms, inverse};

/// How many rows one formula may eliminate with, and how many attempts one search may make.
const MAX_DEPTH: u32 = 4;
const MAX_ATTEMPTS: u32 = 150;
const MAX_FORMULA_SIZE: u32 = 28;

#[derive(Clone)]
pub struct Formula {
    pub term: Term,
    needs: SmallVec<[Row; 2]>,
}

/// Something whose value is known.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Row {
    Cell(Cell),
    /// A condition that holds, and a term that is zero because of it.
    Zero {
        known: Term,
        term: Term,
    },
}

struct Search<'a> {
    terms: &'a mut Terms,
    /// Best first.
    rows: Vec<Row>,
    used: SmallVec<[Row; 2]>,
    may_use_entry: bool,
    has_address: &'a dyn Fn(Leaf) -> bool,
    attempts: u32,
}

impl Formula {
    pub fn holds_in(&self, state: &State) -> bool {
        self.needs.iter().all(|row| match row {
            Row::Cell(cell) => state.cell(cell.place) == Some(cell),
            Row::Zero { known, .. } => state.conditions.contains(known),
        })
    }

    pub fn needs_entry_value(&self, terms: &Terms) -> bool {
        terms.has_leaf(self.term, |leaf| matches!(leaf, Leaf::Entry(_)))
    }
}

impl Row {
    fn value(self) -> Term {
        match self {
            Row::Cell(cell) => cell.value,
            Row::Zero { term, .. } => term,
        }
    }
}

/// Entry values come last: a debugger can read them only if the caller's call site has them.
/// `has_address` says whether the debug info may name an address that the linker settles.
pub fn solve(
    terms: &mut Terms,
    state: &State,
    target: Term,
    has_address: &dyn Fn(Leaf) -> bool,
) -> Option<Formula> {
    let is_held = |leaf: Leaf| {
        let mut values =
            (state.cells().iter().map(|it| it.value)).chain(state.conditions.iter().copied());
        values.any(|it| {
            terms.leaf_hint(it) & terms.leaf_hint(target) != 0
                && terms.has_leaf(it, |it| it == leaf)
        })
    };
    let is_lost = |leaf| match leaf {
        Leaf::Frame | Leaf::Section(_) | Leaf::Pooled(_) => false,
        Leaf::Entry(register) if has_entry_value(register) => false,
        _ => !is_held(leaf),
    };
    if terms.has_leaf(target, is_lost) {
        return None;
    }
    let mut rows: Vec<_> = state.cells().iter().copied().map(Row::Cell).collect();
    for &known in state.conditions.iter() {
        let zero = [
            Some(terms.not(known)),
            terms.operand_of(known, Operator::IsZero),
        ];
        rows.extend(
            zero.into_iter()
                .flatten()
                .map(|term| Row::Zero { known, term }),
        );
    }
    let is_unreadable = |register| register == STACK_POINTER || is_upper_lane(register);
    rows.retain(|row| {
        terms.as_constant(row.value()).is_none()
            && !matches!(row, Row::Cell(cell) if register_of(terms, cell).is_some_and(is_unreadable))
    });
    rows.sort_by_key(|row| match row {
        Row::Cell(cell) => match register_of(terms, cell) {
            Some(register) => 2 * u8::from(!survives_calls(register)),
            None if is_in_frame(terms, cell.place.base) => 1,
            None => 4,
        },
        Row::Zero { .. } => 3,
    });
    let mut search = Search {
        terms,
        rows,
        used: SmallVec::new(),
        may_use_entry: false,
        has_address,
        attempts: 0,
    };
    [false, true].into_iter().find_map(|may_use_entry| {
        (search.may_use_entry, search.attempts) = (may_use_entry, 0);
        search.used.clear();
        let term = search
            .find(target, MAX_DEPTH)
            .filter(|&it| search.terms.size(it) <= MAX_FORMULA_SIZE)?;
        Some(Formula {
            term,
            needs: search.used.clone(),
        })
    })
}

impl Search<'_> {
    /// Leaves `used` as it was when it fails.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Option<Term>) -> Option<Term> {
        self.attempts += 1;
        let count = self.used.len();
        let found = if self.attempts <= MAX_ATTEMPTS {
            work(self)
        } else {
            None
        };
        if found.is_none() {
            self.used.truncate(count);
        }
        found
    }

    fn find(&mut self, target: Term, depth: u32) -> Option<Term> {
        let (bits, hint) = (self.terms.bits(target), self.terms.leaf_hint(target));
        if hint == 0
            && !self.terms.has_leaf(target, |leaf| {
                leaf != Leaf::Frame && !(self.has_address)(leaf)
            })
        {
            return Some(target);
        }
        let mut related = Vec::new();
        for &row in &self.rows {
            let (value, other) = (row.value(), self.terms.leaf_hint(row.value()));
            if self.terms.bits(value) >= bits && (other & hint != 0 || other | hint == 0) {
                related.push((row, self.terms.resize(value, bits)));
            }
        }
        let (variable, offset) = self.terms.split_offset(target);
        let mut same = related.clone();
        same.retain(|it| self.terms.split_offset(it.1).0 == variable);
        same.sort_by_key(|it| it.1 != target);
        for (row, value) in same {
            if let Some(held) = self.attempt(|search| search.read(row, bits, depth)) {
                let distance = offset.wrapping_sub(self.terms.split_offset(value).1);
                return Some(self.terms.offset(held, distance));
            }
        }
        // The newest atom is the least likely to be held by itself.
        let (atom, factor) = *self.terms.as_sum(target).1.last()?;
        let by_itself = self.attempt(|search| {
            let found = if atom == target {
                search.compute(atom, depth)?
            } else {
                search.find(atom, depth)?
            };
            search.complete(target, atom, found, factor, depth)
        });
        by_itself.or_else(|| {
            let depth = depth.checked_sub(1)?;
            related.into_iter().find_map(|(row, value)| {
                let held_factor = self
                    .terms
                    .as_sum(value)
                    .1
                    .iter()
                    .find(|part| part.0 == atom)?
                    .1;
                let shift = Some(held_factor.trailing_zeros())
                    .filter(|&it| it <= factor.trailing_zeros() && !self.used.contains(&row))?;
                let times = (factor >> shift).wrapping_mul(inverse(held_factor >> shift));
                self.attempt(|search| {
                    let held = search.read(row, bits, depth)?;
                    search.complete(target, value, held, times, depth)
                })
            })
        })
    }

    /// The formula for `target`, given that for a term of which it has `times` times as much.
    fn complete(
        &mut self,
        target: Term,
        part: Term,
        formula: Term,
        times: u64,
        depth: u32,
    ) -> Option<Term> {
        let rest = self.terms.add_scaled(target, part, times.wrapping_neg());
        let rest = self.find(rest, depth)?;
        Some(self.terms.add_scaled(rest, formula, times))
    }

    /// An atom that nothing holds, from its operands.
    fn compute(&mut self, atom: Term, depth: u32) -> Option<Term> {
        match self.terms.as_leaf(atom) {
            Some(Leaf::Entry(register)) => {
                (self.may_use_entry && has_entry_value(register)).then_some(atom)
            }
            Some(leaf @ Leaf::Iterations(_)) => {
                self.divide(leaf, self.terms.bits(atom), depth.checked_sub(1)?)
            }
            Some(_) => None,
            None => {
                let crate::term::Kind::Apply(operator, mut operands) =
                    self.terms.kind(atom).clone()
                else {
                    return None;
                };
                for operand in &mut operands {
                    *operand = self.find(*operand, depth)?;
                }
                Some(self.terms.apply(operator, &operands, self.terms.bits(atom)))
            }
        }
    }

    /// A count of iterations, from a 64-bit multiple of it. It is too small to have lost its top bits.
    fn divide(&mut self, leaf: Leaf, bits: u8, depth: u32) -> Option<Term> {
        let count = self.terms.leaf(leaf);
        (0..self.rows.len()).find_map(|index| {
            let row = Some(self.rows[index]).filter(|row| !self.used.contains(row))?;
            let factor = self
                .terms
                .as_sum(row.value())
                .1
                .iter()
                .find(|part| part.0 == count)?
                .1;
            let shift = Some(factor.trailing_zeros()).filter(|shift| (1..16).contains(shift))?;
            let times = inverse((factor as i64 >> shift) as u64);
            self.attempt(|search| {
                let (held, multiple) = (
                    search.read(row, 64, depth)?,
                    search.terms.scale(count, 1 << shift),
                );
                let multiple = search.complete(multiple, row.value(), held, times, depth)?;
                Some(search.terms.extract(multiple, shift as u8, bits))
            })
        })
    }

    fn read(&mut self, row: Row, bits: u8, depth: u32) -> Option<Term> {
        self.used.push(row);
        let Row::Cell(cell) = row else {
            return Some(self.terms.constant(0, bits));
        };
        if let Some(register) = register_of(self.terms, &cell) {
            return Some(self.terms.leaf_in(Leaf::Register(register), bits, 0));
        }
        let address = cell.place.address(self.terms);
        let address = self.find(address, depth.checked_sub(1)?)?;
        let bytes = bits.div_ceil(8).next_power_of_two();
        let loaded = (bytes <= cell.bytes)
            .then(|| self.terms.apply(Operator::Load, &[address], bytes * 8))?;
        Some(self.terms.resize(loaded, bits))
    }
}
