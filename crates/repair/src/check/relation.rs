//! What the check has proved at each instruction, and the last step: from there to a location.

use dbgkeep_ir::IdMap;
use smallvec::SmallVec;

use super::facts::{Fact, Facts, Ledger, Prefer, Premises};
use super::route::{Landmark, Route};
use crate::analysis::Analysis;
use crate::flow::{Place, State};
use crate::ids::{InstructionId, PointId};
use crate::machine::{register_value, survives_calls};
use crate::report::{Evidence, EvidenceSet};
use crate::source::{Point, Source};
use crate::term::{Kind, Leaf, Operator, Term, Terms};

/// Where in the source an instruction stands, and what holds before it.
#[derive(Clone, Default)]
pub struct Standing {
    pub facts: Facts,
    /// It may be any of these. Empty if it has no position.
    pub points: SmallVec<[PointId; 4]>,
    /// It lies between the same calls as its points do.
    pub is_in_order: bool,
}

pub struct Relation<'a> {
    pub route: Route<'a>,
    pub standings: IdMap<InstructionId, Standing>,
    pub rounds: usize,
    pub(super) analysis: &'a Analysis<'a>,
    pub source: &'a Source<'a>,
    ledger: Ledger<'a>,
}

/// The moment before an instruction, or the time during a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    pub instruction: InstructionId,
    pub is_during_call: bool,
}

/// A value of the source, or another form of it that is proved equal at one moment.
#[derive(Clone, Copy)]
pub struct Restated {
    term: Term,
    rests_on: EvidenceSet,
}

/// A machine term that is proved equal to a value of the source.
#[derive(Clone)]
pub struct Target {
    term: Term,
    premises: Premises,
    rests_on: EvidenceSet,
}

/// A formula that the checker has accepted. Nothing else is written.
#[derive(Clone)]
pub struct Proof {
    formula: Term,
    target: Target,
}

impl Standing {
    pub(super) fn exactly(point: PointId, facts: Facts) -> Self {
        Self {
            facts,
            points: SmallVec::from_slice(&[point]),
            is_in_order: true,
        }
    }
}

impl Restated {
    pub fn new(term: Term) -> Self {
        Self {
            term,
            rests_on: EvidenceSet::default(),
        }
    }

    pub fn term(self) -> Term {
        self.term
    }
}

impl Target {
    /// A value that the machine itself has, such as an argument that it passes.
    pub fn in_machine(term: Term) -> Self {
        Self {
            term,
            premises: Premises::new(),
            rests_on: EvidenceSet::default(),
        }
    }

    pub fn term(&self) -> Term {
        self.term
    }

    /// Accepts `formula` if what it reads in `state` makes it equal to the target.
    pub fn accept(
        &self,
        terms: &mut Terms,
        state: &State,
        is_during_call: bool,
        formula: Term,
    ) -> Option<Proof> {
        let is_unreadable = |leaf| match leaf {
            Leaf::Register(register) => is_during_call && !survives_calls(register),
            _ => !matches!(
                leaf,
                Leaf::Entry(_) | Leaf::Frame | Leaf::Section(_) | Leaf::Pooled(_)
            ),
        };
        if terms.has_leaf(formula, is_unreadable) {
            return None;
        }
        let (ours, theirs) = (
            value_in(terms, state, formula)?,
            value_in(terms, state, self.term)?,
        );
        terms
            .proves_equal(ours, theirs, &state.conditions)
            .then(|| Proof {
                formula,
                target: self.clone(),
            })
    }
}

/// A term with what `state` has in the registers and the memory that it reads.
fn value_in(terms: &mut Terms, state: &State, term: Term) -> Option<Term> {
    let bits = terms.bits(term);
    match terms.kind(term) {
        &Kind::Leaf(Leaf::Register(register)) => {
            register_value(terms, state, register).map(|it| terms.resize(it, bits))
        }
        Kind::Leaf(_) => Some(term),
        Kind::Apply(Operator::Load, operands) => {
            let address = value_in(terms, state, operands[0])?;
            let place = Place::of(terms, address);
            (state.read(terms, place, bits / 8))
                .or_else(|| Some(terms.apply(Operator::Load, &[address], bits)))
        }
        _ => terms.map_operands(term, |terms, it| value_in(terms, state, it)),
    }
}

