//! A control-flow graph together with its dominators and loops.

use std::ops::Deref;

use dbgkeep_ir::graph::{self, DominatorTree, Loops};

use crate::term::LoopSet;

pub struct Graph {
    edges: graph::Graph<usize>,
    pub dominators: DominatorTree<usize>,
    pub loops: Loops<usize, usize>,
    /// The loops around each node.
    pub enclosing: Vec<LoopSet>,
}

pub fn loop_bit(index: usize) -> LoopSet {
    1 << (index % 64)
}

impl Graph {
    pub fn new(successors: Vec<Vec<usize>>) -> Self {
        let edges = graph::Graph::new(successors);
        let loops = Loops::new(&edges);
        let mut enclosing = vec![0; edges.node_count()];
        for (index, found) in loops.iter() {
            (found.nodes.iter()).for_each(|&node| enclosing[node] |= loop_bit(index));
        }
        Self {
            dominators: edges.dominators(),
            edges,
            loops,
            enclosing,
        }
    }

    pub fn dominates(&self, dominator: usize, node: usize) -> bool {
        node == dominator || self.is_reachable(node) && self.dominators.dominates(dominator, node)
    }
}

impl Deref for Graph {
    type Target = graph::Graph<usize>;

    fn deref(&self) -> &Self::Target {
        &self.edges
    }
}
