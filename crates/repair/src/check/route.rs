//! Checks the proposed landmarks and loops, which say where the source is as the code runs.
//!
//! The danger is a *silent* iteration: one that the source makes while the code passes no landmark,
//! as in a loop that was unrolled, vectorised or deleted. A walk allows for those, unless every way
//! round the loop makes a matched call, or the loop is *paired* with one of the code's.

use dbgkeep_ir::IdMap;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::hoisted::overtaken_branches;
use crate::analysis::Analysis;
use crate::ids::{BlockId, InstructionId, MachineLoopId, NodeId, PointId, SourceLoopId};
use crate::machine::{Link, Slot, register_value};
use crate::only::only;
use crate::source::{Call, Event, Source};
use crate::term::{Leaf, Terms};

/// A block that can lead to more landmarks is not said to lead to any in particular.
const MAX_AHEAD: usize = 6;
/// Bounds the searches for a call that another was merged with.
const MAX_SEARCH: usize = 64;
/// A stray call that may be any of more calls stands nowhere.
const MAX_CANDIDATES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landmark {
    None,
    At(NodeId),
    /// A call that is one of several in the source, none of which is a landmark.
    UnmatchedCall,
    /// A call that may be any of several in the source, after which we do not know where that is.
    StrayCall,
}

/// A moment in the source's control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop {
    pub node: NodeId,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Start,
    /// Before its call, branch or return.
    End,
    /// After its call.
    Past,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub source_loop: SourceLoopId,
    /// Otherwise iterations may have been peeled off in silence, and only the body is known to be one.
    pub is_counted: bool,
}

pub struct Route<'a> {
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    pub landmarks: IdMap<InstructionId, Landmark>,
    pub pairs: IdMap<MachineLoopId, Option<Pair>>,
    instances: HashMap<NodeId, Vec<InstructionId>>,
    /// Those of the source, if there is a stray call. `None` stands for an indirect one.
    calls_by_callee: HashMap<Option<Link>, Vec<NodeId>>,
    /// The landmarks that can come first from the start of a block, if they are known.
    pub ahead: IdMap<BlockId, Option<SmallVec<[NodeId; 2]>>>,
    is_silent: IdMap<SourceLoopId, bool>,
}

impl<'a> Route<'a> {
    pub(super) fn new(
        terms: &mut Terms,
        analysis: &'a Analysis,
        source: &'a Source,
        proposed: impl Fn(&mut Terms, InstructionId) -> Option<NodeId>,
        is_rejected: impl Fn(InstructionId) -> bool,
    ) -> Self {
        let code = analysis.code;
        let mut route = Self {
            analysis,
            source,
            landmarks: IdMap::filled(code.instructions.len(), Landmark::None),
            pairs: IdMap::filled(code.graph.loops.ids().len(), None),
            instances: HashMap::new(),
            calls_by_callee: HashMap::new(),
            ahead: IdMap::filled(code.graph.node_count(), Some(SmallVec::new())),
            is_silent: IdMap::default(),
        };
        let returns =
            (source.nodes.ids()).filter(|&it| matches!(source.end_of(it), Some(Event::Return(_))));
        let exit = only(returns).filter(|_| analysis.id.is_some());
        for id in code
            .instructions
            .ids()
            .filter(|&it| analysis.step(it).is_some())
        {
            let Some(node) = proposed(terms, id).filter(|_| !is_rejected(id)) else {
                continue;
            };
            let counterpart = match code.instructions[id].is_return() {
                true => exit,
                false => route.counterpart(terms, id),
            };
            if counterpart == Some(node) {
                route.landmarks[id] = Landmark::At(node);
                route.instances.entry(node).or_default().push(id);
            }
        }
        route.drop_merged_calls(terms);
        route.mark_stray_calls(terms, is_rejected);
        if route.landmarks.values().contains(&Landmark::StrayCall) {
            for (node, call) in source
                .nodes
                .ids()
                .filter_map(|it| Some((it, source.call_in(it)?)))
            {
                let callee = call
                    .callee
                    .map(|it| analysis.program.link_of(it).unwrap_or(Link::Unknown));
                route.calls_by_callee.entry(callee).or_default().push(node);
            }
        }
        route.drop_overtaken_branches(terms);
        route.look_ahead();
        route.is_silent = source
            .graph
            .loops
            .ids()
            .map(|it| route.can_go_round_silently(it))
            .collect();
        route
    }

