//! Where a debugger stops for a line: at least once in each copy of it.

use std::path::Path;

use dbgkeep_dwarf::{DebugInfo, Frame, Scope, Symbol, Variable};

use super::line_copy::{Extent, LineCopy};
use crate::stock::without_unit_suffix;

#[derive(Clone)]
pub(crate) struct Stop<'a> {
    pub info: &'a DebugInfo,
    /// Where a debugger looks things up. In a calling frame, that is the last byte of the call.
    pub address: u64,
    /// The frame that is on the line, then those that it is inlined into.
    pub frames: Vec<Frame<'a>>,
    pub copy: LineCopy,
}

pub(crate) fn breakpoints_in<'a>(info: &'a DebugInfo, file: &Path, line: u32) -> Vec<Stop<'a>> {
    let addresses = info.breakpoints(file, line).into_iter();
    addresses
        .filter_map(|it| Stop::new(info, it, file, line))
        .collect()
}

/// gdb's breakpoints; failing those, the starts of the line's other code.
pub(crate) fn stops_in<'a>(info: &'a DebugInfo, file: &Path, line: u32) -> Vec<Stop<'a>> {
    let at = |address| Stop::new(info, address, file, line);
    let breakpoints = breakpoints_in(info, file, line);
    if !breakpoints.is_empty() {
        return breakpoints;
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
        info: &'a DebugInfo,
        address: u64,
        frames: &[Frame<'a>],
        index: usize,
        extent: Extent,
    ) -> Self {
        Self {
            info,
            address,
            copy: LineCopy::of(info, address, frames, index, extent),
            frames: frames[index..].to_vec(),
        }
    }

    /// What a debugger means by a name: a local variable, or else a global with or without its namespaces.
    pub fn variable(&self, name: &str) -> Option<Variable<'a>> {
        let frame = &self.frames[0];
        frame.variable(name).or_else(|| {
            let mut globals = self.info.globals(|_| true);
            globals.retain(|it| {
                it.name
                    .strip_suffix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
            });
            let nearest = globals
                .iter()
                .min_by_key(|it| (it.declared_file() != frame.position.file, it.name.len()));
            Some(nearest?.seen_from(frame.function))
        })
    }

    /// The calls that are made while this copy of the function is on the stop's line.
    pub fn calls_on_line(&self) -> Vec<Self> {
        let own = &self.frames[0];
        let at = |return_address: u64| {
            let frames = self.info.frames_at(return_address - 1);
            let index = frames.len().checked_sub(self.frames.len())?;
            let frame = &frames[index];
            (frame.function.id() == own.function.id()
                && (frame.position.file, frame.position.line)
                    == (own.position.file, own.position.line))
                .then(|| {
                    Self::in_frame(self.info, return_address - 1, &frames, index, Extent::Calls)
                })
        };
        own.function
            .return_addresses()
            .into_iter()
            .filter_map(at)
            .collect()
    }

    /// The stops of another build of the same source that can be this one.
    pub fn counterparts_in<'o>(&self, object: &'o DebugInfo) -> Vec<Stop<'o>> {
        let namesakes = object
            .symbols()
            .iter()
            .filter(|it| without_unit_suffix(&it.name) == self.copy.symbol());
        let at = |address| {
            let frames = object.frames_at(address);
            let index = frames.len().checked_sub(self.frames.len())?;
            let stop = Stop::in_frame(object, address, &frames, index, self.copy.extent);
            stop.copy.is_same_stop(&self.copy).then_some(stop)
        };
        let mut found = Vec::new();
        for symbol in namesakes {
            let has_same_size =
                |&(_, size): &(u64, u64)| size == symbol.addresses.end - symbol.addresses.start;
            let exact = (self.offset().filter(has_same_size))
                .and_then(|(offset, _)| at(symbol.addresses.start + offset));
            let (Some(function), None) = (object.function_at(symbol.addresses.start), &exact)
            else {
                found.extend(exact);
                continue;
            };
            let position = &self.frames[0].position;
            match self.copy.extent {
                Extent::LineStart => found.extend(
                    stops_in(object, position.file.as_ref(), position.line)
                        .into_iter()
                        .filter(|it| it.copy.is_same_stop(&self.copy)),
                ),
                Extent::Calls => found.extend(
                    function
                        .return_addresses()
                        .into_iter()
                        .filter_map(|it| at(it - 1)),
                ),
                Extent::First | Extent::All => {
                    found.extend(function.rows().filter_map(|row| at(row.address)))
                }
            }
        }
        found
    }

    /// The same frame in a file that has the same code.
    pub fn at_same_offset_in<'o>(&self, file: &'o DebugInfo) -> Option<Stop<'o>> {
        let own = (self.info.symbols().iter()).find(|it| it.addresses.contains(&self.address))?;
        let size = |symbol: &Symbol| symbol.addresses.end - symbol.addresses.start;
        let namesakes = file
            .symbols()
            .iter()
            .filter(|it| it.name == own.name && size(it) == size(own));
        let symbol = namesakes.min_by_key(|it| it.addresses != own.addresses)?;
        let address = symbol.addresses.start + (self.address - own.addresses.start);
        let frames = file.frames_at(address);
        let index = frames.len().checked_sub(self.frames.len())?;
        Some(Stop::in_frame(
            file,
            address,
            &frames,
            index,
            self.copy.extent,
        ))
    }

    /// The starts of the stop's line in another build, in every copy of the same function of the source.
    pub fn copies_of_line_in<'o>(&self, object: &'o DebugInfo) -> Vec<Stop<'o>> {
        let own = &self.frames[0];
        let mut stops = stops_in(object, own.position.file.as_ref(), own.position.line);
        stops.retain(|it| it.frames[0].function.linkage_name() == own.function.linkage_name());
        stops
    }

    /// The first address of the function that has the stop's position in every frame.
    pub fn first_address_of_position(&self) -> Option<u64> {
        let has_position = |&address: &u64| {
            let frames = self.info.frames_at(address);
            (frames.len().checked_sub(self.frames.len())).is_some_and(|index| {
                LineCopy::of(self.info, address, &frames, index, Extent::First)
                    .is_same_stop(&self.copy)
            })
        };
        self.frames[0]
            .function
            .rows()
            .map(|row| row.address)
            .find(has_position)
    }

    /// How far the stop is into its machine function, and the size of that.
    pub fn offset(&self) -> Option<(u64, u64)> {
        let symbol =
            (self.info.symbols().iter()).find(|it| it.addresses.contains(&self.address))?;
        Some((
            self.address - symbol.addresses.start,
            symbol.addresses.end - symbol.addresses.start,
        ))
    }

    pub fn machine_function(&self) -> String {
        self.frames[0]
            .function
            .machine_function()
            .qualified_name()
            .into_owned()
    }
}
