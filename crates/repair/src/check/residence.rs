//! Which bytes of a variable that others can reach are current at its address.
//!
//! ```c
//! stream.avail_in = 0;    // the compiler describes this field as 0, and the others not at all
//! deflateInit(&stream);   // but from here on all of `stream` is where this call is told
//! ```
//!
//! Callees change such a variable in place, so only the function's own stores can be missing. A
//! byte *lags* from a write of the source that the code does not make on the spot, until one that
//! it does make, or a call that is given the address and may read all of it.
//!
//! Between two landmarks a store may be scheduled anywhere. So a write counts as made if the code
//! stores to its bytes in the same *run*, and within a run those bytes are not current at all.

use std::ops::Range;

use dbgkeep_ir::IdMap;
use hashbrown::HashMap;

use super::anchors::passed_in_registers;
use super::memory::SharedMemory;
use super::relation::{Moment, Relation, Restated};
use super::route::Landmark;
use crate::analysis::Analysis;
use crate::flow::Place;
use crate::ids::{InstructionId, NodeId};
use crate::machine::{integer_argument_registers, is_in_frame, register_value};
use crate::report::Evidence;
use crate::source::Write;
use crate::term::{Leaf, Term, Terms};

/// So many variables of a function are followed through it. In any other a write lags everywhere.
const MAX_FOLLOWED: usize = 64;
/// So many stores of the code are searched for one of the source.
const MAX_STORES: usize = 128;

/// One bit for each 64th of a variable, or for each byte of a small one.
type Mask = u64;

/// A block of the code, or the part of one up to a call, by its first instruction.
type Run = InstructionId;

pub struct Residences<'r, 'a> {
    relation: &'r Relation<'a>,
    runs: IdMap<InstructionId, Run>,
    stores: HashMap<Run, Vec<(InstructionId, Place, i64)>>,
    /// For each node, the first from which the source runs straight into it.
    stretches: IdMap<NodeId, NodeId>,
    /// By the first node of a stretch: the runs that do its work.
    runs_of: HashMap<NodeId, Vec<Run>>,
    /// By a pointer of the source: the calls that are proved to be given it.
    passed: HashMap<Term, Vec<Passed>>,
    known: HashMap<Extent, Residence>,
    followed: usize,
}

#[derive(Clone, Copy)]
struct Passed {
    at: InstructionId,
    node: NodeId,
    /// The compiler had to assume that the callee reads all of the object.
    is_opaque: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Extent {
    start: Place,
    bytes: i64,
}

#[derive(Default)]
struct Residence {
    /// What lags at the end of each node, before its call. Empty if that is not followed.
    lagging: IdMap<NodeId, Mask>,
    always_lagging: Mask,
    /// By stretch.
    written: HashMap<NodeId, Mask>,
}

/// The address and the bytes of a store, or of a call that copies or fills memory.
fn written_by(terms: &mut Terms, analysis: &Analysis, id: InstructionId) -> Option<(Term, i64)> {
    let step = analysis.step(id)?;
    if !analysis.code.instructions[id].is_call() {
        return step.written;
    }
    let name = &analysis
        .program
        .object
        .function(analysis.callee(terms, id)?)?
        .name;
    let name = name.strip_prefix(b"__asan_").unwrap_or(name);
    matches!(name, b"memcpy" | b"memmove" | b"memset").then_some(())?;
    let mut arguments =
        integer_argument_registers().map(|it| register_value(terms, &step.before, it));
    let (address, bytes) = (arguments.next()??, arguments.nth(1)??);
    Some((address, terms.as_constant(bytes)?.try_into().ok()?))
}

impl Extent {
    fn granule(self) -> i64 {
        (self.bytes - 1) / 64 + 1
    }

    fn bits(range: Range<i64>) -> Mask {
        let below = |bit: i64| {
            Mask::MAX
                .checked_shr(64 - bit.clamp(0, 64) as u32)
                .unwrap_or(0)
        };
        below(range.end) & !below(range.start)
    }

    /// The bits that have any of some bytes. `start` is the variable's address on the side of `place`.
    fn touched(self, start: Place, place: Place, bytes: i64) -> Mask {
        if place.base != start.base {
            return Mask::MAX;
        }
        let first = place.offset.saturating_sub(start.offset);
        let end = first.saturating_add(bytes).min(self.bytes);
        match first < end {
            true => Self::bits(
                first.div_euclid(self.granule())..(end - 1).div_euclid(self.granule()) + 1,
            ),
            false => 0,
        }
    }

