//! Whether the program itself still needs a variable's value after a stop.

use dbgkeep_ir::{BlockId, Body, InstId, Module, Op, RecordKind, Value};
use hashbrown::HashSet;

use super::blame::Need;
use crate::locate::{ModuleView, VariableBit};
use crate::verdict::joining_phis;

impl Need {
    /// `selected` is the IR from which instructions are selected.
    pub(super) fn in_code(selected: &ModuleView, variable: &VariableBit) -> Self {
        match is_live(selected, variable) {
            Some(true) => Self::InCode,
            Some(false) => Self::None,
            None => Self::Unknown,
        }
    }

    /// The optimiser may have moved a later line's use of the value in front of the stop.
    pub(crate) fn take_in_source(&mut self, front_end: &Module, variable: &VariableBit) {
        if *self == Self::None {
            *self = match is_read_again(&ModuleView::new(front_end), variable) {
                Some(true) => Self::OnlyInSource,
                Some(false) => Self::None,
                None => Self::Unknown,
            };
        }
    }
}

/// For the front end's IR, in which a variable has memory of its own. `None` if its uses do not tell.
fn is_read_again(module: &ModuleView, variable: &VariableBit) -> Option<bool> {
    let (view, stops) = module.locate(&variable.copy)?;
    let stop = *view.judged_stops(&stops, variable.copy.extent).first()?;
    let body = view.body;
    let slot = body[*view.covering_records(variable, stop).first()?].single_value()?;
    let mut stored = Vec::new();
    let mut is_loaded = false;
    for inst in body.insts().filter(|&it| body.operands(it).contains(&slot)) {
        let is_marker =
            (body.call(view.module, inst)).is_some_and(|it| it.is_intrinsic("llvm.lifetime"));
        match (body[inst].op, body.operands(inst)) {
            (Op::Load(_), _) => is_loaded = true,
            (Op::Store(_), &[value, _]) if value != slot => stored.push(value),
            _ if is_marker => {}
            _ => return None,
        }
    }
    if !is_loaded {
        // rustc stores a value only to describe it, and goes on to use the value itself.
        stored.retain(|it| it.as_constant().is_none());
        return Some(
            stored
                .into_iter()
                .any(|it| is_used_after(body, it, stop.block, stop.inst)),
        );
    }
    let reads = |inst: InstId| {
        (body.operands(inst).contains(&slot)).then(|| matches!(body[inst].op, Op::Load(_)))
    };
    Some(is_reached(body, stop.block, stop.inst, reads, |_, _| false))
}

/// `None` unless one value of the IR describes the variable at one stop, and its uses tell.
fn is_live(module: &ModuleView, variable: &VariableBit) -> Option<bool> {
    let (view, stops) = module.locate(&variable.copy)?;
    let [stop] = view.judged_stops(&stops, variable.copy.extent)[..] else {
        return None;
    };
    let bit = (view.availability).of_bit(&view.records_of(variable, stop), variable.bit);
    let (body, records) = (view.body, bit.deciding_records(stop.inst));
    let first = body[*records.first()?].single_value()?;
    let value = match records
        .iter()
        .all(|&it| body[it].single_value() == Some(first))
    {
        true => Some(first).filter(|it| it.as_constant().is_none())?,
        false => (*joining_phis(&view, stop, &records).first()?).into(),
    };
    if is_used_after(body, value, stop.block, stop.inst) {
        return Some(true);
    }
    // A value in memory may be loaded again, though no instruction names it any more.
    let describes_memory = records.iter().any(|&it| {
        body[it].kind != RecordKind::Value
            || (body[it].expression_in(view.module)).is_none_or(|it| it.starts_with_deref())
    });
    let is_stored = (body.insts())
        .any(|inst| matches!(body[inst].op, Op::Store(_)) && body.operands(inst)[0] == value);
    // The stop's own instruction keeps an operand alive only until it has run.
    let is_read_at_stop =
        body.operands(stop.inst).contains(&value) && body.call(view.module, stop.inst).is_none();
    (!describes_memory && !is_stored && !is_read_at_stop).then_some(false)
}

/// Whether some path from `inst` uses the value before it computes it anew.
fn is_used_after(body: &Body, value: Value, block: BlockId, inst: InstId) -> bool {
    let uses = |inst: InstId| {
        let is_used = body[inst].op != Op::Phi && body.operands(inst).contains(&value);
        (is_used || value == inst.into()).then_some(is_used)
    };
    let is_passed_on = |from, to| {
        let mut phis = body.insts_in(to).take_while(|&it| body[it].op == Op::Phi);
        phis.any(|phi| body.incoming(phi).any(|it| it == (value, from)))
    };
    is_reached(body, block, inst, uses, is_passed_on)
}

/// Whether some path from behind `inst` comes to a wanted edge or instruction. One that is not wanted ends the path.
fn is_reached(
    body: &Body,
    block: BlockId,
    inst: InstId,
    is_wanted: impl Fn(InstId) -> Option<bool>,
    is_wanted_edge: impl Fn(BlockId, BlockId) -> bool,
) -> bool {
    let mut rest = body.insts_in(block).skip_while(|&it| it != inst).skip(1);
    if let Some(found) = rest.find_map(&is_wanted) {
        return found;
    }
    let (mut pending, mut seen) = (vec![block], HashSet::<BlockId>::new());
    while let Some(block) = pending.pop() {
        for next in body.successors(block) {
            if is_wanted_edge(block, next) {
                return true;
            }
            match seen
                .insert(next)
                .then(|| body.insts_in(next).find_map(&is_wanted))
            {
                Some(Some(true)) => return true,
                Some(None) => pending.push(next),
                Some(Some(false)) | None => {}
            }
        }
    }
    false
}
