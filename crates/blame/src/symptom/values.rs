//! Reads scalars in a running program, hit after hit.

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
pub(crate) const MAX_REFERENCE_HITS: usize = 1024;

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
            let variable = || stop?.variable(&path.parse::<AccessPath>().ok()?.variable);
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
