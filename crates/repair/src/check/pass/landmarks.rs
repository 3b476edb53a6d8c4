//! What a landmark shows, and where the source is at the instructions around it.

use dbgkeep_ir::Id;

use super::{Pass, Track, Way};
use crate::check::anchors::{self, Agreement};
use crate::check::facts::{Fact, Facts, Prefer, Premises, Reason};
use crate::check::relation::Standing;
use crate::check::route::{Landmark, Stage, Stop};
use crate::check::walk::{Request, Walked};
use crate::flow::loop_bit;
use crate::ids::{BlockId, InstructionId, NodeId, SourceLoopId};
use crate::report::Evidence;
use crate::source::Event;
use crate::term::{CountedTest, Leaf, Term};

/// So many instructions before a landmark are told what it shows.
const MAX_LOOK_BACK: usize = 64;
/// So many nodes are searched for another way to a node, and then there is taken to be one.
const MAX_DETOUR: usize = 64;

impl Pass<'_, '_> {
    /// Takes in a landmark, and the instructions of its block since the one before.
    pub(super) fn reach(
        &mut self,
        id: InstructionId,
        node: NodeId,
        given: &[Term],
        segment: &[InstructionId],
        track: &mut Track,
    ) {
        let code = self.analysis.code;
        let way = Way {
            stays: self.route.scope(code.block_of(id), code.block_of(id)),
            enters: None,
            at: id,
        };
        let segment = &self.approach(node, given, segment, track, way);
        let from = track.stop;
        let mut walked = self.advance(
            track,
            Stop {
                node,
                stage: Stage::End,
            },
            given,
            way,
        );
        let Some((end, event)) = self.source.nodes[node].end.zip(self.source.end_of(node)) else {
            return;
        };
        let learnt_from = self.ledger.facts.len();
        for (source, machine) in anchors::passed_values(self.terms, self.analysis, id, event) {
            self.insist(id, source, machine, &mut track.facts);
        }
        if let Some(Walked {
            arrival: Some(arrival),
            visited,
            ..
        }) = &mut walked
        {
            let same = visited.values_mut().filter(|it| it.epoch == arrival.epoch);
            same.for_each(|it| it.facts = track.facts.clone());
        }
        for &other in segment.iter().chain([&id]) {
            self.place(other, from.zip(walked.as_ref()), &[node], track);
        }
        self.look_back(
            segment.first().copied().unwrap_or(id),
            learnt_from,
            &track.facts,
        );
        match event {
            Event::Call(call) => {
                self.standings[id] = Standing::exactly(end, track.facts.clone());
                for (source, machine) in anchors::results(self.terms, self.analysis, id, call) {
                    let reason = Reason::new(Evidence::Call, id);
                    self.ledger
                        .equate(self.terms, &mut track.facts, source, machine, reason);
                }
                track.stop = Some(Stop {
                    node,
                    stage: Stage::Past,
                });
            }
            &Event::Branch(condition) => {
                track.branch = Some(id);
                track.test =
                    condition.and_then(|it| self.compare_tests(id, node, it, given, &track.facts));
            }
            _ => {}
        }
    }

    /// In a loop whose iteration is in doubt, goes first to where the source runs straight into a
    /// call. From there on it is in the call's iteration. Returns the instructions still to be placed.
    fn approach(
        &mut self,
        node: NodeId,
        given: &[Term],
        segment: &[InstructionId],
        track: &mut Track,
        way: Way,
    ) -> Vec<InstructionId> {
        let (source, graph) = (self.source, &self.source.graph);
        let is_in_doubt = track.stop.is_none()
            || graph
                .loops
                .innermost(node)
                .is_some_and(|it| self.route.is_silent(it) && Some(it) != way.stays);
        let straight = self.route.straight_into(node);
        let is_there = track
            .stop
            .is_some_and(|it| straight.contains(&it.node) && it.stage == Stage::Start);
        let Some(&first) = straight
            .last()
            .filter(|_| is_in_doubt && !is_there && self.route.is_barrier(node))
        else {
            return segment.to_vec();
        };
        let is_late = |&id: &InstructionId| {
            (self.analysis.points_at(id).iter())
                .all(|&it| straight.contains(&source.points[it].node))
        };
        let (late, early): (Vec<_>, Vec<_>) = segment.iter().copied().partition(is_late);
        let accesses = std::mem::take(&mut track.accesses).into_iter();
        let (late_accesses, early_accesses) = accesses.partition(|it| late.contains(&it.at));
        let (from, start) = (
            track.stop,
            Stop {
                node: first,
                stage: Stage::Start,
            },
        );
        track.accesses = early_accesses;
        let walked = self.advance(track, start, given, way);
        for id in early {
            self.place(id, from.zip(walked.as_ref()), &[node], track);
        }
        track.accesses = late_accesses;
        late
    }

