//! Edges: what survives where paths join, and whether a claim holds on every way in.

use super::{Header, Pass, Track, Way};
use crate::check::facts::{Facts, Prefer, Premises, Reason};
use crate::check::proposal::{Arriving, Claim, Holds};
use crate::check::route::{Stage, Stop};
use crate::check::walk::Request;
use crate::flow::{Place, State, loop_bit};
use crate::ids::{BlockId, InstructionId, NodeId, SourceLoopId};
use crate::report::Evidence;
use crate::source::Source;
use crate::term::{Leaf, LoopSet, Term, Terms};

impl Pass<'_, '_> {
    /// What is known on an edge out of `from`, on which the machine has `state`.
    pub(super) fn leave(&mut self, from: BlockId, state: &State) -> Track {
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
                        .is_some_and(|it| self.route.lies_ahead(it, goal.node, to))
                    && !self.can_stay_inside(&track, goal.node, to, &state.conditions, way.at) =>
            {
                self.advance(&mut track, goal, &state.conditions, way);
            }
            _ => track.lose_stop(self.terms),
        }
        track
    }

    /// Whether the source can come to the next landmark after `block` within a loop that does not have `goal`.
    /// An inner and an outer loop can share their header in the code, and only one of them starts anew there.
    fn can_stay_inside(
        &mut self,
        track: &Track,
        goal: NodeId,
        block: BlockId,
        given: &[Term],
        at: InstructionId,
    ) -> bool {
        let (route, Source { graph, order, .. }) = (self.route, self.source);
        let Some((from, ahead)) = track.stop.zip(route.ahead[block].as_ref()) else {
            return true;
        };
        ahead.iter().any(|&next| {
            let around = graph.loops_around(from.node);
            let mut inner = around
                .take_while(|&it| !graph.contains(it, goal))
                .filter(|&it| graph.contains(it, next) && !route.is_paired_apart_from(it, block));
            inner.any(|id| {
                let node = graph.loops[id].header;
                let stage = Stage::Start;
                let round = Request {
                    from,
                    goal: Some(Stop { node, stage }),
                    furthest: node,
                    given,
                    accesses: &[],
                    stays: Some(id),
                    enters: None,
                    at,
                };
                order[from.node] < order[next]
                    || (self.walk(round, &track.facts)).is_none_or(|it| it.arrival.is_some())
            })
        })
    }

    pub(super) fn join(&mut self, block: BlockId, state: &State) -> Track {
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
        // A loop's other entries have not been run yet. They share what held where the ways to all of them part.
        if headed.is_some_and(|it| !graph.loops[it].is_natural) {
            let fork = graph.dominators.immediate(block);
            let shared = fork
                .and_then(|it| self.ends[it].as_ref())
                .map(|it| &it.facts);
            track.facts = self
                .ledger
                .meet(&track.facts, shared.unwrap_or(&Facts::default()));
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

    pub(super) fn check_back_edge(&mut self, from: BlockId, header: BlockId) {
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

fn low_bits(terms: &mut Terms, state: &State, place: Place, bits: u8) -> Option<Term> {
    let value = state.cell(place)?.value;
    (terms.bits(value) >= bits).then(|| terms.resize(value, bits))
}