impl Proof {
    pub fn formula(&self) -> Term {
        self.formula
    }

    pub fn rests_on(&self) -> EvidenceSet {
        self.target.rests_on
    }
}

impl<'a> Relation<'a> {
    pub(super) fn new(
        (analysis, source, route): (&'a Analysis, &'a Source, Route<'a>),
        ledger: Ledger<'a>,
        standings: IdMap<InstructionId, Standing>,
        rounds: usize,
    ) -> Self {
        let mut relation = Self {
            route,
            standings,
            rounds,
            analysis,
            source,
            ledger,
        };
        relation.bracket_unplaced();
        relation
    }

    /// An instruction without a position stands for no point. Between two that have one, a variable
    /// is what it is at both of those.
    fn bracket_unplaced(&mut self) {
        let code = self.analysis.code;
        for &block in code.graph.order() {
            let (mut previous, mut gap): (Option<InstructionId>, Vec<InstructionId>) =
                (None, Vec::new());
            for id in code.instructions_in(block) {
                if self.route.landmarks[id] == Landmark::StrayCall {
                    (previous, gap) = (None, Vec::new());
                } else if self.standings[id].points.is_empty() {
                    gap.push(id);
                } else if let Some(previous) = previous.replace(id).filter(|_| !gap.is_empty()) {
                    let (before, after) = (&self.standings[previous], &self.standings[id]);
                    let standing = Standing {
                        facts: self.ledger.meet(&before.facts, &after.facts),
                        points: before.points.iter().chain(&after.points).copied().collect(),
                        is_in_order: false,
                    };
                    gap.drain(..)
                        .for_each(|it| self.standings[it] = standing.clone());
                } else {
                    gap.clear();
                }
            }
        }
    }

    pub fn points(&self, id: InstructionId) -> impl Iterator<Item = &'a Point> + Clone {
        self.standings[id]
            .points
            .iter()
            .map(|&it| &self.source.points[it])
    }

    pub fn target(
        &self,
        terms: &mut Terms,
        id: InstructionId,
        value: Restated,
        prefer: Prefer,
    ) -> Option<Target> {
        let (facts, mut premises) = (&self.standings[id].facts, Premises::new());
        let term = self
            .ledger
            .translate(terms, facts, value.term, prefer, &mut premises)?;
        Some(Target {
            term: terms.rejoined(term),
            rests_on: self.ledger.rests_on(&premises).union(value.rests_on),
            premises,
        })
    }

    /// The facts that a proof takes, each after its premises.
    pub fn steps_of(&self, proof: &Proof) -> Vec<&Fact> {
        self.ledger.proof_of(&proof.target.premises)
    }

    pub fn facts_at(&self, id: InstructionId) -> impl Iterator<Item = &Fact> {
        self.standings[id]
            .facts
            .ids()
            .map(|it| &self.ledger.facts[it])
    }

    /// Another form of a value, by the conditions that hold at all of an instruction's points.
    pub fn on_its_path(
        &self,
        terms: &mut Terms,
        id: InstructionId,
        value: Restated,
    ) -> Option<Restated> {
        let mut conditions = self.points(id).next()?.state.conditions.to_vec();
        conditions.retain(|it| terms.leaf_hint(*it) & terms.leaf_hint(value.term) != 0);
        (self.points(id))
            .for_each(|point| conditions.retain(|it| point.state.conditions.contains(it)));
        let term = terms.restate(value.term, &conditions);
        (self.restated(value, term, Evidence::Condition)).filter(|_| term != value.term)
    }

    pub(super) fn restated(
        &self,
        value: Restated,
        term: Term,
        evidence: Evidence,
    ) -> Option<Restated> {
        (!self.ledger.without.contains(evidence)).then(|| Restated {
            term,
            rests_on: value.rests_on.with(evidence),
        })
    }
}
