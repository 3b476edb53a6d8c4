//! What became of a variable whose records are intact when `livedebugvalues` starts.

use std::collections::VecDeque;

use dbgkeep_ir::debug::availability::Unavailable;
use dbgkeep_mir::dump::Position;
use dbgkeep_mir::target::Target;
use hashbrown::HashMap;

use super::blame::{Blame, Cause, Held, Overwrite, Reason, Step, Whereabouts};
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
    // `livedebugvalues` repeats each location in each block, so the stop's own block tells.
    let is_located = |&stop: &Position| {
        last_before(&view.records_of(variable, stop), stop).is_some_and(|at| {
            let (record, between) = (view.dump.at(at), &view.dump.blocks[stop.0][at.1..stop.1]);
            // It ends a location in a register by no record, since the DWARF writer does that itself.
            let is_overwritten =
                |(register, target)| between.iter().any(|it| it.overwrites(register, target));
            let mut registers = record
                .operands()
                .filter_map(|it| Some((it, target.filter(|target| !target.is_stack_pointer(it))?)));
            !record.is_killed() && !record.is_entry_value() && !registers.any(is_overwritten)
        })
    };
    let stops = view.judged_stops(&variable.copy);
    let unlocated = stops.iter().find(|stop| !is_located(stop));
    if unlocated.is_none() && !variable.has_location {
        blame.cause = Cause::Unknown(Reason::LocationNotWritten);
        return blame;
    }
    let (whereabouts, evidence) = (unlocated
        .zip(target)
        .filter(|_| detail == Detail::WithEvidence))
    .and_then(|(&stop, target)| last_place(view, variable, stop, target))
    .unwrap_or_default();
    (blame.cause, blame.evidence[1]) = (Cause::NoPlace(whereabouts), evidence);
    blame.history.push(Step {
        pass: blame.cause.pass(),
        verdict: Unavailable::Killed.into(),
    });
    blame
}

/// Finds the nearest location in front of the stop. One in a register is followed as far as the
/// instruction that overwrites it. Also gives the record, that instruction and the stop as evidence.
fn last_place(
    view: &MachineView,
    variable: &VariableBit,
    stop: Position,
    target: &Target,
) -> Option<(Whereabouts, Vec<String>)> {
    let in_register = |at: &Position| {
        let record = view.dump.at(*at);
        let named = |name| {
            Some((
                name,
                target.register(str::strip_prefix(name, '$')?.as_bytes())?,
            ))
        };
        record
            .operands()
            .find_map(named)
            .filter(|_| !record.is_entry_value())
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
    let (register, named) = in_register(&record)?;
    let (described, name) = (
        view.dump.at(record),
        register.trim_start_matches('$').to_owned(),
    );
    // The frame's own register is no place of a value, but the base of its slot. No call overwrites that.
    if target.is_stack_pointer(register)
        || named.root == target.frame_pointer && described.is_indirect()
    {
        let spill_slot = described.is_indirect().then(|| (name, described.offset()));
        let evidence = [described, view.dump.at(stop)].map(|it| it.to_string());
        return Some((
            Whereabouts {
                spill_slot,
                ..Whereabouts::default()
            },
            evidence.into(),
        ));
    }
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
    let (file, line) = (frames.last().filter(|(_, (line, _))| *line != 0))
        .map(|(file, (line, _))| ((*file).to_owned(), *line))
        .unzip();
    let overwrite = Some(Overwrite {
        instruction: (culprit.short_code().split(", debug-instr-number").next()?).to_owned(),
        register: name,
        held: match () {
            _ if described.is_computed() => Held::Operand,
            _ if described.is_indirect() => Held::Address,
            _ => Held::Value,
        },
        line,
        file,
    });
    let evidence = [described, culprit, view.dump.at(stop)].map(|it| it.to_string());
    Some((
        Whereabouts {
            overwrite,
            ..Whereabouts::default()
        },
        evidence.into(),
    ))
}
