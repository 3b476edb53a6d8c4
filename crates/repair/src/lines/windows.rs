//! Where the code is when the source starts on a line.
//!
//! A *window* is a run of instructions between two anchors. The windows of a line run, between them,
//! once each time that the source reaches it: there is one next to each instance of the nearest
//! anchor in the line's class. In a window, all earlier calls and stores have been made, and no later one.

use hashbrown::HashMap;

use super::anchors::Anchors;
use super::classes::Classes;
use super::table::Table;
use crate::check::Landmark;
use crate::ids::{BlockId, InstructionId, NodeId};
use crate::only::only;
use crate::position::Line;
use crate::source::{Event, Operation};

/// Bounds each search, for an anchor in the source and for a window's end in the code.
const MAX_STEPS: usize = 256;

/// In the order in which they run.
pub type Window = Vec<InstructionId>;

pub struct Windows<'w, 'r, 'a> {
    anchors: &'w Anchors<'r, 'a>,
    source: Classes<NodeId>,
    machine: Classes<BlockId>,
    /// The anchors of each class of the code.
    members: HashMap<BlockId, Vec<InstructionId>>,
    /// The places in the source's order of the nodes whose calls and stores are anchors, sorted.
    effects: Vec<u32>,
}

impl<'w, 'r, 'a> Windows<'w, 'r, 'a> {
    pub fn new(anchors: &'w Anchors<'r, 'a>) -> Self {
        let (source, code) = (anchors.source, anchors.analysis.code);
        let edges =
            (source.nodes.values().iter()).map(|node| node.edges.iter().map(|it| it.to).collect());
        let returns = |node| matches!(source.end_of(node), Some(Event::Return(_)));
        let blocks = anchors.analysis.machine.block_states.ids();
        let leaves = |block| {
            code.last_in(block).is_some_and(|it| {
                let last = &code.instructions[it];
                last.is_return() || code.is_call_or_tail_call(it) && !last.is_call()
            })
        };
        let machine = Classes::new(blocks.map(|it| code.graph.successors(it).to_vec()), leaves);
        let mut members = HashMap::<_, Vec<_>>::new();
        for id in code
            .instructions
            .ids()
            .filter(|&it| anchors.at[it].is_some())
        {
            members
                .entry(machine.head(code.block_of(id)))
                .or_default()
                .push(id);
        }
        let effects = anchors
            .at
            .iter()
            .filter(|it| code.makes_call(it.0) || !code.is_branch(it.0));
        let mut effects =
            Vec::from_iter(effects.filter_map(|it| Some(source.order[(*it.1)?.node])));
        effects.sort_unstable();
        Self {
            anchors,
            effects,
            source: Classes::new(edges, returns),
            machine,
            members,
        }
    }

    /// Each way to find all the windows of one start of a line, the surest first.
    pub fn of(
        &self,
        table: &Table,
        line: Line,
        start: Operation,
    ) -> impl Iterator<Item = Vec<Window>> {
        let ways = [
            Self::before_next_anchor,
            Self::after_last_anchor,
            Self::in_arm,
            Self::in_iteration,
        ];
        (ways.into_iter())
            .filter_map(move |way| way(self, table, line, start))
            .filter(|it| !it.is_empty())
    }

    fn before_next_anchor(
        &self,
        table: &Table,
        line: Line,
        start: Operation,
    ) -> Option<Vec<Window>> {
        let mut nodes = std::iter::successors(Some(start.node), |&it| {
            self.source
                .next(it)
                .filter(|&next| self.is_quiet_between(it, next))
        })
        .take(MAX_STEPS);
        let (_, instances) = nodes.find_map(|node| {
            let index = if node == start.node { start.index } else { 0 };
            self.anchors
                .instances
                .range(Operation { node, index }..)
                .next()
                .filter(|it| it.0.node == node)
        })?;
        instances
            .iter()
            .map(|&it| self.ending_at(table, line, it))
            .collect()
    }

