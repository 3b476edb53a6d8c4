//! A graph that owns its edges.

use std::hash::Hash;

use smallvec::SmallVec;

use super::paths::Paths;
use super::{DominatorTree, Order};
use crate::{Id, IdMap};

type Edges<N> = IdMap<N, SmallVec<[N; 4]>>;

/// A control-flow graph whose entry is its first node.
#[derive(Clone, Debug)]
pub struct Graph<N> {
    successors: Edges<N>,
    predecessors: Edges<N>,
    order: Order<N>,
    ranks: IdMap<N, Option<u32>>,
}

impl<N: Id> Graph<N> {
    /// Takes the successors of each node in turn.
    pub fn new(successors: impl IntoIterator<Item = impl IntoIterator<Item = N>>) -> Self {
        let mut successors: Edges<N> = successors.into_iter().map(SmallVec::from_iter).collect();
        for targets in successors.values_mut() {
            targets.sort_unstable_by_key(|node| node.index());
            targets.dedup();
        }
        let count = successors.len();
        // Taking the last successor first keeps the order close to the layout.
        let last_first = |node| successors[node].iter().rev().copied();
        let order = Order::new(count, successors.ids().next(), last_first);
        let mut predecessors: Edges<N> = IdMap::filled(count, SmallVec::new());
        let mut ranks = IdMap::filled(count, None);
        for (rank, &node) in (0..).zip(&order.reverse_post_order) {
            ranks[node] = Some(rank);
            for &next in &successors[node] {
                predecessors[next].push(node);
            }
        }
        Self {
            successors,
            predecessors,
            order,
            ranks,
        }
    }

    /// Unreachable nodes count too.
    pub fn node_count(&self) -> usize {
        self.successors.len()
    }

    /// Sorted, and each only once.
    pub fn successors(&self, node: N) -> &[N] {
        &self.successors[node]
    }

    /// Only the reachable ones, in reverse post-order.
    pub fn predecessors(&self, node: N) -> &[N] {
        &self.predecessors[node]
    }

    /// The reachable nodes in reverse post-order.
    pub fn order(&self) -> &[N] {
        &self.order.reverse_post_order
    }

    /// A node's place in [`Self::order`].
    pub fn rank(&self, node: N) -> Option<u32> {
        self.ranks[node]
    }

    pub fn is_reachable(&self, node: N) -> bool {
        self.order.is_reachable(node)
    }

    /// Whether an edge between reachable nodes closes a cycle.
    pub fn is_back_edge(&self, from: N, to: N) -> bool {
        self.ranks[to] <= self.ranks[from]
    }

    pub fn dominators(&self) -> DominatorTree<N> {
        DominatorTree::new(&self.order, |node| self.predecessors(node))
    }

    /// Calls `visit` on nodes until none is left whose predecessor changed, as `visit` reports it.
    ///
    /// Each sweep goes forward, so a node with many predecessors is visited once for them all.
    pub fn settle(&self, mut visit: impl FnMut(N) -> bool) {
        let mut is_stale = vec![true; self.order().len()];
        let mut restart = Some(0);
        while let Some(first) = restart.take() {
            for (rank, &node) in self.order().iter().enumerate().skip(first) {
                if std::mem::take(&mut is_stale[rank]) && visit(node) {
                    for next in self.successors[node]
                        .iter()
                        .filter_map(|&it| self.ranks[it])
                    {
                        let next = next as usize;
                        is_stale[next] = true;
                        if next <= rank {
                            restart = Some(restart.map_or(next, |other: usize| other.min(next)));
                        }
                    }
                }
            }
        }
    }
}

impl<N: Id + Hash> Paths<N> for Graph<N> {
    fn forward_order(&self) -> &[N] {
        self.order()
    }

    fn reachable_predecessors(&self, node: N) -> impl Iterator<Item = N> {
        self.predecessors(node).iter().copied()
    }
}
