//! Whether a snapshot's records describe a variable at a stop, as if every value were kept for ever.
//!
//! A line can have several stops, and the variable is lost if it is at any of them.

use std::collections::BTreeSet;

use dbgkeep_ir::debug::availability::{Home, Unavailable};
use dbgkeep_ir::debug::expression::{Expression, Op as ExpressionOp};
use dbgkeep_ir::graph::Paths;
use dbgkeep_ir::text::show;
use dbgkeep_ir::{GlobalId, InstId, Item, Op, RecordId, Value};
use dbgkeep_mir::dump::{Numbering, Position};
use hashbrown::HashMap;

use super::criterion::{Criterion, Detail, Judgement, Loss, Verdict};
use super::evidence::{MAX_EVIDENCE, show_items};
use crate::locate::{FunctionView, IrStop, MachineView, ModuleView, VariableBit, last_before};

impl Criterion for VariableBit {
    fn in_ir(&self, module: &ModuleView, detail: Detail) -> Judgement {
        let Some((view, stops)) = module.locate(&self.copy) else {
            return Verdict::Unknown.into();
        };
        if let Some(held) = view.static_of(self) {
            let evidence = || show_static(&view, &self.name, held.global);
            return Verdict::InGlobal.with_evidence(detail, evidence);
        }
        // The stops of one inlined copy and scope share their records.
        let mut by_frame = HashMap::new();
        let mut judge = |stop: IrStop| {
            let follow = || (view.availability).of_bit(&view.records_of(self, stop), self.bit);
            (
                by_frame
                    .entry(stop.frame)
                    .or_insert_with(follow)
                    .at(stop.inst),
                stop,
            )
        };
        let judged = view
            .judged_stops(&stops, self.copy.extent)
            .into_iter()
            .map(&mut judge);
        let Some((found, stop)) = judged.min_by_key(|(found, _)| found.is_ok()) else {
            return Verdict::Unknown.into();
        };
        let bit = &by_frame[&stop.frame];
        let fails = |&id: &RecordId| {
            view.body[id]
                .expression_in(view.module)
                .is_some_and(mixes_types)
        };
        let verdict = match found {
            Ok(_) if self.must_evaluate && bit.deciding_records(stop.inst).iter().any(fails) => {
                Verdict::Lost(Loss::BadExpression)
            }
            Ok(Home::Slot(_)) => Verdict::InSlot,
            Ok(Home::Operands) => Verdict::Described,
            Err(reason) => reason.into(),
        };
        verdict.with_evidence(detail, || {
            show_records(&view, stop, &bit.deciding_records(stop.inst))
        })
    }

    fn in_machine_code(
        &self,
        view: &MachineView,
        numbering: &Numbering,
        detail: Detail,
    ) -> Judgement {
        let judge = |stop| {
            (
                stop,
                judge_at(view, stop, view.records_of(self, stop), numbering),
            )
        };
        let judged: Vec<_> = view
            .judged_stops(&self.copy)
            .into_iter()
            .map(judge)
            .collect();
        let worst = (judged.iter()).min_by_key(|(_, (verdict, _))| verdict.is_good());
        let Some((stop, (verdict, records))) = worst.filter(|_| !view.has_obscure_record) else {
            return Verdict::Unknown.into();
        };
        let references = |&record: &Position| view.dump.at(record).references();
        let evidence = || {
            let definitions = (records.iter().flat_map(references))
                .flat_map(|number| numbering.with_substitutes(number))
                .filter_map(|number| view.dump.numbers.get(&number));
            let shown: BTreeSet<_> = definitions.chain(records).chain([stop]).collect();
            let shown = shown.into_iter().take(MAX_EVIDENCE);
            shown.map(|&at| view.dump.at(at).to_string()).collect()
        };
        let all_records = judged.iter().flat_map(|(_, (_, records))| records);
        Judgement {
            instruction_numbers: all_records.flat_map(references).collect(),
            ..verdict.with_evidence(detail, evidence)
        }
    }

    fn as_variable(&self) -> Option<&VariableBit> {
        Some(self)
    }
}

