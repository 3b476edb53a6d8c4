//! Finds the tight loops: those with no suspend, and no call that will outlast inlining.
//!
//! Only there does it cost much to keep the frame up to date, since that stops the optimiser from
//! holding variables in registers and from vectorising.

use dbgkeep_ir::BlockId;
use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::edit::Editor;
use hashbrown::{HashMap, HashSet};

use super::{Callees, Walk};

/// The outermost tight loops.
#[derive(Default)]
pub struct TightLoops {
    pub all: Vec<TightLoop>,
    number_of: HashMap<BlockId, usize>,
    /// The headers of these loops, and of the loops inside them.
    headers: HashSet<BlockId>,
}

pub struct TightLoop {
    /// The only way in. Like each exit, it is an empty block made for the purpose.
    pub preheader: BlockId,
    /// Edges to landing pads have none: nothing in the loop can throw.
    pub exits: Vec<BlockId>,
    /// The blocks that lead into a nested loop.
    pub inner_entries: Vec<BlockId>,
}

impl TightLoops {
    pub fn isolate(editor: &mut Editor<'_>, callees: &Callees, started: BlockId) -> Self {
        let cfg = Cfg::new(editor);
        let dominators = Dominators::new(&cfg);
        let (mut loops, mut walk) = (Self::default(), Walk::new(editor));
        let is_opaque = |&at: &BlockId| {
            !editor
                .insts_in(at)
                .all(|it| callees.is_transparent(editor, it))
        };
        let opaque: HashSet<BlockId> = editor.blocks().filter(is_opaque).collect();
        let mut found: Vec<(Vec<BlockId>, Vec<BlockId>)> = Vec::new();
        for &header in dominators.subtree(started) {
            let (latches, entries): (Vec<BlockId>, Vec<BlockId>) =
                (cfg.predecessors(header).iter())
                    .partition(|&&from| dominators.dominates(header, from));
            if latches.is_empty() {
                continue;
            }
            if let Some(&outer) = loops.number_of.get(&header) {
                found[outer].1.extend(entries);
            } else if entries.len() == 1
                && !is_pad(editor, header)
                && let Some(blocks) = tight_body(&cfg, &mut walk, header, latches, &opaque)
            {
                loops
                    .number_of
                    .extend(blocks.iter().map(|&at| (at, found.len())));
                found.push((blocks, Vec::new()));
            } else {
                continue;
            }
            loops.headers.insert(header);
        }
        for (blocks, inner_entries) in found {
            loops.add(editor, &blocks, inner_entries);
        }
        loops
    }

    /// The index in `all` of the loop that holds `block`.
    pub fn around(&self, block: BlockId) -> Option<usize> {
        self.number_of.get(&block).copied()
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.headers.contains(&block)
    }

    fn add(&mut self, editor: &mut Editor<'_>, blocks: &[BlockId], inner_entries: Vec<BlockId>) {
        let is_outside = |at: &BlockId| self.around(*at) != Some(self.all.len());
        let entry = editor.edges_into(blocks[0]).find(is_outside);
        let preheader = editor.split_edge(entry.expect("a loop is entered"), blocks[0]);
        let mut exits = Vec::new();
        for &from in blocks {
            let mut targets: Vec<BlockId> = editor.successors(from).filter(is_outside).collect();
            targets.retain(|&to| !is_pad(editor, to));
            targets.sort_unstable();
            targets.dedup();
            exits.extend(targets.into_iter().map(|to| editor.split_edge(from, to)));
        }
        self.all.push(TightLoop {
            preheader,
            exits,
            inner_entries,
        });
    }
}

/// The loop's blocks, the header first, unless one of them is opaque.
fn tight_body(
    cfg: &Cfg,
    walk: &mut Walk,
    header: BlockId,
    latches: Vec<BlockId>,
    opaque: &HashSet<BlockId>,
) -> Option<Vec<BlockId>> {
    let mut blocks = vec![header];
    walk.restart(latches.into_iter().chain([header]));
    while let Some(at) = walk.next() {
        if opaque.contains(&at) {
            return None;
        } else if at != header {
            blocks.push(at);
            walk.extend(cfg.predecessors(at).iter().copied());
        }
    }
    Some(blocks)
}

fn is_pad(editor: &Editor<'_>, block: BlockId) -> bool {
    let first = editor.insts_in(block).nth(editor.phis(block).count());
    first.is_some_and(|first| editor[first].op.is_exception_pad())
}
