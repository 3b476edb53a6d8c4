//! The compiler's locations that their form alone shows to be wrong.

use hashbrown::{HashMap, HashSet};

use super::Observation;
use crate::only;
use crate::term::{Kind, Leaf, LoopSet, Operator, Term, Terms, signed};

/// A location that is wrong at one instruction is not believed at another.
pub fn drop_refuted(terms: &mut Terms, observations: &mut [Vec<Observation>], unrolled: LoopSet) {
    let mut refuted = HashSet::new();
    for it in observations.iter().flatten() {
        if terms.loops(it.source) & unrolled == 0 && is_out_of_step(terms, it)
            || is_shifted_too_wide(terms, it)
            || is_other_choice(terms, it)
            || is_other_multiple(terms, it)
        {
            refuted.insert((it.place, it.machine));
        }
    }
    for found in observations {
        found.retain(|it| !refuted.contains(&(it.place, it.machine)));
        drop_disputed(terms, found);
    }
}

/// Where two locations of one value are a constant apart, nothing tells which is right.
fn drop_disputed(terms: &mut Terms, found: &mut Vec<Observation>) {
    let (mut offsets, mut disputed) = (HashMap::new(), HashSet::new());
    for it in found.iter() {
        let (variable, offset) = terms.split_offset(it.machine);
        if *offsets.entry((it.source, variable)).or_insert(offset) != offset {
            disputed.insert(it.source);
        }
    }
    found.retain(|it| !disputed.contains(&it.source));
}

/// Where a loop's counter gives way to a multiple of it, the compiler can keep its location.
fn is_out_of_step(terms: &Terms, observation: &Observation) -> bool {
    let sides = [observation.source, observation.machine].map(|it| terms.unextended(it));
    let bits = terms.bits(sides[0]).min(terms.bits(sides[1]));
    let [ours, theirs] = sides.map(|term| {
        let parts = terms.as_sum(term).1.into_iter();
        only(parts.filter(|it| matches!(terms.as_leaf(it.0), Some(Leaf::Turns { .. }))))
            .map(|it| signed(it.1, bits))
    });
    ours.zip(theirs)
        .is_some_and(|(ours, theirs)| ours != theirs)
}

/// LLVM describes a narrow shift by a 64-bit one, which brings in the bits above the operand.
fn is_shifted_too_wide(terms: &Terms, observation: &Observation) -> bool {
    let shift = |term| match terms.kind(term) {
        Kind::Apply(Operator::LShr, operands) => {
            Some((operands[0], terms.as_constant(operands[1])?))
        }
        _ => None,
    };
    let wide = terms.operand_of(observation.machine, Operator::Low);
    (shift(observation.source).zip(wide.and_then(shift))).is_some_and(|(ours, theirs)| {
        ours.1 == theirs.1 && terms.operand_of(theirs.0, Operator::ZExt).is_none()
    })
}

/// Where only the low bits of a product are used, the compiler shrinks its factor and keeps its location.
fn is_other_multiple(terms: &Terms, observation: &Observation) -> bool {
    let sides = [observation.source, observation.machine];
    let bits = terms.bits(sides[0]).min(terms.bits(sides[1]));
    let [ours, theirs] = sides.map(|term| {
        let (_, factor) = only(terms.as_sum(term).1.into_iter())?;
        Some(signed(factor, bits).unsigned_abs()).filter(|&it| it > 1)
    });
    ours.zip(theirs)
        .is_some_and(|(ours, theirs)| theirs % ours != 0)
}

/// Where arithmetic on a choice moves into its arms, the new choice can get the old one's variable.
fn is_other_choice(terms: &Terms, observation: &Observation) -> bool {
    let constant_arm = |term: Term| match terms.kind(terms.unextended(term)) {
        Kind::Apply(Operator::Select, operands) => {
            only(operands[1..].iter().filter_map(|&it| terms.as_constant(it)))
        }
        _ => None,
    };
    (constant_arm(observation.source).zip(constant_arm(observation.machine)))
        .is_some_and(|(ours, theirs)| ours != theirs)
}
