//! A control-flow graph together with its dominators and loops.

use std::ops::Deref;

use dbgkeep_ir::graph::{self, DominatorTree, Loops};
use dbgkeep_ir::{Id, IdMap};

use crate::term::LoopSet;

pub struct Graph<N, L> {
    edges: graph::Graph<N>,
    pub dominators: DominatorTree<N>,
    pub loops: Loops<N, L>,
    /// The loops around each node.
    pub enclosing: IdMap<N, LoopSet>,
}

pub fn loop_bit(id: impl Id) -> LoopSet {
    1 << (id.index() % 64)
}

impl<N: Id, L: Id> Graph<N, L> {
    pub fn new(successors: impl IntoIterator<Item = Vec<N>>) -> Self {
        let edges = graph::Graph::new(successors);
        let loops = Loops::new(&edges);
        let mut enclosing = IdMap::filled(edges.node_count(), 0);
        for (id, found) in loops.iter() {
            (found.nodes.iter()).for_each(|&node| enclosing[node] |= loop_bit(id));
        }
        Self {
            dominators: edges.dominators(),
            edges,
            loops,
            enclosing,
        }
    }

    pub fn dominates(&self, dominator: N, node: N) -> bool {
        node == dominator || self.is_reachable(node) && self.dominators.dominates(dominator, node)
    }

    /// For each node, whether every way to it passes a gate.
    pub fn only_behind(&self, is_gate: impl Fn(N) -> bool) -> IdMap<N, bool> {
        let (mut is_behind, mut pending) = (
            IdMap::filled(self.node_count(), true),
            vec![N::from_index(0)],
        );
        while let Some(node) = pending.pop() {
            if !is_gate(node) && std::mem::take(&mut is_behind[node]) {
                pending.extend(self.successors(node));
            }
        }
        is_behind
    }

    /// The innermost comes first.
    pub fn loops_around(&self, node: N) -> impl Iterator<Item = L> {
        std::iter::successors(self.loops.innermost(node), |&it| self.loops[it].parent)
    }

    pub fn contains(&self, id: L, node: N) -> bool {
        self.enclosing[node] & loop_bit(id) != 0 && self.loops_around(node).any(|it| it == id)
    }

    /// The nodes from which a loop goes round.
    pub fn latches(&self, id: L) -> impl Iterator<Item = N> {
        let header = self.loops[id].header;
        let predecessors = self.predecessors(header).iter().copied();
        predecessors.filter(move |&it| self.is_back_edge(it, header))
    }

    /// Whether a loop cannot go round without passing `node`.
    pub fn is_in_every_iteration(&self, id: L, node: N) -> bool {
        self.contains(id, node) && self.latches(id).all(|it| self.dominates(node, it))
    }
}

impl<N, L> Deref for Graph<N, L> {
    type Target = graph::Graph<N>;

    fn deref(&self) -> &Self::Target {
        &self.edges
    }
}
