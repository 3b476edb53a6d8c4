//! Which copies of the line a question is about, and which of them can be replayed.

use dbgkeep_dwarf::{DebugInfo, Symbol};

use crate::error::Error;
use crate::locate::{LineCopy, Stop, one_for_each_copy, stops_in};
use crate::stock::{Debuggee, SourceLine};
use crate::symptom::Observation;

/// How many of the machine functions with a copy of the line are replayed.
const MAX_FUNCTIONS: usize = 4;
/// Beyond the first, they may have this much code together, or else a sixteenth of the file's.
const FREE_CODE_BYTES: u64 = 1024;

/// With `function`, only the stops in machine functions whose name is that, or else contains it.
pub(super) fn stops<'a>(
    debuggee: &'a Debuggee,
    function: Option<&str>,
) -> Result<Vec<Stop<'a>>, Error> {
    let SourceLine { path, number, .. } = &debuggee.line;
    let objects = debuggee.objects().into_iter();
    let mut stops: Vec<_> = objects.flat_map(|it| stops_in(it, path, *number)).collect();
    let Some(name) = function.filter(|_| !stops.is_empty()) else {
        return Ok(stops);
    };
    let mut functions: Vec<_> = stops.iter().map(Stop::machine_function).collect();
    let is_exact = functions.iter().any(|it| it == name);
    stops.retain(|stop| match is_exact {
        true => stop.machine_function() == name,
        false => stop.machine_function().contains(name) || stop.copy.symbol() == name,
    });
    if stops.is_empty() {
        functions.dedup();
        return Err(Error::NoFunction {
            name: name.to_owned(),
            functions: functions.join(", "),
        });
    }
    Ok(stops)
}

/// The copy that has the symptom in the object that can be replayed. With one codegen unit, the
/// line's function may be inlined elsewhere; then every copy of it must have the symptom.
pub(super) fn in_stock_object(debuggee: &Debuggee, observation: &Observation) -> Option<LineCopy> {
    let Debuggee { build, line, .. } = debuggee;
    if has_symptom(&build.object, line, observation) {
        return Some(observation.variable.copy.clone());
    }
    let function = |stop: &Stop| stop.frames[0].function.linkage_name().into_owned();
    let mut stops = one_for_each_copy(stops_in(&build.object, &line.path, line.number));
    stops.retain(|stop| function(stop) == function(observation.stop));
    let can_stand_in = build.compile.has_several_codegen_units()
        && stops.iter().all(|stop| observation.is_alike_at(stop));
    Some(stops.into_iter().next().filter(|_| can_stand_in)?.copy)
}

/// Whether another object has this copy of the line, with the variable in the same state.
pub(super) fn has_symptom(
    object: &DebugInfo,
    line: &SourceLine,
    observation: &Observation,
) -> bool {
    let copy = &observation.variable.copy;
    stops_in(object, &line.path, line.number)
        .iter()
        .any(|stop| {
            stop.copy.is_same_copy(copy)
                && stop.copy.point == copy.point
                && observation.is_alike_at(stop)
        })
}

/// The first of some machine functions, and as many more as a question can pay for.
pub(super) fn affordable<'s>(
    object: &DebugInfo,
    symbols: impl Iterator<Item = &'s str>,
) -> Vec<String> {
    let size = |symbol: &Symbol| symbol.addresses.end - symbol.addresses.start;
    let mut left = FREE_CODE_BYTES.max(object.symbols().iter().map(size).sum::<u64>() / 16);
    let mut chosen: Vec<String> = Vec::new();
    for name in symbols {
        let bytes = (object.symbols().iter().find(|symbol| symbol.name == name)).map_or(0, size);
        let is_affordable = chosen.is_empty() || bytes <= left && chosen.len() < MAX_FUNCTIONS;
        if is_affordable && !chosen.iter().any(|known| known == name) {
            left = left.saturating_sub(bytes);
            chosen.push(name.to_owned());
        }
    }
    chosen
}