    /// The bits that have no other bytes.
    fn covered(self, start: Place, place: Place, bytes: i64) -> Mask {
        let before = place.offset.saturating_sub(start.offset);
        let others =
            self.touched(start, start, before) | self.touched(start, place.plus(bytes), i64::MAX);
        if place.base == start.base { !others } else { 0 }
    }

    fn ranges(self, mask: Mask) -> Vec<Range<i64>> {
        let (mut found, mut rest) = (Vec::new(), mask);
        while rest != 0 {
            let first = rest.trailing_zeros();
            let end = first + (rest >> first).trailing_ones();
            rest &= !Self::bits(0..end.into());
            let [first, end] =
                [first, end].map(|it| i64::from(it).saturating_mul(self.granule()).min(self.bytes));
            found.extend((first < end).then_some(first..end));
        }
        found
    }
}

impl<'r, 'a> Residences<'r, 'a> {
    pub fn new(terms: &mut Terms, memory: &SharedMemory<'r, 'a>) -> Self {
        let relation = memory.relation;
        let (code, source) = (relation.analysis.code, relation.source);
        let mut all = Self {
            relation,
            runs: IdMap::default(),
            stores: HashMap::new(),
            stretches: source.nodes.ids().collect(),
            runs_of: HashMap::new(),
            passed: HashMap::new(),
            known: HashMap::new(),
            followed: 0,
        };
        for &node in source.graph.order() {
            if let Some(before) = relation.route.straight_before(node) {
                all.stretches[node] = all.stretches[before];
            }
        }
        for id in code.instructions.ids() {
            let previous = code.before(id).next().filter(|&it| !code.makes_call(it));
            let run = previous.map_or(id, |it| all.runs[it]);
            all.runs.push(run);
            // A prologue may make room for a variable by pushing any register.
            if let Some((address, bytes)) = written_by(terms, relation.analysis, id)
                && (relation.analysis.machine.has_frame[id] || !is_in_frame(terms, address))
            {
                (all.stores.entry(run).or_default()).push((id, Place::of(terms, address), bytes));
            }
            for point in relation
                .points(id)
                .filter(|_| relation.standings[id].is_in_order)
            {
                let runs = all.runs_of.entry(all.stretches[point.node]).or_default();
                runs.extend((runs.last() != Some(&run)).then_some(run));
            }
            all.note_call(terms, memory, id);
        }
        all
    }

    fn note_call(
        &mut self,
        terms: &mut Terms,
        memory: &SharedMemory,
        at: InstructionId,
    ) -> Option<()> {
        let (relation, analysis) = (self.relation, self.relation.analysis);
        let Landmark::At(node) = relation.route.landmarks[at] else {
            return None;
        };
        let (call, state) = (relation.source.call_in(node)?, &analysis.step(at)?.before);
        let is_opaque = call.callee.is_none_or(|it| analysis.program.is_opaque(it));
        for (value, register) in passed_in_registers(analysis, call) {
            let base = terms.split_offset(value).0;
            if terms.as_leaf(base).is_some()
                && memory.translate(terms, at, value) == register_value(terms, state, register)
            {
                (self.passed.entry(base).or_default()).push(Passed {
                    at,
                    node,
                    is_opaque,
                });
            }
        }
        Some(())
    }

    /// The address of a variable of `bytes` bytes, and the ranges of it that are current there.
    pub fn current(
        &mut self,
        terms: &mut Terms,
        memory: &SharedMemory,
        moment: Moment,
        (start, bytes): (Place, i64),
    ) -> Option<(Restated, Vec<Range<i64>>)> {
        let (relation, id, extent) = (self.relation, moment.instruction, Extent { start, bytes });
        let (standing, landmark) = (&relation.standings[id], relation.route.landmarks[id]);
        let is_call = relation.analysis.code.makes_call(id);
        if bytes <= 0 || standing.points.is_empty() || !standing.is_in_order && !is_call {
            return None;
        }
        let source_address = start.address(terms);
        let address = memory.translate(terms, id, source_address)?;
        self.is_there(terms, memory, id, start, address)
            .then_some(())?;
        let mut lagging = self.lagging(terms, memory, id, extent, address);
        let (residence, place) = (&self.known[&extent], Place::of(terms, address));
        if !is_call || !matches!(landmark, Landmark::At(_)) {
            for point in relation.points(id) {
                lagging |= residence
                    .written
                    .get(&self.stretches[point.node])
                    .copied()
                    .unwrap_or(0);
            }
            let stores = self.stores.get(&self.runs[id]).into_iter().flatten();
            for &(_, written, bytes) in stores.filter(|it| it.1.base == place.base) {
                lagging |= extent.touched(place, written, bytes);
            }
        }
        if lagging != 0 && standing.is_in_order {
            lagging &= !self.held(terms, memory, id, extent);
        }
        let address = relation.restated(
            Restated::new(source_address),
            source_address,
            Evidence::Memory,
        )?;
        Some((address, extent.ranges(!lagging)))
    }

