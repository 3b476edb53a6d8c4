//! The depth-first search from which reachability, order and dominance follow.

use crate::{Id, IdMap};

#[derive(Clone, Debug)]
pub struct Order<N> {
    pub reverse_post_order: Vec<N>,
    /// The reachable nodes as the search finds them, each with its parent's index.
    pub(super) discovered: Vec<(N, u32)>,
    pub(super) discovery_index: IdMap<N, Option<u32>>,
}

impl<N: Id> Order<N> {
    /// Searches a graph whose ids are below `count`.
    pub fn new<I: Iterator<Item = N>>(
        count: usize,
        entry: Option<N>,
        successors: impl Fn(N) -> I,
    ) -> Self {
        let mut order = Self {
            reverse_post_order: Vec::new(),
            discovered: Vec::new(),
            discovery_index: IdMap::filled(count, None),
        };
        let mut stack = Vec::from_iter(entry.map(|it| (order.discover(it, 0), successors(it))));
        while let Some((index, rest)) = stack.last_mut() {
            let index = *index;
            match rest.find(|&next| !order.is_reachable(next)) {
                Some(next) => stack.push((order.discover(next, index), successors(next))),
                None => {
                    let finished = order.discovered[index as usize].0;
                    order.reverse_post_order.push(finished);
                    stack.pop();
                }
            }
        }
        order.reverse_post_order.reverse();
        order
    }

    pub fn node_count(&self) -> usize {
        self.discovery_index.len()
    }

    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        matches!(self.discovery_index.get(node), Some(Some(_)))
    }

    fn discover(&mut self, node: N, parent: u32) -> u32 {
        let index = self.discovered.len() as u32;
        self.discovered.push((node, parent));
        self.discovery_index[node] = Some(index);
        index
    }
}
