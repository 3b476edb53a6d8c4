//! Hoists the instructions with which all successors of a block begin.

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{BlockId, InstId, Item, Op, RecordId, RecordKind};
use hashbrown::HashSet;

use super::merger::{Merger, do_the_same, is_visible};
use super::records::{self, LeftBehind, Run};

pub(super) fn from_successors(
    editor: &mut Editor<'_>,
    cfg: &Cfg,
    merger: &mut Merger<'_>,
    block: BlockId,
) {
    let Some(arms) = arms(editor, cfg, block) else {
        return;
    };
    let end = Position::BeforeTerminator(block);
    let (mut left, mut hidden) = (LeftBehind::default(), HashSet::new());
    let mut next: Vec<Option<Item>> = arms.iter().map(|&it| editor.items_in(it).next()).collect();
    while let Some(runs) = runs_to_twins(editor, &next) {
        let twins: Vec<InstId> = runs.iter().map(|run| run.inst).collect();
        next = twins.iter().map(|&twin| editor.next_item(twin)).collect();
        let location = merger.location(editor, &twins);
        left.move_shared(editor, merger, &runs, end);
        if is_visible(editor, twins[0], location) {
            for record in left.records.drain(..) {
                if hidden.insert(records::subject(editor, record)) {
                    hide(editor, record, block, &arms);
                }
            }
        }
        merger.merge(editor, &twins, end, location);
    }
}

/// The successors, if there are several and nothing else leads to them.
fn arms(editor: &Editor<'_>, cfg: &Cfg, block: BlockId) -> Option<Vec<BlockId>> {
    let is_branch = matches!(editor[editor.terminator(block)?].op, Op::Br | Op::Switch);
    let mut seen = HashSet::new();
    let arms: Vec<BlockId> = editor
        .successors(block)
        .filter(|&it| seen.insert(it))
        .collect();
    let is_private = |&arm: &BlockId| cfg.predecessors(arm).iter().all(|&it| it == block);
    (is_branch && arms.len() > 1 && arms.iter().all(is_private)).then_some(arms)
}

fn runs_to_twins(editor: &Editor<'_>, next: &[Option<Item>]) -> Option<Vec<Run>> {
    let runs = next.iter().map(|&first| Run::forward_from(editor, first));
    let runs: Vec<Run> = runs.collect::<Option<_>>()?;
    let twins: Vec<InstId> = runs.iter().map(|run| run.inst).collect();
    let has_same_operands = |&twin: &InstId| editor.operands(twin) == editor.operands(twins[0]);
    (twins.iter().all(has_same_operands) && do_the_same(editor, &twins)).then_some(runs)
}

/// How far back to look for the value that a variable had at the branch.
const MAX_LOOK_BACK: usize = 256;

/// The hoisted code runs after an assignment on one path only, so the variable is unknown there.
/// Where `block` shows what it was before, each arm starts by saying so again.
fn hide(editor: &mut Editor<'_>, record: RecordId, block: BlockId, arms: &[BlockId]) {
    let (variable, fragment) = records::subject(editor, record);
    let earlier = editor.items_in(block).rev().take(MAX_LOOK_BACK);
    let earlier = (earlier.filter_map(|item| item.as_record()))
        .find(|&it| records::subject(editor, it).0 == variable)
        .filter(|&it| records::subject(editor, it).1 == fragment && records::assigns(editor, it));
    let mut marker = editor[record].clone();
    (marker.kind, marker.assignment) = (RecordKind::Value, None);
    let marker = editor.insert_record(Position::BeforeTerminator(block), marker);
    editor.mark_unavailable(marker);
    let Some(earlier) = earlier else {
        return;
    };
    for &arm in arms {
        let mut own = editor
            .items_in(arm)
            .take(MAX_LOOK_BACK)
            .map_while(Item::as_record);
        if !own.any(|it| records::subject(editor, it) == (variable, fragment)) {
            editor.insert_record(Position::Start(arm), editor[earlier].clone());
        }
    }
}
