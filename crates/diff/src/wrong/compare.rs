//! Holds the traces of two runs against each other.

use dbgkeep_ir::{GlobalId, InstId};
use hashbrown::HashMap;

use super::trace::{Reading, Stop, Trace};
use super::view::Bytes;
use crate::interpret::Byte;
use crate::source::{Key, Variable};

/// A wrong value, at an instruction of the later module.
pub(super) struct Mismatch {
    pub function: GlobalId,
    pub inst: InstId,
    pub variable: Variable,
    /// The first byte that is wrong.
    pub offset_bytes: usize,
    pub shown: Bytes,
    pub expected: Option<Bytes>,
}

/// The wrong values, and how many were compared.
pub(super) fn traces(before: &Trace, after: &Trace) -> (Vec<Mismatch>, usize) {
    let results = before.end.ok().zip(after.end.ok());
    if results.is_some_and(|(a, b)| differ(a, b) || before.history != after.history) {
        return (Vec::new(), 0);
    }
    let (pairs, is_alike_throughout) =
        matched_stops(&before.stops, &after.stops, results.is_some());
    let (mut mismatches, mut compared) = (Vec::new(), 0);
    for (earlier, later) in pairs {
        let truths: HashMap<Key, &Bytes> = earlier
            .readings
            .iter()
            .map(|reading| (reading.variable.key, &reading.bytes))
            .collect();
        for (reading, &truth) in later
            .readings
            .iter()
            .filter_map(|reading| Some((reading, truths.get(&reading.variable.key)?)))
        {
            compared += usize::from(
                reading
                    .bytes
                    .iter()
                    .zip(truth)
                    .any(|(a, b)| a.undefined | b.undefined != u8::MAX),
            );
            mismatches.extend(
                first_contradiction(&reading.bytes, truth)
                    .map(|offset| mismatch(reading, offset, Some(truth.clone()))),
            );
        }
    }
    if results.is_some() && is_alike_throughout && !before.has_read_undefined {
        mismatches.extend(
            after
                .given
                .iter()
                .filter_map(|reading| never_held(reading, before)),
        );
    }
    (mismatches, compared)
}

/// The stops that both runs make, up to the first at which they behave differently, and whether
/// there is no such one. A call that was inlined, merged or deleted is a stop in one run only.
fn matched_stops<'t>(
    before: &'t [Stop],
    after: &'t [Stop],
    are_complete: bool,
) -> (Vec<(&'t Stop, &'t Stop)>, bool) {
    let mut hits: HashMap<Key, [usize; 2]> = HashMap::new();
    for (side, stops) in [before, after].into_iter().enumerate() {
        stops
            .iter()
            .for_each(|stop| hits.entry(stop.place).or_default()[side] += 1);
    }
    let is_common = |stop: &&Stop| match hits[&stop.place] {
        [0, _] | [_, 0] => false,
        [earlier, later] => earlier == later || !are_complete,
    };
    let are_alike = |(a, b): &(&Stop, &Stop)| {
        let same_operands = a.operands.len() != b.operands.len()
            || !a
                .operands
                .iter()
                .zip(&b.operands)
                .any(|(&a, &b)| differ(a, b));
        (a.place, a.history) == (b.place, b.history) && same_operands
    };
    let mut pairs: Vec<_> = before
        .iter()
        .filter(is_common)
        .zip(after.iter().filter(is_common))
        .collect();
    let first_unlike = pairs.iter().position(|pair| !are_alike(pair));
    pairs.truncate(first_unlike.unwrap_or(usize::MAX));
    (pairs, first_unlike.is_none())
}

fn never_held(reading: &Reading, before: &Trace) -> Option<Mismatch> {
    let values = before.held.get(&reading.variable.key)?.as_ref()?;
    let offsets: Vec<usize> = values
        .iter()
        .map(|value| first_contradiction(&reading.bytes, value))
        .collect::<Option<_>>()?;
    let only_value = values.iter().next().filter(|_| values.len() == 1);
    Some(mismatch(
        reading,
        offsets.into_iter().max()?,
        only_value.cloned(),
    ))
}

fn mismatch(reading: &Reading, offset_bytes: usize, expected: Option<Bytes>) -> Mismatch {
    let Reading {
        function,
        inst,
        variable,
        ..
    } = *reading;
    Mismatch {
        function,
        inst,
        variable,
        offset_bytes,
        shown: reading.bytes.clone(),
        expected,
    }
}

fn first_contradiction(a: &[Byte], b: &[Byte]) -> Option<usize> {
    a.iter().zip(b).position(|(a, &b)| a.contradicts(b))
}

fn differ(a: Option<u128>, b: Option<u128>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}
