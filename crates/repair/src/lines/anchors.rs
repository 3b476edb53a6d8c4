//! The calls, branches, stores and returns of the code that are known to be one of the source's.

use std::collections::BTreeMap;

use dbgkeep_ir::IdMap;
use hashbrown::HashSet;

use crate::analysis::Analysis;
use crate::check::{Landmark, Relation};
use crate::ids::{InstructionId, NodeId};
use crate::machine::is_in_frame;
use crate::only::only;
use crate::source::{Event, Operation, Source};
use crate::term::Terms;

/// A branch with more instances is not used to count by.
const MAX_BRANCHES: usize = 64;

pub struct Anchors<'r, 'a> {
    pub analysis: &'a Analysis<'a>,
    pub source: &'a Source<'a>,
    pub relation: &'r Relation<'a>,
    pub at: IdMap<InstructionId, Option<Operation>>,
    /// The instructions that between them run once for each time that an operation does.
    pub instances: BTreeMap<Operation, Vec<InstructionId>>,
    /// Whether an instruction is an anchor, a call, a branch, or a store outside the frame.
    pub has_effect: IdMap<InstructionId, bool>,
}

impl<'r, 'a> Anchors<'r, 'a> {
    pub fn new(
        terms: &Terms,
        analysis: &'a Analysis<'a>,
        relation: &'r Relation<'a>,
    ) -> Option<Self> {
        let (code, source) = (analysis.code, analysis.source.as_ref().ok()?);
        let mut anchors = Self {
            analysis,
            source,
            relation,
            at: IdMap::filled(code.instructions.len(), None),
            instances: BTreeMap::new(),
            has_effect: IdMap::filled(code.instructions.len(), false),
        };
        let mut uncounted = HashSet::new();
        for id in code.instructions.ids() {
            let Some(step) = analysis.step(id) else {
                continue;
            };
            let points = analysis.points_at(id).iter().map(|&it| &source.points[it]);
            let (operation, is_counted) = match (relation.route.landmarks[id], step.written) {
                (Landmark::At(node), _) => (
                    Some(source.last_operation(node)),
                    anchors.is_counted(id, node),
                ),
                (Landmark::None, Some((_, bytes))) if !code.is_call_or_tail_call(id) => {
                    let stores = points.filter_map(|point| match point.event {
                        Event::Store(it) if !source.memory.is_private(terms, it.address) => {
                            Some((point, it))
                        }
                        _ => None,
                    });
                    // A wider store may be that of several iterations.
                    only(stores).map_or((None, true), |(point, store)| {
                        let is_as_wide = bytes == terms.bits(store.value).div_ceil(8).into();
                        (
                            source.store_at(point),
                            is_as_wide || source.graph.enclosing[point.node] == 0,
                        )
                    })
                }
                _ => (None, true),
            };
            // A spill has the position of the instruction before it.
            let is_spill = step.written.is_some_and(|it| is_in_frame(terms, it.0))
                && !code.is_call_or_tail_call(id);
            let operation = operation.filter(|_| !is_spill);
            anchors.at[id] = operation;
            anchors.has_effect[id] = operation.is_some()
                || code.is_call_or_tail_call(id)
                || code.is_branch(id)
                || step.written.is_some() && !is_spill;
            if let Some(operation) = operation {
                let all = anchors.instances.entry(operation).or_default();
                // One store may have been split in two.
                let previous = code.before(id).find(|&it| anchors.at[it].is_some());
                let is_second_half = step.written.is_some()
                    && !code.makes_call(id)
                    && previous.is_some()
                    && previous == all.last().copied();
                uncounted.extend(
                    (!is_counted || is_second_half && source.graph.enclosing[operation.node] == 0)
                        .then_some((operation.node, operation.index)),
                );
                all.push(id);
            }
        }
        anchors
            .instances
            .retain(|it, _| !uncounted.contains(&(it.node, it.index)));
        // One branch of the source can take several in a row.
        for all in anchors.instances.values_mut().filter(|it| {
            it.len() <= MAX_BRANCHES && code.is_branch(it[0]) && !code.makes_call(it[0])
        }) {
            let blocks: Vec<_> = all.iter().map(|&it| code.block_of(it)).collect();
            let is_later = |block| {
                let is_in_one_loop =
                    |other| code.graph.loops.innermost(other) == code.graph.loops.innermost(block);
                blocks
                    .iter()
                    .any(|&it| it != block && is_in_one_loop(it) && code.graph.dominates(it, block))
            };
            all.retain(|&it| !is_later(code.block_of(it)));
        }
        anchors
            .instances
            .retain(|_, all| all.len() <= MAX_BRANCHES || !code.is_branch(all[0]));
        Some(anchors)
    }

    /// Unrolling and vectorising leave out most of the tests that end a loop.
    fn is_counted(&self, id: InstructionId, node: NodeId) -> bool {
        let (code, graph, route) = (self.analysis.code, &self.source.graph, &self.relation.route);
        let Some(own) = graph.loops.innermost(node).filter(|_| code.is_branch(id)) else {
            return true;
        };
        let pair = code
            .graph
            .loops
            .innermost(code.block_of(id))
            .and_then(|it| route.pairs[it]);
        graph
            .successors(node)
            .iter()
            .all(|&it| graph.contains(own, it))
            || pair.is_some_and(|it| it.source_loop == own)
    }
}
