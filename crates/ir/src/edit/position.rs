//! Positions: the gaps between the members of a block.
//!
//! LLVM keeps each run of records on the next instruction, and hides in an iterator's head and
//! tail bits which side of the run is meant. Here the name of the position says it.

use crate::{BlockId, Body, InstId, Item, Op, RecordId};

/// A gap in a block. An instruction's records are those directly in front of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Position {
    /// In front of the instruction and of its records.
    BeforeRecords(InstId),
    /// Between the instruction's records and the instruction.
    AfterRecords(InstId),
    /// Directly behind the instruction, in front of the next one's records.
    After(InstId),
    /// Directly in front of one record.
    AtRecord(RecordId),
    /// Directly behind one record.
    PastRecord(RecordId),
    /// In front of everything in the block: the place for a phi.
    Start(BlockId),
    /// Behind the block's phis and its exception pad, in front of any records.
    AfterPhis(BlockId),
    /// Between the terminator's records and the terminator; the end, if there is none yet.
    BeforeTerminator(BlockId),
    /// Directly behind the last instruction of a block that has no terminator yet.
    BeforeTrailingRecords(BlockId),
    /// Behind everything in the block.
    End(BlockId),
}

/// A position, resolved: in front of `next`, or else at the block's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Gap {
    pub block: BlockId,
    pub next: Option<Item>,
}

impl Body {
    /// The block in which a position lies.
    ///
    /// # Panics
    /// If the position names something that has been erased.
    #[track_caller]
    pub fn block_at(&self, position: Position) -> BlockId {
        use Position::*;
        let block = match position {
            BeforeRecords(inst) | AfterRecords(inst) | After(inst) => self.block_of(inst),
            AtRecord(record) | PastRecord(record) => self.block_of(record),
            Start(block)
            | AfterPhis(block)
            | BeforeTerminator(block)
            | BeforeTrailingRecords(block)
            | End(block) => Some(block),
        };
        block.expect("a position names something that is in a block")
    }

    /// The records directly in front of an instruction, the nearest first.
    pub fn records_before(&self, inst: InstId) -> impl Iterator<Item = RecordId> {
        let items = std::iter::successors(self.previous_item(inst), |&at| self.previous_item(at));
        items.map_while(Item::as_record)
    }

    /// The phis at the start of a block.
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.insts_in(block)
            .take_while(|&inst| self[inst].op == Op::Phi)
    }

    #[track_caller]
    pub(super) fn gap(&self, position: Position) -> Gap {
        let block = self.block_at(position);
        let behind = |inst: Option<InstId>| match inst {
            Some(inst) => self.next_item(inst),
            None => self.items_in(block).next(),
        };
        let next = match position {
            Position::BeforeRecords(inst) => {
                let first = self.records_before(inst).last();
                Some(first.map_or(inst.into(), Item::Record))
            }
            Position::AfterRecords(inst) => Some(inst.into()),
            Position::After(inst) => self.next_item(inst),
            Position::AtRecord(record) => Some(record.into()),
            Position::PastRecord(record) => self.next_item(record),
            Position::Start(_) => behind(None),
            Position::AfterPhis(_) => behind(self.last_leader(block)),
            Position::BeforeTerminator(_) => self.terminator(block).map(Item::Inst),
            Position::BeforeTrailingRecords(_) => behind(self.insts_in(block).next_back()),
            Position::End(_) => None,
        };
        Gap { block, next }
    }

    /// The members between two gaps of one block.
    #[track_caller]
    pub(super) fn items_between(&self, start: Gap, end: Gap) -> Vec<Item> {
        assert_eq!(start.block, end.block, "a range lies in one block");
        let (mut items, mut next) = (Vec::new(), start.next);
        while next != end.next {
            let item = next.expect("a range does not end before it starts");
            items.push(item);
            next = self.next_item(item);
        }
        items
    }

    /// The last of the instructions that must open the block.
    fn last_leader(&self, block: BlockId) -> Option<InstId> {
        let leads = |op: Op| op == Op::Phi || (op.is_exception_pad() && !op.is_terminator());
        let insts = self.items_in(block).map_while(Item::as_inst);
        insts.take_while(|&inst| leads(self[inst].op)).last()
    }
}