    /// What a landmark shows was already so at the calls before it in its block, unless it is about a
    /// loop that was still running there. A constant may come from what only the landmark implies.
    fn look_back(&mut self, first: InstructionId, learnt_from: usize, facts: &Facts) {
        let learnt: Vec<_> = facts.ids().filter(|it| it.index() >= learnt_from).collect();
        for id in
            self.analysis
                .code
                .before(first)
                .take(if learnt.is_empty() { 0 } else { MAX_LOOK_BACK })
        {
            let standing = &mut self.standings[id];
            let last = standing
                .points
                .iter()
                .map(|&it| self.source.order[self.source.points[it].node])
                .min();
            for &fact in &learnt {
                let Fact {
                    source, machine, ..
                } = self.ledger.facts[fact];
                let mut loops = self
                    .source
                    .graph
                    .loops
                    .ids()
                    .filter(|&it| self.terms.loops(source) & loop_bit(it) != 0);
                let is_over =
                    |it: SourceLoopId| last.is_some_and(|last| self.source.last_in_loop[it] < last);
                if (self.terms.loops(source) == 0 || loops.all(is_over))
                    && self.terms.as_constant(machine).is_none()
                {
                    self.ledger.copy(&mut standing.facts, fact);
                }
            }
        }
    }

    /// Places the instructions that no landmark follows in their block.
    pub(super) fn look_around(
        &mut self,
        block: BlockId,
        given: &[Term],
        segment: &[InstructionId],
        ahead: &[NodeId],
        track: &Track,
    ) {
        let points = segment.iter().flat_map(|&it| self.analysis.points_at(it));
        let nodes = points.map(|&it| self.source.points[it].node);
        let walked = track.stop.zip(segment.last()).and_then(|(from, &at)| {
            let between = nodes.filter(|&it| self.is_between(from, it, ahead));
            let request = Request {
                from,
                goal: None,
                furthest: between.max_by_key(|&it| self.source.order[it])?,
                given,
                accesses: &track.accesses,
                stays: self.route.scope(block, block),
                enters: None,
                at,
            };
            self.walk(request, &track.facts)
        });
        for &id in segment {
            self.place(id, track.stop.zip(walked.as_ref()), ahead, track);
        }
    }

    /// Whether a node comes after `from`, and no later than one of the next landmarks.
    fn is_between(&self, from: Stop, node: NodeId, ahead: &[NodeId]) -> bool {
        let order = &self.source.order;
        let (start, place) = (order[from.node], order[node]);
        let is_before = |&next: &NodeId| match (start, from.stage) <= (order[next], Stage::End) {
            true => (start..=order[next]).contains(&place),
            false => start <= place || place <= order[next],
        };
        ahead.iter().any(is_before) || ahead.is_empty() && start <= place
    }

    /// Whether an instruction that would belong to the next iteration can instead be one of this
    /// iteration's that was moved down. Only a rotated loop's test is expected so early.
    fn may_be_sunk(&self, from: Stop, node: NodeId, ahead: &[NodeId], id: InstructionId) -> bool {
        let (code, source) = (self.analysis.code, self.source);
        let last = code
            .last_in(code.block_of(id))
            .filter(|&it| code.is_branch(it));
        let is_test = |&test: &NodeId| {
            last.is_some_and(|it| self.route.landmarks[it] == Landmark::At(test))
                && self.route.straight_into(test).contains(&node)
        };
        source.order[node] < source.order[from.node] && !ahead.iter().any(is_test)
    }

    /// Whether the source can also reach a node after one of the next landmarks, as by a loop that it
    /// may skip. The walk has only seen the short way, whose values the node may never have.
    fn may_come_later(&self, from: Stop, node: NodeId, ahead: &[NodeId]) -> bool {
        let (graph, order) = (&self.source.graph, &self.source.order);
        let is_on_the_way = |it: &NodeId| order[from.node] < order[*it] && order[*it] < order[node];
        let mut found: Vec<_> = ahead.iter().copied().filter(is_on_the_way).collect();
        for index in 0..MAX_DETOUR {
            let Some(&next) = found.get(index) else {
                return false;
            };
            for after in graph.successors(next) {
                if *after == node {
                    return true;
                } else if is_on_the_way(after) && !found.contains(after) {
                    found.push(*after);
                }
            }
        }
        true
    }

