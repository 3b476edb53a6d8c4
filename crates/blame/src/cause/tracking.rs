//! What became of a variable whose records are intact when `livedebugvalues` starts.

use std::collections::VecDeque;

use dbgkeep_ir::debug::availability::Unavailable;
use dbgkeep_mir::dump::Position;
use dbgkeep_mir::target::Target;
use hashbrown::HashMap;

use super::blame::{Blame, Cause, Overwrite, Reason, Step};
use crate::locate::{MachineView, VariableBit, last_before};
use crate::verdict::Detail;

/// `view` is the code after `livedebugvalues`, and `blame` has what the search saw before that.
pub(super) fn conclude(
    mut blame: Blame,
    view: &MachineView,
    variable: &VariableBit,
    target: Option<&Target>,
    detail: Detail,
) -> Blame {
    let is_unwritten = !variable.has_location && has_location(view, variable);
    let overwrite = (target.filter(|_| is_unwritten || detail == Detail::WithEvidence))
        .and_then(|target| find_overwrite(view, variable, target));
    if is_unwritten && overwrite.is_none() {
        blame.cause = Cause::Unknown(Reason::LocationNotWritten);
        return blame;
    }
    let (overwrite, evidence) = overwrite.unzip();
    (blame.cause, blame.evidence[1]) = (Cause::ValueGone(overwrite), evidence.unwrap_or_default());
    blame.history.push(Step {
        pass: blame.cause.pass(),
        verdict: Unavailable::Killed.into(),
    });
    blame
}

/// `livedebugvalues` repeats each location in each block, so the stop's own block tells.
fn has_location(view: &MachineView, variable: &VariableBit) -> bool {
    view.judged_stops(&variable.copy).into_iter().all(|stop| {
        let last = last_before(&view.records_of(variable, stop), stop);
        last.is_some_and(|record| !view.dump.at(record).is_killed())
    })
}

/// Follows the nearest location in a register towards the stop, as far as the instruction that
/// overwrites it. Also gives the record, that instruction and the stop as evidence.
fn find_overwrite(
    view: &MachineView,
    variable: &VariableBit,
    target: &Target,
) -> Option<(Overwrite, Vec<String>)> {
    let stop = *view.judged_stops(&variable.copy).first()?;
    let in_register = |at: &Position| {
        let record = view.dump.at(*at);
        let is_entry_value = record.code.contains("DW_OP_LLVM_entry_value");
        record.operands().find(|name| {
            !is_entry_value
                && name
                    .strip_prefix('$')
                    .is_some_and(|name| target.register(name.as_bytes()).is_some())
        })
    };
    let mut records = view.records_of(variable, stop);
    records.retain(|at| in_register(at).is_some());
    // Backwards and breadth first, noting for each block the next one on the way to the stop.
    let (mut queue, mut onward) = (VecDeque::from([stop]), HashMap::new());
    let record = loop {
        let (block, end) = queue.pop_front()?;
        if let Some(record) = last_before(&records, (block, end)) {
            break record;
        }
        for &earlier in view.graph.predecessors(block) {
            if earlier != stop.0 && onward.try_insert(earlier, block).is_ok() {
                queue.push_back((earlier, usize::MAX));
            }
        }
    };
    let register = in_register(&record)?;
    let path = std::iter::successors(Some(record.0), |block| onward.get(block).copied());
    let positions =
        path.flat_map(|block| (0..view.dump.blocks[block].len()).map(move |index| (block, index)));
    let mut between = positions
        .skip(record.1)
        .take_while(|&at| at != stop)
        .map(|at| view.dump.at(at));
    let culprit = between.find(|&instruction| instruction.overwrites(register, target))?;
    let mut frames: Vec<_> = culprit.frames().collect();
    frames.truncate(frames.len().saturating_sub(variable.copy.calls.len()));
    let overwrite = Overwrite {
        instruction: culprit
            .short_code()
            .split(", debug-instr-number")
            .next()?
            .to_owned(),
        register: register.trim_start_matches('$').to_owned(),
        line: frames
            .last()
            .map(|frame| frame.1.0)
            .filter(|&line| line != 0),
    };
    Some((
        overwrite,
        [view.dump.at(record), culprit, view.dump.at(stop)]
            .map(|it| it.to_string())
            .into(),
    ))
}
