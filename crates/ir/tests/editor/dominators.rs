//! Dominance on random graphs, against its definition.

use dbgkeep_ir::cfg::{Cfg, Dominators, Frontiers};
use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::graph::{Graph, Loops};
use dbgkeep_ir::{BlockId, Body, Module, Op, TypeId, Value};

fn graph(edges: &[Vec<usize>]) -> (Body, Vec<BlockId>) {
    let (mut module, mut body) = (Module::new(), Body::new(&[]));
    let mut editor = Editor::new(&mut module, &mut body);
    let blocks: Vec<BlockId> = edges.iter().map(|_| editor.add_block("")).collect();
    for (&block, targets) in blocks.iter().zip(edges) {
        let targets: Vec<Value> = targets.iter().map(|&it| blocks[it].into()).collect();
        (editor.at(Position::End(block), None)).insert(Op::IndirectBr, TypeId::VOID, &targets);
    }
    (body, blocks)
}

fn reached_without(edges: &[Vec<usize>], removed: usize) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; edges.len()], vec![0]);
    while let Some(node) = pending.pop() {
        if node != removed && !std::mem::replace(&mut reached[node], true) {
            pending.extend(&edges[node]);
        }
    }
    reached
}

#[test]
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let count = random.usize(2..16);
        let targets = |_| {
            (0..random.usize(..4))
                .map(|_| random.usize(1..count))
                .collect()
        };
        let edges: Vec<Vec<usize>> = (0..count).map(targets).collect();
        let (body, blocks) = graph(&edges);
        let cfg = Cfg::new(&body);
        let dominators = Dominators::new(&cfg);
        let frontiers = Frontiers::new(&cfg, &dominators);
        let reached = reached_without(&edges, count);
        for a in 0..count {
            assert_eq!(cfg.is_reachable(blocks[a]), reached[a]);
            let avoiding = reached_without(&edges, a);
            for b in (0..count).filter(|&b| reached[b]) {
                assert_eq!(
                    dominators.dominates(blocks[a], blocks[b]),
                    !avoiding[b],
                    "{edges:?}"
                );
                let has_edge =
                    (0..count).any(|p| reached[p] && !avoiding[p] && edges[p].contains(&b));
                let is_frontier = has_edge && (a == b || avoiding[b]);
                assert_eq!(
                    frontiers[blocks[a]].contains(&blocks[b]),
                    is_frontier,
                    "{edges:?}"
                );
                let rank = |node: usize| {
                    cfg.reverse_post_order()
                        .iter()
                        .position(|&it| it == blocks[node])
                };
                assert!(avoiding[b] || rank(a) <= rank(b));
            }
        }
    }
}

#[test]
fn a_very_deep_graph_needs_no_deep_stack() {
    let count = 100_000;
    let edges: Vec<Vec<usize>> = (1..=count)
        .map(|next| vec![next.min(count - 1), 1])
        .collect();
    let (body, blocks) = graph(&edges);
    let dominators = Dominators::new(&Cfg::new(&body));
    assert_eq!(
        dominators.immediate(blocks[count - 1]),
        Some(blocks[count - 2])
    );
}

#[test]
fn loops_nest_and_one_with_two_entries_is_not_natural() {
    // 1 to 3 is a loop around the loop of 2. 5 and 6 are a cycle that 4 enters at both.
    let edges: [&[usize]; 8] = [&[1], &[2], &[2, 3], &[1, 4], &[5, 6], &[6], &[5], &[2]];
    let graph = Graph::new(edges.map(|targets| targets.iter().copied()));
    let loops = Loops::<usize, usize>::new(&graph);
    let around: Vec<_> = (0..8).map(|node| loops.innermost(node)).collect();
    assert_eq!(
        around,
        [
            None,
            Some(0),
            Some(1),
            Some(0),
            None,
            Some(2),
            Some(2),
            None
        ]
    );
    let facts = loops.iter().map(|(_, it)| (it.parent, it.is_natural));
    assert_eq!(
        Vec::from_iter(facts),
        [(None, true), (Some(0), true), (None, false)]
    );
    assert_eq!(loops.common(Some(1), Some(0)), Some(0));
    assert_eq!(graph.predecessors(2), [1, 2]);
    assert_eq!(graph.dominators().immediate(6), Some(4));
}
