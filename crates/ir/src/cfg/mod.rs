//! The control-flow graph of a body, with its predecessors in LLVM's order.
//!
//! Each analysis is a snapshot that does not follow later edits. The algorithms are in `graph`.

mod frontiers;

pub use frontiers::Frontiers;

use crate::graph::{DominatorTree, Order, Paths};
use crate::{BlockId, Body, Predecessors};

/// The edges of a body, and the blocks that its entry reaches.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: Predecessors,
    order: Order<BlockId>,
}

impl Cfg {
    /// Reads the edges. It does not follow later edits.
    pub fn new(body: &Body) -> Self {
        let successors = |block| body.successors(block);
        Self {
            predecessors: body.predecessors(),
            order: Order::new(body.block_capacity(), body.entry_block(), successors),
        }
    }

    /// The reachable blocks, each before its successors unless the edge closes a loop.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.order.reverse_post_order
    }

    /// Whether a path leads from the entry to `block`. False for a block that was made later.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.order.is_reachable(block)
    }

    /// One for each edge into `block`, unreachable ones included.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }
}

#[doc(hidden)]
impl Paths<BlockId> for Cfg {
    fn forward_order(&self) -> &[BlockId] {
        self.reverse_post_order()
    }

    fn reachable_predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        (self.predecessors(block).iter().copied()).filter(|&it| self.is_reachable(it))
    }
}

/// Which blocks lie on every path from the entry to which.
#[derive(Clone, Debug)]
pub struct Dominators {
    tree: DominatorTree<BlockId>,
}

impl Dominators {
    /// Computes the tree. It does not follow later edits.
    pub fn new(cfg: &Cfg) -> Self {
        Self {
            tree: DominatorTree::new(&cfg.order, |it| cfg.predecessors(it)),
        }
    }

    /// The nearest other block that dominates `block`. The entry and unreachable blocks have none.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.tree.immediate(block)
    }

    /// Whether every path from the entry to `block` passes `dominator`.
    ///
    /// A block dominates itself, and as in LLVM, every block dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.tree.dominates(dominator, block)
    }

    /// The reachable blocks, each directly followed by all that it dominates.
    pub fn pre_order(&self) -> &[BlockId] {
        self.tree.pre_order()
    }

    /// `block` and the reachable blocks that it dominates, in pre-order.
    pub fn subtree(&self, block: BlockId) -> &[BlockId] {
        self.tree.subtree(block)
    }
}
