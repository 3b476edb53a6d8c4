//! What a matched call, load or store shows.

use super::facts::{Facts, Ledger, Prefer, Premises, Reason};
use crate::analysis::Analysis;
use crate::flow::{Access, Cell, Place};
use crate::ids::{InstructionId, NodeId, PointId};
use crate::machine::{Slot, register_value};
use crate::report::Evidence;
use crate::signature::Passing;
use crate::source::{Call, Event, Point, Source};
use crate::term::{Leaf, LoopSet, Term, Terms};

/// So many writes through one pointer are searched for a store's twin, and then there is taken to be one.
const MAX_WRITES: usize = 256;

/// A machine access, with the accesses in one node of the source that it may be.
#[derive(Clone)]
pub struct Pairing {
    pub at: InstructionId,
    pub node: NodeId,
    /// A store that may stand for one on another path as well, and so does not show that its node runs.
    pub may_be_merged: bool,
    machine: Access,
    candidates: Vec<Access>,
}

/// An equality that followed from facts which were there before, and so bears them out.
pub struct Agreement {
    pub at: InstructionId,
    pub machine: Term,
    pub premises: Premises,
}

/// Each argument of a call that is known to be in a register, with that register.
pub fn passed_in_registers(analysis: &Analysis, call: &Call) -> impl Iterator<Item = (Term, u8)> {
    (call.arguments.iter().enumerate()).filter_map(|(index, &(usual, value))| {
        match analysis.program.passing(call.callee, index, usual) {
            Passing::In(Slot::Register(register)) => Some((value?, register)),
            _ => None,
        }
    })
}

/// The source's and the machine's side of each value that a landmark passes on.
pub fn passed_values(
    terms: &mut Terms,
    analysis: &Analysis,
    id: InstructionId,
    event: &Event,
) -> Vec<(Term, Term)> {
    let values: Vec<_> = match event {
        Event::Call(call) => passed_in_registers(analysis, call).collect(),
        // The result of a local function may be one that no caller wants any more.
        Event::Return(values) if analysis.id.is_some_and(|it| !analysis.program.is_local(it)) => {
            values.iter().map(|it| (it.1, it.0)).collect()
        }
        _ => Vec::new(),
    };
    let sides = values.into_iter().filter_map(|(value, register)| {
        let held = register_value(terms, &analysis.step(id)?.before, register)?;
        // A callee may be handed another copy of an object.
        (!has_object(terms, value)).then(|| (value, terms.resize(held, terms.bits(value))))
    });
    sides.collect()
}

/// The same for the results of a call.
pub fn results(
    terms: &mut Terms,
    analysis: &Analysis,
    id: InstructionId,
    call: &Call,
) -> Vec<(Term, Term)> {
    let sides = call.results.iter().filter_map(|&(register, value)| {
        Some((
            value,
            register_value(terms, &analysis.step(id)?.after, register)?,
        ))
    });
    let sides: Vec<_> = sides.collect();
    // The optimiser may remove a result that no caller uses, and move the others up.
    let is_whole = call.callee.is_none_or(|it| !analysis.program.is_local(it))
        || sides
            .iter()
            .all(|it| analysis.machine.used_values.contains(&it.1));
    if is_whole { sides } else { Vec::new() }
}

fn has_object(terms: &Terms, value: Term) -> bool {
    terms.has_leaf(value, |leaf| matches!(leaf, Leaf::Object(_)))
}

/// The source's accesses that an instruction's position allows.
pub fn pairings(
    terms: &mut Terms,
    analysis: &Analysis,
    source: &Source,
    at: InstructionId,
) -> Vec<Pairing> {
    let (Some(step), mut found) = (analysis.step(at), Vec::new()) else {
        return Vec::new();
    };
    let node_of = |it: &PointId| source.points[*it].node;
    for ids in analysis
        .points_at(at)
        .chunk_by(|left, right| node_of(left) == node_of(right))
    {
        let (node, points) = (node_of(&ids[0]), ids.iter().map(|&it| &source.points[it]));
        let stores = points.clone().filter_map(|point| match point.event {
            Event::Store(store) => Some(store),
            _ => None,
        });
        let is_as_wide = |ours: &Access| {
            step.store
                .is_some_and(|it| terms.bits(it.value) >= terms.bits(ours.value))
        };
        let stores: Vec<_> = stores.filter(is_as_wide).collect();
        let mut loads: Vec<_> = points
            .clone()
            .flat_map(|it| it.event.loads())
            .copied()
            .collect();
        // The optimiser can forward the store too, and remove it. A load here then reads an older value.
        loads.retain(|it| {
            let stored = (Place::of(terms, it.address), it.value);
            !source.memory.assigned.contains(&stored)
        });
        if step.load.is_some() {
            loads.extend(folded_loads(terms, source, points, step.written.is_some()));
        }
        let upper = step.upper_load.map_or(Vec::new(), |_| loads.clone());
        let has_twin = stores
            .iter()
            .any(|it| is_stored_on_other_path(terms, source, node, it));
        for (machine, mut candidates, may_be_merged) in [
            (step.load, loads, false),
            (step.upper_load, upper, false),
            (step.store, stores, has_twin),
        ] {
            candidates.retain(|it| {
                !source.memory.is_private(terms, it.address) && !has_object(terms, it.value)
            });
            found.extend(
                machine
                    .filter(|_| !candidates.is_empty())
                    .map(|machine| Pairing {
                        at,
                        node,
                        may_be_merged,
                        machine,
                        candidates,
                    }),
            );
        }
    }
    found
}

