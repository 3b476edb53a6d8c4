//! Whether the program itself still needs a variable's value after a stop.

use dbgkeep_ir::{BlockId, Body, InstId, Op, RecordKind, Value};
use hashbrown::HashSet;

use crate::locate::{ModuleView, VariableBit};
use crate::verdict::joining_phis;

/// `None` unless one value of the IR describes the variable at one stop, and its uses tell.
pub(super) fn is_live(module: &ModuleView, variable: &VariableBit) -> Option<bool> {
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
    // What `inst` itself reads may be computed from the value, and not be it.
    let rest = body.insts_in(block).skip_while(|&it| it != inst).skip(1);
    if let Some(is_used) = first_use(body, value, rest) {
        return is_used;
    }
    let (mut pending, mut seen) = (vec![block], HashSet::<BlockId>::new());
    while let Some(block) = pending.pop() {
        for next in body.successors(block) {
            let mut phis = body.insts_in(next).take_while(|&it| body[it].op == Op::Phi);
            if phis.any(|phi| body.incoming(phi).any(|it| it == (value, block))) {
                return true;
            }
            match seen
                .insert(next)
                .then(|| first_use(body, value, body.insts_in(next)))
            {
                Some(Some(true)) => return true,
                Some(None) => pending.push(next),
                Some(Some(false)) | None => {}
            }
        }
    }
    false
}

/// True if the code uses the value before it computes it anew, and false if it does that first.
fn first_use(body: &Body, value: Value, mut code: impl Iterator<Item = InstId>) -> Option<bool> {
    code.find_map(|inst| {
        let is_used = body[inst].op != Op::Phi && body.operands(inst).contains(&value);
        (is_used || value == inst.into()).then_some(is_used)
    })
}
