//! The calls of the source that one call of the code may be.
//!
//! Each *path* leads back from the call to the nearest anchor, which says where the source was. From
//! there the source is searched for calls of the same function, as far as a call that the code would have
//! made first. What the path's branches and arguments contradict is left out. All else stays in, so the
//! true origin is among those of the path that was taken, unless `is_complete` is false.

use dbgkeep_ir::GlobalId;
use hashbrown::{HashMap, HashSet};

use super::anchors::Anchors;
use crate::check::{Landmark, Prefer, Restated, passed_in_registers};
use crate::flow::{Place, State};
use crate::ids::{AnyBlock, BlockId, InstructionId, NodeId};
use crate::machine::{Link, register_value};
use crate::source::{Call, Event, linkage_name};
use crate::term::{Leaf, Term, Terms};

/// With more paths or steps, any call of the same function is taken to be possible.
const MAX_PATHS: usize = 256;
const MAX_STEPS: usize = 4096;
/// How many merged calls in a row are followed.
const MAX_DEPTH: usize = 16;
/// How many steps a function may take for each of its instructions, which keeps the time linear.
const STEPS_PER_INSTRUCTION: usize = 64;
/// A larger set of a jump table's entries makes no condition.
const MAX_CASES: usize = 16;

#[derive(Clone, Default)]
pub struct Origins<'a> {
    pub paths: Vec<Path<'a>>,
    /// Otherwise it may be in a callee of which nothing is known.
    pub is_complete: bool,
}

#[derive(Clone, Default)]
pub struct Path<'a> {
    /// The edges that it takes, the last first: each with the block that it enters.
    pub edges: Vec<(BlockId, &'a State)>,
    /// What its branches imply.
    pub conditions: Vec<Term>,
    pub calls: Vec<NodeId>,
}

pub struct Tracer<'t, 'r, 'a> {
    pub anchors: &'t Anchors<'r, 'a>,
    /// What the code calls, and the source's calls by their callees. Both are filled when first needed.
    called: HashSet<Option<Link>>,
    calls: Option<HashMap<Option<GlobalId>, Vec<NodeId>>>,
    /// `None` while it is being worked out.
    known: HashMap<InstructionId, Option<Origins<'a>>>,
    steps_left: usize,
    depth: usize,
}

/// A path that has not come to an anchor yet.
#[derive(Clone)]
struct Partial<'a> {
    path: Path<'a>,
    /// The first is the call's.
    blocks: Vec<BlockId>,
    /// Beyond a back edge, values are those of an earlier iteration.
    has_gone_round: bool,
}

impl Origins<'_> {
    /// In the order of the nodes.
    pub fn all(&self) -> Vec<NodeId> {
        let mut all: Vec<_> = self
            .paths
            .iter()
            .flat_map(|it| it.calls.iter().copied())
            .collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

impl Path<'_> {
    /// A value at the call, in terms of what the path brought to each join.
    pub fn restate(&self, terms: &mut Terms, mut value: Term) -> Term {
        for &(entered, state) in &self.edges {
            let mut leaves = Vec::new();
            terms.each_leaf(value, &mut |leaf| leaves.push(leaf));
            for leaf in leaves {
                if let Leaf::Join {
                    block,
                    base,
                    offset,
                    is_carried: false,
                } = leaf
                    && block == AnyBlock::Machine(entered)
                    && let Some(cell) = state.cell(Place { base, offset })
                {
                    let old = terms.leaf_in(leaf, terms.bits(cell.value), 0);
                    value = terms.replace(value, old, cell.value);
                }
            }
        }
        value
    }
}

impl<'t, 'r, 'a> Tracer<'t, 'r, 'a> {
    pub fn new(anchors: &'t Anchors<'r, 'a>) -> Self {
        Self {
            anchors,
            called: HashSet::new(),
            calls: None,
            known: HashMap::new(),
            steps_left: 8 * MAX_STEPS + STEPS_PER_INSTRUCTION * anchors.at.len(),
            depth: 0,
        }
    }

