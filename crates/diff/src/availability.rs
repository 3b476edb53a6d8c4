//! Where a debugger can read a variable, judged from the records alone.
//!
//! As in LLVM's back end, a location survives a join only if every path brings the same one, or
//! a phi merges those that they bring.

use std::collections::BTreeSet;

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::debug::expression::Fragment;
use dbgkeep_ir::{
    BlockId, Body, IdMap, InstId, Item, MdId, Module, Op, Record, RecordKind, Symbol, Value,
};
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::source::{Key, Source, Variable};

/// A write to a slot is noted for so many of its variables. The others are never reported as lost.
const MOST_OWNERS: usize = 64;

/// The records of one function, sorted by variable.
pub(crate) struct Histories<'m> {
    body: &'m Body,
    pub cfg: Cfg,
    positions: IdMap<InstId, usize>,
    /// In the order of their first records.
    pub variables: Vec<History<'m>>,
    by_key: HashMap<Key, usize>,
}

pub(crate) struct History<'m> {
    pub variable: Variable,
    /// It has a home in memory for all of its scope, whether or not that holds a value yet.
    pub is_declared: bool,
    has_slot: bool,
    /// In the order of their positions.
    events: Vec<Event<'m>>,
}

#[derive(Clone, Copy)]
struct Event<'m> {
    block: BlockId,
    position: usize,
    fragment: Option<Fragment>,
    /// `None` ends the variable's location.
    place: Option<Place<'m>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place<'m> {
    /// A slot that has been written to.
    Memory,
    Value(Value, Option<MdId>),
    List(&'m [Value], Option<MdId>),
}

type Pieces<'m> = SmallVec<[(Option<Fragment>, Place<'m>); 1]>;

/// One variable's pieces on entry to each block.
pub(crate) struct Availability<'h, 'm> {
    histories: &'h Histories<'m>,
    events: HashMap<BlockId, &'h [Event<'m>]>,
    on_entry: IdMap<BlockId, Option<Pieces<'m>>>,
}

impl<'m> Histories<'m> {
    pub fn new(module: &'m Module, body: &'m Body, source: &mut Source<'m>) -> Self {
        let mut histories = Self {
            body,
            cfg: Cfg::new(body),
            positions: IdMap::filled(body.inst_capacity(), 0),
            variables: Vec::new(),
            by_key: HashMap::new(),
        };
        let mut slots: HashMap<Value, Vec<usize>> = HashMap::new();
        let mut writes = Vec::new();
        let blocks = histories.cfg.reverse_post_order().to_vec();
        let items = blocks
            .iter()
            .flat_map(|&block| body.items_in(block).map(move |item| (block, item)));
        for (position, (block, item)) in items.enumerate() {
            let written = Event {
                block,
                position,
                fragment: None,
                place: Some(Place::Memory),
            };
            match item {
                Item::Inst(inst) => {
                    histories.positions[inst] = position;
                    writes.extend(written_slots(module, body, inst).map(|slot| (slot, written)));
                }
                Item::Record(record) => {
                    let record = &body[record];
                    let Some(index) = source
                        .variable(record)
                        .map(|variable| histories.index_of(variable))
                    else {
                        continue;
                    };
                    let history = &mut histories.variables[index];
                    let slot = declared_slot(body, record);
                    let is_declare =
                        matches!(record.kind, RecordKind::Declare | RecordKind::DeclareValue);
                    history.is_declared |= is_declare && !record.is_unavailable(module);
                    history.has_slot |= slot.is_some();
                    match slot.map(|slot| slots.entry(slot).or_default()) {
                        Some(owners) if owners.contains(&index) => {}
                        Some(owners) if owners.len() < MOST_OWNERS => owners.push(index),
                        Some(_) => history.is_declared = true,
                        None => history.events.push(event_of(module, record, written)),
                    }
                }
            }
        }
        for (slot, event) in writes {
            slots
                .get(&slot)
                .into_iter()
                .flatten()
                .for_each(|&index| histories.variables[index].events.push(event));
        }
        histories
            .variables
            .iter_mut()
            .for_each(|history| history.events.sort_by_key(|event| event.position));
        histories
    }

    pub fn find(&self, variable: Key) -> Option<&History<'m>> {
        self.by_key
            .get(&variable)
            .map(|&index| &self.variables[index])
    }

    /// Where the variable has a location and has been given a value.
    pub fn availability<'h>(&'h self, history: &'h History<'m>) -> Availability<'h, 'm> {
        let runs = history.events.chunk_by(|a, b| a.block == b.block);
        let mut availability = Availability {
            histories: self,
            events: runs.map(|run| (run[0].block, run)).collect(),
            on_entry: IdMap::filled(self.body.block_capacity(), None),
        };
        availability.solve();
        availability
    }

    fn index_of(&mut self, variable: Variable) -> usize {
        *self.by_key.entry(variable.key).or_insert_with(|| {
            self.variables.push(History {
                variable,
                is_declared: false,
                has_slot: false,
                events: Vec::new(),
            });
            self.variables.len() - 1
        })
    }
}

impl History<'_> {
    /// Whether a debugger finds it nowhere at all.
    pub fn is_gone(&self) -> bool {
        !self.is_in_memory() && !self.is_ever_assigned()
    }

    pub fn is_in_memory(&self) -> bool {
        self.is_declared || self.has_slot
    }

    pub fn is_ever_assigned(&self) -> bool {
        self.events.iter().any(|event| event.place.is_some())
    }
}

