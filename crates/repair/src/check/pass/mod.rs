//! One round of the check: through the code's blocks in order, with the source alongside.

mod joins;
mod landmarks;

use dbgkeep_ir::IdMap;
use hashbrown::{HashMap, HashSet};

use crate::analysis::Analysis;
use crate::check::anchors::{self, Pairing};
use crate::check::facts::{Facts, Ledger, Reason};
use crate::check::proposal::{Claim, Proposer, Rejected};
use crate::check::relation::{Relation, Standing};
use crate::check::route::{Landmark, Route, Stage, Stop};
use crate::check::walk::{Request, Walked, Walker};
use crate::check::{entry, iterations};
use crate::ids::{BlockId, InstructionId, MachineLoopId, NodeId, SourceLoopId};
use crate::report::{Evidence, EvidenceSet};
use crate::source::Source;
use crate::term::{LoopSet, Term, Terms};

/// After so many rounds nothing more is claimed of loops, and after a few more nothing at all.
const MAX_BOLD_ROUNDS: usize = 12;
const MAX_ROUNDS: usize = 16;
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
            let (mut ledger, mut standings) = (ledger, standings);
            iterations::from_addresses(terms, (analysis, source), &mut ledger, &mut standings);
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
                    self.standings[id] = Standing {
                        facts: track.facts.clone(),
                        points: self.route.candidates(self.terms, id),
                        is_in_order: false,
                    };
                }
            }
        }
        let ahead = self.route.beyond(block).unwrap_or_default();
        self.look_around(block, given, &segment, &ahead, track);
    }

    fn note_accesses(&mut self, id: InstructionId, given: &[Term], track: &mut Track) {
        let open_loops = track
            .stop
            .map_or(0, |it| self.source.graph.enclosing[it.node]);
        for pairing in &self.pairings[id] {
            // Outside loops an access happens once, so it need not wait for the source. One that uses
            // a loop's result must: the source may have to go round once more before it leaves.
            let is_unique = self.source.graph.enclosing[pairing.node] == 0
                && !pairing.may_be_merged
                && pairing.loops(self.terms) & open_loops == 0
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
}

/// The part of a [`Request`] that the code's loops decide.
#[derive(Clone, Copy)]
struct Way {
    stays: Option<SourceLoopId>,
    enters: Option<SourceLoopId>,
    at: InstructionId,
}
