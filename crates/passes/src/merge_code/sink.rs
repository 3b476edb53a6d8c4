//! Sinks the instructions with which all predecessors of a block end.

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{BlockId, ConstantKind, InstId, Item, Op, Type, TypeId, Value};

use super::merger::{Merger, do_the_same, is_visible};
use super::records::{LeftBehind, Run};
use crate::merge_blocks::plain_target;

pub(super) fn from_predecessors(
    editor: &mut Editor<'_>,
    cfg: &Cfg,
    merger: &mut Merger<'_>,
    block: BlockId,
) {
    let mut arms = cfg.predecessors(block).to_vec();
    arms.sort_unstable();
    let branch_of = |&arm: &BlockId| {
        let is_plain = |&branch: &InstId| plain_target(editor, branch).is_some();
        let branch = editor.terminator(arm).filter(is_plain);
        branch.filter(|_| arm != block && cfg.is_reachable(arm))
    };
    let branches: Option<Vec<InstId>> = arms.iter().map(branch_of).collect();
    let Some(branches) = branches.filter(|branches| branches.len() > 1) else {
        return;
    };
    let mut left = LeftBehind::default();
    let mut next: Vec<Option<Item>> = branches
        .iter()
        .map(|&it| editor.previous_item(it))
        .collect();
    while let Some(step) = Step::plan(editor, block, &arms, &next) {
        next = step
            .twins
            .iter()
            .map(|&it| editor.previous_item(it))
            .collect();
        let location = merger.location(editor, &step.twins);
        left.move_shared(editor, merger, &step.runs, Position::AfterPhis(block));
        // What stays behind now comes before the instruction that it followed.
        if is_visible(editor, step.twins[0], location) {
            (left.records.drain(..)).for_each(|record| editor.mark_unavailable(record));
        }
        step.release_records(editor, block);
        step.join_operand(editor, block, &arms);
        if let Some(phi) = step.result {
            editor.replace(phi, step.twins[0]);
        }
        merger.merge(editor, &step.twins, Position::AfterPhis(block), location);
    }
}

/// One instruction from each arm, in the arms' order.
struct Step {
    twins: Vec<InstId>,
    runs: Vec<Run>,
    /// The phi that is their only user, if they have one.
    result: Option<InstId>,
    /// The operand in which they differ. More than one phi would cost more than it saves.
    differing: Option<usize>,
}

impl Step {
    fn plan(
        editor: &Editor<'_>,
        block: BlockId,
        arms: &[BlockId],
        next: &[Option<Item>],
    ) -> Option<Self> {
        let runs = next.iter().map(|&last| Run::back_from(editor, last));
        let runs: Vec<Run> = runs.collect::<Option<_>>()?;
        let twins: Vec<InstId> = runs.iter().map(|run| run.inst).collect();
        if !do_the_same(editor, &twins) {
            return None;
        }
        let result = editor.uses(twins[0]).next().map(|found| found.user);
        let is_join =
            |phi: InstId| editor[phi].op == Op::Phi && editor.block_of(phi) == Some(block);
        let has_only_result = |(&twin, &arm): (&InstId, &BlockId)| {
            let mut uses = editor.uses(twin);
            let (first, second) = (uses.next(), uses.next());
            first.map(|it| it.user) == result
                && second.is_none()
                && first.is_none_or(|it| editor.operands(it.user)[it.operand + 1] == arm.into())
        };
        if !result.is_none_or(is_join) || !twins.iter().zip(arms).all(has_only_result) {
            return None;
        }
        let first = editor.operands(twins[0]);
        let mut differing = (0..first.len())
            .filter(|&index| (twins.iter()).any(|&it| editor.operands(it)[index] != first[index]));
        let (differing, another) = (differing.next(), differing.next());
        let can_vary = |index| twins.iter().all(|&twin| can_be_phi(editor, twin, index));
        (another.is_none() && differing.is_none_or(can_vary)).then_some(Self {
            twins,
            runs,
            result,
            differing,
        })
    }

    /// A record that stays in an arm cannot name what leaves it. Those that have moved can.
    fn release_records(&self, editor: &mut Editor<'_>, block: BlockId) {
        let kept = self.twins[0];
        let mut moved = editor.debug_users(kept);
        moved.retain(|&record| editor.block_of(record) == Some(block));
        let saved: Vec<_> = moved.iter().map(|&record| editor[record].clone()).collect();
        self.twins.iter().for_each(|&twin| editor.salvage(twin));
        for (record, saved) in moved.into_iter().zip(saved) {
            editor.update_record(record, |record| *record = saved);
        }
    }

    fn join_operand(&self, editor: &mut Editor<'_>, block: BlockId, arms: &[BlockId]) {
        let Some(index) = self.differing else {
            return;
        };
        let values = self.twins.iter().map(|&twin| editor.operands(twin)[index]);
        let incoming: Vec<(Value, BlockId)> = values.zip(arms.iter().copied()).collect();
        let is_same = |&phi: &InstId| {
            let mut entries: Vec<_> = editor.incoming(phi).collect();
            entries.sort_unstable_by_key(|entry| entry.1);
            entries == incoming && editor[phi].flags.is_empty()
        };
        let (ty, existing) = (
            editor.type_of(incoming[0].0),
            editor.phis(block).find(is_same),
        );
        let phi =
            existing.unwrap_or_else(|| editor.at(Position::Start(block), None).phi(ty, &incoming));
        editor.set_operand(self.twins[0], index, phi);
    }
}

/// Whether an operand may be any value, and nothing is lost if it is.
fn can_be_phi(editor: &Editor<'_>, inst: InstId, index: usize) -> bool {
    let (module, value) = (editor.module(), editor.operands(inst)[index]);
    let ty = module.ty(editor.type_of(value));
    // A slot whose address goes into a phi can no longer be promoted.
    let is_slot = (value.as_inst()).is_some_and(|it| matches!(editor[it].op, Op::Alloca { .. }));
    let is_special = is_slot
        || matches!(editor.type_of(value), TypeId::TOKEN | TypeId::METADATA)
        || matches!(ty, Type::Target { .. } | Type::X86Amx);
    let may_vary = match editor[inst].op {
        // An argument may be `swifterror`, which allows no phi.
        Op::Load(_) | Op::Store(_) if index + 1 == editor.operands(inst).len() => {
            value.as_argument().is_none()
        }
        Op::GetElementPtr { .. } => index < 2,
        Op::ExtractValue => index == 0,
        Op::InsertValue | Op::ShuffleVector => index < 2,
        _ => editor.call(inst).is_none_or(|call| {
            let is_assembly = matches!(
                module.constant_kind(call.callee),
                Some(ConstantKind::InlineAsm(_))
            );
            (1..=call.arguments.len()).contains(&index)
                && !is_assembly
                && !call.name.starts_with(b"llvm.")
                && !module.has_attribute(call.site.attributes.parameter(index - 1), "swifterror")
        }),
    };
    may_vary && !is_special
}