    fn after_last_anchor(
        &self,
        table: &Table,
        line: Line,
        start: Operation,
    ) -> Option<Vec<Window>> {
        let code = self.anchors.analysis.code;
        let mut nodes = std::iter::successors(Some(start.node), |&it| {
            self.source
                .previous(it)
                .filter(|&previous| self.is_quiet_between(previous, it))
        })
        .take(MAX_STEPS);
        let mut first = start.node;
        let found = nodes.find_map(|node| {
            first = node;
            let index = if node == start.node {
                start.index
            } else {
                u32::MAX
            };
            self.anchors
                .instances
                .range(..Operation { node, index })
                .next_back()
                .filter(|it| it.0.node == node)
        });
        let Some((_, instances)) = found else {
            // A coroutine is not entered at the start of its source.
            let is_first = first == NodeId::ENTRY && self.anchors.analysis.id.is_some();
            return is_first.then(|| vec![self.starting_at(table, line, BlockId::ENTRY, None)]);
        };
        Some(
            instances
                .iter()
                .map(|&it| self.starting_at(table, line, code.block_of(it), Some(it)))
                .collect(),
        )
    }

    /// Whether the branches and loops between two nodes of one class have no anchor that is a call or a store.
    /// Otherwise the code on their other side is no window of the line: memory has changed by then.
    fn is_quiet_between(&self, earlier: NodeId, later: NodeId) -> bool {
        let order = &self.anchors.source.order;
        let next = self.effects.partition_point(|&it| it <= order[earlier]);
        self.effects.get(next).is_none_or(|&it| it >= order[later])
    }

    /// For an arm without anchors: the one arm of each instance of its branch that has code of the line.
    fn in_arm(&self, table: &Table, line: Line, start: Operation) -> Option<Vec<Window>> {
        let (code, source) = (self.anchors.analysis.code, self.anchors.source);
        let &[fork] = self.source.predecessors(self.source.head(start.node)) else {
            return None;
        };
        // A call in front of the line is no anchor, so it may have been merged into one behind the arm.
        let previous = |&node: &NodeId| self.source.previous(node);
        let earlier = std::iter::successors(previous(&start.node), previous);
        if earlier
            .take(MAX_STEPS)
            .any(|it| source.call_in(it).is_some())
        {
            return None;
        }
        let depth = source.graph.loops_around(start.node).count();
        let arm = |&branch: &InstructionId| {
            let arms = code
                .graph
                .successors(code.block_of(branch))
                .iter()
                .filter(|&&it| {
                    code.graph.predecessors(it).len() == 1
                        && code.graph.loops_around(it).count() == depth
                });
            let windows = arms.map(|&it| self.starting_at(table, line, it, None));
            only(windows.filter(|window| window.iter().any(|&it| table.on(it, line).is_some())))
        };
        let instances = self.anchors.instances.get(&source.last_operation(fork))?;
        instances.iter().map(arm).collect()
    }

    /// For the body of a loop whose only anchor is its test, if that is the only loop that runs it.
    /// The window opens the iteration, so the line must come before its calls and stores.
    fn in_iteration(&self, table: &Table, line: Line, start: Operation) -> Option<Vec<Window>> {
        let (code, graph) = (self.anchors.analysis.code, &self.anchors.source.graph);
        let own = graph
            .loops
            .innermost(start.node)
            .filter(|&it| graph.is_in_every_iteration(it, start.node))
            .filter(|&it| self.is_quiet_between(graph.loops[it].header, start.node))?;
        let test = self.anchors.source.last_operation(graph.loops[own].header);
        let &[test] = &self.anchors.instances.get(&test)?[..] else {
            return None;
        };
        let id = code.graph.loops.innermost(code.block_of(test))?;
        let is_rotated = code.graph.latches(id).any(|it| it == code.block_of(test));
        (self.anchors.relation.route.pairs[id])
            .filter(|it| it.source_loop == own && it.is_counted && is_rotated)?;
        Some(vec![self.starting_at(
            table,
            line,
            code.graph.loops[id].header,
            None,
        )])
    }

