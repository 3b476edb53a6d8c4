//! Questions about the paths into a node.

use std::hash::Hash;

use hashbrown::{HashMap, HashSet};

use crate::Id;

/// A graph that can be walked backwards from a node.
pub trait Paths<N: Id + Hash> {
    /// The reachable nodes in reverse post-order, so with the entry first.
    fn forward_order(&self) -> &[N];

    fn reachable_predecessors(&self, node: N) -> impl Iterator<Item = N>;

    /// The last event on each path to a point in `node`, or `None` for a path that has none.
    ///
    /// `nearest` is the last event in `node` in front of that point, and `last_in` that of a whole node.
    fn reaching<E>(
        &self,
        node: N,
        nearest: Option<E>,
        last_in: impl Fn(N) -> Option<E>,
    ) -> Vec<Option<E>> {
        if nearest.is_some() {
            return vec![nearest];
        }
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![node], HashSet::new());
        while let Some(node) = pending.pop() {
            if self.forward_order().first() == Some(&node) {
                found.push(None);
            }
            for earlier in self
                .reachable_predecessors(node)
                .filter(|&it| seen.insert(it))
            {
                match last_in(earlier) {
                    None => pending.push(earlier),
                    event => found.push(event),
                }
            }
        }
        found
    }

    /// The marks of those marked nodes that some path from the entry reaches before any other.
    fn first_among<M: Copy>(&self, marks: &HashMap<N, M>) -> Vec<M> {
        let order = self.forward_order();
        let count = order.iter().map(|node| node.index() + 1).max();
        let (mut is_passed, mut first) = (vec![false; count.unwrap_or(0)], Vec::new());
        for (rank, &node) in order.iter().enumerate() {
            if rank == 0
                || self
                    .reachable_predecessors(node)
                    .any(|it| is_passed[it.index()])
            {
                match marks.get(&node) {
                    Some(&mark) => first.push(mark),
                    None => is_passed[node.index()] = true,
                }
            }
        }
        first
    }
}
