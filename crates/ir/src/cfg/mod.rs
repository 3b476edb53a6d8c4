//! The control-flow graph and what follows from it: order, reachability, dominance.
//!
//! Each analysis is a snapshot that does not follow later edits. None recurses.

mod dominators;
mod frontiers;

pub use dominators::Dominators;
pub use frontiers::Frontiers;

use crate::{BlockId, Body, IdMap, Predecessors};

/// The edges of a body, and the blocks that its entry reaches.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: Predecessors,
    reverse_post_order: Vec<BlockId>,
    /// The reachable blocks as a depth-first search finds them, each with its parent's index.
    discovered: Vec<(BlockId, u32)>,
    discovery_index: IdMap<BlockId, Option<u32>>,
}

impl Cfg {
    /// Reads the edges. It does not follow later edits.
    pub fn new(body: &Body) -> Self {
        let mut cfg = Self {
            predecessors: body.predecessors(),
            reverse_post_order: Vec::new(),
            discovered: Vec::new(),
            discovery_index: IdMap::filled(body.block_capacity(), None),
        };
        let mut stack = Vec::new();
        if let Some(entry) = body.entry_block() {
            stack.push((cfg.discover(entry, 0), body.successors(entry)));
        }
        while let Some((index, successors)) = stack.last_mut() {
            let index = *index;
            match successors.find(|&next| !cfg.is_reachable(next)) {
                Some(next) => stack.push((cfg.discover(next, index), body.successors(next))),
                None => {
                    let finished = cfg.discovered[index as usize].0;
                    cfg.reverse_post_order.push(finished);
                    stack.pop();
                }
            }
        }
        cfg.reverse_post_order.reverse();
        cfg
    }

    /// The reachable blocks, each before its successors unless the edge closes a loop.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.reverse_post_order
    }

    /// Whether a path leads from the entry to `block`. False for a block that was made later.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        matches!(self.discovery_index.get(block), Some(Some(_)))
    }

    /// One for each edge into `block`, unreachable ones included.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    fn discover(&mut self, block: BlockId, parent: u32) -> u32 {
        let index = self.discovered.len() as u32;
        self.discovered.push((block, parent));
        self.discovery_index[block] = Some(index);
        index
    }
}
