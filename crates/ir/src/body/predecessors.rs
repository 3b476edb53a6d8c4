//! Each block's predecessors, in LLVM's order.
//!
//! In LLVM that is the order of the block's use list, which the text shows only in the `; preds`
//! comment. Edges that the comment names keep its order through any edit. Others come first, the
//! last in the layout leading, as they would had LLVM just read the function.

use std::ops::Index;

use crate::span::Span;
use crate::{BlockId, Body, IdMap};

/// A snapshot: it does not follow later edits. A block appears once for each of its edges.
#[derive(Clone, Debug)]
pub struct Predecessors {
    spans: IdMap<BlockId, Span>,
    edges: Vec<BlockId>,
}

impl Index<BlockId> for Predecessors {
    type Output = [BlockId];

    #[inline]
    fn index(&self, block: BlockId) -> &[BlockId] {
        &self.edges[self.spans[block].range()]
    }
}

impl Body {
    /// Works out the predecessors of every block, in one pass over the body.
    pub fn predecessors(&self) -> Predecessors {
        let mut result = self.predecessors_latest_first();
        let mut unplaced = IdMap::filled(self.block_capacity(), 0_u32);
        for block in self.blocks() {
            let edges = &mut result.edges[result.spans[block].range()];
            let order = &self.predecessor_orders[self.blocks[block].predecessor_order.range()];
            if edges.len() > 1 && !order.is_empty() && order != edges {
                follow_order(edges, order, &mut unplaced);
            }
        }
        result
    }

    /// Lets `new` take the place of `old` in the order of `block`'s predecessors.
    #[doc(hidden)]
    pub fn rename_predecessor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let order = &mut self.predecessor_orders[self.blocks[block].predecessor_order.range()];
        order
            .iter_mut()
            .filter(|edge| **edge == old)
            .for_each(|edge| *edge = new);
    }

    fn predecessors_latest_first(&self) -> Predecessors {
        let mut spans = IdMap::filled(self.block_capacity(), Span::default());
        for successor in self.blocks().flat_map(|block| self.successors(block)) {
            spans[successor].length += 1;
        }
        // Each span starts at its end and moves back as it fills.
        let mut total = 0;
        for span in spans.values_mut() {
            total += span.length;
            span.start = total;
        }
        let mut edges = vec![BlockId::at(0); total as usize];
        for block in self.blocks() {
            for successor in self.successors(block) {
                spans[successor].start -= 1;
                edges[spans[successor].start as usize] = block;
            }
        }
        Predecessors { spans, edges }
    }
}

/// Moves the edges that `order` names to the end, in that order. `unplaced` is all zero
/// before and after.
fn follow_order(edges: &mut [BlockId], order: &[BlockId], unplaced: &mut IdMap<BlockId, u32>) {
    edges.iter().for_each(|&edge| unplaced[edge] += 1);
    let mut take = |edge: &BlockId| {
        let is_left = unplaced[*edge] > 0;
        unplaced[*edge] -= u32::from(is_left);
        is_left
    };
    let named: Vec<BlockId> = order.iter().copied().filter(&mut take).collect();
    let others: Vec<BlockId> = edges.iter().copied().filter(&mut take).collect();
    edges.copy_from_slice(&[others, named].concat());
}
