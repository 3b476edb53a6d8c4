//! The loops of a graph, and how they nest.

use std::ops::Index;

use super::Graph;
use crate::{Id, IdMap};

/// Loops with ids of type `L`, outer ones first. Every cycle lies in one, even in an irreducible graph.
#[derive(Clone, Debug)]
pub struct Loops<N, L> {
    all: IdMap<L, Loop<N, L>>,
    innermost: IdMap<N, Option<L>>,
}

#[derive(Clone, Debug)]
pub struct Loop<N, L> {
    pub header: N,
    /// Those of inner loops included. The header is the first.
    pub nodes: Vec<N>,
    pub parent: Option<L>,
    /// It is entered only at its header.
    pub is_natural: bool,
}

impl<N: Id, L: Id> Loops<N, L> {
    pub fn new(graph: &Graph<N>) -> Self {
        let mut all = IdMap::default();
        let mut innermost = IdMap::filled(graph.node_count(), None);
        for &header in graph.order() {
            let mut pending = graph.predecessors(header).to_vec();
            pending.retain(|&from| graph.is_back_edge(from, header));
            if pending.is_empty() {
                continue;
            }
            let id = L::from_index(all.len());
            let parent = innermost[header].replace(id);
            let (mut nodes, mut is_natural) = (vec![header], true);
            while let Some(node) = pending.pop() {
                if graph.rank(node) < graph.rank(header) {
                    is_natural = false;
                } else if innermost[node].replace(id) != Some(id) {
                    nodes.push(node);
                    pending.extend(graph.predecessors(node));
                }
            }
            all.push(Loop {
                header,
                nodes,
                parent,
                is_natural,
            });
        }
        Self { all, innermost }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (L, &Loop<N, L>)> {
        self.all.iter()
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = L> + use<N, L> {
        self.all.ids()
    }

    pub fn innermost(&self, node: N) -> Option<L> {
        self.innermost[node]
    }

    /// The loop that `node` is the header of.
    pub fn headed_by(&self, node: N) -> Option<L> {
        self.innermost[node].filter(|&id| self.all[id].header == node)
    }

    /// The innermost loop around two loops.
    pub fn common(&self, left: Option<L>, right: Option<L>) -> Option<L> {
        let (mut left, mut right) = (left?, right?);
        while left != right {
            let inner = std::cmp::max_by_key(&mut left, &mut right, |id| id.index());
            *inner = self.all[*inner].parent?;
        }
        Some(left)
    }
}

impl<N, L: Id> Index<L> for Loops<N, L> {
    type Output = Loop<N, L>;

    fn index(&self, id: L) -> &Loop<N, L> {
        &self.all[id]
    }
}
