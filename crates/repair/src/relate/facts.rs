//! Equalities between source terms and machine terms, and translation by means of them.

use std::rc::Rc;

use dbgkeep_ir::{GlobalId, Id};

use crate::program::Program;
use crate::term::{Kind, Leaf, LoopSet, Term, Terms};

/// A translation that is larger will not be held by anything.
const MAX_TRANSLATION_SIZE: u32 = 400;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Without a constant part. A leaf is whole, though its value may give only its low bits.
    pub term: Term,
    /// The term can be translated otherwise too, and this is a second form of it.
    pub is_second: bool,
}

#[derive(Clone, Default)]
pub struct Facts(Rc<Vec<(Key, Term)>>);

impl Key {
    pub fn new(terms: &mut Terms, term: Term, is_second: bool) -> Self {
        Self {
            term: terms.as_leaf(term).map_or(term, |leaf| terms.leaf(leaf)),
            is_second,
        }
    }
}

impl Facts {
    pub fn all(&self) -> &[(Key, Term)] {
        &self.0
    }

    pub fn get(&self, key: Key) -> Option<Term> {
        Some(self.0[self.0.binary_search_by_key(&key, |fact| fact.0).ok()?].1)
    }

    pub fn insert(&mut self, key: Key, value: Term) {
        match self.0.binary_search_by_key(&key, |fact| fact.0) {
            Ok(index) if self.0[index].1 == value => {}
            Ok(index) => Rc::make_mut(&mut self.0)[index].1 = value,
            Err(index) => Rc::make_mut(&mut self.0).insert(index, (key, value)),
        }
    }

    pub fn filter_map(&mut self, mut keep: impl FnMut(Key, Term) -> Option<Term>) {
        let kept: Vec<_> = self
            .0
            .iter()
            .filter_map(|&(key, value)| Some((key, keep(key, value)?)))
            .collect();
        if kept != *self.0 {
            self.0 = Rc::new(kept);
        }
    }

    pub fn forget(&mut self, terms: &Terms, loops: LoopSet) {
        if loops != 0 {
            self.filter_map(|key, value| (terms.loops(key.term) & loops == 0).then_some(value));
        }
    }

    pub fn translate(&self, terms: &mut Terms, program: &Program, term: Term) -> Option<Term> {
        if let Kind::Leaf(Leaf::Global(index)) = *terms.kind(term)
            && let Some(address) = program
                .link_of(GlobalId::from_index(index as usize))
                .and_then(|it| it.term(terms))
        {
            return Some(terms.resize(address, terms.bits(term)));
        }
        let by_parts = terms.map_operands(term, |terms, operand| {
            self.translate(terms, program, operand)
        });
        by_parts
            .filter(|&it| terms.size(it) <= MAX_TRANSLATION_SIZE)
            .or_else(|| self.recall(terms, term, false))
    }

    pub fn recall(&self, terms: &mut Terms, term: Term, is_second: bool) -> Option<Term> {
        let (bits, (variable, offset)) = (terms.bits(term), terms.split_offset(term));
        let value = self
            .get(Key::new(terms, variable, is_second))
            .filter(|&it| terms.bits(it) >= bits)?;
        let value = terms.resize(value, bits);
        Some(terms.offset(value, offset))
    }
}
