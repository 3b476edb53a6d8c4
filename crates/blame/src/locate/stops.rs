//! Where a debugger stops for a line: at least once in each copy of it.

use std::path::Path;

use dbgkeep_dwarf::{DebugInfo, Frame, Scope};

use super::line_copy::{Extent, LineCopy};

#[derive(Clone)]
pub(crate) struct Stop<'a> {
    pub address: u64,
    /// The frame that is on the line, then those that it is inlined into.
    pub frames: Vec<Frame<'a>>,
    pub copy: LineCopy,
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

/// Every statement that starts at the line and column of `copy`. Where code was duplicated, a breakpoint gets only the
/// first, and stepping stops at each.
pub(crate) fn statements_at<'a>(
    info: &'a DebugInfo,
    file: &Path,
    copy: &LineCopy,
) -> Vec<Stop<'a>> {
    let rows = info.rows_in_file(file);
    let starts = (rows.iter())
        .filter(|row| row.is_statement && (row.position.line, row.position.column) == copy.point);
    let stops = starts.filter_map(|row| Stop::new(info, row.address, file, copy.line()));
    stops.filter(|stop| stop.copy.is_same_copy(copy)).collect()
}

/// gdb may stop once more in each inner block of a line, which is no other copy of it.
pub(crate) fn one_for_each_copy(mut stops: Vec<Stop>) -> Vec<Stop> {
    let mut copies = hashbrown::HashSet::new();
    stops.retain(|stop| copies.insert(stop.frames[0].function.id()));
    stops
}

/// The address and column of each row of the line, and of each call that is inlined on it.
pub(crate) fn code_of_line(info: &DebugInfo, file: &Path, line: u32) -> Vec<(u64, u32)> {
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
        let frames = info.frames_at(address);
        let is_on_line =
            |frame: &Frame| frame.position.line == line && Path::new(frame.position.file) == file;
        // A breakpoint in a prologue moves to the body, on whatever line that starts.
        let first = frames
            .iter()
            .position(is_on_line)
            .unwrap_or(frames.len().checked_sub(1)?);
        Some(Self::in_frame(
            info,
            address,
            &frames,
            first,
            Extent::LineStart,
        ))
    }

    /// The stop as one of the `frames` at its address sees it.
    pub fn in_frame(
        info: &DebugInfo,
        address: u64,
        frames: &[Frame<'a>],
        index: usize,
        extent: Extent,
    ) -> Self {
        Self {
            address,
            copy: LineCopy::of(info, address, frames, index, extent),
            frames: frames[index..].to_vec(),
        }
    }

    pub fn machine_function(&self) -> String {
        self.frames[0]
            .function
            .machine_function()
            .qualified_name()
            .into_owned()
    }
}
