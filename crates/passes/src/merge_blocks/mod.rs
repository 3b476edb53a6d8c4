//! `merge-blocks`: joins straight-line blocks, and removes empty and unreachable ones.
//!
//! A block that holds only records is empty, or debug info would change the code.

mod bypass;
mod jumps;
mod records;

use dbgkeep_ir::BlockId;
use dbgkeep_ir::edit::Editor;

use self::jumps::forwards_to;
pub(crate) use self::jumps::plain_target;

pub(crate) fn run(editor: &mut Editor<'_>) {
    editor.erase_unreachable_blocks();
    // Blocks that are bypassed free their neighbours, so there are seldom more than three rounds.
    let mut pending = dbgkeep_ir::cfg::Cfg::new(editor)
        .reverse_post_order()
        .to_vec();
    while !pending.is_empty() {
        // Joining comes first: it costs no record its place.
        let mut targets = Vec::new();
        for block in pending {
            if editor.contains_block(block) {
                targets.push(editor.merge_into_predecessor(block).unwrap_or(block));
            }
        }
        pending = bypass_empty_blocks(editor, targets);
    }
}

/// Returns the blocks that deserve another look.
fn bypass_empty_blocks(editor: &mut Editor<'_>, mut targets: Vec<BlockId>) -> Vec<BlockId> {
    let mut seen = hashbrown::HashSet::new();
    targets.retain(|&block| seen.insert(block));
    let beyond: Vec<BlockId> = (targets.iter())
        .filter_map(|&block| forwards_to(editor, block))
        .collect();
    targets.extend(beyond.into_iter().filter(|&block| seen.insert(block)));
    // A chain of empty blocks is taken from its end, so that each edge moves once.
    targets.sort_by_cached_key(|&block| forwards_to(editor, block).is_some());
    let mut touched = Vec::new();
    for target in targets {
        if editor.contains_block(target) {
            let sources = bypass::empty_predecessors(editor, target);
            touched.extend((!sources.is_empty()).then_some(target));
            touched.extend(sources);
        }
    }
    touched
}
