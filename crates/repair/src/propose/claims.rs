//! What may hold where the code's paths join.

use crate::check::{Arriving, Claim, Holds, Rejected};
use crate::flow::{Cell, Place, State, loop_bit};
use crate::ids::{AnyBlock, BlockId, SourceLoopId};
use crate::term::{Kind, Leaf, Term, Terms};

/// So many claims are made about one term.
const MAX_ATTEMPTS: usize = 3;

/// For each term on which the paths disagree, the places that have its value on the most of them.
pub fn at_join(terms: &mut Terms, state: &State, arriving: &[Arriving]) -> Vec<Claim> {
    let mut claims = Vec::new();
    let Some(first) = arriving
        .first()
        .filter(|first| arriving.iter().any(|it| !it.facts.is_same(&first.facts)))
    else {
        return claims;
    };
    for (source, _) in first.facts.all(terms) {
        let values: Option<Vec<_>> = (arriving.iter())
            .map(|it| Some(it.facts.recall(terms, source)?.0))
            .collect();
        let Some(values) = values.filter(|all| all.iter().any(|&it| it != all[0])) else {
            continue;
        };
        let mut score = |cell: &Cell| {
            let edges = arriving.iter().zip(&values);
            edges
                .filter(|(edge, value)| holds(terms, edge.state, cell.place, **value))
                .count()
        };
        let mut places: Vec<_> = state
            .cells()
            .iter()
            .map(|it| (score(it), it.place))
            .filter(|it| it.0 > 0)
            .collect();
        if places.iter().all(|it| it.0 < arriving.len()) {
            claims.extend(with_offset(terms, state, arriving, source, &values));
        }
        places.sort_by_key(|it| std::cmp::Reverse(it.0));
        let best = places.into_iter().take(MAX_ATTEMPTS);
        claims.extend(best.map(|it| Claim {
            source,
            holds: Holds::In(it.1),
        }));
    }
    claims
}

/// The code may hold the opposite of a flag, or a number that is off by a constant.
fn with_offset(
    terms: &mut Terms,
    state: &State,
    arriving: &[Arriving],
    source: Term,
    values: &[Term],
) -> Option<Claim> {
    let is_joined = |cell: &&Cell| arriving[0].state.cell(cell.place) != Some(cell);
    state.cells().iter().filter(is_joined).find_map(|cell| {
        let mut offsets = (arriving.iter().zip(values))
            .map(|(edge, &value)| offset_in(terms, edge.state, cell.place, value));
        let offset = offsets.next()??;
        offsets.all(|it| it == Some(offset)).then(|| Claim {
            source: terms.offset(source, offset),
            holds: Holds::In(cell.place),
        })
    })
}

/// By how much a place's low bits are greater than a value.
fn offset_in(terms: &mut Terms, state: &State, place: Place, value: Term) -> Option<i64> {
    let (bits, held) = (terms.bits(value), state.cell(place)?.value);
    let hint = terms.leaf_hint(value);
    let held = (terms.bits(held) >= bits && terms.leaf_hint(held) & hint == hint)
        .then(|| terms.resize(held, bits))?;
    let (ours, theirs) = (terms.split_offset(value), terms.split_offset(held));
    (ours.0 == theirs.0).then(|| theirs.1.wrapping_sub(ours.1))
}

fn holds(terms: &mut Terms, state: &State, place: Place, value: Term) -> bool {
    let bits = terms.bits(value);
    (state.cell(place))
        .is_some_and(|it| terms.bits(it.value) >= bits && terms.resize(it.value, bits) == value)
}

pub struct Header<'a> {
    pub block: BlockId,
    pub state: &'a State,
    pub back_edges: Vec<&'a State>,
    pub source_loop: Option<SourceLoopId>,
    pub rejected: &'a Rejected,
}