    /// The only call or branch at an instruction's position that it can be.
    fn counterpart(&self, terms: &mut Terms, id: InstructionId) -> Option<NodeId> {
        let (analysis, program) = (self.analysis, self.analysis.program);
        let (is_call, target) = (analysis.code.makes_call(id), analysis.callee(terms, id));
        let matching = analysis
            .landmark_points(id)
            .filter(|point| match &point.event {
                Event::Call(call) if is_call => match (target, call.callee) {
                    (Some(_), Some(callee)) => program.link_of(callee) == target,
                    _ => true,
                },
                Event::Branch(_) => analysis.code.is_branch(id),
                _ => false,
            });
        let node = only(matching)?.node;
        // A call that became direct may go to a function whose signature has changed.
        let is_devirtualized = target.is_some()
            && self
                .source
                .call_in(node)
                .is_some_and(|it| it.callee.is_none());
        (!is_devirtualized).then_some(node)
    }

    /// Where two calls are merged into one, the compiler sometimes leaves it the line of the first.
    fn drop_merged_calls(&mut self, terms: &mut Terms) {
        let (source, code) = (self.source, self.analysis.code);
        let mut missing: HashMap<_, Vec<NodeId>> = HashMap::new();
        for node in source
            .nodes
            .ids()
            .filter(|it| !self.instances.contains_key(it))
        {
            source
                .call_in(node)
                .inspect(|it| missing.entry(it.callee).or_default().push(node));
        }
        // A merged call that has no line accounts for those that are missing.
        let unmatched = (code.instructions.ids())
            .filter(|&it| code.makes_call(it) && self.landmarks[it] == Landmark::None);
        let unmatched: HashSet<_> = unmatched
            .map(|it| self.analysis.callee(terms, it))
            .collect();
        missing.retain(|callee, _| {
            !unmatched.contains(&callee.and_then(|it| self.analysis.program.link_of(it)))
        });
        for id in code.instructions.ids() {
            let Landmark::At(node) = self.landmarks[id] else {
                continue;
            };
            let others = source.call_in(node).and_then(|it| missing.get(&it.callee));
            if (others.into_iter().flatten().take(MAX_SEARCH))
                .any(|&it| self.may_also_be(terms, id, node, it))
            {
                self.landmarks[id] = Landmark::StrayCall;
            }
        }
        self.keep_marked_instances();
    }

    /// Whether the instruction that makes the call of `node` can make that of `other` too.
    fn may_also_be(
        &self,
        terms: &mut Terms,
        id: InstructionId,
        node: NodeId,
        other: NodeId,
    ) -> bool {
        let (graph, code) = (&self.source.graph, self.analysis.code);
        let is_in_cleanup = code.is_cleanup[code.block_of(id)];
        if self.source.is_on_other_path(other, is_in_cleanup)
            || self
                .source
                .call_in(other)
                .is_some_and(|it| self.passes_other_constant(terms, id, it))
        {
            return false;
        }
        let dominators = std::iter::successors(Some(node), |&it| graph.dominators.immediate(it));
        let Some(fork) = dominators
            .take(MAX_SEARCH)
            .find(|&it| graph.dominates(it, other))
        else {
            return false;
        };
        let is_separated = self
            .instances
            .get(&fork)
            .into_iter()
            .flatten()
            .any(|&branch| {
                let arms = code.graph.successors(code.block_of(branch));
                (arms.iter()).any(|&it| {
                    code.graph.predecessors(it).len() == 1
                        && code.graph.dominates(it, code.block_of(id))
                })
            });
        !is_separated && !self.leads_to(node, other) && !self.leads_to(other, node)
    }

    fn passes_other_constant(&self, terms: &mut Terms, id: InstructionId, call: &Call) -> bool {
        let program = self.analysis.program;
        let is_usual = call
            .callee
            .is_none_or(|it| program.module.body(it).is_none());
        call.arguments
            .iter()
            .enumerate()
            .any(|(index, &(usual, value))| {
                let mut differs = || {
                    let passing = program.passing(call.callee, index, usual.filter(|_| is_usual));
                    let crate::signature::Passing::In(Slot::Register(register)) = passing else {
                        return None;
                    };
                    let held = register_value(terms, &self.analysis.step(id)?.before, register)?;
                    let held = terms.resize(held, terms.bits(value?));
                    Some(match terms.as_leaf(value?) {
                        Some(Leaf::Global(global)) => {
                            Link::of(terms, held)? != program.link_of(global)?
                        }
                        _ => terms.as_constant(held)? != terms.as_constant(value?)?,
                    })
                };
                differs() == Some(true)
            })
    }

