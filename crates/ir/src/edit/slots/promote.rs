//! Builds SSA form: a slot's loads become the values that were stored, through phis where needed.
//!
//! A declare becomes a value record at each store and each phi. A join without a phi gets no
//! record: the back end drops a variable on which a block's predecessors disagree.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{Placement, SlotRecords};
use crate::cfg::{Cfg, Dominators, Frontiers};
use crate::edit::{DebugUses, Editor, Position, Use};
use crate::{
    BlockId, ConstantKind, IdMap, InstId, Location, Op, Record, RecordKind, TypeId, Value,
};

impl Editor<'_> {
    /// Whether `slot` is a static alloca that is only loaded and stored whole, as its own type.
    /// Lifetime markers and records do not stand in the way.
    pub fn is_promotable(&self, slot: InstId) -> bool {
        let Some((ty, 1)) = self.slot_contents(self.module, slot) else {
            return false;
        };
        self.uses(slot)
            .all(|found| self.is_plain_access(self.module, found, ty))
    }

    /// Replaces those of `slots` that [are promotable](Self::is_promotable) with SSA values, and
    /// their declares and assigns with value records.
    ///
    /// It is also the way to mend SSA form: store each definition of a value to a new slot, load it
    /// at each use, and promote. A call walks the whole function, so give it all slots at once.
    pub fn promote_slots(&mut self, slots: &[InstId]) {
        let mut promotion = Promotion {
            slots: Vec::new(),
            index: IdMap::filled(self.inst_capacity(), None),
            phis: IdMap::filled(self.block_capacity(), Vec::new()),
        };
        let mut records = SlotRecords::default();
        for &alloca in slots {
            if promotion.index[alloca].is_none() && self.is_promotable(alloca) {
                promotion.index[alloca] = Some(promotion.slots.len() as u32);
                promotion.slots.push(Slot::new(self, alloca, &mut records));
            }
        }
        if promotion.slots.is_empty() {
            return;
        }
        let cfg = Cfg::new(self.body);
        let dominators = Dominators::new(&cfg);
        promotion.find_accesses(self, &cfg);
        promotion.place_phis(self, &cfg, &Frontiers::new(&cfg, &dominators));
        promotion.rename(self, &dominators);
        promotion.finish(self, &cfg);
    }
}

struct Promotion {
    slots: Vec<Slot>,
    index: IdMap<InstId, Option<u32>>,
    phis: IdMap<BlockId, Vec<Phi>>,
}

struct Slot {
    alloca: InstId,
    ty: TypeId,
    /// What the slot holds at the point that renaming has reached.
    current: Value,
    /// A value record for each variable in the slot, waiting for its operand.
    patterns: SmallVec<[Record; 1]>,
    storing: SmallVec<[BlockId; 4]>,
    /// The blocks that load the slot before they store it.
    reading: SmallVec<[BlockId; 4]>,
}

#[derive(Clone)]
struct Phi {
    inst: InstId,
    slot: usize,
    operands: Vec<Value>,
}

impl Slot {
    fn new(editor: &mut Editor<'_>, alloca: InstId, records: &mut SlotRecords) -> Self {
        let contents = editor.slot_contents(editor.module, alloca);
        let (ty, _) = contents.expect("a promotable slot has contents");
        let users = editor.uses(alloca).map(|found| found.user);
        let stores: SmallVec<[InstId; 8]> = users
            .filter(|&user| matches!(editor[user].op, Op::Store(_)))
            .collect();
        records.turn_into_declares(editor, &[(alloca, 0)], &stores);
        let mut patterns: SmallVec<[Record; 1]> = SmallVec::new();
        let mut seen = HashSet::new();
        for id in editor.debug_users(alloca) {
            if editor[id].kind != RecordKind::Declare {
                continue;
            }
            match value_pattern(editor, editor[id].clone(), ty).filter(|_| !stores.is_empty()) {
                Some(pattern) => {
                    editor.erase_record(id);
                    let key = (pattern.variable_key(editor.module), pattern.expression);
                    patterns.extend(seen.insert(key).then_some(pattern));
                }
                // It will be marked unavailable, which keeps the variable's name in the debugger.
                None => editor.update_record(id, |record| record.kind = RecordKind::Value),
            }
        }
        Self {
            alloca,
            ty,
            current: editor.module.add_constant(ty, ConstantKind::Undef).into(),
            patterns,
            storing: SmallVec::new(),
            reading: SmallVec::new(),
        }
    }

