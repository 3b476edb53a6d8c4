//! What `break FILE:LINE`, `run` and `continue` show.

use std::ops::ControlFlow;
use std::path::Path;

use dbgkeep_dwarf::MachineFrame;

use super::{Ending, Error, Launch, Program};

/// Runs a program and calls `look` at each of the first `max_hits` hits of a line.
///
/// Returns what `look` gave, which is nothing if the line has no statement or is never reached.
pub fn observe_line<T>(
    program: &Program,
    launch: &Launch,
    (file, line): (&Path, u32),
    max_hits: usize,
    mut look: impl FnMut(&MachineFrame) -> T,
) -> Result<(Vec<T>, Ending), Error> {
    let mut seen = Vec::new();
    let addresses = program.info.breakpoints(file, line);
    let ending = program.trace(launch, addresses, |stop| {
        seen.push(look(&MachineFrame::innermost(&program.info, stop)));
        match seen.len() < max_hits {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    })?;
    Ok((seen, ending))
}
