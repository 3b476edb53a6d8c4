//! One round of the check: through the code's blocks in order, with the source alongside.

use dbgkeep_ir::{Id, IdMap};
use hashbrown::{HashMap, HashSet};

use super::anchors::{self, Agreement, Pairing};
use super::entry;
use super::facts::{Fact, Facts, Ledger, Prefer, Premises, Reason};
use super::proposal::{Arriving, Claim, Holds, Proposer, Rejected};
use super::relation::{Relation, Standing};
use super::route::{Landmark, Route, Stage, Stop};
use super::walk::{Request, Walked, Walker};
use crate::analysis::Analysis;
use crate::flow::{State, loop_bit};
use crate::ids::{BlockId, InstructionId, MachineLoopId, NodeId, SourceLoopId};
use crate::report::{Evidence, EvidenceSet};
use crate::source::{Event, Source};
use crate::term::{CountedTest, Leaf, LoopSet, Term, Terms};

/// After so many rounds nothing more is claimed of loops, and after a few more nothing at all.
const MAX_BOLD_ROUNDS: usize = 12;
const MAX_ROUNDS: usize = 16;
/// So many instructions before a landmark are told what it shows.
const MAX_LOOK_BACK: usize = 64;
/// So many accesses wait for the source to reach them.
const MAX_PENDING_ACCESSES: usize = 96;

/// Checks a proposer's answers until a round rejects none of them.
pub fn check<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    proposer: &dyn Proposer,
    mut without: EvidenceSet,
) -> Relation<'a> {
    let (code, mut rejected) = (analysis.code, Rejected::default());
    let (arguments, addresses) = (
        entry::arguments(terms, analysis, source),
        proposer.addresses(terms),
    );
    let pairings: IdMap<InstructionId, _> = (code.instructions.ids())
        .map(|id| anchors::pairings(terms, analysis, source, id))
        .collect();
    for round in 0.. {
        if round == MAX_BOLD_ROUNDS {
            without = without.with(Evidence::Induction);
        }
        let landmark = |terms: &mut Terms, id| proposer.landmark(terms, id);
        let is_rejected = |id| round >= MAX_ROUNDS || rejected.landmarks.contains(&id);
        let mut route = Route::new(terms, analysis, source, landmark, is_rejected);
        for id in code.graph.loops.ids() {
            let may_be_counted =
                !rejected.counts.contains(&id) && !without.contains(Evidence::Induction);
            if let Some(source_loop) = proposer.source_loop(&route, id) {
                route.pair(terms, id, source_loop, may_be_counted);
            }
        }
        let mut pass = Pass {
            terms,
            analysis,
            source,
            proposer,
            route: &route,
            pairings: &pairings,
            rejected: &rejected,
            ledger: Ledger::new(analysis.program, without, rejected.terms.clone()),
            ends: IdMap::filled(code.graph.node_count(), None),
            headers: HashMap::new(),
            standings: IdMap::filled(code.instructions.len(), Standing::default()),
            findings: Findings::default(),
        };
        let mut facts = Facts::default();
        for &(argument, value) in &arguments {
            let reason = Reason::new(Evidence::Entry, InstructionId::FIRST);
            pass.ledger
                .record(pass.terms, &mut facts, argument, value, reason);
        }
        entry::accept_addresses(
            pass.terms,
            (analysis, source, &route),
            (&mut pass.ledger, &mut facts),
            &addresses,
        );
        pass.run(facts);
        let Pass {
            ledger,
            standings,
            findings,
            ..
        } = pass;
        if !findings.reject(&route, &mut rejected) {
            return Relation::new((analysis, source, route), ledger, standings, round + 1);
        }
    }
    unreachable!("a round without landmarks rejects nothing")
}

/// What a round has found wrong, and right.
#[derive(Default)]
struct Findings {
    /// Each with the step that its term took instead, if it took one.
    broken_claims: Vec<(BlockId, Claim, Option<i64>)>,
    unreached_tops: Vec<BlockId>,
    confirmed_counts: HashSet<MachineLoopId>,
    misplaced_landmarks: Vec<InstructionId>,
    contradicted_terms: Vec<Term>,
}

