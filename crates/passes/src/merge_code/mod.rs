//! `merge-code`: hoists what all arms of a branch start with, and sinks what all arms end with.

mod hoist;
mod merger;
mod records;
mod sink;

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::debug::LocationMerger;
use dbgkeep_ir::edit::Editor;
use hashbrown::HashMap;

use self::merger::Merger;

pub(crate) fn run(editor: &mut Editor<'_>, locations: &mut LocationMerger) {
    let cfg = Cfg::new(editor);
    let mut merger = Merger {
        locations,
        assignments: HashMap::new(),
    };
    // Inner branches first, so that what they share can move on.
    for &block in cfg.reverse_post_order().iter().rev() {
        hoist::from_successors(editor, &cfg, &mut merger, block);
    }
    for &block in cfg.reverse_post_order() {
        sink::from_predecessors(editor, &cfg, &mut merger, block);
    }
    merger.unite_assignments(editor);
}
