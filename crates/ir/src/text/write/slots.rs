//! How a body's values are spelled: numbers for the unnamed, and suffixes where names collide.

use hashbrown::{HashMap, HashSet};

use crate::{ArgId, BlockId, Body, IdMap, InstId, TypeId, Value};

pub(super) struct Slots<'b> {
    pub body: &'b Body,
    arguments: IdMap<ArgId, Option<u32>>,
    blocks: IdMap<BlockId, Option<u32>>,
    insts: IdMap<InstId, Option<u32>>,
    pub renamed: HashMap<Value, Vec<u8>>,
}

impl<'b> Slots<'b> {
    pub fn new(body: &'b Body) -> Self {
        let mut slots = Self {
            body,
            arguments: IdMap::filled(body.arguments.len(), None),
            blocks: IdMap::filled(body.block_capacity(), None),
            insts: IdMap::filled(body.inst_capacity(), None),
            renamed: if body.changes.names {
                rename_collisions(body)
            } else {
                HashMap::new()
            },
        };
        for (value, number) in definitions(body)
            .filter(|&value| body.name(value).is_none())
            .zip(0..)
        {
            match value {
                Value::Argument(argument) => slots.arguments[argument] = Some(number),
                Value::Block(block) => slots.blocks[block] = Some(number),
                Value::Inst(inst) => slots.insts[inst] = Some(number),
                Value::Constant(_) | Value::Metadata(_) => {}
            }
        }
        slots
    }

    #[inline]
    pub fn number(&self, value: Value) -> Option<u32> {
        match value {
            Value::Argument(argument) => self.arguments[argument],
            Value::Block(block) => self.blocks[block],
            Value::Inst(inst) => self.insts[inst],
            Value::Constant(_) | Value::Metadata(_) => None,
        }
    }
}

/// The values that a body defines, in the order of the text.
fn definitions(body: &Body) -> impl Iterator<Item = Value> {
    let results = |block| {
        body.insts_in(block)
            .filter(|&inst| body[inst].ty != TypeId::VOID)
            .map(Value::Inst)
    };
    let blocks = body
        .blocks()
        .flat_map(move |block| std::iter::once(block.into()).chain(results(block)));
    body.arguments().map(Value::Argument).chain(blocks)
}

/// The first value with a name keeps it.
fn rename_collisions(body: &Body) -> HashMap<Value, Vec<u8>> {
    let mut taken = HashSet::new();
    let named = definitions(body).filter_map(|value| Some((value, body.name(value)?)));
    let colliding: Vec<(Value, &[u8])> = named.filter(|&(_, name)| !taken.insert(name)).collect();
    // One counter for all keeps the new names apart from each other.
    let mut suffixes = 1_u64..;
    let mut fresh = |name: &[u8]| {
        let mut candidates = suffixes
            .by_ref()
            .map(|suffix| [name, format!(".{suffix}").as_bytes()].concat());
        candidates
            .find(|candidate| !taken.contains(&candidate[..]))
            .expect("names are finitely many")
    };
    colliding
        .into_iter()
        .map(|(value, name)| (value, fresh(name)))
        .collect()
}