    /// Every call of the source that goes where this one does. One whose inlined frames were merged
    /// is also any call of the outermost of those.
    pub fn candidates(&mut self, terms: &mut Terms, id: InstructionId) -> Vec<NodeId> {
        let (analysis, source) = (self.anchors.analysis, self.anchors.source);
        let (program, code) = (analysis.program, analysis.code);
        let calls = self.calls.get_or_insert_with(|| {
            let made = code
                .instructions
                .ids()
                .filter(|&it| code.is_call_or_tail_call(it));
            self.called = made.map(|it| analysis.callee(terms, it)).collect();
            let mut calls = HashMap::<_, Vec<_>>::new();
            for node in source.nodes.ids() {
                source
                    .call_in(node)
                    .inspect(|it| calls.entry(it.callee).or_default().push(node));
            }
            calls
        });
        let (target, address) = (analysis.callee(terms, id), code.instructions[id].address());
        let scopes = analysis.function.scopes.values().iter();
        let merged: Vec<_> = scopes
            .filter_map(|it| {
                it.inlined.as_ref().filter(|call| {
                    call.call_line == 0 && it.ranges.iter().any(|it| it.contains(&address))
                })
            })
            .map(|it| &it.linkage_name[..])
            .collect();
        let is_merged_frame = |callee| {
            let name = program
                .module
                .subprogram_of(callee)
                .and_then(|it| linkage_name(program.module.node(it)));
            name.is_some_and(|it| merged.contains(&it))
        };
        let fits = |callee: Option<GlobalId>| match (target, callee) {
            (None, _) => true,
            (Some(_), None) => !self.called.contains(&None),
            (Some(_), Some(callee)) => program.link_of(callee) == target || is_merged_frame(callee),
        };
        let mut found: Vec<_> = calls
            .iter()
            .filter(|it| fits(*it.0))
            .flat_map(|it| it.1)
            .copied()
            .collect();
        self.steps_left = self.steps_left.saturating_sub(calls.len() + found.len());
        found.sort_unstable();
        found
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// `None` if it depends on itself, or the function has had its share of time.
    pub fn origins(&mut self, terms: &mut Terms, id: InstructionId) -> Option<Origins<'a>> {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        (self.depth < MAX_DEPTH && !self.is_exhausted()).then_some(())?;
        self.known.insert(id, None);
        self.depth += 1;
        let candidates = self.candidates(terms, id);
        let starts = self
            .paths(terms, id)
            .unwrap_or_else(|| vec![(Path::default(), None)]);
        let mut origins = Origins {
            paths: Vec::new(),
            is_complete: true,
        };
        for (mut path, start) in starts {
            let reached =
                start.and_then(|it| self.search(it, &candidates, &mut origins.is_complete));
            origins.is_complete &= reached.is_some() || !self.has_hidden_calls();
            path.calls = reached.unwrap_or_else(|| candidates.clone());
            self.steps_left = self.steps_left.saturating_sub(8 * path.calls.len());
            let calls = std::mem::take(&mut path.calls).into_iter();
            path.calls = calls
                .filter(|&it| self.is_exhausted() || !self.is_contradicted(terms, id, it, &path))
                .collect();
            origins.paths.push(path);
        }
        self.depth -= 1;
        self.known.insert(id, Some(origins.clone()));
        Some(origins)
    }

