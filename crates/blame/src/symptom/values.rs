//! Reads scalars in a running program, hit after hit, and compares them with the reference's.

use std::ops::ControlFlow;

use dbgkeep_dwarf::{AccessPath, MachineFrame, Part, ReadError, Reading, Selection, Variable};
use dbgkeep_trace::tracer::{Launch, Program};

use super::observation::select;
use crate::error::Error;
use crate::locate::{Stop, one_for_each_copy, stops_in};
use crate::stock::{Programs, SourceLine};

/// How many hits of the line are judged.
pub(crate) const MAX_HITS: usize = 64;
/// The reference has every copy's hits, and some that optimisation removes.
pub(super) const MAX_REFERENCE_HITS: usize = 1024;

/// One scalar at one hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Value(u128),
    Nothing,
    BadAddress(u64),
}

pub(crate) fn is_pointer(scalar: &Selection) -> bool {
    scalar.layout().parts.first().is_some_and(Part::is_pointer)
}

pub(super) fn read<'a>(
    frame: &MachineFrame<'a>,
    variable: Variable<'a>,
    scalar: &Selection,
) -> Seen {
    match (
        frame.read_selection(variable, scalar),
        scalar.layout().parts.first(),
    ) {
        (Reading::Value(contents), Some(part)) => contents
            .bits(part.offset_bits, part.size_bits)
            .map_or(Seen::Nothing, Seen::Value),
        (Reading::Error(ReadError::BadAddress(address)), _) => Seen::BadAddress(address),
        _ => Seen::Nothing,
    }
}

/// For each path, what the unoptimised program has at each hit of the line.
pub(crate) fn reference_values(
    programs: &Programs,
    line: &SourceLine,
    paths: &[&str],
) -> Result<Vec<Vec<Seen>>, Error> {
    let stops = stops_in(&programs.reference.info, &line.path, line.number);
    values_at(
        &programs.reference,
        &programs.launch,
        &one_for_each_copy(stops),
        paths,
    )
}

/// For each path, what a debugger shows at each hit of the stops.
pub(crate) fn values_at(
    program: &Program,
    launch: &Launch,
    stops: &[Stop],
    paths: &[&str],
) -> Result<Vec<Vec<Seen>>, Error> {
    let (mut values, mut hits) = (vec![Vec::new(); paths.len()], 0);
    program.trace(launch, stops.iter().map(|stop| stop.address), |stopped| {
        let frame = MachineFrame::innermost(&program.info, stopped);
        let stop = stops.iter().find(|stop| stop.address == frame.address());
        for (path, values) in paths.iter().zip(&mut values) {
            let variable = || stop?.frames[0].variable(&path.parse::<AccessPath>().ok()?.variable);
            let seen = variable()
                .and_then(|variable| Some(read(&frame, variable, &select(variable, path)?)));
            values.push(seen.unwrap_or(Seen::Nothing));
        }
        hits += 1;
        until(hits == MAX_REFERENCE_HITS)
    })?;
    Ok(values)
}

pub(crate) fn until(is_done: bool) -> ControlFlow<()> {
    if is_done {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}

/// The first hit at which `shown` cannot be right, with what was expected if the hits pair up.
///
/// Optimisation can remove and repeat hits. Where the counts differ, a value is wrong only if it
/// does not come in the reference at or after the one before it.
pub(crate) fn first_wrong(shown: &[Seen], expected: &[Seen]) -> Option<(usize, Option<Seen>)> {
    let is_known = |seen: &Seen| matches!(seen, Seen::Value(_));
    if shown.len() == expected.len() && shown.len() < MAX_HITS {
        let differs = |(shown, expected): (&Seen, &Seen)| {
            *shown != Seen::Nothing && is_known(expected) && shown != expected
        };
        return shown
            .iter()
            .zip(expected)
            .position(differs)
            .map(|hit| (hit, Some(expected[hit])));
    }
    let mut rest = expected;
    for (hit, seen) in shown
        .iter()
        .enumerate()
        .filter(|(_, seen)| **seen != Seen::Nothing)
    {
        match rest
            .iter()
            .position(|other| other == seen || !is_known(other))
        {
            Some(found) => rest = &rest[found..],
            None => {
                return (!expected.is_empty() && expected.len() < MAX_REFERENCE_HITS
                    || hit == 0 && !expected.is_empty())
                .then_some((hit, None));
            }
        }
    }
    None
}
