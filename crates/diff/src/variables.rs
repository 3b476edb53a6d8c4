//! A function's variables, and where a debugger can read a value that the program has given one.

use std::cell::{OnceCell, RefCell};

use dbgkeep_ir::debug::availability::{Availability, BitAvailability, Home, is_declare};
use dbgkeep_ir::{BlockId, Body, InstId, Module, Op, RecordId, RecordKind, Symbol, Value};
use hashbrown::{HashMap, HashSet};

use crate::order::Order;
use crate::source::{Key, Source, Variable};

pub(crate) struct Variables<'m> {
    body: &'m Body,
    pub availability: Availability<'m>,
    /// In the order of their first records.
    pub all: Vec<Described>,
    by_key: HashMap<Key, usize>,
    order: Order,
    /// The first instruction of each block that may write to each slot.
    writes: HashMap<Value, HashMap<BlockId, InstId>>,
    /// For a slot, the blocks that some path enters without having written to it.
    unwritten: RefCell<HashMap<Value, HashSet<BlockId>>>,
}

/// A variable in one inlined copy of its function, with its records.
pub(crate) struct Described {
    pub variable: Variable,
    /// It has a home in memory for all of its scope, whether or not that holds a value yet.
    pub is_declared: bool,
    has_slot: bool,
    pub is_ever_assigned: bool,
    records: Vec<RecordId>,
    /// Those of the records in the [`Order`].
    numbers: Vec<usize>,
    /// It has a value only where every path has passed a record.
    has_only_values: bool,
    /// The first bit of each part that has a location somewhere.
    pub part_bits: Vec<u64>,
}

/// Where some part of one variable can be read.
pub(crate) struct Readability<'v, 'm> {
    variables: &'v Variables<'m>,
    described: &'v Described,
    parts: Vec<OnceCell<BitAvailability<'v, 'm>>>,
}

impl<'m> Variables<'m> {
    pub fn new(module: &'m Module, body: &'m Body, source: &mut Source<'m>) -> Self {
        let availability = Availability::new(module, body);
        let blocks = || availability.cfg.reverse_post_order().iter().copied();
        let mut writes = HashMap::<_, HashMap<_, _>>::new();
        for (block, inst) in
            blocks().flat_map(|block| body.insts_in(block).map(move |inst| (block, inst)))
        {
            for &pointer in written_pointers(module, body, inst) {
                writes
                    .entry(base(body, pointer))
                    .or_default()
                    .entry(block)
                    .or_insert(inst);
            }
        }
        let (mut all, mut by_key) = (Vec::new(), HashMap::new());
        let order = Order::new(body, &availability.cfg);
        for &(number, id) in &order.records {
            let record = &body[id];
            let Some(variable) = source.variable(record) else {
                continue;
            };
            let index = *by_key.entry(variable.key).or_insert(all.len());
            if index == all.len() {
                all.push(Described {
                    variable,
                    is_declared: false,
                    has_slot: false,
                    is_ever_assigned: false,
                    records: Vec::new(),
                    numbers: Vec::new(),
                    has_only_values: true,
                    part_bits: Vec::new(),
                });
            }
            let described: &mut Described = &mut all[index];
            described.records.push(id);
            described.numbers.push(number);
            described.has_only_values &= record.kind == RecordKind::Value;
            let slot = declared_slot(body, id);
            let has_location = availability.gives_location(id);
            described.is_declared |= is_declare(record) && has_location;
            described.has_slot |= slot.is_some();
            described.is_ever_assigned |=
                slot.map_or(has_location, |slot| writes.contains_key(&slot));
            let fragment = record.expression_in(module).and_then(|it| it.fragment());
            (described.part_bits)
                .extend(has_location.then(|| fragment.map_or(0, |it| it.offset_bits)));
        }
        for described in &mut all {
            described.part_bits.sort_unstable();
            described.part_bits.dedup();
        }
        Self {
            body,
            order,
            availability,
            all,
            by_key,
            writes,
            unwritten: RefCell::default(),
        }
    }