    /// Each with the nodes at whose start the source may have been, if those are known.
    fn paths(
        &mut self,
        terms: &mut Terms,
        id: InstructionId,
    ) -> Option<Vec<(Path<'a>, Option<Vec<NodeId>>)>> {
        let (analysis, code) = (self.anchors.analysis, self.anchors.analysis.code);
        let first = Partial {
            path: Path::default(),
            blocks: vec![code.block_of(id)],
            has_gone_round: false,
        };
        let (mut pending, mut found) = (vec![first], Vec::new());
        for _ in 0..MAX_STEPS {
            let Some(partial) = pending.pop() else {
                return Some(found);
            };
            let block = *partial.blocks.last()?;
            self.steps_left = self
                .steps_left
                .checked_sub(1)
                .filter(|_| found.len() < MAX_PATHS)?;
            let mut earlier = code
                .instructions_in(block)
                .rev()
                .filter(|&it| partial.blocks.len() > 1 || it < id);
            let is_sign = |&it: &InstructionId| {
                self.anchors.at[it].is_some()
                    || self.anchors.relation.route.landmarks[it] != Landmark::None
            };
            if let Some(anchor) = earlier.find(is_sign) {
                let start = self.start_after(terms, anchor, &partial);
                found.push((partial.path, start));
            } else if block == BlockId::ENTRY {
                found.push((partial.path, analysis.id.map(|_| vec![NodeId::ENTRY])));
            } else {
                for (from, state) in analysis.machine.edges[block]
                    .iter()
                    .filter(|it| !partial.blocks[1..].contains(&it.0))
                {
                    let mut longer = partial.clone();
                    longer.blocks.push(*from);
                    longer.has_gone_round |= code.graph.is_back_edge(*from, block);
                    if !longer.has_gone_round {
                        longer.path.edges.push((block, state));
                        longer
                            .path
                            .conditions
                            .extend(self.conditions_of(terms, *from, block, state));
                        longer.path.conditions.sort_unstable();
                        longer.path.conditions.dedup();
                    }
                    pending.push(longer);
                }
            }
        }
        None
    }

    /// The path condition of an edge, and for a jump table what its index is.
    fn conditions_of(
        &self,
        terms: &mut Terms,
        from: BlockId,
        to: BlockId,
        state: &State,
    ) -> Vec<Term> {
        let (analysis, code) = (self.anchors.analysis, self.anchors.analysis.code);
        let mut chosen = |id| {
            let (offset, parts) = terms.as_sum(analysis.step(id)?.load?.address);
            let (&[(base, 1), (index, 4)] | &[(index, 4), (base, 1)]) = &parts[..] else {
                return None;
            };
            let Leaf::Section(section) = terms.as_leaf(base)? else {
                return None;
            };
            let entries = (0..).zip(code.table_at(section.start() + offset)?);
            let cases: Vec<_> = entries
                .filter(|it| it.1 == Some(to))
                .map(|it| it.0)
                .collect();
            let none = terms.constant(0, 1);
            (1..=MAX_CASES).contains(&cases.len()).then(|| {
                cases.into_iter().fold(none, |any, case| {
                    let case = terms.constant(case, 64);
                    let is_case = terms.equal(index, case);
                    terms.add(any, is_case)
                })
            })
        };
        let is_switch = code.last_in(from).is_some_and(|it| {
            code.is_branch(it) && analysis.step(it).is_some_and(|it| it.condition.is_none())
        });
        let case = is_switch
            .then(|| code.instructions_in(from).rev().find_map(&mut chosen))
            .flatten();
        state.conditions.iter().copied().chain(case).collect()
    }

    fn start_after(
        &mut self,
        terms: &mut Terms,
        anchor: InstructionId,
        partial: &Partial,
    ) -> Option<Vec<NodeId>> {
        let (source, relation) = (self.anchors.source, self.anchors.relation);
        let after = |node: NodeId| source.nodes[node].edges.iter();
        let Some(operation) = self.anchors.at[anchor] else {
            let calls = Some(self.origins(terms, anchor)?)
                .filter(|it| it.is_complete)?
                .all();
            // What was inlined without a trace may make further calls.
            let is_plain = |&it: &NodeId| {
                source
                    .call_in(it)
                    .is_some_and(|it| !self.may_hide_calls(it))
            };
            return (!calls.is_empty() && calls.iter().all(is_plain))
                .then(|| calls.into_iter().flat_map(after).map(|it| it.to).collect());
        };
        if operation != source.last_operation(operation.node) {
            return Some(vec![operation.node]);
        }
        let is_branch = matches!(source.end_of(operation.node), Some(Event::Branch(_)));
        let mut is_ruled_out = |condition| {
            let target = relation.target(terms, anchor, Restated::new(condition), Prefer::Whole);
            target
                .is_some_and(|it| terms.decide(it.term(), &partial.path.conditions) == Some(false))
        };
        self.steps_left = self.steps_left.saturating_sub(after(operation.node).len());
        let edges = after(operation.node).filter(|it| {
            !is_branch || partial.has_gone_round || !it.condition.is_some_and(&mut is_ruled_out)
        });
        Some(edges.map(|it| it.to).collect())
    }

