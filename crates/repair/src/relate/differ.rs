//! Whether two terms can be told apart, by trying them on numbers.

use crate::flow::State;
use crate::term::{Leaf, Term, Terms};

/// Two terms that agree on this many inputs are not said to differ.
const SMALL_TRIALS: u64 = 6;
const WIDE_TRIALS: u64 = 16;

/// Whether `theirs` cannot be `ours`: it depends on nothing else, it differs for some values, and no
/// branch on the way here says anything about them.
pub fn contradicts(terms: &mut Terms, state: &State, ours: Term, theirs: Term) -> bool {
    let difference = terms.sub(ours, theirs);
    if let Some(constant) = terms.as_constant(difference) {
        return constant != 0;
    }
    let Some(leaves) = shared_leaves(terms, ours, theirs) else {
        return false;
    };
    conditions_on(terms, state, difference).is_empty()
        && (0..SMALL_TRIALS).any(|trial| {
            // Small and positive, so that nothing overflows which the compiler assumed would not.
            let value_of = |leaf| (scrambled(&leaves, leaf, trial) >> 57) * (trial % 3).min(1);
            terms
                .evaluate(difference, &value_of)
                .is_some_and(|value| value != 0)
        })
}

/// Whether `theirs` differs from `ours` for some large or negative values that the branches allow.
/// The compiler may know that those do not occur; often it knows only that they are never used.
pub fn may_differ(terms: &mut Terms, state: &State, ours: Term, theirs: Term) -> bool {
    let Some(leaves) = shared_leaves(terms, ours, theirs) else {
        return false;
    };
    let difference = terms.sub(ours, theirs);
    let conditions = conditions_on(terms, state, difference);
    (0..WIDE_TRIALS).any(|trial| {
        // No larger than 2²⁰, and counts of turns stay positive.
        let value_of = |leaf| match (scrambled(&leaves, leaf, trial) as i64 >> (43 + trial), leaf) {
            (value, Leaf::Turns { .. }) => value.unsigned_abs(),
            (value, _) => value as u64,
        };
        terms
            .evaluate(difference, &value_of)
            .is_some_and(|value| value != 0)
            && conditions
                .iter()
                .all(|&it| terms.evaluate(it, &value_of) == Some(1))
    })
}

/// The leaves of `ours`, unless `theirs` has any other.
fn shared_leaves(terms: &Terms, ours: Term, theirs: Term) -> Option<Vec<Leaf>> {
    let mut leaves = Vec::new();
    terms.each_leaf(ours, &mut |leaf| leaves.push(leaf));
    (!terms.has_leaf(theirs, |leaf| !leaves.contains(&leaf))).then_some(leaves)
}

fn conditions_on(terms: &Terms, state: &State, term: Term) -> Vec<Term> {
    let is_about =
        |truth: &Term| terms.has_leaf(*truth, |leaf| terms.has_leaf(term, |other| other == leaf));
    state.truths.iter().copied().filter(is_about).collect()
}

fn scrambled(leaves: &[Leaf], leaf: Leaf, trial: u64) -> u64 {
    let number = leaves
        .iter()
        .position(|&it| it == leaf)
        .unwrap_or(leaves.len());
    (trial * 64 + number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
