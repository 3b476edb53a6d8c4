//! When the machine's memory holds what the source's does, so that a debugger can read a value there.

use std::cell::RefCell;

use hashbrown::{HashMap, HashSet};

use super::facts::Prefer;
use super::relation::{Moment, Relation, Restated};
use crate::flow::{Cell, Place};
use crate::ids::InstructionId;
use crate::machine::{Link, is_in_frame};
use crate::report::Evidence;
use crate::source::root;
use crate::term::{Leaf, Operator, Term, Terms};

/// A function that writes to more places is taken to write to any.
const MAX_WRITTEN_PLACES: usize = 256;

pub struct SharedMemory<'r, 'a> {
    pub(super) relation: &'r Relation<'a>,
    /// The bases of what the code reads.
    read_bases: HashSet<Term>,
    /// The same for addresses in the object's sections, sorted.
    read_addresses: Vec<Place>,
    is_unwritten: RefCell<HashMap<(Place, u8), bool>>,
}

impl<'r, 'a> SharedMemory<'r, 'a> {
    pub fn new(terms: &mut Terms, relation: &'r Relation<'a>) -> Self {
        let mut memory = Self {
            relation,
            read_bases: HashSet::new(),
            read_addresses: Vec::new(),

            is_unwritten: RefCell::default(),
        };
        for step in relation.analysis.machine.steps.values().iter().flatten() {
            step.load.inspect(|it| memory.note_load(terms, it.address));
        }
        memory.read_addresses.sort_unstable();
        memory
    }

    fn note_load(&mut self, terms: &Terms, address: Term) {
        let (offset, parts) = terms.as_sum(address);
        for (base, _) in parts.into_iter().filter(|it| it.1 == 1) {
            let offset = offset as i64;
            match terms.as_leaf(base) {
                Some(Leaf::Section(_)) => self.read_addresses.push(Place { base, offset }),
                _ => self.read_bases.extend([base]),
            }
        }
    }

    pub(super) fn translate(
        &self,
        terms: &mut Terms,
        id: InstructionId,
        value: Term,
    ) -> Option<Term> {
        Some(
            self.relation
                .target(terms, id, Restated::new(value), Prefer::Whole)?
                .term(),
        )
    }

    /// A value with a read of memory in the place of `loaded`, if the memory still holds that.
    pub fn reread(
        &self,
        terms: &mut Terms,
        moment: Moment,
        value: Restated,
        loaded: Leaf,
    ) -> Option<Restated> {
        let (relation, id) = (self.relation, moment.instruction);
        let &(place, loaded) = relation.source.memory.origins.get(&loaded)?;
        let cell = Cell::new(terms, place, loaded);
        let global = match root(terms, place.base) {
            Some(Leaf::Global(id)) => relation.analysis.program.module.global(id).as_variable(),
            Some(_) => return None,
            None => None,
        };
        let is_current = |terms: &mut Terms| {
            relation.standings[id].is_in_order
                && !moment.is_during_call
                && relation
                    .points(id)
                    .all(|it| it.state.cell(place) == Some(&cell))
                && (self.is_unwritten(terms, &cell) || self.is_held(terms, id, place, loaded, 1))
        };
        let is_there = global.is_some_and(|it| it.is_constant)
            || (self.is_frozen(terms, place.base) || is_current(terms))
                && self.is_read(terms, id, place);
        let address = is_there.then(|| place.address(terms))?;
        let read = terms.apply(Operator::Load, &[address], cell.bytes * 8);
        let term =
            Some(terms.replace(value.term(), loaded, read)).filter(|&it| it != value.term())?;
        relation.restated(value, term, Evidence::Memory)
    }

    /// Whether the machine is known to have the first bytes of `value` at a place of the source.
    pub(super) fn is_held(
        &self,
        terms: &mut Terms,
        id: InstructionId,
        place: Place,
        value: Term,
        bytes: u8,
    ) -> bool {
        let mut prove = || {
            let (state, address) = (
                &self.relation.analysis.step(id)?.before,
                place.address(terms),
            );
            let (address, value) = (
                self.translate(terms, id, address)?,
                terms.resize(value, bytes * 8),
            );
            let (slot, value) = (Place::of(terms, address), self.translate(terms, id, value)?);
            let held = state.read(terms, slot, bytes)?;
            Some(terms.proves_equal(value, held, &state.conditions))
        };
        prove() == Some(true)
    }

    /// Whether it is an argument whose target nothing changes during the call, like Rust's `&T`.
    fn is_frozen(&self, terms: &Terms, base: Term) -> bool {
        let (analysis, module) = (
            self.relation.analysis,
            self.relation.analysis.program.module,
        );
        let function = analysis.id.and_then(|it| module.global(it).as_function());
        let (Some(Leaf::Argument(number)), Some(function)) = (terms.as_leaf(base), function) else {
            return false;
        };
        let attributes = function.attributes.parameter(number as usize);
        ["noalias", "readonly"]
            .iter()
            .all(|it| module.has_attribute(attributes, it))
    }

    /// Whether no store of the function can change a cell. One that can, the code may make at another time.
    fn is_unwritten(&self, terms: &Terms, cell: &Cell) -> bool {
        let memory = &self.relation.source.memory;
        let mut known = self.is_unwritten.borrow_mut();
        *known.entry((cell.place, cell.bytes)).or_insert_with(|| {
            memory.written.len() <= MAX_WRITTEN_PLACES
                && !(memory.written.iter())
                    .any(|(&place, &bytes)| memory.may_change(terms, place, bytes, cell))
        })
    }

    /// Whether the code reads the object that a place is in. Otherwise a caller may know that it does
    /// not, and have left out its own stores to it.
    pub(super) fn is_read(&self, terms: &mut Terms, id: InstructionId, place: Place) -> bool {
        let program = self.relation.analysis.program;
        if let Some(Leaf::Global(global)) = root(terms, place.base) {
            let layout = program
                .module
                .layout_of(program.module.global(global).value_type);
            let link = program.link_of(global);
            let Some((start, layout)) = link.and_then(|it| it.term(terms)).zip(layout) else {
                return false;
            };
            let start = Place::of(terms, start);
            let first =
                (self.read_addresses).get(self.read_addresses.partition_point(|&it| it < start));
            return match link {
                Some(Link::Defined(_)) => {
                    first.is_some_and(|&it| it < start.plus(layout.alloc_bytes as i64))
                }
                _ => self.read_bases.contains(&start.base),
            };
        }
        let Some(base) = self.translate(terms, id, place.base) else {
            return false;
        };
        let may_be_pointer = |it: &(Term, u64)| {
            it.1 == 1
                && terms
                    .as_leaf(it.0)
                    .is_some_and(|leaf| !matches!(leaf, Leaf::Iterations(_)))
        };
        let mut pointers = terms
            .as_sum(base)
            .1
            .into_iter()
            .filter(may_be_pointer)
            .peekable();
        !is_in_frame(terms, base)
            && pointers.peek().is_some()
            && pointers.all(|it| self.read_bases.contains(&it.0))
    }
}
