//! Which pointer tag a function's code gives each stack slot, and which one the records say.

use hashbrown::HashMap;

use super::expression::{Expression, Meaning, Usage};
use crate::{BinaryOp, Body, CastOp, InstId, Module, Op, RecordId, RecordKind, Value};

/// The slots that HWASan or memory tagging has instrumented.
pub struct TaggedSlots(HashMap<InstId, Tagging>);

#[derive(Clone, Copy)]
pub struct Tagging {
    /// The instruction that makes the tagged address.
    pub inst: InstId,
    /// `None` if the code no longer shows it.
    pub offset: Option<u64>,
}

/// What a record says that finds its variable in a stack slot.
pub struct StoredInSlot<'m> {
    pub slot: InstId,
    /// For an assign, that of the address.
    pub expression: &'m Expression,
}

impl TaggedSlots {
    pub fn new(module: &Module, body: &Body) -> Self {
        Self(
            body.insts()
                .filter_map(|inst| tagging(module, body, inst))
                .collect(),
        )
    }

    pub fn of(&self, slot: InstId) -> Option<Tagging> {
        self.0.get(&slot).copied()
    }

    /// How the slot is tagged, if the record has no tag offset or another.
    pub fn contradiction(&self, stored: &StoredInSlot<'_>) -> Option<Tagging> {
        let (tagging, found) = (self.of(stored.slot)?, stored.expression.tag_offset());
        (found.is_none() || (tagging.offset.is_some() && found != tagging.offset))
            .then_some(tagging)
    }
}

impl<'m> StoredInSlot<'m> {
    pub fn of(module: &'m Module, body: &Body, id: RecordId) -> Option<Self> {
        let record = &body[id];
        let (address, expression) = match &record.assignment {
            Some(assign) => (
                assign.address,
                module.metadata.expression(assign.address_expression)?,
            ),
            None => (record.single_value()?, record.expression_in(module)?),
        };
        let slot = address
            .as_inst()
            .filter(|&it| matches!(body[it].op, Op::Alloca { .. }))?;
        let is_in_memory = record.kind != RecordKind::Value
            || expression.meaning(Usage::Value) == Meaning::Address;
        (is_in_memory && expression.is_valid()).then_some(Self { slot, expression })
    }
}

/// HWASan computes `address & mask | (frame's tag ^ offset) << 56`; memory tagging has an intrinsic.
fn tagging(module: &Module, body: &Body, inst: InstId) -> Option<(InstId, Tagging)> {
    let operands_of = |value: Value, op| {
        let inst = value.as_inst().filter(|&inst| body[inst].op == op)?;
        Some(body.operands(inst))
    };
    let number = |value: Value| u64::try_from(module.as_unsigned(value)?).ok();
    let as_slot = |value: Value| {
        value
            .as_inst()
            .filter(|&it| matches!(body[it].op, Op::Alloca { .. }))
    };
    if let Some(call) = body
        .call(module, inst)
        .filter(|it| it.is_intrinsic("llvm.aarch64.tagp"))
    {
        let &[slot, _, offset] = call.arguments else {
            return None;
        };
        return Some((
            as_slot(slot)?,
            Tagging {
                inst,
                offset: number(offset),
            },
        ));
    }
    let &[left, right] = operands_of(inst.into(), Op::Binary(BinaryOp::Or))? else {
        return None;
    };
    [(left, right), (right, left)]
        .into_iter()
        .find_map(|(address, top)| {
            let address =
                operands_of(address, Op::Binary(BinaryOp::And)).map_or(address, |it| it[0]);
            let slot = as_slot(operands_of(address, Op::Cast(CastOp::PtrToInt))?[0])?;
            let shifted = operands_of(top, Op::Binary(BinaryOp::Shl))?;
            number(shifted[1]).filter(|bits| matches!(bits, 56 | 57))?;
            let offset =
                operands_of(shifted[0], Op::Binary(BinaryOp::Xor)).and_then(|it| number(it[1]));
            Some((slot, Tagging { inst, offset }))
        })
}
