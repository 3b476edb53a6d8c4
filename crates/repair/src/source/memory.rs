//! The source's memory. A stack object is private until its address goes somewhere that we do not
//! follow; only then can a call, or a store through an unknown pointer, change it.

use dbgkeep_ir::{IdMap, TypeId};
use hashbrown::{HashMap, HashSet};

use super::aliasing::AccessType;
use crate::flow::{Cell, Place, State};
use crate::ids::{NodeId, ObjectId, PointId};
use crate::term::{Leaf, Term, Terms};

/// `memset` is followed for this many bytes.
const MAX_FILL_BYTES: i64 = 64;
/// So many values are followed at once. Beyond them, those that the source reads least are dropped.
const MAX_CELLS: usize = 192;

#[derive(Clone, Default)]
pub struct StackObject {
    pub size_bytes: i64,
    pub ty: Option<TypeId>,
    /// Of its frame.
    pub depth: u32,
    /// How many instructions may read it. One that none reads exists for a debugger.
    pub reads: u32,
    pub is_assigned_once: bool,
    /// Its cells are kept out of the states, which stay small. See `Source::memory_at`.
    pub is_write_only: bool,
    pub is_variable: bool,
    pub has_escaped: bool,
    /// It is a `bool`, of which we keep the one bit.
    pub is_flag: bool,
    /// The objects that all of it is copied from or to. The optimiser may merge it with them.
    pub twins: Vec<ObjectId>,
}

/// A write to memory that others can see.
#[derive(Clone, Copy)]
pub struct Write {
    pub node: NodeId,
    /// Its own point if it has one, or else the next.
    pub point: PointId,
    pub place: Place,
    pub bytes: i64,
}

#[derive(Default)]
pub struct Memory {
    pub objects: IdMap<ObjectId, StackObject>,
    pub has_more_escapes: bool,
    /// Whether any access is volatile or atomic.
    pub has_shared_accesses: bool,
    /// Each place with each value that is put there.
    pub assigned: HashSet<(Place, Term)>,
    /// The places that are written and that others can see, each with the bytes of its longest write.
    pub written: HashMap<Place, i64>,
    /// Each of those writes, by each term of its address that may be the pointer.
    pub writes: HashMap<Term, Vec<Write>>,
    /// What the instruction that is being run has put into private objects.
    pub(super) latest_cells: Vec<Cell>,
    /// Where the last run is.
    pub(super) now: Option<(NodeId, PointId)>,
    /// For each private object, the place and the bytes of each write to it.
    pub private_writes: HashMap<Leaf, Vec<(Place, i64)>>,
    /// For each load of unknown memory: its place, and its result.
    pub origins: HashMap<Leaf, (Place, Term)>,
    /// The addresses of thread-local variables. They are values, since each thread has its own.
    pub(super) thread_locals: HashSet<Term>,
    /// The type of the instruction that is being run.
    pub access_type: AccessType,
    /// The type that all accesses to a shared place have.
    types: HashMap<Place, AccessType>,
}

/// The object or global that an address is derived from.
pub fn root(terms: &Terms, address: Term) -> Option<Leaf> {
    let parts = terms.as_sum(address).1;
    let leaves = parts
        .iter()
        .filter_map(|part| Some((terms.as_leaf(part.0)?, part.1)));
    let mut roots = leaves.filter(|it| matches!(it.0, Leaf::Object(_) | Leaf::Global(_)));
    match (roots.next()?, roots.next()) {
        ((root, 1), None) => Some(root),
        _ => None,
    }
}

impl Memory {
    /// The values of the private objects whose bytes are each written by one instruction at most.
    /// Wherever such a variable has a value at all, it has this one.
    pub(super) fn lasting(&mut self, terms: &Terms) -> State {
        self.private_writes.retain(|_, writes| {
            writes.sort_unstable();
            writes.iter().all(|it| terms.as_leaf(it.0.base).is_some())
                && writes
                    .windows(2)
                    .all(|pair| pair[0].0.plus(pair[0].1) <= pair[1].0)
        });
        let is_lasting = |&&(place, value): &&(Place, Term)| {
            terms.loops(value) == 0
                && terms
                    .as_leaf(place.base)
                    .is_some_and(|it| self.private_writes.contains_key(&it))
        };
        let mut cells: Vec<_> = (self.assigned.iter().filter(is_lasting))
            .map(|it| Cell::new(terms, it.0, it.1))
            .collect();
        cells.sort_unstable_by_key(|it| it.place);
        State::new(cells, Vec::new())
    }

