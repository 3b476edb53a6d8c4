//! Where a debugger stops for a line: at least once in each copy of it.

use std::path::Path;

use dbgkeep_dwarf::{DebugInfo, Frame, Scope};

use super::findings::InlinedCall;
use super::place::Place;
use super::{Error, Inquiry};

#[derive(Clone)]
pub(crate) struct Stop<'a> {
    pub address: u64,
    /// The frame that is on the line, then those that it is inlined into.
    pub frames: Vec<Frame<'a>>,
    pub place: Place,
}

pub(super) fn find<'a>(
    inquiry: &Inquiry<'a>,
    notes: &mut Vec<String>,
) -> Result<Vec<Stop<'a>>, Error> {
    let (file, line) = (&inquiry.file.path, inquiry.question.line);
    let mut stops: Vec<_> = inquiry
        .observed
        .iter()
        .flat_map(|info| stops_in(info, file, line))
        .collect();
    if !stops.is_empty()
        && inquiry
            .observed
            .iter()
            .all(|info| info.breakpoints(file, line).is_empty())
    {
        notes.push(format!(
            "No instruction starts a statement of line {line}, so gdb moves a breakpoint there to a later line. \
             The answer is for the first instruction of its code."
        ));
    }
    let Some(name) = inquiry
        .question
        .function
        .as_ref()
        .filter(|_| !stops.is_empty())
    else {
        return Ok(stops);
    };
    let mut functions: Vec<_> = stops.iter().map(Stop::machine_function).collect();
    let is_exact = functions.contains(name);
    stops.retain(|stop| match is_exact {
        true => stop.machine_function() == *name,
        false => stop.machine_function().contains(name) || stop.place.symbol() == name,
    });
    if stops.is_empty() {
        functions.dedup();
        return Err(Error::NoFunction {
            name: name.clone(),
            functions: functions.join(", "),
        });
    }
    Ok(stops)
}

/// gdb's breakpoints; failing those, the starts of the line's other code.
pub(crate) fn stops_in<'a>(info: &'a DebugInfo, file: &Path, line: u32) -> Vec<Stop<'a>> {
    let at = |address| Stop::new(info, address, file, line);
    let breakpoints = info.breakpoints(file, line);
    if !breakpoints.is_empty() {
        return breakpoints.into_iter().filter_map(at).collect();
    }
    let mut code = code_of_line(info, file, line);
    code.sort_unstable();
    one_for_each_copy(
        code.into_iter()
            .filter_map(|(address, _)| at(address))
            .collect(),
    )
}

/// Every statement that starts at a place. Where code was duplicated, a breakpoint gets only the
/// first, and stepping stops at each.
pub(super) fn statements_at<'a>(info: &'a DebugInfo, file: &Path, place: &Place) -> Vec<Stop<'a>> {
    let rows = info.rows_in_file(file);
    let starts = (rows.iter())
        .filter(|row| row.is_statement && (row.position.line, row.position.column) == place.point);
    let stops = starts.filter_map(|row| Stop::new(info, row.address, file, place.point.0));
    stops
        .filter(|stop| stop.place.is_same_copy(place))
        .collect()
}

/// gdb may stop once more in each inner block of a line, which is no other copy of it.
pub(super) fn one_for_each_copy(mut stops: Vec<Stop>) -> Vec<Stop> {
    let mut copies = hashbrown::HashSet::new();
    stops.retain(|stop| copies.insert(stop.frames[0].function.id()));
    stops
}

/// The address and column of each row of the line, and of each call that is inlined on it.
pub(super) fn code_of_line(info: &DebugInfo, file: &Path, line: u32) -> Vec<(u64, u32)> {
    let rows = info.rows_in_file(file);
    let on_line = rows.iter().filter(|row| row.position.line == line);
    let mut found: Vec<_> = on_line
        .map(|row| (row.address, row.position.column))
        .collect();
    let functions = info
        .symbols()
        .iter()
        .filter_map(|symbol| info.function_at(symbol.addresses.start));
    for inlined in functions
        .flat_map(Scope::descendants)
        .filter(|scope| scope.is_inlined())
    {
        let call = inlined.call_position();
        if call.line == line && Path::new(call.file) == file {
            found.extend(
                inlined
                    .ranges()
                    .first()
                    .map(|range| (range.start, call.column)),
            );
        }
    }
    found
}

impl<'a> Stop<'a> {
    fn new(info: &'a DebugInfo, address: u64, file: &Path, line: u32) -> Option<Self> {
        let mut frames = info.frames_at(address);
        let is_on_line =
            |frame: &Frame| frame.position.line == line && Path::new(frame.position.file) == file;
        // A breakpoint in a prologue moves to the body, on whatever line that starts.
        let first = frames
            .iter()
            .position(is_on_line)
            .unwrap_or(frames.len().checked_sub(1)?);
        frames.drain(..first);
        Some(Self {
            address,
            place: Place::of(info, address, &frames),
            frames,
        })
    }

    pub fn machine_function(&self) -> String {
        self.frames[0]
            .function
            .machine_function()
            .qualified_name()
            .into_owned()
    }

    pub fn inlined_calls(&self) -> Vec<InlinedCall> {
        let call = |frame: &Frame| InlinedCall {
            function: frame.function.qualified_name().into_owned(),
            line: frame.position.line,
            column: frame.position.column,
        };
        self.frames[1..].iter().map(call).collect()
    }
}
