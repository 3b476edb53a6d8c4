//! How a function's instructions use the addresses of its stack objects.

use dbgkeep_ir::{Body, Id, Module, Op};
use hashbrown::HashSet;

#[derive(Clone, Copy)]
pub struct Uses {
    /// How often it is the address of a store, and any other operand.
    pub stores: u32,
    pub others: u32,
    /// Nothing reads it, and no two stores go to one field. rustc gives most variables such a slot.
    pub is_write_only: bool,
}

impl Uses {
    pub const UNKNOWN: Self = Self {
        stores: 2,
        others: 2,
        is_write_only: false,
    };
}

/// For each instruction.
pub fn count_uses(module: &Module, body: &Body) -> Vec<Uses> {
    let unused = Uses {
        stores: 0,
        others: 0,
        is_write_only: true,
    };
    let (mut all, mut fields) = (vec![unused; body.inst_capacity()], Vec::new());
    let is_marker = |it| {
        body.call(module, it)
            .is_some_and(|call| call.name.starts_with(b"llvm.lifetime"))
    };
    for inst in body.insts().filter(|&it| !is_marker(it)) {
        for (index, operand) in body.operands(inst).iter().enumerate() {
            let Some(used) = operand.as_inst() else {
                continue;
            };
            let uses = &mut all[used.index()];
            match (body[inst].op, index) {
                (Op::Store(_), 1) => uses.stores += 1,
                (Op::Load(_), _) => uses.others = uses.others.saturating_add(1),
                // Its address is passed on, so there may be any number of stores.
                _ => (uses.stores, uses.others) = (uses.stores.max(2), u32::MAX),
            }
            match (body[inst].op, index) {
                (Op::Store(_), 1) => fields.push((used, None)),
                (Op::GetElementPtr { .. }, 0) if matches!(body[used].op, Op::Alloca { .. }) => {
                    fields.push((used, Some(inst)))
                }
                _ => uses.is_write_only = false,
            }
        }
    }
    let mut stored = HashSet::new();
    for (object, field) in fields {
        let offset = field.map_or(Some(0), |it| {
            let (uses, offset) = (all[it.index()], body.gep_offset(module, it)?);
            (uses.stores <= 1 && uses.others == 0 && offset.scaled.is_empty())
                .then_some(offset.constant_bytes)
        });
        all[object.index()].is_write_only &= offset.is_some_and(|it| stored.insert((object, it)));
    }
    all
}