    pub(super) fn shrink(&mut self, terms: &Terms, state: &mut State) {
        let worth = |cell: &Cell| match terms.as_leaf(cell.place.base) {
            Some(Leaf::Values(_)) => (u32::MAX, cell.value),
            Some(Leaf::Object(id)) => (self.objects[id].reads.min(8), cell.value),
            _ => (0, cell.value),
        };
        for cell in state.shrink(MAX_CELLS, worth) {
            self.lose(terms, &cell);
        }
    }

    /// Says that a place is no longer known to hold its value, which can then be read unseen.
    pub(super) fn lose(&mut self, terms: &Terms, cell: &Cell) {
        if self
            .object_at(terms, cell.place.base)
            .is_none_or(|it| it.reads != 0)
        {
            self.escape(terms, cell.value);
        }
    }

    pub fn object_at(&self, terms: &Terms, address: Term) -> Option<&StackObject> {
        match terms.as_leaf(address).or_else(|| root(terms, address))? {
            Leaf::Object(index) => Some(&self.objects[index]),
            _ => None,
        }
    }

    pub fn is_private(&self, terms: &Terms, address: Term) -> bool {
        matches!(terms.as_leaf(address), Some(Leaf::Values(_)))
            || self
                .object_at(terms, address)
                .is_some_and(|it| !it.has_escaped)
    }

    /// Whether an address is in a variable with static or thread storage.
    pub fn is_global(&self, terms: &Terms, address: Term) -> bool {
        matches!(root(terms, address), Some(Leaf::Global(_)))
            || (terms.as_sum(address).1.iter()).any(|it| self.thread_locals.contains(&it.0))
    }

    pub fn escape(&mut self, terms: &Terms, value: Term) {
        terms.each_leaf(value, &mut |leaf| {
            if let Leaf::Object(index) = leaf {
                self.has_more_escapes |=
                    !std::mem::replace(&mut self.objects[index].has_escaped, true);
            }
        });
    }

    pub fn forget_shared(&self, terms: &Terms, state: &mut State) {
        state.retain(|cell| self.is_private(terms, cell.place.base));
    }

    /// Whether a write of `bytes` bytes at `written` can change a cell.
    pub fn may_change(&self, terms: &Terms, written: Place, bytes: i64, cell: &Cell) -> bool {
        match (root(terms, written.base), root(terms, cell.place.base)) {
            _ if written.base == cell.place.base => {
                written < cell.end() && cell.place < written.plus(bytes)
            }
            (Some(left), Some(right)) => left == right,
            _ => (self.types.get(&written)).is_none_or(|it| self.may_alias(it, cell.place)),
        }
    }

    fn may_alias(&self, access: &AccessType, place: Place) -> bool {
        self.types.get(&place).is_none_or(|it| it.may_alias(access))
    }

    fn note_type(&mut self, terms: &Terms, place: Place) {
        if !self.is_private(terms, place.base) {
            let known = self
                .types
                .entry(place)
                .or_insert_with(|| self.access_type.clone());
            if *known != self.access_type {
                *known = AccessType::default();
            }
        }
    }

    /// Where an access goes. What it may reach without our knowing which cell escapes.
    fn access(&mut self, terms: &mut Terms, state: &State, address: Term) -> Place {
        let place = Place::of(terms, address);
        self.note_type(terms, place);
        match root(terms, place.base) {
            None => self.escape(terms, address),
            Some(object) if terms.as_leaf(place.base).is_none() => {
                let cells = state
                    .cells()
                    .iter()
                    .filter(|cell| root(terms, cell.place.base) == Some(object));
                cells.for_each(|cell| self.escape(terms, cell.value));
            }
            Some(_) => {}
        }
        place
    }

    /// What memory holds, or else `fresh`, which it is then known to hold.
    pub fn load(
        &mut self,
        terms: &mut Terms,
        state: &mut State,
        address: Term,
        fresh: Term,
    ) -> Term {
        let place = self.access(terms, state, address);
        let bytes = terms.bits(fresh).div_ceil(8);
        if let Some(known) = state.read(terms, place, bytes) {
            return terms.resize(known, terms.bits(fresh));
        }
        self.read_unknown(terms, state, address, bytes.into());
        self.origins
            .extend(terms.as_leaf(fresh).map(|leaf| (leaf, (place, fresh))));
        if state.overlapping(place, bytes.into()).is_empty() {
            state.write(terms, place, fresh);
        }
        fresh
    }

    /// A read whose result we do not follow.
    pub fn read_unknown(&mut self, terms: &mut Terms, state: &State, address: Term, bytes: i64) {
        let place = self.access(terms, state, address);
        state
            .overlapping(place, bytes)
            .iter()
            .for_each(|cell| self.escape(terms, cell.value));
    }