    pub fn find(&self, variable: Key) -> Option<&Described> {
        self.by_key.get(&variable).map(|&index| &self.all[index])
    }

    pub fn of_bit(&self, described: &Described, bit: u64) -> BitAvailability<'_, 'm> {
        self.availability.of_bit(&described.records, bit)
    }

    pub fn readability<'v>(&'v self, described: &'v Described) -> Readability<'v, 'm> {
        Readability {
            variables: self,
            described,
            parts: described
                .part_bits
                .iter()
                .map(|_| OnceCell::new())
                .collect(),
        }
    }

    /// Whether every path to `inst` may have written to the slot. Before that it holds no value.
    fn is_written_at(&self, address: Value, inst: InstId) -> bool {
        let (body, slot) = (self.body, base(self.body, address));
        let (Some(writes), Some(block)) = (self.writes.get(&slot), body.block_of(inst)) else {
            return false;
        };
        let flood = || {
            let mut pending = Vec::from_iter(body.entry_block());
            let mut entered = HashSet::from_iter(pending.iter().copied());
            while let Some(block) = pending.pop() {
                if !writes.contains_key(&block) {
                    pending.extend(body.successors(block).filter(|&next| entered.insert(next)));
                }
            }
            entered
        };
        writes
            .get(&block)
            .is_some_and(|&write| self.availability.is_computed_at(write.into(), inst))
            || !self
                .unwritten
                .borrow_mut()
                .entry(slot)
                .or_insert_with(flood)
                .contains(&block)
    }
}

impl Described {
    /// Whether a debugger finds it nowhere at all.
    pub fn is_gone(&self) -> bool {
        !self.is_in_memory() && !self.is_ever_assigned
    }

    pub fn is_in_memory(&self) -> bool {
        self.is_declared || self.has_slot
    }
}

impl Readability<'_, '_> {
    pub fn is_readable_at(&self, inst: InstId) -> bool {
        let Self {
            variables,
            described,
            ..
        } = *self;
        // To learn this from the records, every earlier block would be visited.
        let (order, cfg) = (&variables.order, &variables.availability.cfg);
        if described.has_only_values
            && let Some(block) = variables.body.block_of(inst)
            && order.has_path_around(&described.numbers, cfg, (block, inst))
        {
            return false;
        }
        self.parts
            .iter()
            .zip(&described.part_bits)
            .any(|(part, &bit)| {
                match part
                    .get_or_init(|| variables.of_bit(described, bit))
                    .at(inst)
                {
                    Ok(Home::Slot(address)) => variables.is_written_at(address, inst),
                    found => found.is_ok(),
                }
            })
    }
}

/// The alloca that a declare gives its variable, which has a value only once that is written to.
fn declared_slot(body: &Body, id: RecordId) -> Option<Value> {
    let record = &body[id];
    let slot = match &record.assignment {
        // The assign that is linked to the alloca itself plays the part of a declare.
        Some(assign) => assign
            .address
            .as_inst()
            .filter(|&slot| body.attachment(slot, Symbol::ASSIGN_ID) == Some(assign.id))?,
        None => record
            .single_value()
            .filter(|_| is_declare(record))?
            .as_inst()?,
    };
    matches!(body[slot].op, Op::Alloca { .. }).then_some(slot.into())
}

/// What a store writes to, or a call may.
fn written_pointers<'m>(module: &'m Module, body: &'m Body, inst: InstId) -> &'m [Value] {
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
    pointers.unwrap_or_default()
}

/// The pointer with its offsets and casts taken off.
fn base(body: &Body, pointer: Value) -> Value {
    const MOST_STEPS: usize = 8;
    let derived_from = |&pointer: &Value| {
        let is_derived =
            |&inst: &InstId| matches!(body[inst].op, Op::GetElementPtr { .. } | Op::Cast(_));
        body.operands(pointer.as_inst().filter(is_derived)?)
            .first()
            .copied()
    };
    let chain = std::iter::successors(Some(pointer), derived_from);
    chain.take(MOST_STEPS).last().unwrap_or(pointer)
}
