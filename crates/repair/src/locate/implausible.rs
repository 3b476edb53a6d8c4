//! Locations of the compiler's that are wrong whatever the checker has proved, by their form alone.

use crate::term::{Leaf, Term, Terms, signed};

/// No object lies at a lower address.
const FIRST_ADDRESS: u64 = 4096;
/// A wider number can be an address of a program that is not position-independent.
const MAX_INDEX_BITS: u8 = 16;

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

/// Whether a value is made of iteration counts and narrow numbers alone. Where a loop's pointer is
/// rewritten as an index or a remaining length, LLVM can describe the pointer by that.
pub fn is_index(terms: &Terms, value: Term) -> bool {
    let (start, parts) = terms.as_sum(value);
    let is_small = |it| is_count(terms, it) || terms.bits(terms.unextended(it)) <= MAX_INDEX_BITS;
    start < FIRST_ADDRESS && !parts.is_empty() && parts.iter().all(|it| is_small(it.0))
}

fn counts_iterations(terms: &Terms, value: Term) -> bool {
    let steps = terms.as_sum(value).1;
    !steps.is_empty() && steps.iter().all(|it| is_count(terms, it.0))
}

fn is_count(terms: &Terms, term: Term) -> bool {
    matches!(terms.as_leaf(term), Some(Leaf::Iterations(_)))
}