    /// Makes a range unknown, along with whatever may overlap it.
    pub fn clobber(
        &mut self,
        terms: &mut Terms,
        state: &mut State,
        address: Term,
        bytes: i64,
    ) -> Place {
        let place = self.access(terms, state, address);
        let (target, is_private) = (root(terms, place.base), self.is_private(terms, place.base));
        if !is_private {
            let longest = self.written.entry(place).or_default();
            *longest = bytes.max(*longest);
            if let Some((node, point)) = self.now {
                for (pointer, _) in terms
                    .as_sum(place.base)
                    .1
                    .into_iter()
                    .filter(|it| it.1 == 1)
                {
                    let write = Write {
                        node,
                        point,
                        place,
                        bytes,
                    };
                    self.writes.entry(pointer).or_default().push(write);
                }
            }
        } else if let Some(object) = target.filter(|_| self.now.is_some()) {
            self.private_writes
                .entry(object)
                .or_default()
                .push((place, bytes));
        }
        if is_private
            && self
                .object_at(terms, place.base)
                .is_some_and(|it| it.is_write_only)
        {
            return place;
        }
        state.retain(|cell| {
            let base = cell.place.base;
            base == place.base
                || match (
                    target,
                    terms
                        .as_leaf(base)
                        .filter(|_| is_private)
                        .or_else(|| root(terms, base)),
                ) {
                    (Some(target), Some(other)) => target != other,
                    _ => {
                        is_private
                            || self.is_private(terms, base)
                            || !self.may_alias(&self.access_type, cell.place)
                    }
                }
        });
        state.erase(terms, place, bytes);
        place
    }

    pub fn store(&mut self, terms: &mut Terms, state: &mut State, address: Term, value: Term) {
        let place = self.clobber(terms, state, address, terms.bits(value).div_ceil(8).into());
        self.put(terms, state, place, value);
    }

    fn put(&mut self, terms: &mut Terms, state: &mut State, place: Place, value: Term) {
        self.note_type(terms, place);
        if !self.is_private(terms, place.base) || terms.as_leaf(place.base).is_none() {
            self.escape(terms, value);
        }
        let is_flag = terms.bits(value) <= 8
            && self
                .object_at(terms, place.base)
                .is_some_and(|it| it.is_flag);
        let bits = if is_flag {
            1
        } else {
            terms.bits(value).next_multiple_of(8)
        };
        let value = terms.resize(value, bits);
        let object = self.object_at(terms, place.base);
        let (is_private, is_kept) = (
            object.is_some_and(|it| !it.has_escaped),
            object.is_none_or(|it| !it.is_write_only),
        );
        if self.now.is_some() {
            self.assigned.insert((place, value));
            self.latest_cells
                .extend(is_private.then(|| Cell::new(terms, place, value)));
        }
        if is_kept {
            state.write(terms, place, value);
        }
    }

    /// `bytes` is `None` where the length is not a constant.
    pub fn copy(
        &mut self,
        terms: &mut Terms,
        state: &mut State,
        to: Term,
        from: Term,
        bytes: Option<i64>,
    ) {
        let Some(bytes) = bytes else {
            self.read_unknown(terms, state, from, i64::MAX);
            self.clobber(terms, state, to, i64::MAX);
            return;
        };
        if let (Some(Leaf::Object(left)), Some(Leaf::Object(right))) =
            (root(terms, to), root(terms, from))
        {
            for (own, other) in [(left, right), (right, left)] {
                let own = &mut self.objects[own];
                if own.size_bytes == bytes && !own.twins.contains(&other) {
                    own.twins.push(other);
                }
            }
        }
        let start = self.access(terms, state, from);
        let part = |cell: &Cell| {
            let (first, end) = (cell.place.max(start), cell.end().min(start.plus(bytes)));
            Some((
                first.offset - start.offset,
                state.read(terms, first, (end.offset - first.offset) as u8)?,
            ))
        };
        let parts: Vec<_> = state
            .overlapping(start, bytes)
            .iter()
            .filter_map(part)
            .collect();
        let target = self.clobber(terms, state, to, bytes);
        for (offset, value) in parts {
            self.put(terms, state, target.plus(offset), value);
        }
    }

    pub fn fill(
        &mut self,
        terms: &mut Terms,
        state: &mut State,
        to: Term,
        byte: Option<u64>,
        bytes: Option<i64>,
    ) {
        let target = self.clobber(terms, state, to, bytes.unwrap_or(i64::MAX));
        let Some((byte, bytes)) = byte.zip(bytes.filter(|&bytes| bytes <= MAX_FILL_BYTES)) else {
            return;
        };
        for offset in (0..bytes).step_by(8) {
            let value = terms.constant(
                u64::from_le_bytes([byte as u8; 8]),
                (bytes - offset).min(8) as u8 * 8,
            );
            self.put(terms, state, target.plus(offset), value);
        }
    }
}