    fn describe_current(&self, editor: &mut Editor<'_>, position: Position) {
        let mut cursor = editor.at(position, None);
        for pattern in &self.patterns {
            let mut record = pattern.clone();
            record.set_value(self.current);
            cursor.record(record);
        }
    }
}

/// The record has line 0, since it is not at the declaration that the variable changes.
fn value_pattern(editor: &mut Editor<'_>, mut record: Record, ty: TypeId) -> Option<Record> {
    let module = &mut *editor.module;
    let slot_bytes = module.layout_of(ty).map_or(0, |layout| layout.alloc_bytes);
    let placement = Placement::of(module, &record, slot_bytes.saturating_mul(8))?;
    let expression = placement.in_value(module, ty)?;
    record.kind = RecordKind::Value;
    record.expression = Some(module.metadata.add_expression(expression));
    if let Some(&declared) = record.location.and_then(|at| module.metadata.location(at)) {
        let mut line_zero = Location::new(0, 0, declared.scope);
        line_zero.inlined_at = declared.inlined_at;
        record.location = Some(module.metadata.add_location(line_zero));
    }
    Some(record)
}

impl Promotion {
    /// The slot that `inst` loads or stores, and what it stores.
    #[inline]
    fn access(&self, editor: &Editor<'_>, inst: InstId) -> Option<(usize, Option<Value>)> {
        let (pointer, stored) = match (editor[inst].op, editor.operands(inst)) {
            (Op::Load(_), &[pointer]) => (pointer, None),
            (Op::Store(_), &[value, pointer]) => (pointer, Some(value)),
            _ => return None,
        };
        let slot = (*self.index.get(pointer.as_inst()?)?)?;
        Some((slot as usize, stored))
    }

    fn find_accesses(&mut self, editor: &Editor<'_>, cfg: &Cfg) {
        for &block in cfg.reverse_post_order() {
            for inst in editor.insts_in(block) {
                let Some((slot, stored)) = self.access(editor, inst) else {
                    continue;
                };
                let slot = &mut self.slots[slot];
                if slot.storing.last() == Some(&block) {
                    continue;
                } else if stored.is_some() {
                    slot.storing.push(block);
                } else if slot.reading.last() != Some(&block) {
                    slot.reading.push(block);
                }
            }
        }
    }