/// The optimiser sinks the stores of two arms into one, which can keep the position of either.
fn is_stored_on_other_path(
    terms: &mut Terms,
    source: &Source,
    node: NodeId,
    store: &Access,
) -> bool {
    let (place, graph) = (Place::of(terms, store.address), &source.graph);
    let pointer = terms.as_sum(store.address).1;
    let mut all = pointer
        .iter()
        .filter_map(|it| source.memory.writes.get(&it.0));
    all.any(|writes| {
        writes.len() > MAX_WRITES
            || writes.iter().any(|it| {
                it.place == place
                    && !graph.dominates(it.node, node)
                    && !graph.dominates(node, it.node)
            })
    })
}

/// A load that is folded into its user has the user's position. It reads what the source knows to be
/// in memory there, unless it comes after a store or a call that has the same position.
fn folded_loads<'p>(
    terms: &mut Terms,
    source: &Source,
    points: impl Iterator<Item = &'p Point> + Clone,
    is_store_too: bool,
) -> Vec<Access> {
    let writes = |it: &Point| match it.event {
        Event::Store(store) => !is_store_too && !source.memory.is_private(terms, store.address),
        _ => matches!(it.event, Event::Call(_)),
    };
    let Some(first) = points
        .clone()
        .next()
        .filter(|_| !points.clone().any(writes))
    else {
        return Vec::new();
    };
    let is_loaded = |cell: &&Cell| {
        let origin = terms
            .as_leaf(cell.value)
            .and_then(|it| source.memory.origins.get(&it));
        origin.is_some_and(|it| it.0 == cell.place)
    };
    let cells: Vec<_> = first.state.cells().iter().filter(is_loaded).collect();
    let plain = cells.into_iter().map(|cell| Access {
        address: cell.place.address(terms),
        value: cell.value,
    });
    // Volatile memory has no cells, but each load of it is made, on its own line.
    let neighbours = first.position.map_or(&[][..], |it| source.on_line(it.line));
    let has_own = points
        .clone()
        .any(|it| matches!(it.event, Event::Shared(Some(_))));
    let shared = neighbours
        .iter()
        .map(|&it| &source.points[it])
        .filter_map(|it| match it.event {
            Event::Shared(load) if !has_own => load,
            _ => None,
        });
    let is_short =
        source.memory.has_shared_accesses && neighbours.len() <= crate::analysis::MAX_POINTS;
    plain
        .chain(shared.take(if is_short { usize::MAX } else { 0 }))
        .collect()
}

impl Pairing {
    pub fn address(&self) -> Term {
        self.machine.address
    }

    /// The source loops on whose iteration the candidates depend.
    pub fn loops(&self, terms: &Terms) -> LoopSet {
        let each = self.candidates.iter();
        each.fold(0, |all, it| {
            all | terms.loops(it.address) | terms.loops(it.value)
        })
    }

    /// Learns the value of each candidate that lies within the machine's access, unless another lies
    /// there too. One wide access can make several of the source's.
    pub fn learn(
        &self,
        terms: &mut Terms,
        ledger: &mut Ledger,
        facts: &mut Facts,
        given: &[Term],
    ) -> Option<Agreement> {
        let mut found: Vec<(u8, Term, Premises)> = Vec::new();
        for candidate in &self.candidates {
            let mut premises = Premises::new();
            let address = ledger.translate(
                terms,
                facts,
                candidate.address,
                Prefer::Whole,
                &mut premises,
            );
            let Some(start) =
                address.and_then(|it| self.first_bit(terms, it, candidate.value, given))
            else {
                continue;
            };
            match found.iter().find(|it| it.0 == start) {
                Some(other) if other.1 != candidate.value => return None,
                Some(_) => {}
                None => found.push((start, candidate.value, premises)),
            }
        }
        for (start, value, premises) in &found {
            let bits = terms.bits(*value).min(terms.bits(self.machine.value));
            let (value, held) = (
                terms.resize(*value, bits),
                terms.extract(self.machine.value, *start, bits),
            );
            let reason = Reason {
                premises: premises.clone(),
                ..Reason::new(Evidence::Access, self.at)
            };
            ledger.equate(terms, facts, value, held, reason);
        }
        Some(Agreement {
            at: self.at,
            machine: self.machine.address,
            premises: found.into_iter().next()?.2,
        })
    }

    /// Where in the machine's value one at `address` starts.
    fn first_bit(
        &self,
        terms: &mut Terms,
        address: Term,
        value: Term,
        given: &[Term],
    ) -> Option<u8> {
        let distance = terms.sub(address, self.machine.address);
        match terms.as_constant(distance) {
            Some(bytes @ 1..8) => Some(bytes as u8 * 8)
                .filter(|start| start + terms.bits(value) <= terms.bits(self.machine.value)),
            _ => terms
                .proves_equal(address, self.machine.address, given)
                .then_some(0),
        }
    }
}
