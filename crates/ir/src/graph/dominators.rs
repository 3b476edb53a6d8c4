//! The dominator tree, by Lengauer and Tarjan's method with path compression.

use super::Order;
use crate::{Id, IdMap};

/// Which blocks lie on every path from the entry to which.
#[derive(Clone, Debug)]
pub struct DominatorTree<N> {
    nodes: IdMap<N, Option<TreeNode<N>>>,
    pre_order: Vec<N>,
}

/// A block's subtree is `pre_order[start..start + size]`.
#[derive(Clone, Copy, Debug)]
struct TreeNode<N> {
    parent: Option<N>,
    start: u32,
    size: u32,
}

impl<N: Id> DominatorTree<N> {
    pub(crate) fn new<'a>(order: &'a Order<N>, predecessors: impl Fn(N) -> &'a [N]) -> Self {
        let parents = immediate_dominators(order, predecessors);
        let mut sizes = vec![1_u32; parents.len()];
        for index in (1..parents.len()).rev() {
            sizes[parents[index]] += sizes[index];
        }
        let mut nodes = IdMap::filled(order.discovery_index.len(), None);
        let mut pre_order = order.reverse_post_order.clone();
        let mut next_start = vec![0_u32; parents.len()];
        for (index, &(block, _)) in order.discovered.iter().enumerate() {
            let (start, size) = (next_start[parents[index]], sizes[index]);
            next_start[parents[index]] += size;
            next_start[index] = start + 1;
            let parent = (index > 0).then(|| order.discovered[parents[index]].0);
            nodes[block] = Some(TreeNode {
                parent,
                start,
                size,
            });
            pre_order[start as usize] = block;
        }
        Self { nodes, pre_order }
    }

    /// The nearest other block that dominates `block`. The entry and unreachable blocks have none.
    pub fn immediate(&self, block: N) -> Option<N> {
        self.node(block)?.parent
    }

    /// Whether every path from the entry to `block` passes `dominator`.
    ///
    /// A block dominates itself, and as in LLVM, every block dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, dominator: N, block: N) -> bool {
        match (self.node(dominator), self.node(block)) {
            (Some(above), Some(below)) => below.start.wrapping_sub(above.start) < above.size,
            (_, below) => below.is_none(),
        }
    }

    /// The reachable blocks, each directly followed by all that it dominates.
    pub fn pre_order(&self) -> &[N] {
        &self.pre_order
    }

    /// `block` and the reachable blocks that it dominates, in pre-order.
    pub fn subtree(&self, block: N) -> &[N] {
        self.node(block).map_or(&[], |node| {
            &self.pre_order[node.start as usize..][..node.size as usize]
        })
    }

    #[inline]
    fn node(&self, block: N) -> Option<TreeNode<N>> {
        *self.nodes.get(block)?
    }
}

/// Blocks are named by their index of discovery. The entry is its own dominator.
fn immediate_dominators<'a, N: Id>(
    order: &'a Order<N>,
    predecessors: impl Fn(N) -> &'a [N],
) -> Vec<usize> {
    let count = order.discovered.len();
    let mut forest = Forest::new(order);
    let mut dominators = vec![0; count];
    // The blocks that have each block as their semidominator, as linked lists that end in 0.
    let (mut first_waiting, mut next_waiting) = (vec![0; count], vec![0; count]);
    for index in (1..count).rev() {
        let (block, parent) = order.discovered[index];
        let sources = predecessors(block).iter();
        for source in sources.filter_map(|&source| order.discovery_index[source]) {
            let best = forest.best_on_path(source as usize, index + 1);
            forest.semidominators[index] =
                forest.semidominators[index].min(forest.semidominators[best]);
        }
        let semidominator = forest.semidominators[index];
        next_waiting[index] = std::mem::replace(&mut first_waiting[semidominator], index);
        let mut waiting = std::mem::take(&mut first_waiting[parent as usize]);
        while waiting != 0 {
            let best = forest.best_on_path(waiting, index);
            let is_deferred = forest.semidominators[best] < forest.semidominators[waiting];
            dominators[waiting] = if is_deferred { best } else { parent as usize };
            waiting = next_waiting[waiting];
        }
    }
    for index in 1..count {
        if dominators[index] != forest.semidominators[index] {
            dominators[index] = dominators[dominators[index]];
        }
    }
    dominators
}

/// The part of the search tree that has been processed.
struct Forest {
    semidominators: Vec<usize>,
    ancestors: Vec<usize>,
    best: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    fn new<N>(order: &Order<N>) -> Self {
        let identity: Vec<usize> = (0..order.discovered.len()).collect();
        Self {
            ancestors: order
                .discovered
                .iter()
                .map(|node| node.1 as usize)
                .collect(),
            semidominators: identity.clone(),
            best: identity,
            path: Vec::new(),
        }
    }

    /// The block with the least semidominator among `block` and its ancestors from `first_linked` on.
    fn best_on_path(&mut self, block: usize, first_linked: usize) -> usize {
        let mut top = block;
        while self.ancestors[top] >= first_linked {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestors[below];
            if self.semidominators[self.best[above]] < self.semidominators[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.best[block]
    }
}