    /// Whether one iteration can run both nodes, as far as a short search tells.
    fn leads_to(&self, from: NodeId, to: NodeId) -> bool {
        let (graph, mut seen, mut pending) = (&self.source.graph, HashSet::new(), vec![from]);
        while let Some(node) = pending.pop().filter(|_| seen.len() < MAX_SEARCH) {
            if graph.dominates(node, to) {
                return true;
            }
            let onward = |&it: &NodeId| {
                graph.rank(node) < graph.rank(it) && graph.rank(it) <= graph.rank(to)
            };
            pending.extend(
                (graph.successors(node).iter().copied().filter(onward))
                    .filter(|&it| seen.insert(it)),
            );
        }
        false
    }

    /// An unmatched call is harmless if it is the back end's own, such as one of `memcpy`, or if walks
    /// pass all the calls that it can be anyway.
    fn mark_stray_calls(&mut self, terms: &mut Terms, is_rejected: impl Fn(InstructionId) -> bool) {
        let (analysis, program) = (self.analysis, self.analysis.program);
        let calls = self
            .instances
            .keys()
            .filter_map(|&it| self.source.call_in(it));
        let matched: HashSet<_> = calls.filter_map(|it| program.link_of(it.callee?)).collect();
        for id in analysis.code.instructions.ids() {
            if self.landmarks[id] == Landmark::None && analysis.code.makes_call(id) {
                let is_helper = |callee| program.is_helper(callee) && !matched.contains(&callee);
                let callee = analysis.callee(terms, id);
                let nodes = analysis.points_at(id).iter().map(|&it| &self.source.points[it]).filter(|point| {
    matches!(&point.event, Event::Call(call) if callee.is_none() || call.callee.and_then(|it| program.link_of(it)) == callee)
});
                let mut nodes = nodes.map(|it| it.node).peekable();
                let is_passed = nodes.peek().is_some() && nodes.all(|it| !self.is_barrier(it));
                self.landmarks[id] = match is_passed && !is_rejected(id) {
                    _ if callee.is_some_and(is_helper) => Landmark::None,
                    true => Landmark::UnmatchedCall,
                    false => Landmark::StrayCall,
                };
            }
        }
    }

    fn drop_overtaken_branches(&mut self, terms: &mut Terms) {
        let (analysis, landmarks) = (self.analysis, &self.landmarks);
        let strays = landmarks.iter().filter(|it| *it.1 == Landmark::StrayCall);
        let each = strays.filter_map(|(id, _)| {
            let calls = self.calls_by_callee.get(&analysis.callee(terms, id))?;
            Some(overtaken_branches(
                (analysis, self.source),
                landmarks,
                id,
                calls,
            ))
        });
        for id in Vec::from_iter(each.flatten()) {
            self.landmarks[id] = Landmark::None;
        }
        self.keep_marked_instances();
    }

    fn keep_marked_instances(&mut self) {
        self.instances.retain(|_, all| {
            all.retain(|&it| matches!(self.landmarks[it], Landmark::At(_)));
            !all.is_empty()
        });
    }

    /// The calls of the source that a stray call stands for, if they are few: any of its callee, since
    /// a merged call has no position or that of one of them. Empty if it may be one that the
    /// optimiser made of another, as `puts` of `printf`.
    pub(super) fn candidates(
        &self,
        terms: &mut Terms,
        id: InstructionId,
    ) -> SmallVec<[PointId; 4]> {
        let (analysis, callee) = (self.analysis, self.analysis.callee(terms, id));
        let all = self
            .calls_by_callee
            .get(&callee)
            .map_or(&[][..], Vec::as_slice);
        if all.len() > MAX_CANDIDATES {
            return SmallVec::new();
        }
        let points = all.iter().filter_map(|&it| self.source.nodes[it].end);
        let is_accounted_for = match analysis.positions.of_instruction[id] {
            Some(_) => points
                .clone()
                .any(|it| analysis.points_at(id).contains(&it)),
            None => {
                callee.is_some()
                    && all
                        .iter()
                        .filter(|it| !self.instances.contains_key(*it))
                        .count()
                        > 1
            }
        };
        points.filter(|_| is_accounted_for).collect()
    }