impl Findings {
    /// Returns whether anything was wrong. A false claim can cause all the rest, so it comes first.
    fn reject(self, route: &Route, rejected: &mut Rejected) -> bool {
        for &(header, claim, step) in &self.broken_claims {
            rejected
                .claims
                .entry((header, claim.source))
                .or_default()
                .push(claim.holds);
            rejected
                .steps
                .extend(step.map(|it| ((header, claim.source), it)));
        }
        rejected.tops.extend(&self.unreached_tops);
        if !self.broken_claims.is_empty() || !self.unreached_tops.is_empty() {
            return true;
        }
        let pairs = route
            .pairs
            .iter()
            .filter_map(|(id, pair)| Some((id, (*pair)?)));
        let unconfirmed = pairs.filter(|(id, pair)| {
            pair.is_counted
                && route.is_silent(pair.source_loop)
                && !self.confirmed_counts.contains(id)
        });
        let count = rejected.counts.len();
        rejected.counts.extend(unconfirmed.map(|it| it.0));
        if rejected.counts.len() > count {
            return true;
        }
        rejected.landmarks.extend(&self.misplaced_landmarks);
        rejected.terms.extend(&self.contradicted_terms);
        !self.misplaced_landmarks.is_empty() || !self.contradicted_terms.is_empty()
    }
}

/// What is known at one point of the code.
#[derive(Clone, Default)]
struct Track {
    /// Where the source is, if that is known. The facts are about its iteration.
    stop: Option<Stop>,
    /// The branch that brought it there.
    branch: Option<InstructionId>,
    facts: Facts,
    accesses: Vec<Pairing>,
    /// A condition of the source, and one of the code that comes out the same.
    test: Option<(Term, Term)>,
}

/// What a loop's header assumed, for its back edges to bear out.
struct Header {
    stop: Option<Stop>,
    claims: Vec<(Claim, Term)>,
}

struct Pass<'p, 'a> {
    terms: &'p mut Terms,
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    proposer: &'p dyn Proposer,
    route: &'p Route<'a>,
    pairings: &'p IdMap<InstructionId, Vec<Pairing>>,
    rejected: &'p Rejected,
    ledger: Ledger<'a>,
    ends: IdMap<BlockId, Option<Track>>,
    headers: HashMap<BlockId, Header>,
    standings: IdMap<InstructionId, Standing>,
    findings: Findings,
}

impl Track {
    /// Without a stop nothing tells which iteration the source is in.
    fn lose_stop(&mut self, terms: &Terms) {
        self.facts.forget(terms, LoopSet::MAX);
        (self.stop, self.branch) = (None, None);
        self.accesses.clear();
    }
}

