//! Dominance frontiers: where paths from a block first meet paths that avoid it.

use std::ops::Index;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::{Cfg, Dominators};
use crate::{BlockId, IdMap};

/// Each block's dominance frontier: `frontiers[block]`.
#[derive(Clone, Debug)]
pub struct Frontiers(IdMap<BlockId, SmallVec<[BlockId; 4]>>);

impl Frontiers {
    /// The work is proportional to the size of the result.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut frontiers = Self(IdMap::filled(cfg.order.node_count(), SmallVec::new()));
        for &join in cfg.reverse_post_order() {
            let stop = dominators.immediate(join);
            for &source in cfg.predecessors(join) {
                let mut next = Some(source).filter(|&source| cfg.is_reachable(source));
                while let Some(block) = next.filter(|_| next != stop) {
                    if frontiers.0[block].last() == Some(&join) {
                        break;
                    }
                    frontiers.0[block].push(join);
                    next = dominators.immediate(block);
                }
            }
        }
        frontiers
    }

    /// The blocks that need a phi for a variable that is assigned in `assigning`.
    pub fn iterated(&self, assigning: impl IntoIterator<Item = BlockId>) -> Vec<BlockId> {
        let mut pending: Vec<BlockId> = assigning.into_iter().collect();
        let (mut joins, mut seen) = (Vec::new(), HashSet::new());
        while let Some(block) = pending.pop() {
            for &join in self[block].iter().filter(|&&join| seen.insert(join)) {
                joins.push(join);
                pending.push(join);
            }
        }
        joins
    }
}

impl Index<BlockId> for Frontiers {
    type Output = [BlockId];

    fn index(&self, block: BlockId) -> &[BlockId] {
        &self.0[block]
    }
}