    fn look_ahead(&mut self) {
        let code = self.analysis.code;
        let mut pending = code.graph.order().to_vec();
        while let Some(block) = pending.pop() {
            let mut marks = code.instructions_in(block).map(|it| self.landmarks[it]);
            let found = match marks.find(|it| matches!(it, Landmark::At(_) | Landmark::StrayCall)) {
                Some(Landmark::At(node)) => Some(SmallVec::from_slice(&[node])),
                Some(_) => None,
                None => self.beyond(block),
            };
            if std::mem::replace(&mut self.ahead[block], found) != self.ahead[block] {
                pending.extend(code.graph.predecessors(block));
            }
        }
    }

    /// The landmarks that can come first from the end of a block.
    pub fn beyond(&self, block: BlockId) -> Option<SmallVec<[NodeId; 2]>> {
        let mut all = SmallVec::<[NodeId; 2]>::new();
        for &next in self.analysis.code.graph.successors(block) {
            all.extend_from_slice(self.ahead[next].as_ref()?);
        }
        all.sort_unstable();
        all.dedup();
        (all.len() <= MAX_AHEAD).then_some(all)
    }

    /// Whether a node ends in a call that the source cannot make unseen.
    pub fn is_barrier(&self, node: NodeId) -> bool {
        self.source.call_in(node).is_some() && self.instances.contains_key(&node)
    }

    /// The node from which alone the source runs straight into `node`.
    pub fn straight_before(&self, node: NodeId) -> Option<NodeId> {
        match *self.source.graph.predecessors(node) {
            [only] if self.source.nodes[only].edges.len() == 1 && !self.is_barrier(only) => {
                Some(only)
            }
            _ => None,
        }
    }

    /// A node and those before it from which the source runs straight into it, the nearest first.
    pub fn straight_into(&self, node: NodeId) -> Vec<NodeId> {
        std::iter::successors(Some(node), |&it| self.straight_before(it))
            .take(MAX_SEARCH)
            .collect()
    }

    pub fn is_silent(&self, id: SourceLoopId) -> bool {
        self.is_silent[id]
    }

    fn can_go_round_silently(&self, id: SourceLoopId) -> bool {
        let graph = &self.source.graph;
        let header = graph.loops[id].header;
        let (mut seen, mut pending) = (HashSet::new(), vec![header]);
        while let Some(node) = pending.pop() {
            let edges = self.source.nodes[node]
                .edges
                .iter()
                .filter(|_| !self.is_barrier(node));
            pending.extend(
                (edges.map(|it| it.to)).filter(|&it| graph.contains(id, it) && seen.insert(it)),
            );
        }
        seen.contains(&header) || !graph.loops[id].is_natural
    }

    /// Each landmark in a loop of the code, those of its inner loops included.
    pub fn landmarks_in(&self, id: MachineLoopId) -> impl Iterator<Item = (InstructionId, NodeId)> {
        let code = self.analysis.code;
        let all = code.graph.loops[id]
            .nodes
            .iter()
            .flat_map(|&it| code.instructions_in(it));
        all.filter_map(|it| match self.landmarks[it] {
            Landmark::At(node) => Some((it, node)),
            _ => None,
        })
    }

    /// Whether a loop of the code has no landmark, so that the source's stop does not move in it.
    pub fn is_idle(&self, id: MachineLoopId) -> bool {
        let code = self.analysis.code;
        let mut all = code.graph.loops[id]
            .nodes
            .iter()
            .flat_map(|&it| code.instructions_in(it));
        code.graph.loops[id].is_natural && all.all(|it| self.landmarks[it] == Landmark::None)
    }

