//! Moves and erases instructions and records.
//!
//! Every edit acts on the flat list, and is followed by one rule: when a terminator has become a
//! block's last instruction, the records behind it settle directly in front of it.

use super::position::Gap;
use super::{Editor, Position};
use crate::{BlockId, InstId, Item, Location, MdId, RecordId};

/// What becomes of the source location of an instruction that moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugLocation {
    /// Right when the instruction still runs exactly when it did.
    Keep,
    /// Right when it may now run where its line does not, as after hoisting. A call gets line 0
    /// of the function, since LLVM cannot inline one that has no location.
    Drop,
}

/// What becomes of the records that use an instruction that is erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugUses {
    /// They compute the value from the instruction's operands if DWARF can, and are otherwise
    /// marked unavailable.
    Salvage,
    /// They say "optimized out". Deleting them instead would show the variable's previous value.
    MarkUnavailable,
}

impl Editor<'_> {
    /// Moves one instruction. The records in front of it stay, and join those of the next one.
    #[track_caller]
    pub fn move_to(&mut self, inst: InstId, to: Position, location: DebugLocation) {
        let (mut gap, behind) = (self.gap(to), self.gap(Position::After(inst)));
        // Once it has left, its records are the start of the run behind it.
        if matches!(
            to,
            Position::BeforeRecords(_) | Position::BeforeTrailingRecords(_)
        ) && gap == behind
        {
            gap = self.gap(Position::BeforeRecords(inst));
        }
        self.move_items(&[inst.into()], gap);
        self.body[inst].location = match location {
            DebugLocation::Keep => self[inst].location,
            DebugLocation::Drop => self.dropped_location(inst),
        };
    }

    /// Moves a record, so that the variable takes its value at another place.
    #[track_caller]
    pub fn move_record(&mut self, record: RecordId, to: Position) {
        self.move_items(&[record.into()], self.gap(to));
    }

    /// Moves all that lies between `start` and `end`, records included, with its locations.
    ///
    /// If a terminator goes to another block, the phis of its successors follow.
    ///
    /// # Panics
    /// Unless `start` and `end` are in one block and in that order, with `to` not between them.
    #[track_caller]
    pub fn splice(&mut self, start: Position, end: Position, to: Position) {
        let items = self.items_between(self.gap(start), self.gap(end));
        self.move_items(&items, self.gap(to));
    }

    /// Erases an instruction. The records in front of it stay, and any instruction that still uses
    /// it gets `poison`. Erasing it again does nothing.
    ///
    /// The phis behind an erased terminator are left for the next one. To change a block's
    /// successors, use [`Self::replace_terminator`].
    pub fn erase(&mut self, inst: InstId, debug_uses: DebugUses) {
        let Some(block) = self.block_of(inst) else {
            return;
        };
        if self[inst].ty != crate::TypeId::VOID {
            for record in self.debug_users(inst) {
                self.release(record, inst, debug_uses);
            }
            if self.is_used(inst) {
                let poison = self.poison(self[inst].ty);
                self.replace_uses(inst, poison);
            }
        }
        self.take_out(inst.into());
        self.settle(block);
    }

    /// Gives all uses of `inst` to `value`, and erases it.
    pub fn replace(&mut self, inst: InstId, value: impl Into<crate::Value>) {
        self.replace_uses(inst, value);
        self.erase(inst, DebugUses::MarkUnavailable);
    }

    /// Erases a record, so that the variable's previous record holds on. To say that the variable
    /// is gone, use [`Self::mark_unavailable`].
    pub fn erase_record(&mut self, record: RecordId) {
        self.take_out(record.into());
    }

    /// Puts a new item into a gap.
    pub(super) fn put(&mut self, item: Item, gap: Gap) {
        self.body.link_item(item, gap.block, gap.next);
        self.note_uses_by(item);
        let ends_block = |item: Option<Item>| {
            let inst = item.and_then(Item::as_inst);
            inst.is_some_and(|inst| self[inst].op.is_terminator())
        };
        if ends_block(Some(item)) || ends_block(self.previous_item(item)) {
            self.settle(gap.block);
        }
    }

    pub(super) fn take_out(&mut self, item: Item) {
        self.forget_uses_by(item);
        self.body.unlink_item(item);
    }

    /// `items` are neighbours, in order.
    #[track_caller]
    pub(super) fn move_items(&mut self, items: &[Item], to: Gap) {
        let Some((&first, rest)) = items.split_first().filter(|run| Some(*run.0) != to.next) else {
            return;
        };
        let source = self.block_of(first).expect("what is erased cannot move");
        assert!(
            to.next.is_none_or(|next| !rest.contains(&next)),
            "a range cannot move into itself"
        );
        for &item in items {
            self.body.unlink_item(item);
            self.body.link_item(item, to.block, to.next);
        }
        if source != to.block {
            for inst in items.iter().filter_map(|item| item.as_inst()) {
                if self[inst].op.is_terminator() {
                    self.rename_edges(inst, source, to.block);
                }
            }
            self.settle(source);
        }
        self.settle(to.block);
    }

    fn settle(&mut self, block: BlockId) {
        if let Some(terminator) = self.terminator(block)
            && self.next_item(terminator).is_some()
        {
            self.body.unlink_item(terminator);
            self.body.link_item(terminator, block, None);
        }
    }

    fn dropped_location(&mut self, inst: InstId) -> Option<MdId> {
        self[inst].op.call_site()?;
        let frames = self.module.node(self[inst].location?).inlined_frames();
        let function = frames.last()?.subprogram()?.id();
        let line_zero = Location::new(0, 0, function);
        Some(self.module.metadata.add_location(line_zero))
    }
}