    /// Says which points an instruction stands for, and what holds there. One that was moved past a
    /// landmark may belong to any iteration of the loops around it.
    fn place(
        &mut self,
        id: InstructionId,
        walked: Option<(Stop, &Walked)>,
        ahead: &[NodeId],
        track: &Track,
    ) {
        let (source, all) = (self.source, self.analysis.points_at(id));
        let mut standing = Standing {
            is_in_order: true,
            ..Standing::default()
        };
        for (&point, (from, walked)) in all.iter().zip(std::iter::repeat(walked).map_while(|it| it))
        {
            let node = source.points[point].node;
            if let Some(known) = walked.visited.get(&node).filter(|_| {
                self.is_between(from, node, ahead)
                    && !self.may_be_sunk(from, node, ahead, id)
                    && !self.may_come_later(from, node, ahead)
            }) {
                standing.facts = match standing.points.is_empty() {
                    true => known.facts.clone(),
                    false => self.ledger.meet(&standing.facts, &known.facts),
                };
                standing.points.push(point);
                standing.is_in_order &= (node, Stage::Past) != (from.node, from.stage)
                    && (self.route.is_barrier(node) || source.call_in(node).is_none());
            }
        }
        if standing.points.is_empty() {
            let stops = [walked.map(|it| it.0), track.stop].into_iter().flatten();
            let nodes = all
                .iter()
                .map(|&it| source.points[it].node)
                .chain(stops.map(|it| it.node));
            standing.facts = track.facts.clone();
            (standing.facts).forget(
                self.terms,
                nodes.fold(0, |all, it| all | source.graph.enclosing[it]),
            );
            (standing.points, standing.is_in_order) = (all.into(), false);
        }
        self.standings[id] = standing;
    }

    /// The code is right about what it passes on, so facts that say otherwise are not.
    fn insist(&mut self, at: InstructionId, source: Term, machine: Term, facts: &mut Facts) {
        let mut premises = Premises::new();
        let known = self
            .ledger
            .translate(self.terms, facts, source, Prefer::Parts, &mut premises);
        let difference = known.map(|it| self.terms.sub(it, machine));
        match difference.and_then(|it| self.terms.as_constant(it)) {
            Some(0) => self.confirm_counts(&Agreement {
                at,
                machine,
                premises,
            }),
            Some(_) => {
                let proof = self.ledger.proof_of(&premises).into_iter();
                let suspects: Vec<_> = proof
                    .filter(|it| it.reason.evidence != Evidence::Entry)
                    .map(|it| it.source)
                    .collect();
                self.findings
                    .misplaced_landmarks
                    .extend(suspects.is_empty().then_some(at));
                self.findings.contradicted_terms.extend(suspects);
            }
            None => self.ledger.equate(
                self.terms,
                facts,
                source,
                machine,
                Reason::new(Evidence::Call, at),
            ),
        }
    }

    /// A machine value that moves with its loop's count, and agrees with what induction made of the
    /// source's, shows that the two loops are in the same iteration.
    pub(super) fn confirm_counts(&mut self, agreement: &Agreement) {
        let graph = &self.analysis.code.graph;
        for id in graph.loops_around(self.analysis.code.block_of(agreement.at)) {
            let count = Leaf::Iterations(graph.loops[id].header.into());
            let in_loop = self.route.pairs[id].map_or(0, |it| loop_bit(it.source_loop));
            let premises = agreement.premises.iter().map(|&it| &self.ledger.facts[it]);
            let mut varying = premises
                .filter(|it| {
                    self.terms.loops(it.source) & in_loop != 0
                        && self.terms.has_leaf(it.machine, |leaf| leaf == count)
                })
                .peekable();
            if self.terms.has_leaf(agreement.machine, |leaf| leaf == count)
                && varying.peek().is_some()
                && varying.all(|it| it.rests_on.contains(Evidence::Induction))
            {
                self.findings.confirmed_counts.insert(id);
            }
        }
    }

    /// The code's condition for the source's, where a counted loop ends. The compiler may have
    /// rewritten the test, but it comes out the same if it changes in the same iteration.
    fn compare_tests(
        &mut self,
        at: InstructionId,
        node: NodeId,
        condition: Term,
        given: &[Term],
        facts: &Facts,
    ) -> Option<(Term, Term)> {
        let (code, terms, mut premises) = (self.analysis.code, &mut *self.terms, Premises::new());
        let (block, theirs) = (code.block_of(at), self.analysis.step(at)?.condition?);
        let id = code.graph.loops.innermost(block)?;
        let ours = self
            .ledger
            .translate(terms, facts, condition, Prefer::Whole, &mut premises)?;
        let opposite = terms.not(theirs);
        let same = [theirs, opposite]
            .into_iter()
            .find(|&it| terms.proves_equal(ours, it, given));
        let same = same.or_else(|| {
            let count = terms.leaf(Leaf::Iterations(code.graph.loops[id].header.into()));
            let (ours, theirs_test) = (
                CountedTest::of(terms, ours, count)?,
                CountedTest::of(terms, theirs, count)?,
            );
            let is_exit = code
                .graph
                .successors(block)
                .iter()
                .any(|&it| !code.graph.contains(id, it));
            let is_always_made = code.graph.is_in_every_iteration(id, block)
                && self
                    .source
                    .graph
                    .is_in_every_iteration(self.route.pairs[id]?.source_loop, node);
            (is_exit && is_always_made && ours.keeps_step_with(terms, &theirs_test, given))
                .then_some(if ours.outcome == theirs_test.outcome {
                    theirs
                } else {
                    opposite
                })
        })?;
        self.confirm_counts(&Agreement {
            at,
            machine: theirs,
            premises,
        });
        Some((condition, same))
    }
}