    /// Whether a pointer leads to bytes that lag. Without their size, they are the rest of their object.
    pub fn is_stale(
        &mut self,
        terms: &mut Terms,
        memory: &SharedMemory,
        id: InstructionId,
        target: Place,
        bytes: Option<i64>,
    ) -> bool {
        let (analysis, source) = (self.relation.analysis, self.relation.source);
        let Some(object) = source.memory.object_at(terms, target.base) else {
            // A caller that sees its callee only write a result may leave out its own store there.
            return bytes.is_some_and(|it| it <= 8)
                && analysis
                    .id
                    .is_some_and(|it| !analysis.program.is_opaque(it))
                && source.memory.written.contains_key(&target)
                && !memory.is_read(terms, id, target);
        };
        if !object.has_escaped {
            // No callee looks at it, so the code may have left out any store.
            let (points, bytes) = (self.relation.points(id), bytes.unwrap_or(1));
            let mut cells = points.flat_map(|it| it.state.overlapping(target, bytes));
            return cells.any(|it| !memory.is_held(terms, id, it.place, it.value, it.bytes));
        }
        let extent = Extent {
            start: Place {
                offset: 0,
                ..target
            },
            bytes: object.size_bytes,
        };
        let Some(address) = memory
            .translate(terms, id, target.base)
            .filter(|_| extent.bytes > 0)
        else {
            return false;
        };
        let lagging = self.lagging(terms, memory, id, extent, address);
        let lagging = lagging & extent.touched(extent.start, target, bytes.unwrap_or(i64::MAX));
        lagging != 0 && lagging & !self.held(terms, memory, id, extent) != 0
    }

    /// What may lag by the end of an instruction's node.
    fn lagging(
        &mut self,
        terms: &mut Terms,
        memory: &SharedMemory,
        id: InstructionId,
        extent: Extent,
        address: Term,
    ) -> Mask {
        if !self.known.contains_key(&extent) {
            let residence = self.follow(terms, memory, extent, address);
            self.known.insert(extent, residence);
        }
        let (residence, points) = (&self.known[&extent], self.relation.points(id));
        let lagging = points.filter_map(|it| residence.lagging.get(it.node));
        let lagging = lagging.fold(residence.always_lagging, |all, it| all | it);
        let is_read = || {
            self.calls_with(extent.start.base)
                .any(|it| it.at == id && it.is_opaque)
        };
        if lagging == 0 || is_read() {
            0
        } else {
            lagging
        }
    }

    fn calls_with(&self, pointer: Term) -> impl Iterator<Item = &Passed> {
        self.passed.get(&pointer).into_iter().flatten()
    }

    /// Whether `address` is that of the variable, and of nothing else.
    fn is_there(
        &self,
        terms: &mut Terms,
        memory: &SharedMemory,
        id: InstructionId,
        start: Place,
        address: Term,
    ) -> bool {
        let (analysis, source) = (self.relation.analysis, self.relation.source);
        let Some(object) = source.memory.object_at(terms, start.base) else {
            // Otherwise a caller may know that nobody reads it, and have left out its own stores.
            return memory.is_read(terms, id, start)
                || analysis.result_slot(terms) == Some(start.base)
                || self.calls_with(start.base).any(|it| it.is_opaque);
        };
        let own = Place::of(terms, address).plus(-start.offset);
        let is_apart = |&twin: &_| {
            let leaf = terms.leaf(Leaf::Object(twin));
            let other = memory
                .translate(terms, id, leaf)
                .map(|it| Place::of(terms, it));
            let bytes = source.memory.objects[twin].size_bytes;
            other.is_some_and(|it| it.plus(bytes) <= own || own.plus(object.size_bytes) <= it)
        };
        object.has_escaped
            && analysis.machine.has_frame[id]
            && (object.twins.iter().all(is_apart)
                || self.calls_with(start.base).any(|it| it.at == id))
    }

