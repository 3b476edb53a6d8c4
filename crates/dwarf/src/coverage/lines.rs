//! For each line of a function, the variables that can be read where a debugger stops on it.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use super::FunctionCoverage;
use crate::{Availability, DebugInfo, Frame, Scope};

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

/// The lines with a stop, in order, for each of `functions`.
pub fn function_lines(info: &DebugInfo, functions: &[FunctionCoverage]) -> Vec<Vec<LineCoverage>> {
    let wanted: HashMap<(&str, u32, &str), usize> = (functions.iter().enumerate())
        .map(|(index, function)| ((&*function.file, function.line, &*function.name), index))
        .collect();
    let lines: HashSet<u32> = functions.iter().map(|function| function.line).collect();
    let mut tallies = vec![Tally::new(); functions.len()];
    for (unit, tree) in info.trees() {
        let scopes = (0..tree.scopes.len() as u32).map(|index| Scope { unit, tree, index });
        for copy in scopes.filter(|scope| !scope.is_block()) {
            let entry = copy.entry();
            let line = entry.declared_line();
            if lines.contains(&line)
                && let Some(&index) =
                    wanted.get(&(entry.declared_file(), line, &*entry.qualified_name()))
            {
                tally_copy(copy, &functions[index].file, &mut tallies[index]);
            }
        }
    }
    let line = |(line, variables): (u32, BTreeMap<_, _>)| LineCoverage {
        line,
        variables: variables.into_values().collect(),
    };
    let listed = |tally: Tally| tally.into_iter().map(line).collect();
    tallies.into_iter().map(listed).collect()
}

/// Counts the first stop on each line in each block. A line that only calls an inlined
/// function is stopped on where that function's code starts.
fn tally_copy(copy: Scope, file: &str, tally: &mut Tally) {
    let mut seen = HashSet::new();
    for row in copy.rows().filter(|row| row.is_statement) {
        let address = copy.after_prologue(row.address);
        let Some(frame) = copy.frame_at(address) else {
            continue;
        };
        let innermost = copy.unit.info.scope_at(address);
        let is_own_row =
            address == row.address && innermost.is_some_and(|at| at.id() == frame.block.id());
        let position = if is_own_row {
            row.position
        } else {
            frame.position
        };
        if position.file == file
            && position.line != 0
            && seen.insert((position.line, frame.block.id()))
        {
            tally_stop(&frame, address, position.line, tally);
        }
    }
}

fn tally_stop(frame: &Frame, address: u64, line: u32, tally: &mut Tally) {
    let counts = tally.entry(line).or_default();
    for variable in frame.variables() {
        let (name, declared) = (variable.name().into_owned(), variable.declared_line());
        let availability = variable.availability(address);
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
        count.stops += 1;
        count.readable += u32::from(availability == Availability::Readable);
        count.partial += u32::from(availability == Availability::Partial);
    }
}