impl<'m> Availability<'_, 'm> {
    /// The parts of the variable that can be read just before `inst`. `None` is all of it.
    pub fn at(&self, inst: InstId) -> impl Iterator<Item = Option<Fragment>> {
        let block = self.histories.body.block_of(inst);
        let pieces = block.and_then(|block| self.before(block, self.histories.positions[inst]));
        pieces.into_iter().flatten().map(|piece| piece.0)
    }

    pub fn is_readable_at(&self, inst: InstId) -> bool {
        self.at(inst).next().is_some()
    }

    fn before(&self, block: BlockId, position: usize) -> Option<Pieces<'m>> {
        let mut pieces = self.on_entry[block].clone()?;
        let events = self.events.get(&block).copied().unwrap_or_default();
        let earlier = &events[..events.partition_point(|event| event.position < position)];
        let last_whole = earlier
            .iter()
            .rposition(|event| event.fragment.is_none())
            .unwrap_or(0);
        for event in &earlier[last_whole..] {
            pieces.retain(|piece| {
                piece
                    .0
                    .zip(event.fragment)
                    .is_some_and(|(old, new)| !old.overlaps(new))
            });
            pieces.extend(event.place.map(|place| (event.fragment, place)));
        }
        Some(pieces)
    }

    fn solve(&mut self) {
        // A phi can stand in for a piece and then be given up, so states do not only shrink.
        const MOST_VISITS: u8 = 8;
        let (body, order) = (self.histories.body, self.histories.cfg.reverse_post_order());
        let mut ranks = IdMap::filled(body.block_capacity(), 0);
        order
            .iter()
            .enumerate()
            .for_each(|(rank, &block)| ranks[block] = rank);
        let mut visits = IdMap::filled(body.block_capacity(), 0_u8);
        let mut pending = BTreeSet::from_iter((!order.is_empty()).then_some(0));
        while let Some(block) = pending.pop_first().map(|rank| order[rank]) {
            let pieces = if visits[block] < MOST_VISITS {
                self.join(block)
            } else {
                Pieces::new()
            };
            if self.on_entry[block].as_ref() != Some(&pieces) {
                visits[block] += 1;
                self.on_entry[block] = Some(pieces);
                pending.extend(body.successors(block).map(|successor| ranks[successor]));
            }
        }
    }

    fn join(&self, block: BlockId) -> Pieces<'m> {
        let predecessors = self.histories.cfg.predecessors(block).iter();
        let brought: SmallVec<[_; 2]> = predecessors
            .filter_map(|&from| Some((from, self.before(from, usize::MAX)?)))
            .collect();
        let Some((_, first)) = brought.first() else {
            return Pieces::new();
        };
        let body = self.histories.body;
        let joined = |&(fragment, place): &(Option<Fragment>, Place<'m>)| {
            if brought
                .iter()
                .all(|(_, pieces)| pieces.contains(&(fragment, place)))
            {
                return Some((fragment, place));
            }
            let Place::Value(_, expression) = place else {
                return None;
            };
            let merges = |&phi: &InstId| {
                brought.iter().all(|(from, pieces)| {
                    let incoming = body.incoming(phi).find(|incoming| incoming.1 == *from);
                    incoming.is_some_and(|(value, _)| {
                        pieces.contains(&(fragment, Place::Value(value, expression)))
                    })
                })
            };
            let phi = body
                .insts_in(block)
                .take_while(|&inst| body[inst].op == Op::Phi)
                .find(merges)?;
            Some((fragment, Place::Value(phi.into(), expression)))
        };
        first.iter().filter_map(joined).collect()
    }
}

/// The alloca that a declare gives its variable, which has a value only once that is written to.
fn declared_slot(body: &Body, record: &Record) -> Option<Value> {
    let slot = match &record.assignment {
        // The assign that is linked to the alloca itself plays the part of a declare.
        Some(assign) => assign
            .address
            .as_inst()
            .filter(|&slot| body.attachment(slot, Symbol::ASSIGN_ID) == Some(assign.id))?,
        None => record
            .single_value()
            .filter(|_| record.kind == RecordKind::Declare)?
            .as_inst()?,
    };
    matches!(body[slot].op, Op::Alloca { .. }).then_some(slot.into())
}

fn event_of<'m>(module: &Module, record: &'m Record, at: Event<'m>) -> Event<'m> {
    let has_address =
        |address: Value| address.as_metadata().is_none() && !module.is_undef_or_poison(address);
    let place = match (&record.assignment, record.single_value()) {
        (Some(assign), _) if has_address(assign.address) => Some(Place::Memory),
        _ if record.is_unavailable(module) => None,
        (_, Some(value)) => Some(Place::Value(value, record.expression)),
        (_, None) => Some(Place::List(record.values(), record.expression)),
    };
    Event {
        place,
        fragment: record
            .expression_in(module)
            .and_then(|expression| expression.fragment()),
        ..at
    }
}

/// What a store writes to, or a call may: the pointers, with offsets and casts taken off.
fn written_slots<'m>(
    module: &'m Module,
    body: &'m Body,
    inst: InstId,
) -> impl Iterator<Item = Value> {
    const MOST_STEPS: usize = 8;
    let pointers = match body.call(module, inst) {
        Some(call) if call.is_intrinsic("llvm.memcpy") || call.is_intrinsic("llvm.memmove") => {
            call.arguments.get(..1)
        }
        Some(call) => Some(call.arguments).filter(|_| !call.is_intrinsic("llvm.lifetime")),
        None => body
            .operands(inst)
            .get(1..)
            .filter(|_| matches!(body[inst].op, Op::Store(_))),
    };
    let base = |&pointer: &Value| {
        let inst = pointer
            .as_inst()
            .filter(|&inst| matches!(body[inst].op, Op::GetElementPtr { .. } | Op::Cast(_)))?;
        body.operands(inst).first().copied()
    };
    let pointers = pointers.unwrap_or_default().iter();
    pointers.filter_map(move |&pointer| {
        std::iter::successors(Some(pointer), base)
            .take(MOST_STEPS)
            .last()
    })
}
