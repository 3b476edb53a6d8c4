//! Which of a variable's records reach a point, in IR and in machine code alike.

use hashbrown::HashSet;

/// A control-flow graph whose entry is block 0.
pub(crate) struct Graph {
    /// Only those that the entry reaches.
    pub predecessors: Vec<Vec<usize>>,
    /// The reachable blocks in reverse post-order.
    pub order: Vec<usize>,
}

impl Graph {
    pub fn new(successors: &[Vec<usize>]) -> Self {
        let mut predecessors = vec![Vec::new(); successors.len()];
        let mut order = Vec::new();
        let mut stack = Vec::from_iter((!successors.is_empty()).then_some((0, 0)));
        while let Some((block, next)) = stack.pop() {
            let Some(&target) = successors[block].get(next) else {
                order.push(block);
                continue;
            };
            stack.push((block, next + 1));
            if target != 0 && predecessors[target].is_empty() {
                stack.push((target, 0));
            }
            predecessors[target].push(block);
        }
        order.reverse();
        Self {
            predecessors,
            order,
        }
    }

    /// The last record on each path into `block`; `None` for a path from the entry that has none.
    pub fn reaching<R>(
        &self,
        block: usize,
        last_in: impl Fn(usize) -> Option<R>,
    ) -> Vec<Option<R>> {
        let mut found = Vec::new();
        let (mut pending, mut seen) = (vec![block], HashSet::new());
        while let Some(block) = pending.pop() {
            if block == 0 {
                found.push(None);
            }
            for &earlier in self.predecessors[block].iter().filter(|&&b| seen.insert(b)) {
                match last_in(earlier) {
                    Some(record) => found.push(Some(record)),
                    None => pending.push(earlier),
                }
            }
        }
        found
    }

    /// Those of `blocks` that a path from the entry reaches before any other of them.
    pub fn first_among(&self, blocks: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut is_open = vec![false; self.predecessors.len()];
        let mut first = Vec::new();
        for &block in &self.order {
            if block == 0
                || self.predecessors[block]
                    .iter()
                    .any(|&earlier| is_open[earlier])
            {
                is_open[block] = !blocks(block);
                first.extend(blocks(block).then_some(block));
            }
        }
        first
    }
}
