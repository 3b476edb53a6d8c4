//! When the machine's memory holds what the source's does, so that a debugger can read a value there.

use std::cell::RefCell;

use dbgkeep_ir::{Id, IdMap};
use hashbrown::{HashMap, HashSet};

use super::facts::Prefer;
use super::relation::{Moment, Relation, Restated};
use crate::flow::{Cell, Place};
use crate::ids::{InstructionId, PointId};
use crate::machine::{Link, is_in_frame};
use crate::report::Evidence;
use crate::source::{Event, Point, root};
use crate::term::{Leaf, Operator, Term, Terms};

/// A function that writes to more places is taken to write to any.
const MAX_WRITTEN_PLACES: usize = 256;
/// A wide store is taken to make stores of the source up to so many points away.
const MAX_NEIGHBOURS: usize = 32;

pub struct SharedMemory<'r, 'a> {
    relation: &'r Relation<'a>,
    /// The bases of what the code reads.
    read_bases: HashSet<Term>,
    /// The same for addresses in the object's sections, sorted.
    read_addresses: Vec<Place>,
    /// By place: the source's stores that the code makes too, and the runs that do so.
    matched_stores: HashMap<Place, (HashSet<PointId>, HashSet<InstructionId>)>,
    /// The first instruction of each one's run: a block, or the part of one up to a call. Within a run,
    /// a store may be scheduled before or after any instruction.
    runs: IdMap<InstructionId, InstructionId>,
    is_unwritten: RefCell<HashMap<(Place, u8), bool>>,
}

impl<'r, 'a> SharedMemory<'r, 'a> {
    pub fn new(terms: &mut Terms, relation: &'r Relation<'a>) -> Self {
        let (code, mut runs) = (relation.analysis.code, IdMap::<InstructionId, _>::default());
        for id in code.instructions.ids() {
            let previous = code.before(id).next().filter(|&it| !code.makes_call(it));
            runs.push(previous.map_or(id, |it| runs[it]));
        }
        let mut memory = Self {
            runs,
            relation,
            read_bases: HashSet::new(),
            read_addresses: Vec::new(),
            matched_stores: HashMap::new(),
            is_unwritten: RefCell::default(),
        };
        for (id, step) in relation.analysis.machine.steps.iter() {
            let Some(step) = step else { continue };
            step.load.inspect(|it| memory.note_load(terms, it.address));
            step.written.inspect(|&it| memory.note_store(terms, id, it));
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

    /// One wide store can make several of the source's, which all lie in the node of its position.
    fn note_store(&mut self, terms: &mut Terms, id: InstructionId, (address, bytes): (Term, i64)) {
        let (relation, standing) = (self.relation, &self.relation.standings[id]);
        let (points, start) = (&relation.source.points, Place::of(terms, address));
        let Some(own) = standing.points.first().filter(|_| standing.is_in_order) else {
            return;
        };
        let near = own.index().saturating_sub(MAX_NEIGHBOURS)
            ..(own.index() + MAX_NEIGHBOURS).min(points.len());
        for point in near
            .map(PointId::from_index)
            .filter(|&it| points[it].node == points[*own].node)
        {
            let Event::Store(store) = points[point].event else {
                continue;
            };
            let end = i64::from(terms.bits(store.value).div_ceil(8));
            let place = self
                .translate(terms, id, store.address)
                .map(|it| Place::of(terms, it));
            if place.is_some_and(|it| start <= it && it.plus(end) <= start.plus(bytes)) {
                let (points, runs) = self
                    .matched_stores
                    .entry(Place::of(terms, store.address))
                    .or_default();
                points.insert(point);
                runs.insert(self.runs[id]);
            }
        }
    }

    fn translate(&self, terms: &mut Terms, id: InstructionId, value: Term) -> Option<Term> {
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

    /// The address of some bytes of a variable that others can reach, such as one in a coroutine's state,
    /// if the code holds there all that the source has stored.
    pub fn home(
        &self,
        terms: &mut Terms,
        moment: Moment,
        home: Place,
        size_bytes: i64,
    ) -> Option<Restated> {
        let (relation, memory, id) = (
            self.relation,
            &self.relation.source.memory,
            moment.instruction,
        );
        let is_there = match memory.object_at(terms, home.base) {
            Some(object) => object.has_escaped,
            None => self.is_read(terms, id, home),
        };
        if !is_there || memory.written.len() > MAX_WRITTEN_PLACES {
            return None;
        }
        for (&place, writes) in &memory.written {
            // Another base can be the same pointer with an index.
            let is_indexed = place.base != home.base
                && terms
                    .as_sum(place.base)
                    .1
                    .iter()
                    .any(|it| it.0 == home.base);
            if !is_indexed && (home.plus(size_bytes) <= place || place.plus(writes.bytes) <= home) {
                continue;
            }
            let bytes = u8::try_from(writes.bytes).ok().filter(|&it| it <= 8)?;
            let is_made = (self.matched_stores.get(&place)).is_some_and(|(points, runs)| {
                points.len() == writes.count
                    && (moment.is_during_call || !runs.contains(&self.runs[id]))
            });
            let is_held = |point: &Point| {
                (point.state.read(terms, place, bytes))
                    .is_some_and(|it| self.is_held(terms, id, place, it, bytes))
            };
            (relation.standings[id].is_in_order && (is_made || relation.points(id).all(is_held)))
                .then_some(())?;
        }
        let address = Restated::new(home.address(terms));
        relation.restated(address, address.term(), Evidence::Memory)
    }

    /// Whether the machine is known to have the first bytes of `value` at a place of the source.
    fn is_held(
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
                    .any(|(&place, writes)| memory.may_change(terms, place, writes.bytes, cell))
        })
    }

    /// Whether the code reads the object that a place is in. Otherwise a caller may know that it does
    /// not, and have left out its own stores to it.
    fn is_read(&self, terms: &mut Terms, id: InstructionId, place: Place) -> bool {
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
