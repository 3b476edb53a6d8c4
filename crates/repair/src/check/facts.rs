//! Equalities between source terms and machine terms, each with its proof.

use std::rc::Rc;

use dbgkeep_ir::IdMap;
use hashbrown::HashSet;
use smallvec::SmallVec;

use crate::ids::InstructionId;
use crate::program::Program;
use crate::report::{Evidence, EvidenceSet};
use crate::term::{Kind, Leaf, LoopSet, Operator, Term, Terms, inverse};

/// A translation that is larger will not be held by anything.
const MAX_TRANSLATION_SIZE: u32 = 200;
/// So many facts are kept at one point, which keeps a function's in linear space.
const MAX_FACTS: usize = 192;

dbgkeep_ir::ids! {
    pub FactId,
}

pub type Premises = SmallVec<[FactId; 4]>;

pub struct Fact {
    /// Without a constant part. A leaf is whole, though `machine` may give only its low bits.
    pub source: Term,
    pub machine: Term,
    pub reason: Reason,
    /// Its own evidence and that of all its premises.
    pub rests_on: EvidenceSet,
}

#[derive(Clone)]
pub struct Reason {
    pub evidence: Evidence,
    pub at: InstructionId,
    pub premises: Premises,
}

/// The facts that hold at one point, sorted by their source terms. Cheap to copy.
#[derive(Clone, Default)]
pub struct Facts(Rc<Vec<Held>>);

#[derive(Clone, Copy)]
struct Held {
    source: Term,
    machine: Term,
    id: FactId,
}

/// A term can have a fact of its own and also follow from its parts. Both are true, but the code may
/// hold only one of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefer {
    Whole,
    Parts,
}

/// Every fact of one round.
pub struct Ledger<'a> {
    pub facts: IdMap<FactId, Fact>,
    program: &'a Program<'a>,
    pub without: EvidenceSet,
    distrusted: HashSet<Term>,
}

impl Reason {
    pub fn new(evidence: Evidence, at: InstructionId) -> Self {
        Self {
            evidence,
            at,
            premises: Premises::new(),
        }
    }
}