    /// `None` if a call of the line has been made by then, which may be any of its calls.
    fn ending_at(&self, table: &Table, line: Line, anchor: InstructionId) -> Option<Window> {
        let (analysis, code) = (self.anchors.analysis, self.anchors.analysis.code);
        let earlier = |&block: &BlockId| {
            self.machine.previous(block).filter(|&it| {
                code.graph.successors(it).contains(&block)
                    || code
                        .last_in(it)
                        .is_some_and(|it| table.on(it, line).is_some())
            })
        };
        let blocks = std::iter::successors(earlier(&code.block_of(anchor)), earlier);
        let before = code
            .before(anchor)
            .chain(blocks.flat_map(|it| code.instructions_in(it).rev()));
        let mut window = vec![anchor];
        for id in before.take(MAX_STEPS) {
            let is_own = table.on(id, line).is_some();
            let is_in_prologue = code.instructions[id].address() < analysis.function.body
                && code
                    .graph
                    .dominates(code.block_of(id), code.block_of(anchor));
            match self.anchors.relation.route.landmarks[id] {
                Landmark::StrayCall | Landmark::UnmatchedCall if is_own => return None,
                _ if self.anchors.at[id].is_some()
                    || self.anchors.has_effect[id] && !is_own
                    || is_in_prologue =>
                {
                    break;
                }
                _ => window.push(id),
            }
        }
        window.reverse();
        Some(window)
    }

    /// From the start of a block, or from behind one of its instructions.
    fn starting_at(
        &self,
        table: &Table,
        line: Line,
        block: BlockId,
        after: Option<InstructionId>,
    ) -> Window {
        let (analysis, code) = (self.anchors.analysis, self.anchors.analysis.code);
        let blocks = std::iter::successors(self.machine.next(block), |&it| self.machine.next(it));
        let first = code.instructions_in(block).filter(|&it| Some(it) > after);
        let mut window = Window::new();
        for id in first
            .chain(blocks.flat_map(|it| code.instructions_in(it)))
            .take(MAX_STEPS)
        {
            let is_last = self.anchors.at[id].is_some() || code.is_call_or_tail_call(id);
            if code.instructions[id].address() >= analysis.function.body
                && (!is_last || table.on(id, line).is_some())
            {
                window.push(id);
            }
            if is_last {
                break;
            }
        }
        window
    }

    /// Whether an instruction of a line runs wherever some earlier point of the source is reached, from
    /// which the line need not follow. With `needs_branch`, the code must have yet to decide that.
    pub fn is_hoisted(&self, id: InstructionId, needs_branch: bool) -> bool {
        let (analysis, source) = (self.anchors.analysis, self.anchors.source);
        let (code, points) = (analysis.code, analysis.points_at(id));
        let nodes = || points.iter().map(|&it| source.points[it].node);
        let class = self.machine.head(code.block_of(id));
        let members = self.members.get(&class).map_or(&[][..], Vec::as_slice);
        let near = members
            .partition_point(|&it| it < id)
            .saturating_sub(MAX_STEPS / 8);
        let anchors = || {
            let near = members[near..].iter().take(MAX_STEPS / 4);
            near.filter_map(|&it| Some((it, self.anchors.at[it]?.node)))
        };
        let is_above = |anchor| nodes().all(|it| source.graph.dominates(anchor, it));
        let is_ahead = |it: InstructionId| {
            code.is_branch(it) && code.graph.dominates(code.block_of(id), code.block_of(it))
        };
        // The test at the bottom of a rotated loop is that of the next iteration.
        let ends_iteration = |it: InstructionId| {
            let (graph, block) = (&code.graph, code.block_of(it));
            let is_latch = |id| graph.latches(id).any(|it| it == block);
            code.is_branch(it) && graph.loops.innermost(block).is_some_and(is_latch)
        };
        let is_at_entry = class == BlockId::ENTRY && analysis.id.is_some();
        let is_implied = |anchor| nodes().any(|it| self.source.implies(anchor, it));
        let is_justified = self.anchors.at[id].is_some()
            || anchors().any(|it| is_implied(it.1))
            || is_at_entry && is_implied(NodeId::ENTRY);
        !points.is_empty()
            && !is_justified
            && (anchors().any(|(it, anchor)| {
                is_above(anchor) && !ends_iteration(it) && (is_ahead(it) || !needs_branch)
            }) || is_at_entry && !needs_branch)
    }
}
