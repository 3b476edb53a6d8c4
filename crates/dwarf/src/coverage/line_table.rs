//! How much of the code has a line, and how many lines take a breakpoint.

use hashbrown::HashSet;
use serde::Serialize;

use crate::{DebugInfo, Error, SourcePosition};

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LineTableCoverage {
    /// The lines that some instruction or inlined call is on.
    pub lines: u64,
    pub lines_without_breakpoint: u64,
    pub instructions: u64,
    pub instructions_on_line_0: u64,
    pub calls: u64,
    pub calls_on_line_0: u64,
    /// Those of them for which gdb names the line of the code before.
    pub calls_with_borrowed_line: u64,
}

/// Counts the lines of the files that are wanted, and the code of the functions that these declare.
pub fn line_table(
    info: &DebugInfo,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<LineTableCoverage, Error> {
    let (mut counts, mut lines, mut seen) =
        (LineTableCoverage::default(), HashSet::new(), HashSet::new());
    let key = |position: SourcePosition<'_>| (position.file.to_owned(), position.line);
    let is_on_line_0 = |address| info.row_at(address).is_none_or(|it| it.position.line == 0);
    for unit in info.units() {
        for function in unit.functions()? {
            if !(function.ranges().first())
                .is_some_and(|it| info.is_code(it.start) && seen.insert(it.start))
            {
                continue;
            }
            let inlined = function.descendants().filter(|it| !it.ranges().is_empty());
            lines.extend(
                inlined
                    .map(|it| it.call_position())
                    .filter(|it| it.line != 0 && is_wanted(it.file))
                    .map(key),
            );
            for range in function
                .ranges()
                .iter()
                .filter(|_| is_wanted(function.entry().declared_file()))
            {
                let addresses = info.instruction_addresses(range);
                info.allowance.spend(addresses.len())?;
                for address in addresses {
                    counts.instructions += 1;
                    counts.instructions_on_line_0 += u64::from(is_on_line_0(address));
                }
                for address in info
                    .return_addresses(range)
                    .into_iter()
                    .map(|it| it.wrapping_sub(1))
                {
                    counts.calls += 1;
                    counts.calls_on_line_0 += u64::from(is_on_line_0(address));
                    counts.calls_with_borrowed_line +=
                        u64::from(is_on_line_0(address) && info.position_at(address).is_some());
                }
            }
        }
    }
    let rows = info.rows_of(&is_wanted);
    lines.extend(
        rows.iter()
            .filter(|it| it.position.line != 0)
            .map(|it| key(it.position)),
    );
    counts.lines = lines.len() as u64;
    for row in rows.iter().filter(|it| it.is_statement) {
        lines.remove(&key(row.position));
    }
    counts.lines_without_breakpoint = lines.len() as u64;
    Ok(counts)
}
