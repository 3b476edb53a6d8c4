//! Order, dominators and loops of a control-flow graph whose entry is node 0.

use crate::term::LoopSet;

const UNREACHED: usize = usize::MAX;

pub struct Graph {
    pub successors: Vec<Vec<usize>>,
    /// Only the reachable ones.
    pub predecessors: Vec<Vec<usize>>,
    /// The reachable nodes, in reverse post-order.
    pub order: Vec<usize>,
    rank: Vec<usize>,
    dominator: Vec<usize>,
    /// Outer loops come before inner ones. Every cycle lies in one, even in an irreducible graph.
    pub loops: Vec<Loop>,
    pub innermost: Vec<Option<usize>>,
    /// The loops around each node.
    pub enclosing: Vec<LoopSet>,
}

pub struct Loop {
    pub header: usize,
    pub nodes: Vec<usize>,
    pub parent: Option<usize>,
    /// It is entered only at its header.
    pub is_natural: bool,
}

pub fn loop_bit(index: usize) -> LoopSet {
    1 << (index % 64)
}

impl Graph {
    pub fn new(mut successors: Vec<Vec<usize>>) -> Self {
        let count = successors.len();
        for list in &mut successors {
            list.sort_unstable();
            list.dedup();
        }
        let order = reverse_post_order(&successors);
        let (mut rank, mut predecessors) = (vec![UNREACHED; count], vec![Vec::new(); count]);
        for (position, &node) in order.iter().enumerate() {
            rank[node] = position;
            successors[node]
                .iter()
                .for_each(|&next| predecessors[next].push(node));
        }
        let mut graph = Self {
            successors,
            predecessors,
            order,
            rank,
            dominator: vec![UNREACHED; count],
            loops: Vec::new(),
            innermost: vec![None; count],
            enclosing: vec![0; count],
        };
        graph.find_dominators();
        graph.find_loops();
        graph
    }

    pub fn rank(&self, node: usize) -> usize {
        self.rank[node]
    }

    pub fn is_reachable(&self, node: usize) -> bool {
        self.rank[node] != UNREACHED
    }

    pub fn is_back_edge(&self, from: usize, to: usize) -> bool {
        self.rank[to] <= self.rank[from]
    }

    pub fn dominator(&self, node: usize) -> usize {
        self.dominator[node]
    }

    pub fn dominates(&self, dominator: usize, mut node: usize) -> bool {
        while self.is_reachable(node) && self.rank[node] > self.rank[dominator] {
            node = self.dominator[node];
        }
        node == dominator
    }

    /// The loop that `node` is the header of.
    pub fn headed_by(&self, node: usize) -> Option<usize> {
        self.innermost[node].filter(|&index| self.loops[index].header == node)
    }

    /// The innermost loop around two loops.
    pub fn common_loop(&self, left: Option<usize>, right: Option<usize>) -> Option<usize> {
        let (mut left, mut right) = (left?, right?);
        while left != right {
            let inner = if left > right { &mut left } else { &mut right };
            *inner = self.loops[*inner].parent?;
        }
        Some(left)
    }

    fn find_dominators(&mut self) {
        self.dominator[0] = 0;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in &self.order[1..] {
                let known = self.predecessors[node]
                    .iter()
                    .copied()
                    .filter(|&it| self.dominator[it] != UNREACHED);
                let common = known.reduce(|mut left, mut right| {
                    while left != right {
                        let later = if self.rank[left] > self.rank[right] {
                            &mut left
                        } else {
                            &mut right
                        };
                        *later = self.dominator[*later];
                    }
                    left
                });
                let common = common.unwrap_or(UNREACHED);
                has_changed |= std::mem::replace(&mut self.dominator[node], common) != common;
            }
        }
    }

    fn find_loops(&mut self) {
        for &header in &self.order {
            let is_latch = |from: &usize| self.is_back_edge(*from, header);
            let mut pending: Vec<_> = self.predecessors[header]
                .iter()
                .copied()
                .filter(is_latch)
                .collect();
            if pending.is_empty() {
                continue;
            }
            let index = self.loops.len();
            let parent = self.innermost[header].replace(index);
            let (mut nodes, mut is_natural) = (vec![header], true);
            while let Some(node) = pending.pop() {
                if self.rank[node] < self.rank[header] {
                    is_natural = false;
                } else if self.innermost[node].replace(index) != Some(index) {
                    nodes.push(node);
                    pending.extend(&self.predecessors[node]);
                }
            }
            nodes
                .iter()
                .for_each(|&node| self.enclosing[node] |= loop_bit(index));
            self.loops.push(Loop {
                header,
                nodes,
                parent,
                is_natural,
            });
        }
    }
}

fn reverse_post_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut is_seen = vec![false; successors.len()];
    let (mut order, mut stack) = (Vec::new(), vec![(0, successors[0].iter().rev())]);
    is_seen[0] = true;
    while let Some((node, rest)) = stack.last_mut() {
        match rest.next() {
            Some(&next) if !std::mem::replace(&mut is_seen[next], true) => {
                stack.push((next, successors[next].iter().rev()))
            }
            Some(_) => {}
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
