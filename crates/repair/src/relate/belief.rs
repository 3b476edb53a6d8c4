//! Weighs one of the compiler's locations against what is known at its instruction.

use super::Observation;
use super::evidence::Witness;
use crate::flow::Place;
use crate::term::{Leaf, Term};

impl Witness<'_, '_> {
    /// Takes the compiler's word for a variable, unless it gives one of the variable's other values.
    pub fn believe(&mut self, observation: &Observation) {
        let Observation {
            source,
            machine,
            place,
        } = *observation;
        if self.translate(source) == Some(machine)
            || self.facts.recall(self.terms, source, true) == Some(machine)
        {
            return;
        }
        let is_joined = self.terms.has_leaf(source, |leaf| {
            matches!(leaf, Leaf::Join { .. } | Leaf::Turns { .. })
        });
        let is_exact = self
            .relater
            .iterations
            .is_call_in_replicated(self.index, self.terms.loops(source));
        if is_joined && self.terms.as_constant(machine).is_some() && !is_exact {
            return;
        }
        if place
            .is_some_and(|it| self.has_other_constant(source, machine) || self.may_lag(it, source))
            || self.is_unrelated(source, machine)
        {
            return;
        }
        let others = place.map_or(&[][..], |it| self.relater.source.memory.stored_at(it));
        if !others
            .iter()
            .any(|&other| other != source && self.translate(other) == Some(machine))
        {
            self.equate(source, machine);
        }
    }

    /// Where only the low bits of a sum are used, the compiler shrinks its constant and keeps its location.
    fn has_other_constant(&mut self, source: Term, machine: Term) -> bool {
        let [ours, theirs] = [source, machine].map(|it| self.terms.as_sum(it));
        // An unknown part may hide a constant, and so may a value that the code holds whole.
        let is_plain = ours.0 != 0 && theirs.0 != 0
            || ours.1.len() > 1 && theirs.1.len() > 1 && self.translate(source).is_some();
        is_plain && ours.0 != theirs.0 && !theirs.1.is_empty() && !self.terms.has_count(source)
    }

    /// After `x++` the compiler's location can still be that of the old value, and nothing would show it.
    fn may_lag(&mut self, place: Place, source: Term) -> bool {
        let stored = self.relater.source.memory.stored_at(place);
        let variable = self.terms.split_offset(source).0;
        self.relater.analysis.source_call(self.index).is_none()
            && stored.contains(&source)
            && (stored.iter().take_while(|&&it| it != source))
                .any(|&it| self.terms.split_offset(it).0 == variable)
    }

    /// A location can outlive its spill slot, and so give a known value as a formula of others.
    fn is_unrelated(&mut self, source: Term, machine: Term) -> bool {
        let Some(known) = self.translate(source) else {
            return false;
        };
        let [ours, theirs] = [known, machine].map(|term| {
            let variable = self.terms.split_offset(term).0;
            self.terms.as_leaf(self.terms.unextended(variable))
        });
        let is_plain = matches!(ours, Some(Leaf::Entry(_) | Leaf::Result { .. }));
        let is_copy = theirs.is_some_and(|it| Some(it) != ours && !matches!(it, Leaf::Entry(_)));
        is_plain && !is_copy && self.terms.as_constant(machine).is_none()
    }
}