impl Facts {
    /// Each source term, as wide as is known of it, with its machine term.
    pub fn all(&self, terms: &mut Terms) -> Vec<(Term, Term)> {
        let narrow = |it: &Held| (terms.resize(it.source, terms.bits(it.machine)), it.machine);
        self.0.iter().map(narrow).collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = FactId> {
        self.0.iter().map(|it| it.id)
    }

    /// The fact about exactly this term, or about it plus a constant.
    pub fn recall(&self, terms: &mut Terms, term: Term) -> Option<(Term, FactId)> {
        let (bits, (source, offset)) = (terms.bits(term), key(terms, term));
        let held = self
            .get(source)
            .filter(|it| terms.bits(it.machine) >= bits)?;
        let value = terms.resize(held.machine, bits);
        Some((terms.offset(value, offset), held.id))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// Drops what depends on the iteration of any of `loops`.
    pub(super) fn forget(&mut self, terms: &Terms, loops: LoopSet) {
        let is_kept = |it: &Held| terms.loops(it.source) & loops == 0;
        if loops != 0 && !self.0.iter().all(is_kept) {
            Rc::make_mut(&mut self.0).retain(is_kept);
        }
    }

    fn get(&self, source: Term) -> Option<Held> {
        Some(self.0[self.0.binary_search_by_key(&source, |it| it.source).ok()?])
    }
}

fn key(terms: &mut Terms, term: Term) -> (Term, i64) {
    let (variable, offset) = terms.split_offset(term);
    let whole = terms.as_leaf(variable).map(|leaf| terms.leaf(leaf));
    (whole.unwrap_or(variable), offset)
}

impl<'a> Ledger<'a> {
    pub fn new(program: &'a Program, without: EvidenceSet, distrusted: HashSet<Term>) -> Self {
        Self {
            facts: IdMap::default(),
            program,
            without,
            distrusted,
        }
    }

    /// A source term as a machine term. The facts that this takes are added to `premises`.
    pub fn translate(
        &self,
        terms: &mut Terms,
        facts: &Facts,
        term: Term,
        prefer: Prefer,
        premises: &mut Premises,
    ) -> Option<Term> {
        if terms.as_constant(term).is_some() {
            return Some(term);
        }
        if let Some(Leaf::Global(global)) = terms.as_leaf(term)
            && let Some(address) = self.program.link_of(global).and_then(|it| it.term(terms))
        {
            return Some(terms.resize(address, terms.bits(term)));
        }
        let (whole, count) = (facts.recall(terms, term), premises.len());
        if whole.is_none_or(|it| prefer == Prefer::Parts && terms.as_constant(it.0).is_none()) {
            let by_parts = self.translate_parts(terms, facts, term, prefer, premises);
            if by_parts.is_some_and(|it| terms.size(it) <= MAX_TRANSLATION_SIZE) {
                return by_parts;
            }
            premises.truncate(count);
        }
        let (value, id) = whole?;
        premises.push(id);
        Some(value)
    }

    fn translate_parts(
        &self,
        terms: &mut Terms,
        facts: &Facts,
        term: Term,
        prefer: Prefer,
        premises: &mut Premises,
    ) -> Option<Term> {
        let mut translate =
            |terms: &mut Terms, it| self.translate(terms, facts, it, prefer, premises);
        let Kind::Apply(Operator::Select, operands) = terms.kind(term) else {
            return terms.map_operands(term, translate);
        };
        // The arm that is not chosen may never have been computed.
        let [condition, if_true, if_false] = [0, 1, 2].map(|it| operands[it]);
        let condition = translate(terms, condition)?;
        match terms.as_constant(condition) {
            Some(0) => translate(terms, if_false),
            Some(_) => translate(terms, if_true),
            None => {
                let (if_true, if_false) = (translate(terms, if_true)?, translate(terms, if_false)?);
                Some(terms.select(condition, if_true, if_false))
            }
        }
    }

    /// Records that `source` equals `machine`, and what follows for the one part of it that is unknown.
    pub fn equate(
        &mut self,
        terms: &mut Terms,
        facts: &mut Facts,
        source: Term,
        machine: Term,
        mut reason: Reason,
    ) {
        let machine = terms.resize(machine, terms.bits(source));
        let (constant, parts) = terms.as_sum(source);
        let (mut rest, mut unknown) = (
            terms.offset(machine, (constant as i64).wrapping_neg()),
            Vec::new(),
        );
        let direct = reason.clone();
        for (atom, factor) in parts {
            match self.translate(terms, facts, atom, Prefer::Whole, &mut reason.premises) {
                Some(known) => rest = terms.add_scaled(rest, known, factor.wrapping_neg()),
                None => unknown.push((atom, factor)),
            }
        }
        match unknown[..] {
            [] if terms.as_constant(rest).is_some() => {}
            [(atom, factor)] if self.divide(terms, facts, (atom, factor), rest, reason) => {}
            _ if facts.recall(terms, source).is_some() => {}
            _ => self.record(terms, facts, source, machine, direct),
        }
    }

    /// Learns an atom from a multiple of it, whose even factors have pushed out as many of its bits.
    /// Returns whether what is left is all of it.
    fn divide(
        &mut self,
        terms: &mut Terms,
        facts: &mut Facts,
        (atom, factor): (Term, u64),
        multiple: Term,
        reason: Reason,
    ) -> bool {
        let shift = factor.trailing_zeros() as u8;
        let bits = terms.bits(atom) - shift;
        let shifted = terms.extract(multiple, shift, bits);
        let (value, narrow) = (
            terms.scale(shifted, inverse(factor >> shift)),
            terms.unextended(atom),
        );
        match narrow {
            _ if terms.bits(narrow) > bits => return false,
            _ if narrow != atom => self.equate(terms, facts, narrow, value, reason),
            _ => self.record(terms, facts, atom, value, reason),
        }
        true
    }

    pub fn record(
        &mut self,
        terms: &mut Terms,
        facts: &mut Facts,
        source: Term,
        machine: Term,
        reason: Reason,
    ) {
        let (source, offset) = key(terms, source);
        if terms.as_constant(source).is_some()
            || self.without.contains(reason.evidence)
            || self.distrusted.contains(&source)
        {
            return;
        }
        let machine = terms.offset(machine, offset.wrapping_neg());
        let found = facts.0.binary_search_by_key(&source, |it| it.source);
        let says_as_much = |it: Term| it == machine || terms.bits(it) > terms.bits(machine);
        if found.is_ok_and(|index| says_as_much(facts.0[index].machine)) {
            return;
        }
        let (held, all) = (
            self.add(source, machine, reason),
            Rc::make_mut(&mut facts.0),
        );
        match found {
            Ok(index) => all[index] = held,
            Err(index) => all.insert(index, held),
        }
        if all.len() > MAX_FACTS {
            let evidence = |it: &Held| self.facts[it.id].reason.evidence;
            all.sort_by_key(|it| {
                (
                    evidence(it) == Evidence::Entry
                        || matches!(terms.as_leaf(it.source), Some(Leaf::Argument(_))),
                    terms.bits(it.machine) > 1,
                    it.id,
                )
            });
            all.drain(..MAX_FACTS / 4);
            all.sort_by_key(|it| it.source);
        }
    }

    /// Adds a fact that is known to hold here too, unless there is one about its term.
    pub fn copy(&self, facts: &mut Facts, id: FactId) {
        let Fact {
            source, machine, ..
        } = self.facts[id];
        if let Err(index) = facts.0.binary_search_by_key(&source, |it| it.source) {
            Rc::make_mut(&mut facts.0).insert(
                index,
                Held {
                    source,
                    machine,
                    id,
                },
            );
        }
    }

    fn add(&mut self, source: Term, machine: Term, reason: Reason) -> Held {
        let rests_on = self.rests_on(&reason.premises).with(reason.evidence);
        let id = self.facts.push(Fact {
            source,
            machine,
            reason,
            rests_on,
        });
        Held {
            source,
            machine,
            id,
        }
    }

    /// What holds on both of two paths.
    pub fn meet(&mut self, left: &Facts, right: &Facts) -> Facts {
        if left.is_same(right) {
            return left.clone();
        }
        let (mut common, mut rest, mut is_left) = (Vec::new(), right.0.as_slice(), true);
        for (index, &ours) in left.0.iter().enumerate() {
            while rest.first().is_some_and(|it| it.source < ours.source) {
                rest = &rest[1..];
            }
            let theirs = rest
                .first()
                .filter(|it| (it.source, it.machine) == (ours.source, ours.machine));
            // Nothing is copied while the result is the same as `left`.
            if is_left && theirs.is_some_and(|it| it.id == ours.id) {
                continue;
            }
            if std::mem::take(&mut is_left) {
                common.reserve(left.0.len());
                common.extend_from_slice(&left.0[..index]);
            }
            match theirs {
                Some(theirs) if theirs.id != ours.id => {
                    let Reason { evidence, at, .. } = self.facts[ours.id].reason;
                    let premises = Premises::from_slice(&[ours.id, theirs.id]);
                    common.push(self.add(
                        ours.source,
                        ours.machine,
                        Reason {
                            evidence,
                            at,
                            premises,
                        },
                    ));
                }
                Some(_) => common.push(ours),
                None => {}
            }
        }
        if is_left {
            left.clone()
        } else {
            Facts(Rc::new(common))
        }
    }

    pub fn rests_on(&self, premises: &[FactId]) -> EvidenceSet {
        let each = premises.iter().map(|&it| self.facts[it].rests_on);
        each.fold(EvidenceSet::default(), EvidenceSet::union)
    }

    /// `premises` and all that they follow from, each after its own premises.
    pub fn proof_of(&self, premises: &[FactId]) -> Vec<&Fact> {
        let (mut found, mut pending) = (std::collections::BTreeSet::new(), premises.to_vec());
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(&self.facts[id].reason.premises);
            }
        }
        found.into_iter().map(|it| &self.facts[it]).collect()
    }
}
