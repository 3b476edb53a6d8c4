//! Which blocks run equally often: control equivalence.
//!
//! Two blocks of one loop are in a class if the first dominates the second, and the second follows
//! whenever the first has run. Panics, exceptions that are not caught and other dead ends do not count
//! against that, or no code with a bounds check would have a class.

use dbgkeep_ir::graph::{self, DominatorTree};
use dbgkeep_ir::{Id, IdMap};

use crate::flow::Graph;

/// A block is looked for among so many postdominators, most of which are in an inner loop.
const MAX_STEPS: usize = 64;
/// The root of the reversed graph. The blocks follow it, and then one node for each loop.
const EXIT: usize = 0;

pub struct Classes<N> {
    graph: Graph<N, usize>,
    postdominators: DominatorTree<usize>,
    next: IdMap<N, Option<N>>,
    previous: IdMap<N, Option<N>>,
    heads: IdMap<N, N>,
}

impl<N: Id> Classes<N> {
    pub fn new(successors: impl IntoIterator<Item = Vec<N>>, returns: impl Fn(N) -> bool) -> Self {
        let graph = Graph::new(successors);
        let count = graph.node_count();
        let mut classes = Self {
            postdominators: postdominators(&graph, returns),
            next: IdMap::filled(count, None),
            previous: IdMap::filled(count, None),
            heads: (0..count).map(N::from_index).collect(),
            graph,
        };
        let (graph, tree) = (&classes.graph, &classes.postdominators);
        for &node in graph.order() {
            let later =
                std::iter::successors(tree.immediate(node.index() + 1), |&it| tree.immediate(it));
            let blocks = later.take(MAX_STEPS).filter(|it| (1..=count).contains(it));
            let next = (blocks.map(|it| N::from_index(it - 1)))
                .find(|&it| graph.loops.innermost(it) == graph.loops.innermost(node))
                .filter(|&it| graph.dominates(node, it) && classes.previous[it].is_none());
            if let Some(next) = next {
                (classes.next[node], classes.previous[next]) = (Some(next), Some(node));
                classes.heads[next] = classes.heads[node];
            }
        }
        classes
    }

    /// The first block of the class.
    pub fn head(&self, node: N) -> N {
        self.heads[node]
    }

    pub fn next(&self, node: N) -> Option<N> {
        self.next[node]
    }

    pub fn previous(&self, node: N) -> Option<N> {
        self.previous[node]
    }

    pub fn predecessors(&self, node: N) -> &[N] {
        self.graph.predecessors(node)
    }

    /// Whether `other` runs at some time if `node` does.
    pub fn implies(&self, node: N, other: N) -> bool {
        let follows = self.postdominators.immediate(node.index() + 1).is_some()
            && (self.postdominators).dominates(other.index() + 1, node.index() + 1);
        follows || self.graph.dominates(other, node)
    }
}

/// A back edge leads to wherever its loop is left, so that no block follows from an earlier iteration.
fn postdominators<N: Id>(
    graph: &Graph<N, usize>,
    returns: impl Fn(N) -> bool,
) -> DominatorTree<usize> {
    let count = graph.node_count();
    let mut can_return = IdMap::filled(count, false);
    let mut pending: Vec<N> = graph
        .order()
        .iter()
        .copied()
        .filter(|&it| returns(it))
        .collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut can_return[node], true) {
            pending.extend(graph.predecessors(node));
        }
    }
    let of_loop = |id: usize| 1 + count + id;
    let mut reversed = vec![Vec::new(); of_loop(graph.loops.ids().len())];
    let mut is_left = vec![false; graph.loops.ids().len()];
    for &node in graph.order() {
        let successors = graph.successors(node);
        if returns(node) || successors.is_empty() {
            reversed[EXIT].push(node.index() + 1);
        }
        for &next in successors
            .iter()
            .filter(|&&it| can_return[it] || !can_return[node])
        {
            let repeated = graph
                .loops
                .headed_by(next)
                .filter(|_| graph.is_back_edge(node, next));
            let target = repeated.map_or(next.index() + 1, of_loop);
            reversed[target].push(node.index() + 1);
            for left in graph
                .loops_around(node)
                .take_while(|&it| !graph.contains(it, next))
            {
                reversed[target].push(of_loop(left));
                is_left[left] = true;
            }
        }
    }
    reversed[EXIT].extend(graph.loops.ids().filter(|&it| !is_left[it]).map(of_loop));
    graph::Graph::<usize>::new(reversed).dominators()
}

#[cfg(test)]
mod tests {
    use super::Classes;

    /// The last node returns.
    fn heads(successors: &[&[usize]]) -> Vec<usize> {
        let classes = Classes::new(successors.iter().map(|it| it.to_vec()), |it| {
            it == successors.len() - 1
        });
        (0..successors.len()).map(|it| classes.head(it)).collect()
    }

    #[test]
    fn a_class_spans_branches_loops_and_dead_ends() {
        assert_eq!(heads(&[&[1, 2], &[3], &[3], &[]]), [0, 1, 2, 0]);
        assert_eq!(heads(&[&[1], &[2, 3], &[1], &[]]), [0, 1, 2, 0]);
        assert_eq!(heads(&[&[1, 2], &[], &[]]), [0, 1, 0]);
    }

    #[test]
    fn what_continue_skips_runs_less_often() {
        assert_eq!(heads(&[&[1], &[1, 2], &[1, 3], &[]]), [0, 1, 2, 0]);
        assert_eq!(heads(&[&[1], &[2], &[1, 3], &[]]), [0, 1, 1, 0]);
    }
}