    /// A phi goes where stores meet and the slot is still to be read.
    fn place_phis(&mut self, editor: &mut Editor<'_>, cfg: &Cfg, frontiers: &Frontiers) {
        // Each entry is the last slot of which it was true, so that nothing needs clearing.
        let mut stores = IdMap::filled(editor.block_capacity(), usize::MAX);
        let mut is_live = stores.clone();
        for (index, slot) in self.slots.iter().enumerate() {
            if slot.reading.is_empty() {
                continue;
            }
            let joins = frontiers.iterated(slot.storing.iter().copied());
            if joins.is_empty() {
                continue;
            }
            slot.storing.iter().for_each(|&block| stores[block] = index);
            let mut pending = slot.reading.to_vec();
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut is_live[block], index) != index {
                    let sources = cfg.predecessors(block).iter();
                    pending.extend(sources.filter(|&&source| stores[source] != index));
                }
            }
            let name = editor
                .name(slot.alloca)
                .map(|name| [name, b".phi"].concat());
            for join in joins.into_iter().filter(|&join| is_live[join] == index) {
                let inst = editor.at(Position::Start(join), None).phi(slot.ty, &[]);
                name.iter().for_each(|name| editor.set_name(inst, name));
                self.phis[join].push(Phi {
                    inst,
                    slot: index,
                    operands: Vec::with_capacity(2 * cfg.predecessors(join).len()),
                });
            }
        }
    }

    fn rename(&mut self, editor: &mut Editor<'_>, dominators: &Dominators) {
        // What each block on the path from the entry has overwritten.
        let mut undo: Vec<(BlockId, usize, Value)> = Vec::new();
        let mut insts = Vec::new();
        for &block in dominators.pre_order() {
            while let Some((_, slot, value)) = undo.pop_if(|at| !dominators.dominates(at.0, block))
            {
                self.slots[slot].current = value;
            }
            insts.extend(editor.insts_in(block));
            let mut assign = |slots: &mut [Slot], slot: usize, value: Value| {
                undo.push((
                    block,
                    slot,
                    std::mem::replace(&mut slots[slot].current, value),
                ));
            };
            for phi in &self.phis[block] {
                assign(&mut self.slots, phi.slot, phi.inst.into());
            }
            self.describe_phis(editor, block);
            for inst in insts.drain(..) {
                match self.access(editor, inst) {
                    Some((slot, None)) => editor.replace(inst, self.slots[slot].current),
                    Some((slot, Some(value))) => {
                        assign(&mut self.slots, slot, value);
                        self.slots[slot].describe_current(editor, Position::After(inst));
                        editor.erase(inst, DebugUses::MarkUnavailable);
                    }
                    None => {}
                }
            }
            for successor in editor.successors(block) {
                for phi in &mut self.phis[successor] {
                    let value = self.slots[phi.slot].current;
                    phi.operands.extend([value, block.into()]);
                }
            }
        }
    }

    fn describe_phis(&self, editor: &mut Editor<'_>, block: BlockId) {
        // Nothing may stand between the phis and a `catchswitch`.
        let has_room = |last: InstId| !editor[last].op.is_exception_pad();
        if self.phis[block].is_empty() || !editor.terminator(block).is_some_and(has_room) {
            return;
        }
        let position = match editor.gap(Position::AfterPhis(block)).next {
            Some(crate::Item::Inst(inst)) => Position::AfterRecords(inst),
            Some(crate::Item::Record(record)) => Position::AtRecord(record),
            None => Position::End(block),
        };
        for phi in &self.phis[block] {
            self.slots[phi.slot].describe_current(editor, position);
        }
    }

    fn finish(mut self, editor: &mut Editor<'_>, cfg: &Cfg) {
        let mut new_phis = Vec::new();
        for &block in cfg.reverse_post_order() {
            for mut phi in std::mem::take(&mut self.phis[block]) {
                let sources = cfg.predecessors(block).iter();
                for &source in sources.filter(|&&source| !cfg.is_reachable(source)) {
                    let poison = editor.poison(editor[phi.inst].ty);
                    phi.operands.extend([poison, source.into()]);
                }
                editor.set_operands(phi.inst, &phi.operands);
                new_phis.push(phi.inst);
            }
        }
        // What is left are lifetime markers, and accesses in unreachable code.
        for slot in &self.slots {
            for found in editor.uses(slot.alloca).collect::<Vec<_>>() {
                editor.erase(found.user, DebugUses::MarkUnavailable);
            }
            editor.erase(slot.alloca, DebugUses::MarkUnavailable);
        }
        remove_trivial_phis(editor, new_phis);
    }
}

/// Removes those of `phis` that can only have one value.
fn remove_trivial_phis(editor: &mut Editor<'_>, mut phis: Vec<InstId>) {
    let mut is_queued: HashMap<InstId, bool> = phis.iter().map(|&phi| (phi, true)).collect();
    phis.reverse();
    while let Some(phi) = phis.pop() {
        let Some(only) = only_value(editor, phi) else {
            is_queued.insert(phi, false);
            continue;
        };
        for Use { user, .. } in editor.uses(phi) {
            if let Some(is_queued @ false) = is_queued.get_mut(&user) {
                *is_queued = true;
                phis.push(user);
            }
        }
        editor.replace(phi, only);
    }
}

fn only_value(editor: &Editor<'_>, phi: InstId) -> Option<Value> {
    let values = editor.incoming(phi).map(|entry| entry.0);
    let mut others = values.filter(|&value| value != phi.into());
    let first = others.next()?;
    others.all(|value| value == first).then_some(first)
}