    /// Accepts that the source stays in `source_loop`, and makes no silent iteration, while the code
    /// is in `id`. If `may_be_counted`, the pass has still to confirm that by the loop's counter.
    pub(super) fn pair(
        &mut self,
        terms: &Terms,
        id: MachineLoopId,
        source_loop: SourceLoopId,
        may_be_counted: bool,
    ) {
        let (graph, code) = (&self.source.graph, self.analysis.code);
        let landmarks: Vec<_> = self.landmarks_in(id).collect();
        let leaves_code = |it| {
            !(code.graph.successors(code.block_of(it)).iter())
                .all(|&it| code.graph.contains(id, it))
        };
        let exits: HashSet<_> = landmarks
            .iter()
            .filter(|it| code.is_branch(it.0) && leaves_code(it.0))
            .map(|it| it.1)
            .collect();
        // A loop of the code can also be an inner and an outer loop with one header.
        let is_hidden_exit = |node: NodeId| {
            matches!(self.source.end_of(node), Some(Event::Branch(_)))
                && !exits.contains(&node)
                && (self.source.nodes[node].edges.iter())
                    .any(|it| !graph.contains(source_loop, it.to))
        };
        let is_one_loop = graph.loops[source_loop].parent.is_none()
            || !exits.is_empty() && !landmarks.iter().any(|it| is_hidden_exit(it.1));
        let is_counted = may_be_counted || !self.is_silent(source_loop);
        let is_pair = code.graph.loops[id].is_natural
            && graph.loops[source_loop].is_natural
            && !landmarks.is_empty()
            && landmarks.iter().all(|it| graph.contains(source_loop, it.1))
            && is_one_loop
            && (is_counted || self.has_one_copy(terms, id, &landmarks));
        self.pairs[id] = is_pair.then_some(Pair {
            source_loop,
            is_counted,
        });
    }

    /// Whether the code has a loop's body only once. A second copy would repeat each call and inner
    /// loop. It would repeat each test too, unless the loop is counted.
    fn has_one_copy(
        &self,
        terms: &Terms,
        id: MachineLoopId,
        landmarks: &[(InstructionId, NodeId)],
    ) -> bool {
        let code = self.analysis.code;
        let is_single = |node: NodeId| {
            let instances = self.instances[&node].iter();
            only(instances.filter(|&&it| code.graph.contains(id, code.block_of(it)))).is_some()
        };
        let is_inner = |it| code.graph.loops.innermost(code.block_of(it)) != Some(id);
        let count = Leaf::Iterations(code.graph.loops[id].header.into());
        let is_uncounted = |&block: &BlockId| {
            let is_exit =
                !(code.graph.successors(block).iter()).all(|&it| code.graph.contains(id, it));
            let last = code
                .last_in(block)
                .filter(|&it| is_exit && code.is_branch(it));
            last.is_none_or(|it| {
                let condition = self.analysis.step(it).and_then(|it| it.condition);
                condition.is_some_and(|it| !terms.has_leaf(it, |leaf| leaf == count))
            })
        };
        (landmarks.iter())
            .any(|&(it, node)| (self.is_barrier(node) || is_inner(it)) && is_single(node))
            || landmarks.iter().all(|it| is_single(it.1))
                && code.graph.loops[id].nodes.iter().all(is_uncounted)
    }

    /// Whether a loop of the source has a loop of the code to itself, which `block` is not in.
    pub(super) fn is_paired_apart_from(&self, source_loop: SourceLoopId, block: BlockId) -> bool {
        self.pairs.iter().any(|(id, pair)| {
            pair.is_some_and(|it| it.source_loop == source_loop)
                && !self.analysis.code.graph.contains(id, block)
        })
    }

    /// The source loop that is not left while the code goes from one block to another.
    pub fn scope(&self, from: BlockId, to: BlockId) -> Option<SourceLoopId> {
        let graph = &self.analysis.code.graph;
        let mut around = graph
            .loops_around(to)
            .filter(|&it| graph.contains(it, from));
        around.find_map(|it| Some(self.pairs[it]?.source_loop))
    }

    /// Whether every way from `from` to the next landmark after the start of `block` passes the start
    /// of `node`. Only then does a walk to there leave out no way that the source can take.
    pub fn lies_ahead(&self, from: Stop, node: NodeId, block: BlockId) -> bool {
        let (graph, order) = (&self.source.graph, &self.source.order);
        let is_onward = (order[from.node], from.stage) <= (order[node], Stage::Start);
        let scope = self.scope(block, block);
        let is_header = self.analysis.code.graph.loops.headed_by(block).is_some();
        let is_passed = |next: NodeId| {
            let goes_round = order[next] <= order[from.node] || is_header;
            match graph.dominates(node, next) {
                true => {
                    is_onward
                        || goes_round && graph.enclosing[node] & graph.enclosing[from.node] != 0
                }
                false => {
                    is_onward
                        && goes_round
                        && scope.is_some_and(|it| {
                            graph.is_in_every_iteration(it, node) && order[next] < order[node]
                        })
                }
            }
        };
        (self.ahead[block].as_ref())
            .is_some_and(|all| !all.is_empty() && all.iter().all(|&it| is_passed(it)))
    }
}
