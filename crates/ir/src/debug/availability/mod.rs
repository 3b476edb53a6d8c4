//! Where a debugger can read a variable, judged from a function's debug records alone.
//!
//! The analysis takes every value to be kept for ever, so it says what the IR still describes and
//! not what register allocation will leave. In all else it follows LLVM's back end:
//!
//! - A record holds until the next one for an overlapping part of the variable.
//! - A location survives a join if every path brings the same one, or a phi merges the registers
//!   that they bring. A phi of constants merges nothing.
//! - An assign record means memory only while a store that is linked to it is still made.
//! - A declare holds wherever its address has been computed, also in front of the record.
//!
//! One bit is followed at a time, since a record describes all of a scalar or none of it.

mod bit;
mod location;

use std::cell::OnceCell;

use hashbrown::HashSet;

pub use self::bit::BitAvailability;
use crate::cfg::{Cfg, Dominators};
use crate::debug::expression::Expression;
use crate::{BlockId, Symbol, Value};
use crate::{Body, IdMap, InstId, Item, MdId, Module, Op, Record, RecordId, RecordKind};

/// Where a debugger finds a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// In the stack slot at this address, for which machine code needs no record.
    Slot(Value),
    /// Wherever the operands of its records end up.
    Operands,
}

/// Why a debugger does not find a variable. Where paths differ, the later case is the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unavailable {
    /// The function has no record for it at all.
    NoRecord,
    /// It has records, but none comes first on any path.
    NotReached,
    /// Its record names a stack slot that no code uses.
    NeverWritten,
    /// Its record names a value that is computed later.
    NotYetComputed,
    /// Paths bring different records, and no phi merges them.
    Unmerged,
    /// A record comes first on some paths only.
    SomePaths,
    /// The record for another part of the variable has ended the one that covered both.
    Overlapped,
    /// A record says that it is unavailable.
    Killed,
}

/// What the analysis knows about one function, for all of its variables.
pub struct Availability<'m> {
    module: &'m Module,
    body: &'m Body,
    pub cfg: Cfg,
    /// Each block's place in reverse post-order.
    ranks: IdMap<BlockId, usize>,
    /// These ascend within a block.
    inst_positions: IdMap<InstId, usize>,
    record_positions: IdMap<RecordId, usize>,
    dominators: OnceCell<Dominators>,
    /// The `DIAssignID`s that some instruction still has.
    linked_assignments: OnceCell<HashSet<MdId>>,
    /// The allocas that some code uses.
    used_slots: OnceCell<HashSet<InstId>>,
}

impl<'m> Availability<'m> {
    pub fn new(module: &'m Module, body: &'m Body) -> Self {
        let mut inst_positions = IdMap::filled(body.inst_capacity(), 0);
        let mut record_positions = IdMap::filled(body.record_capacity(), 0);
        let items = body.blocks().flat_map(|block| body.items_in(block));
        for (position, item) in items.enumerate() {
            match item {
                Item::Inst(inst) => inst_positions[inst] = position,
                Item::Record(record) => record_positions[record] = position,
            }
        }
        let (cfg, mut ranks) = (Cfg::new(body), IdMap::filled(body.block_capacity(), 0));
        for (rank, &block) in cfg.reverse_post_order().iter().enumerate() {
            ranks[block] = rank;
        }
        Self {
            module,
            body,
            cfg,
            ranks,
            inst_positions,
            record_positions,
            dominators: OnceCell::new(),
            linked_assignments: OnceCell::new(),
            used_slots: OnceCell::new(),
        }
    }

    /// `records` are all those of one inlined copy of a variable, in the function's order.
    pub fn of_bit(&self, records: &[RecordId], bit: u64) -> BitAvailability<'_, 'm> {
        BitAvailability::new(self, records, bit)
    }

    /// Whether every path to `inst` has computed `value`.
    pub fn is_computed_at(&self, value: Value, inst: InstId) -> bool {
        let Some(definition) = value.as_inst() else {
            return true;
        };
        match (self.body.block_of(definition), self.body.block_of(inst)) {
            (Some(home), Some(block)) if home == block => {
                self.inst_positions[definition] < self.inst_positions[inst]
            }
            (Some(home), Some(block)) => {
                let dominators = self.dominators.get_or_init(|| Dominators::new(&self.cfg));
                dominators.dominates(home, block)
            }
            _ => false,
        }
    }

    /// Whether a record puts its variable anywhere, or else ends its location.
    pub fn gives_location(&self, id: RecordId) -> bool {
        let record = &self.body[id];
        self.stored_address(record).is_some() || !record.is_unavailable(self.module)
    }

    /// The address of an assign record whose store is still made.
    fn stored_address(&self, record: &Record) -> Option<Value> {
        let assignment = record.assignment.as_ref()?;
        let linked = self.linked_assignments.get_or_init(|| {
            let id_of = |inst| self.body.attachment(inst, Symbol::ASSIGN_ID);
            self.body.insts().filter_map(id_of).collect()
        });
        (assignment.address.as_inst().is_some() && linked.contains(&assignment.id))
            .then_some(assignment.address)
    }

    /// A slot that no code uses is as good as gone: the pass that deletes it only tidies up.
    fn in_slot(&self, address: Value) -> Result<Home, Unavailable> {
        let (module, body) = (self.module, self.body);
        let used = self.used_slots.get_or_init(|| {
            let is_user = |&inst: &InstId| body[inst].op == Op::Phi || is_code(module, body, inst);
            let operands = (body.insts().filter(is_user)).flat_map(|inst| body.operands(inst));
            let is_slot = |&inst: &InstId| matches!(body[inst].op, Op::Alloca { .. });
            (operands.filter_map(|value| value.as_inst()).filter(is_slot)).collect()
        });
        match address.as_inst() {
            Some(slot) if body.is_static_alloca(slot) && !used.contains(&slot) => {
                Err(Unavailable::NeverWritten)
            }
            _ => Ok(Home::Slot(address)),
        }
    }
}

/// Whether a record or a global with this expression describes the bit.
pub fn covers(expression: Option<&Expression>, bit: u64) -> bool {
    let fragment = expression.and_then(Expression::fragment);
    fragment.is_none_or(|bits| (bits.offset_bits..bits.end_bits()).contains(&bit))
}

pub fn is_declare(record: &Record) -> bool {
    matches!(record.kind, RecordKind::Declare | RecordKind::DeclareValue)
}

/// Whether an instruction does anything when the program runs, so that a debugger can stop there.
pub fn is_code(module: &Module, body: &Body, inst: InstId) -> bool {
    const MARKERS: &[&str] = &[
        "llvm.lifetime",
        "llvm.assume",
        "llvm.experimental.noalias",
        "llvm.fake.use",
        "llvm.invariant",
    ];
    match body.call(module, inst) {
        Some(call) => !MARKERS.iter().any(|marker| call.is_intrinsic(marker)),
        None => !matches!(body[inst].op, Op::Phi | Op::Alloca { .. } | Op::Unreachable),
    }
}

/// Whether the instruction is a jump without a condition, of which the back end drops most.
pub fn is_plain_jump(body: &Body, inst: InstId) -> bool {
    body[inst].op == Op::Br && body.operands(inst).len() == 1
}
