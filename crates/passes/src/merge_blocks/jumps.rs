//! Recognises unconditional branches, and blocks that hold nothing else.

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{BlockId, InstId, Op};

/// Where an empty block leads.
pub(super) fn forwards_to(editor: &Editor<'_>, block: BlockId) -> Option<BlockId> {
    let first = editor.insts_in(block).next()?;
    plain_target(editor, first).filter(|&target| target != block)
}

/// The target of an unconditional branch.
pub(crate) fn plain_target(editor: &Editor<'_>, inst: InstId) -> Option<BlockId> {
    match (editor[inst].op, editor.operands(inst)) {
        (Op::Br, [target]) => target.as_block(),
        _ => None,
    }
}