/// Whether an operator gets one operand that has been converted to a type, and one that has not or to another.
fn mixes_types(expression: &Expression) -> bool {
    // The type of each value on the stack. Without `DW_OP_LLVM_arg`, the record's operand is there from the start.
    let mut stack = vec![None];
    expression.ops().any(|op| {
        use ExpressionOp::*;
        let (taken, result) = match op {
            Arg(_) | Constu(_) | Consts(_) | Lit0 => (0, None),
            Dup => (0, stack.last().copied().flatten()),
            Convert {
                size_bits,
                encoding,
            } => (1, Some((size_bits, encoding))),
            Deref | DerefSize(_) => (1, None),
            Eq | Ne | Lt | Le | Gt | Ge => (2, None),
            And | Or | Xor | Plus | Minus | Mul | Div | Mod | Shl | Shr | Shra => {
                (2, stack.last().copied().flatten())
            }
            _ => return false,
        };
        let operands = stack.split_off(stack.len().saturating_sub(taken));
        stack.push(result);
        operands.first() != operands.last()
    })
}

/// The verdict in machine code, and the records on which it rests.
fn judge_at(
    view: &MachineView,
    stop: Position,
    records: Vec<Position>,
    numbering: &Numbering,
) -> (Verdict, Vec<Position>) {
    let last_in = |block| last_before(&records, (block, usize::MAX));
    let paths = (view.graph).reaching(stop.0, last_before(&records, stop), last_in);
    let reaching: Vec<_> = paths.iter().flatten().copied().collect();
    let instructions = || reaching.iter().map(|&at| view.dump.at(at));
    let mut references = instructions().flat_map(|record| record.references());
    let verdict = if records.is_empty() {
        Unavailable::NoRecord.into()
    } else if reaching.is_empty() {
        return (Unavailable::NotReached.into(), records);
    } else if instructions().any(|record| record.is_killed()) {
        Unavailable::Killed.into()
    } else if references.any(|number| !numbering.exists(number, &view.dump)) {
        Verdict::Lost(Loss::Dangling)
    } else if paths.contains(&None) {
        Unavailable::SomePaths.into()
    } else {
        Verdict::Described
    };
    (verdict, reaching)
}

/// The records, their operands and the stop.
fn show_records(view: &FunctionView, stop: IrStop, records: &[RecordId]) -> Vec<String> {
    let operands = records.iter().flat_map(|&id| view.body[id].operands());
    let insts = (operands.filter_map(Value::as_inst))
        .chain(joining_phis(view, stop, records))
        .chain([stop.inst]);
    let items = (insts.map(Item::from)).chain(records.iter().map(|&id| id.into()));
    show_items(view.module, view.body, items)
}

/// The phis that take a value of several records, where the paths to the stop last meet.
/// One pass often changes nothing but these.
pub(crate) fn joining_phis(view: &FunctionView, stop: IrStop, records: &[RecordId]) -> Vec<InstId> {
    let (body, cfg) = (view.body, &view.availability.cfg);
    let only_predecessor = |&block: &_| {
        let mut all = cfg.reachable_predecessors(block);
        all.next().filter(|_| all.next().is_none())
    };
    let chain = std::iter::successors(Some(stop.block), only_predecessor);
    let join = (chain.take(body.block_capacity()).last()).filter(|_| records.len() > 1);
    let is_recorded = |(value, _): (Value, _)| {
        value.as_constant().is_none()
            && records.iter().any(|&id| body[id].values().contains(&value))
    };
    (join.into_iter().flat_map(|join| body.insts_in(join)))
        .take_while(|&inst| body[inst].op == Op::Phi)
        .filter(|&phi| body.incoming(phi).any(is_recorded))
        .collect()
}

/// The global, and what writes it here.
fn show_static(view: &FunctionView, name: &str, global: GlobalId) -> Vec<String> {
    let FunctionView { module, body, .. } = *view;
    let is_its_address = |&value: &Value| module.as_global(value) == Some(global);
    let stores = body.insts().filter(|&inst| {
        matches!(body[inst].op, Op::Store(_))
            && body.operands(inst).last().is_some_and(is_its_address)
    });
    let mut lines = vec![format!(
        "{}  ; holds \"{name}\"",
        show::global(module, global)
    )];
    lines.extend(show_items(module, body, stores.map(Item::from)));
    lines
}
