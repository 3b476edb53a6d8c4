//! The stack slots that a loop leaves behind, because it keeps their values in registers.
//!
//! ```c
//! while (more())
//!   buffer.length += step();   // the code adds to a register, and stores that after the loop or never
//! ```
//!
//! A loop of the source stores to a variable, and a loop of the code that does its work never writes those
//! bytes. They are stale from the second iteration on, unless the store belongs to another copy of the loop.
//! So either no copy may make it, or this one must have an instruction that the source reaches only through
//! the store. None of this needs a fact of the checker's, since the compiler has said where the slot is.

use std::collections::BTreeMap;
use std::rc::Rc;

use dbgkeep_dwarf::edit::Variable;
use dbgkeep_ir::IdMap;
use hashbrown::{HashMap, HashSet};

use super::stale::Lag;
use crate::analysis::Analysis;
use crate::expression;
use crate::flow::{Cell, Place, State};
use crate::ids::{BlockId, MachineLoopId, NodeId, PointId, SourceLoopId};
use crate::machine::is_in_frame;
use crate::meaning::{Meaning, meaning};
use crate::only::only;
use crate::source::{Event, Source};
use crate::term::{Term, Terms};

/// So many stores to stack slots are followed in one loop of the source.
const MAX_STORES: usize = 64;

/// A store of the source whose value changes with the iteration. Another may be made once, in front of the loop.
struct Store {
    node: NodeId,
    /// A store to a private object has none.
    point: Option<PointId>,
    lag: Lag,
}

/// What one loop of the code does.
#[derive(Default)]
struct Body<'a> {
    written: Vec<(Place, i64)>,
    /// The stores of the source that it makes through pointers, which may lead to a slot.
    made: HashSet<PointId>,
    /// By a loop of the source whose work it does: the points of each instruction that shows this.
    witnesses: HashMap<SourceLoopId, Vec<&'a [PointId]>>,
}

/// For each block, what lags in all of it.
pub fn lags(terms: &mut Terms, analysis: &Analysis, source: &Source) -> IdMap<BlockId, Vec<Lag>> {
    let (graph, stores) = (&analysis.code.graph, stores(terms, analysis, source));
    let mut found = IdMap::filled(graph.node_count(), Vec::new());
    let mut bodies = BTreeMap::<_, Vec<_>>::new();
    for (id, _) in graph.loops.iter().filter(|_| !stores.is_empty()) {
        let body = Rc::new(Body::new(terms, analysis, source, id));
        (body.witnesses.keys())
            .for_each(|&it| bodies.entry(it).or_default().push((id, body.clone())));
    }
    for (own, bodies) in bodies {
        for store in stores.get(&own).into_iter().flatten() {
            let is_never_made = !bodies.iter().any(|it| it.1.makes(store));
            let follows =
                |&it: &PointId| source.graph.dominates(store.node, source.points[it].node);
            for (id, body) in &bodies {
                let is_passed = || body.witnesses[&own].iter().any(|it| it.iter().all(follows));
                if is_never_made || !body.makes(store) && is_passed() {
                    (graph.loops[*id].nodes.iter()).for_each(|&it| found[it].push(store.lag));
                }
            }
        }
    }
    found
}

impl<'a> Body<'a> {
    fn new(terms: &mut Terms, analysis: &'a Analysis, source: &Source, id: MachineLoopId) -> Self {
        let (code, mut body) = (analysis.code, Self::default());
        let blocks = code.graph.loops[id].nodes.iter();
        for instruction in blocks.flat_map(|&it| code.instructions_in(it)) {
            let store = analysis.step(instruction).and_then(|it| it.written);
            let is_far = store.is_some_and(|it| !is_in_frame(terms, it.0));
            let points = analysis.points_at(instruction);
            body.written
                .extend(store.map(|(address, bytes)| (Place::of(terms, address), bytes)));
            body.made.extend(points.iter().filter(|_| is_far));
            // Other instructions can be moved into a loop, or out of one.
            let is_fixed = is_far || code.is_branch(instruction) || code.makes_call(instruction);
            let mut loops =
                (points.iter()).map(|&it| source.graph.loops.innermost(source.points[it].node));
            if let Some(Some(own)) = loops.next()
                && is_fixed
                && code.graph.loops.innermost(code.block_of(instruction)) == Some(id)
                && loops.all(|it| it == Some(own))
            {
                body.witnesses.entry(own).or_default().push(points);
            }
        }
        body
    }

    fn makes(&self, store: &Store) -> bool {
        store.point.is_some_and(|it| self.made.contains(&it))
            || self.written.iter().any(|it| store.lag.overlaps(it.0, it.1))
    }
}

/// By the innermost loop around each.
fn stores(
    terms: &mut Terms,
    analysis: &Analysis,
    source: &Source,
) -> HashMap<SourceLoopId, Vec<Store>> {
    let slots = slots(terms, analysis, source);
    let mut writes = Vec::from_iter(source.varying_writes.iter().map(|it| (it.0, None, it.1)));
    for (id, point) in source.points.iter().filter(|_| !slots.is_empty()) {
        if let Event::Store(store) = point.event
            && terms.loops(store.value) != 0
            && !source.memory.is_private(terms, store.address)
        {
            let place = Place::of(terms, store.address);
            writes.push((point.node, Some(id), Cell::new(terms, place, store.value)));
        }
    }
    let mut stores = HashMap::<_, Vec<_>>::new();
    for (node, point, cell) in writes {
        if let (Some(slot), Some(own)) = (
            slots.get(&cell.place.base),
            source.graph.loops.innermost(node),
        ) {
            let lag = Lag {
                place: slot.plus(cell.place.offset),
                bytes: cell.bytes.into(),
                source: cell.place.address(terms),
                is_certain: true,
                is_exclusive: point.is_none(),
            };
            let all = stores.entry(own).or_default();
            all.extend((all.len() < MAX_STORES).then_some(Store { node, point, lag }));
        }
    }
    stores
}

/// For each object of the source that holds a variable, the slot that the compiler gives it for good.
fn slots(terms: &mut Terms, analysis: &Analysis, source: &Source) -> HashMap<Term, Place> {
    let mut steps = analysis.machine.steps.iter();
    let in_body = steps.find_map(|(id, it)| it.as_ref().filter(|_| analysis.machine.has_frame[id]));
    let slot = |variable: &Variable| {
        let (_, location) = only(variable.locations.iter())
            .filter(|it| expression::is_frame_address(&it.1.bytes))?;
        let declared = only(analysis.declared(variable).iter())?;
        let view = source
            .variables
            .view_in(terms, declared, |_| State::default())?;
        // A scalar that nothing points at has a slot only as a spilled register, which may be filled early.
        let home = (view.home)
            .filter(|it| view.size_bytes > 8 || !source.memory.is_private(terms, it.base))?;
        match meaning(terms, &in_body?.before, analysis, &location.bytes)? {
            Meaning::Memory(slot) => Some((home.base, Place::of(terms, slot).plus(-home.offset))),
            Meaning::Value(_) => None,
        }
    };
    (analysis.function.variables.iter().filter_map(slot)).collect()
}