    /// The bytes of which the machine is known to hold what the source has stored.
    fn held(
        &self,
        terms: &mut Terms,
        memory: &SharedMemory,
        id: InstructionId,
        extent: Extent,
    ) -> Mask {
        let points = self.relation.points(id);
        let cells = points
            .clone()
            .take(1)
            .flat_map(|it| it.state.overlapping(extent.start, extent.bytes));
        let cells = cells.filter(|&cell| {
            points
                .clone()
                .all(|it| it.state.cell(cell.place) == Some(cell))
        });
        let held = cells.filter(|it| memory.is_held(terms, id, it.place, it.value, it.bytes));
        held.fold(0, |all, it| {
            all | extent.covered(extent.start, it.place, it.bytes.into())
        })
    }

    fn follow(
        &mut self,
        terms: &mut Terms,
        memory: &SharedMemory,
        extent: Extent,
        address: Term,
    ) -> Residence {
        let (analysis, source) = (self.relation.analysis, self.relation.source);
        // For each node: the bits that it makes current, and then those that it leaves lagging.
        let mut effects = HashMap::<NodeId, (Mask, Mask)>::new();
        let mut residence = Residence::default();
        let writes_through = |pointer| source.memory.writes.get(&pointer).into_iter().flatten();
        let pointers = terms.as_sum(extent.start.base).1;
        let mut writes: Vec<_> = pointers
            .iter()
            .flat_map(|it| writes_through(it.0))
            .collect();
        // A local in the caller's slot shares it with the result.
        let is_local = source.memory.object_at(terms, extent.start.base).is_some();
        let slot = analysis
            .result_slot(terms)
            .filter(|_| is_local && !is_in_frame(terms, address));
        writes.extend(slot.into_iter().flat_map(writes_through));
        writes.sort_by_key(|it| it.point);
        for write in writes {
            let touched = extent.touched(extent.start, write.place, write.bytes);
            if touched != 0 {
                let made = touched & self.stored_with(terms, memory, write, extent);
                let effect = effects.entry(write.node).or_default();
                effect.0 |= made & extent.covered(extent.start, write.place, write.bytes);
                effect.1 = effect.1
                    & !(made & extent.covered(extent.start, write.place, write.bytes))
                    | touched & !made;
                *residence
                    .written
                    .entry(self.stretches[write.node])
                    .or_default() |= touched;
            }
        }
        for call in slot.into_iter().flat_map(|it| self.calls_with(it)) {
            effects.entry(call.node).or_default().1 = Mask::MAX;
        }
        let anywhere = effects.values().fold(0, |all, it| all | it.1);
        self.followed += usize::from(anywhere != 0);
        if anywhere == 0 || self.followed > MAX_FOLLOWED {
            residence.always_lagging = anywhere;
            return residence;
        }
        let mut passes_on = IdMap::filled(source.nodes.len(), true);
        for call in self.calls_with(extent.start.base).filter(|it| it.is_opaque) {
            passes_on[call.node] = false;
        }
        let mut entering = IdMap::<NodeId, Mask>::filled(source.nodes.len(), 0);
        residence.lagging = entering.clone();
        let mut pending: Vec<_> = effects.keys().copied().collect();
        while let Some(node) = pending.pop() {
            let (current, lagging) = effects.get(&node).copied().unwrap_or_default();
            let lagging = entering[node] & !current | lagging;
            residence.lagging[node] = lagging;
            for edge in source.nodes[node].edges.iter().filter(|_| passes_on[node]) {
                if lagging & !entering[edge.to] != 0 {
                    entering[edge.to] |= lagging;
                    pending.push(edge.to);
                }
            }
        }
        residence
    }

    /// The bytes of a variable that the code stores to where the source makes a write.
    fn stored_with(
        &self,
        terms: &mut Terms,
        memory: &SharedMemory,
        write: &Write,
        extent: Extent,
    ) -> Mask {
        let (code, source) = (self.relation.analysis.code, self.relation.source);
        // One store after a loop does not do for one in each iteration.
        let depth = source.graph.loops_around(write.node).count();
        let runs = self
            .runs_of
            .get(&self.stretches[write.node])
            .into_iter()
            .flatten();
        let runs = runs.filter(|&&it| code.graph.loops_around(code.block_of(it)).count() >= depth);
        let (address, mut stored) = (extent.start.address(terms), 0);
        for &(id, place, bytes) in runs
            .filter_map(|it| self.stores.get(it))
            .flatten()
            .take(MAX_STORES)
        {
            let start = memory
                .translate(terms, id, address)
                .or_else(|| memory.translate(terms, self.runs[id], address));
            if let Some(start) = start.filter(|_| write.place.base == extent.start.base) {
                stored |= extent.covered(Place::of(terms, start), place, bytes);
            }
        }
        stored
    }
}