impl Header<'_> {
    /// The count of iterations steps, and what the source's loop does not change stays. Anything else
    /// may be in a place that the code's loop changes, most likely the one that the compiler names.
    pub fn claims(
        &self,
        terms: &mut Terms,
        arriving: &[Arriving],
        compilers_value: impl Fn(&mut Terms, Place) -> Option<Term>,
    ) -> Vec<Claim> {
        let (Some(first), mut claims) = (arriving.first(), Vec::new()) else {
            return Vec::new();
        };
        let own = AnyBlock::Machine(self.block);
        let is_own = |leaf| matches!(leaf, Leaf::Join { block, .. } | Leaf::Iterations(block) if block == own);
        let changing: Vec<_> = self
            .state
            .cells()
            .iter()
            .filter(|it| terms.has_leaf(it.value, is_own))
            .collect();
        for (source, value) in first.facts.all(terms) {
            let failures = self
                .rejected
                .claims
                .get(&(self.block, source))
                .map_or(0, Vec::len);
            if terms.loops(source) == 0 || failures >= MAX_ATTEMPTS {
                continue;
            }
            let claim = |holds| Claim { source, holds };
            if terms.loops(source) & self.source_loop.map_or(0, loop_bit) == 0 {
                claims.push(claim(Holds::Stepping(0)));
                continue;
            }
            let named = match terms.as_leaf(source) {
                Some(Leaf::Join { .. }) if terms.bits(source) == 1 => {
                    claims.extend(self.flag_claims(terms, first.state, &changing, (source, value)));
                    continue;
                }
                Some(Leaf::Iterations(_)) => {
                    let step = self.rejected.steps.get(&(self.block, source));
                    claims.push(claim(Holds::Stepping(step.copied().unwrap_or(1))));
                    continue;
                }
                Some(Leaf::Join { base, offset, .. }) => {
                    compilers_value(terms, Place { base, offset })
                }
                Some(_) => None,
                // A condition on the way in says little about later iterations.
                None if terms.bits(source) == 1 => continue,
                None => None,
            };
            let mut places: Vec<_> = (changing.iter())
                .filter(|it| {
                    holds(terms, first.state, it.place, value)
                        || named == Some(terms.resize(it.value, 8))
                })
                .collect();
            places.sort_by_key(|it| {
                let is_counter = terms.has_leaf(it.value, |leaf| leaf == Leaf::Iterations(own));
                (named != Some(terms.resize(it.value, 8)), is_counter)
            });
            claims.extend(places.into_iter().map(|it| claim(Holds::In(it.place))));
        }
        claims
    }

    /// A flag, or its opposite, may be the low bit of a place in which the loop does no arithmetic.
    fn flag_claims(
        &self,
        terms: &mut Terms,
        entering: &State,
        changing: &[&Cell],
        (flag, value): (Term, Term),
    ) -> Vec<Claim> {
        let forms = [flag, terms.not(flag)];
        let failures = forms.map(|it| {
            self.rejected
                .claims
                .get(&(self.block, it))
                .map_or(0, Vec::len)
        });
        let mut claims = Vec::new();
        for cell in changing
            .iter()
            .filter(|_| failures[0] + failures[1] < MAX_ATTEMPTS)
        {
            let is_bit = |terms: &mut Terms, state: &State| {
                let byte = state.cell(cell.place).map(|it| terms.resize(it.value, 8));
                byte.is_some_and(|it| match terms.kind(it) {
                    Kind::Sum(constant, parts) => {
                        *constant <= 1
                            && parts
                                .iter()
                                .all(|it| terms.bits(terms.unextended(it.0)) == 1)
                    }
                    Kind::Leaf(leaf) => !matches!(leaf, Leaf::Iterations(_)),
                    Kind::Apply(..) => true,
                })
            };
            if let Some(offset) = offset_in(terms, entering, cell.place, value)
                && (self.back_edges.iter().chain([&entering])).all(|it| is_bit(terms, it))
            {
                let (source, holds) = (terms.offset(flag, offset), Holds::In(cell.place));
                claims.push(Claim { source, holds });
            }
        }
        claims
    }
}
