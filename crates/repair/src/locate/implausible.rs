//! Locations of the compiler's that are wrong whatever the checker has proved, by their form alone.

use crate::term::{Leaf, Term, Terms, signed};

/// No object lies at a lower address.
const FIRST_ADDRESS: u64 = 4096;

/// Whether a value of the source has counted past a constant for good, as `iterations + 1` has past 0.
/// An unrolled loop can leave a counter described by its first value.
pub fn has_counted_past(terms: &mut Terms, value: Term, constant: Term) -> bool {
    let (distance, bits) = (terms.sub(value, constant), terms.bits(value));
    let (start, steps) = terms.as_sum(distance);
    let direction = signed(start, bits).signum();
    // A narrow counter comes round again.
    bits >= 32
        && terms.as_constant(constant).is_some()
        && counts_iterations(terms, distance)
        && steps
            .iter()
            .all(|it| signed(it.1, bits).signum() == direction)
}

/// Whether a value counts up from about zero. Where a loop's pointer is rewritten as an index, LLVM can
/// describe the pointer by that index.
pub fn is_index(terms: &Terms, value: Term) -> bool {
    counts_iterations(terms, value) && terms.as_sum(value).0 < FIRST_ADDRESS
}

fn counts_iterations(terms: &Terms, value: Term) -> bool {
    let steps = terms.as_sum(value).1;
    let is_count = |term| matches!(terms.as_leaf(term), Some(Leaf::Iterations(_)));
    !steps.is_empty() && steps.iter().all(|it| is_count(it.0))
}