impl<'a> Pass<'_, 'a> {
    fn run(&mut self, facts: Facts) {
        let Analysis { code, machine, .. } = self.analysis;
        let start = Stop {
            node: NodeId::ENTRY,
            stage: Stage::Start,
        };
        self.ends[BlockId::ENTRY] = Some(Track {
            stop: self.analysis.id.map(|_| start),
            facts,
            ..Track::default()
        });
        for &block in &code.graph.order()[1..] {
            let Some(state) = &machine.block_states[block] else {
                continue;
            };
            let mut track = match machine.edges[block].as_slice() {
                [(from, state)] => self.leave(*from, state),
                _ => self.join(block, state),
            };
            self.run_block(block, &state.conditions, &mut track);
            self.ends[block] = Some(track);
            for &header in code.graph.successors(block) {
                if code.graph.is_back_edge(block, header) {
                    self.check_back_edge(block, header);
                }
            }
        }
    }

    fn run_block(&mut self, block: BlockId, given: &[Term], track: &mut Track) {
        let (code, mut segment) = (self.analysis.code, Vec::new());
        for id in code.instructions_in(block) {
            match self.route.landmarks[id] {
                Landmark::None => {
                    segment.push(id);
                    self.note_accesses(id, given, track);
                }
                Landmark::UnmatchedCall => segment.push(id),
                Landmark::At(node) => {
                    self.reach(id, node, given, &std::mem::take(&mut segment), track)
                }
                Landmark::StrayCall => {
                    self.look_around(block, given, &std::mem::take(&mut segment), &[], track);
                    track.lose_stop(self.terms);
                    self.standings[id].facts = track.facts.clone();
                }
            }
        }
        let ahead = self.route.beyond(block).unwrap_or_default();
        self.look_around(block, given, &segment, &ahead, track);
    }

    fn note_accesses(&mut self, id: InstructionId, given: &[Term], track: &mut Track) {
        for pairing in &self.pairings[id] {
            // Outside loops an access happens once, so it does not matter where the source is.
            let is_unique = self.source.graph.enclosing[pairing.node] == 0
                && self.pairings[id].iter().all(|it| it.node == pairing.node);
            let is_done = is_unique
                && pairing
                    .learn(self.terms, &mut self.ledger, &mut track.facts, given)
                    .is_some();
            if !is_done && track.accesses.len() < MAX_PENDING_ACCESSES {
                track.accesses.push(pairing.clone());
            }
        }
    }

    fn walk(&mut self, request: Request, facts: &Facts) -> Option<Walked> {
        let mut walker = Walker {
            terms: self.terms,
            ledger: &mut self.ledger,
            source: self.source,
            route: self.route,
        };
        let walked = walker.walk(request, facts)?;
        walked
            .agreements
            .iter()
            .for_each(|it| self.confirm_counts(it));
        Some(walked)
    }

    /// Walks to `goal`, and leaves `track` there. Returns what it saw on the way.
    fn advance(
        &mut self,
        track: &mut Track,
        goal: Stop,
        given: &[Term],
        way: Way,
    ) -> Option<Walked> {
        let accesses = std::mem::take(&mut track.accesses);
        let walked = track.stop.and_then(|from| {
            let request = Request {
                from,
                goal: Some(goal),
                furthest: goal.node,
                given,
                accesses: &accesses,
                stays: way.stays,
                enters: way.enters,
                at: way.at,
            };
            self.walk(request, &track.facts)
        });
        match walked.as_ref().map(|it| &it.arrival) {
            Some(Some(known)) => track.facts = known.facts.clone(),
            no_way => {
                let is_goal_landmark = goal.stage == Stage::End;
                let culprit = track.branch.or(is_goal_landmark.then_some(way.at));
                self.findings
                    .misplaced_landmarks
                    .extend(culprit.filter(|_| no_way.is_some()));
                track.lose_stop(self.terms);
            }
        }
        (track.stop, track.branch) = (Some(goal), None);
        walked.filter(|it| it.arrival.is_some())
    }

    /// Takes in a landmark, and the instructions of its block since the one before.
    fn reach(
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
    fn look_around(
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
                self.is_between(from, node, ahead) && !self.may_be_sunk(from, node, ahead, id)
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
    fn confirm_counts(&mut self, agreement: &Agreement) {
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

    /// What is known on an edge out of `from`, on which the machine has `state`.
    fn leave(&mut self, from: BlockId, state: &State) -> Track {
        let mut track = self.ends[from].clone().unwrap_or_default();
        if let Some(((ours, theirs), at)) = track.test.take().zip(track.branch) {
            let opposite = self.terms.not(theirs);
            if let Some(value) = [opposite, theirs]
                .iter()
                .position(|it| state.conditions.last() == Some(it))
            {
                let value = self.terms.constant(value as u64, 1);
                self.ledger.record(
                    self.terms,
                    &mut track.facts,
                    ours,
                    value,
                    Reason::new(Evidence::Path, at),
                );
            }
        }
        track
    }

    /// Takes an edge into a block where paths join, at whose start the source is to be at `goal`.
    fn cross(&mut self, from: BlockId, to: BlockId, state: &State, goal: Option<Stop>) -> Track {
        let (code, mut track) = (self.analysis.code, self.leave(from, state));
        let pair = (code.graph.loops.headed_by(to)).and_then(|it| self.route.pairs[it]);
        let is_outside = |id: &SourceLoopId| {
            track
                .stop
                .is_some_and(|it| !self.source.graph.contains(*id, it.node))
        };
        let way = Way {
            stays: self.route.scope(from, to),
            enters: pair.map(|it| it.source_loop).filter(is_outside),
            at: code
                .instructions_in(to)
                .next()
                .unwrap_or(InstructionId::FIRST),
        };
        let is_idle = (code.graph.loops.headed_by(to)).is_some_and(|it| self.route.is_idle(it));
        match goal {
            Some(goal) if track.stop == Some(goal) && (goal.stage != Stage::Start || is_idle) => {}
            Some(goal)
                if goal.stage == Stage::Start
                    && track
                        .stop
                        .is_some_and(|it| self.route.lies_ahead(it, goal.node, to)) =>
            {
                self.advance(&mut track, goal, &state.conditions, way);
            }
            _ => track.lose_stop(self.terms),
        }
        track
    }

    fn join(&mut self, block: BlockId, state: &State) -> Track {
        let (graph, machine) = (&self.analysis.code.graph, &self.analysis.machine);
        let edges: Vec<_> = machine.edges[block]
            .iter()
            .filter(|it| !graph.is_back_edge(it.0, block))
            .collect();
        let stops: Vec<_> = edges
            .iter()
            .map(|it| self.ends[it.0].as_ref()?.stop)
            .collect();
        let goal = self.meeting_point(block, &stops);
        let mut tracks: Vec<_> = edges
            .iter()
            .map(|it| self.cross(it.0, block, &it.1, goal))
            .collect();
        let arriving: Vec<_> = (tracks.iter().zip(&edges))
            .map(|(track, edge)| Arriving {
                facts: track.facts.clone(),
                state: &edge.1,
            })
            .collect();
        let is_stop_known = tracks.iter().all(|it| it.stop.is_some());
        let mut track = tracks.pop().unwrap_or_default();
        for other in tracks {
            track.facts = self.ledger.meet(&track.facts, &other.facts);
        }
        track.accesses.clear();
        let common = track.facts.clone();
        let headed = graph.loops.headed_by(block);
        let is_idle = headed.is_some_and(|it| self.route.is_idle(it));
        if headed.is_some() && !is_idle {
            track.facts.forget(self.terms, LoopSet::MAX);
        }
        let mut claims = Vec::new();
        for claim in self
            .proposer
            .claims(self.terms, self.route, block, &arriving, self.rejected)
        {
            let is_rejected = (self.rejected.claims.get(&(block, claim.source)))
                .is_some_and(|it| it.contains(&claim.holds));
            if !is_rejected
                && is_stop_known | (self.terms.loops(claim.source) == 0)
                && track.facts.recall(self.terms, claim.source).is_none()
                && let Some((value, reason)) =
                    self.check_entry(block, state, claim, &arriving, &common)
            {
                self.ledger
                    .record(self.terms, &mut track.facts, claim.source, value, reason);
                claims.extend(
                    track
                        .facts
                        .recall(self.terms, claim.source)
                        .map(|_| (claim, value)),
                );
            }
        }
        track.stop = goal.filter(|_| is_stop_known);
        if headed.is_some() {
            self.headers.insert(
                block,
                Header {
                    stop: track.stop,
                    claims,
                },
            );
        }
        track
    }

    /// Where the source is at the start of a block where paths join.
    fn meeting_point(&self, block: BlockId, stops: &[Option<Stop>]) -> Option<Stop> {
        let headed = self.analysis.code.graph.loops.headed_by(block);
        if self.rejected.tops.contains(&block) {
            return None;
        }
        let common = (*stops.first()?).filter(|&first| stops.iter().all(|&it| it == Some(first)));
        if headed.is_some_and(|it| self.route.is_idle(it)) {
            return common;
        }
        let known: Vec<_> = stops.iter().flatten().copied().collect();
        let proposed = self.proposer.meeting_point(self.route, block, &known);
        let stage = Stage::Start;
        (proposed.map(|node| Stop { node, stage })).or(common.filter(|_| headed.is_none()))
    }

    /// The value that a claim gives its term, if the claim holds on every way in.
    fn check_entry(
        &mut self,
        block: BlockId,
        state: &State,
        claim: Claim,
        arriving: &[Arriving],
        common: &Facts,
    ) -> Option<(Term, Reason)> {
        let (code, bits) = (self.analysis.code, self.terms.bits(claim.source));
        let headed = code.graph.loops.headed_by(block);
        let evidence = if headed.is_some() {
            Evidence::Induction
        } else {
            Evidence::Join
        };
        let mut reason = Reason::new(evidence, code.instructions_in(block).next()?);
        let value = match claim.holds {
            Holds::In(place) => {
                let mut held = |pass: &mut Self, it: &Arriving| {
                    let value = low_bits(pass.terms, it.state, place, bits)?;
                    pass.is_equal(claim.source, value, it, &mut reason.premises)
                        .then_some(())
                };
                arriving.iter().try_for_each(|it| held(self, it))?;
                low_bits(self.terms, state, place, bits)?
            }
            Holds::Stepping(step) => {
                let pair = self.route.pairs
                    [headed.filter(|&it| step == 0 || code.graph.loops[it].is_natural)?];
                let is_miscounted = pair.is_some_and(|it| {
                    !it.is_counted && self.terms.loops(claim.source) & loop_bit(it.source_loop) != 0
                });
                let (start, id) = common
                    .recall(self.terms, claim.source)
                    .filter(|_| !is_miscounted)?;
                reason.premises.push(id);
                if step == 0 {
                    reason.evidence = Evidence::Join;
                }
                let count = self.terms.leaf_in(Leaf::Iterations(block.into()), bits, 0);
                self.terms.add_scaled(start, count, step as u64)
            }
        };
        Some((value, reason))
    }

    fn is_equal(
        &mut self,
        source: Term,
        machine: Term,
        at: &Arriving,
        premises: &mut Premises,
    ) -> bool {
        let known = self
            .ledger
            .translate(self.terms, &at.facts, source, Prefer::Whole, premises);
        known.is_some_and(|it| self.terms.proves_equal(it, machine, &at.state.conditions))
    }

    fn check_back_edge(&mut self, from: BlockId, header: BlockId) {
        let edge = self.analysis.machine.edges[header]
            .iter()
            .find(|it| it.0 == from);
        let Some(((_, state), Header { stop, claims })) = edge.zip(self.headers.get(&header))
        else {
            return;
        };
        let (stop, claims) = (*stop, claims.clone());
        let Track {
            stop: reached,
            facts,
            ..
        } = self.cross(from, header, state, stop);
        if reached != stop {
            return self.findings.unreached_tops.push(header);
        }
        let arriving = Arriving { facts, state };
        for (claim, value) in claims {
            let expected = match claim.holds {
                Holds::In(place) => low_bits(self.terms, state, place, self.terms.bits(value)),
                Holds::Stepping(step) => Some(self.terms.offset(value, step)),
            };
            if !expected
                .is_some_and(|it| self.is_equal(claim.source, it, &arriving, &mut Premises::new()))
            {
                let next = arriving.facts.recall(self.terms, claim.source);
                let step = next.map(|it| self.terms.sub(it.0, value));
                let step = step.and_then(|it| self.terms.as_constant(it));
                self.findings
                    .broken_claims
                    .push((header, claim, step.map(|it| it as i64)));
            }
        }
    }
}

/// The part of a [`Request`] that the code's loops decide.
#[derive(Clone, Copy)]
struct Way {
    stays: Option<SourceLoopId>,
    enters: Option<SourceLoopId>,
    at: InstructionId,
}

fn low_bits(terms: &mut Terms, state: &State, place: crate::flow::Place, bits: u8) -> Option<Term> {
    let value = state.cell(place)?.value;
    (terms.bits(value) >= bits).then(|| terms.resize(value, bits))
}
