//! For each line of a function, the variables that can be read where a debugger stops on it.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::hash_map::Entry as Slot;
use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use super::FunctionCoverage;
use crate::allowance::{Exceeded, Meter};
use crate::entry::EntryId;
use crate::{Availability, DebugInfo, Error, Frame, Scope, Selection, Variable};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineCoverage {
    pub line: u32,
    /// The variables in scope and declared by this line, in order of declaration.
    pub variables: Vec<LineVariable>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineVariable {
    pub name: String,
    /// Where it is declared.
    pub line: u32,
    /// How many stops on the line, over all copies of the function, have it in scope.
    pub stops: u32,
    /// At how many of them all of it can be read.
    pub readable: u32,
    /// At how many only some fields or elements can.
    pub partial: u32,
}

/// By line, then by each variable's line and name.
type Tally = BTreeMap<u32, BTreeMap<(u32, String), LineVariable>>;

/// Against the allowance, each row, frame and variable that is looked at counts as so many bytes.
const LOOK_BYTES: usize = 8;
/// A variable on a line stays in memory.
const COUNT_BYTES: usize = 32;

/// The lines with a stop, in order, for each of `functions`.
pub fn function_lines(
    info: &DebugInfo,
    functions: &[FunctionCoverage],
) -> Result<Vec<Vec<LineCoverage>>, Error> {
    let wanted: HashMap<(&str, u32, &str), usize> = (functions.iter().enumerate())
        .map(|(index, function)| ((&*function.file, function.line, &*function.name), index))
        .collect();
    let lines: HashSet<u32> = functions.iter().map(|function| function.line).collect();
    let mut tallies = vec![Tally::new(); functions.len()];
    let allowance = info.files().allowance();
    let mut counter = Counter {
        meter: allowance.meter(),
        needed_bits: HashMap::new(),
    };
    for (unit, tree) in info.trees() {
        let scopes = tree.scopes.ids().map(|index| Scope { unit, tree, index });
        for copy in scopes.filter(|scope| !scope.is_block()) {
            let entry = copy.entry();
            let line = entry.declared_line();
            if lines.contains(&line)
                && let Some(&index) =
                    wanted.get(&(entry.declared_file(), line, &*entry.qualified_name()))
            {
                (counter.tally_copy(copy, &functions[index].file, &mut tallies[index]))
                    .map_err(|Exceeded| Error::TooMuchToList)?;
            }
        }
    }
    // If it ran out, some rows are missing.
    info.allowance.spend(0)?;
    let line = |(line, variables): (u32, BTreeMap<_, _>)| LineCoverage {
        line,
        variables: variables.into_values().collect(),
    };
    let listed = |tally: Tally| tally.into_iter().map(line).collect();
    Ok(tallies.into_iter().map(listed).collect())
}

struct Counter<'a> {
    meter: Meter<'a>,
    /// The bits of each type that are not padding.
    needed_bits: HashMap<EntryId, Vec<Range<u64>>>,
}

impl Counter<'_> {
    /// Counts the first stop on each line in each block. A line that only calls an inlined
    /// function is stopped on where that function's code starts.
    fn tally_copy(&mut self, copy: Scope, file: &str, tally: &mut Tally) -> Result<(), Exceeded> {
        let (mut seen, after_prologue) = (HashSet::new(), copy.prologue_skipper());
        for row in copy.rows() {
            self.meter.spend(LOOK_BYTES)?;
            if !row.is_statement {
                continue;
            }
            let address = after_prologue(row.address);
            let frames = copy.unit.info.frames_at(address);
            self.meter.spend(frames.len() * LOOK_BYTES)?;
            let Some(depth) = (frames.iter()).position(|at| at.function.id() == copy.id()) else {
                continue;
            };
            let frame = &frames[depth];
            let is_own_row = address == row.address && depth == 0;
            let position = if is_own_row {
                row.position
            } else {
                frame.position
            };
            if position.file == file
                && position.line != 0
                && seen.insert((position.line, frame.block.id()))
            {
                self.tally_stop(frame, address, position.line, tally)?;
            }
        }
        Ok(())
    }

    fn tally_stop(
        &mut self,
        frame: &Frame,
        address: u64,
        line: u32,
        tally: &mut Tally,
    ) -> Result<(), Exceeded> {
        let counts = tally.entry(line).or_default();
        for variable in frame.variables() {
            let (name, declared) = (variable.name().into_owned(), variable.declared_line());
            self.meter.spend(LOOK_BYTES + name.len())?;
            let availability = self.availability(variable, address)?;
            // C puts a variable in scope for its whole block, even before it can have a value.
            let is_declared = variable.is_parameter() || declared < line;
            if !is_declared && (declared > line || availability < Availability::Partial) {
                continue;
            }
            let count = (counts.entry((declared, name.clone()))).or_insert(LineVariable {
                name,
                line: declared,
                stops: 0,
                readable: 0,
                partial: 0,
            });
            if count.stops == 0 {
                self.meter.spend(COUNT_BYTES)?;
            }
            count.stops += 1;
            count.readable += u32::from(availability == Availability::Readable);
            count.partial += u32::from(availability == Availability::Partial);
        }
        Ok(())
    }

    /// [`Variable::availability`], with each type laid out once.
    fn availability(&mut self, variable: Variable, address: u64) -> Result<Availability, Exceeded> {
        let Some((ty, location)) = variable.ty().zip(variable.location_at(address)) else {
            return Ok(Availability::Missing);
        };
        let needed = match self.needed_bits.entry(ty.id()) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => {
                let needed = slot.insert(Selection::whole(ty).needed_bits());
                self.meter.spend(size_of_val(&needed[..]))?;
                needed
            }
        };
        self.meter.spend(needed.len() / 16)?;
        Ok(variable.availability_in(location, needed, false))
    }
}