    /// The candidates that the source can come to first.
    fn search(
        &mut self,
        mut pending: Vec<NodeId>,
        candidates: &[NodeId],
        is_complete: &mut bool,
    ) -> Option<Vec<NodeId>> {
        let (source, program) = (self.anchors.source, self.anchors.analysis.program);
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            self.steps_left = self
                .steps_left
                .checked_sub(1)
                .filter(|_| seen.len() < MAX_STEPS)?;
            let is_candidate = candidates.binary_search(&node).is_ok();
            found.extend(is_candidate.then_some(node));
            if let Some(call) = source.call_in(node) {
                // A call with a result may be one that the optimiser can do without.
                let is_made = call.results.is_empty()
                    && self
                        .called
                        .contains(&call.callee.and_then(|it| program.link_of(it)))
                    && !self.may_hide_calls(call);
                if is_made || self.anchors.relation.route.is_barrier(node) {
                    continue;
                }
                *is_complete &= is_candidate || !self.may_hide_calls(call);
            }
            pending.extend(source.nodes[node].edges.iter().map(|it| it.to));
        }
        Some(found)
    }

    /// Whether the callee was inlined, or replaced by its equal, and its body is not part of the source here.
    fn may_hide_calls(&self, call: &Call) -> bool {
        let program = self.anchors.analysis.program;
        call.callee.is_some_and(|it| {
            program.module.body(it).is_some()
                && program
                    .link_of(it)
                    .is_none_or(|link| !self.called.contains(&Some(link)))
        })
    }

    fn has_hidden_calls(&self) -> bool {
        let firsts = self.calls.iter().flat_map(HashMap::values).map(|it| it[0]);
        firsts
            .filter_map(|it| self.anchors.source.call_in(it))
            .any(|it| self.may_hide_calls(it))
    }

    fn is_contradicted(
        &self,
        terms: &mut Terms,
        id: InstructionId,
        node: NodeId,
        path: &Path,
    ) -> bool {
        self.requirements(terms, id, node).into_iter().any(|it| {
            let restated = path.restate(terms, it);
            terms.decide(restated, &path.conditions) == Some(false)
        })
    }

    /// What is true in the machine if the instruction makes the call of `node`: it has that call's
    /// arguments, and the source's branches on the way there came out as they must.
    pub fn requirements(&self, terms: &mut Terms, id: InstructionId, node: NodeId) -> Vec<Term> {
        let Anchors {
            analysis,
            source,
            relation,
            ..
        } = *self.anchors;
        let (Some(end), Some(call), Some(step)) = (
            source.nodes[node].end,
            source.call_in(node),
            analysis.step(id),
        ) else {
            return Vec::new();
        };
        // The facts at a call that has a position take it to be the one there.
        if relation.route.landmarks[id] != Landmark::StrayCall {
            return Vec::new();
        }
        let in_machine = |terms: &mut Terms, value| {
            Some(
                relation
                    .target(terms, id, Restated::new(value), Prefer::Whole)?
                    .term(),
            )
        };
        let conditions = source.points[end].state.conditions.iter();
        let mut all: Vec<_> = conditions.filter_map(|&it| in_machine(terms, it)).collect();
        let is_same_callee =
            call.callee.and_then(|it| analysis.program.link_of(it)) == analysis.callee(terms, id);
        for (value, register) in passed_in_registers(analysis, call).filter(|_| is_same_callee) {
            // A callee may be handed another copy of an object.
            if !terms.has_leaf(value, |leaf| matches!(leaf, Leaf::Object(_)))
                && let Some((ours, held)) =
                    in_machine(terms, value).zip(register_value(terms, &step.before, register))
                && terms.bits(held) >= terms.bits(ours)
            {
                let held = terms.resize(held, terms.bits(ours));
                all.push(terms.equal(ours, held));
            }
        }
        all
    }
}
