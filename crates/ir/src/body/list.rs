//! The order of things: blocks in a body, and instructions and records in a block.
//!
//! Both are doubly linked lists. Records are members of the same list as instructions, so one
//! that follows a block's last instruction needs no special place.

use std::num::NonZeroU32;

use crate::{BlockId, Body, Id, InstId, RecordId};

/// A member of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Inst(InstId),
    Record(RecordId),
}

impl Item {
    /// `None` for a record.
    #[inline]
    pub fn as_inst(self) -> Option<InstId> {
        match self {
            Item::Inst(inst) => Some(inst),
            Item::Record(_) => None,
        }
    }

    /// `None` for an instruction.
    #[inline]
    pub fn as_record(self) -> Option<RecordId> {
        match self {
            Item::Record(record) => Some(record),
            Item::Inst(_) => None,
        }
    }
}

impl From<InstId> for Item {
    fn from(inst: InstId) -> Self {
        Item::Inst(inst)
    }
}

impl From<RecordId> for Item {
    fn from(record: RecordId) -> Self {
        Item::Record(record)
    }
}

/// An [`Item`] in 32 bits: its index plus one, above a bit that is set for a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Packed(NonZeroU32);

impl Packed {
    #[inline]
    fn new(item: Item) -> Self {
        let (index, tag) = match item {
            Item::Inst(inst) => (inst.index(), 0),
            Item::Record(record) => (record.index(), 1),
        };
        Self(NonZeroU32::MIN.saturating_add(((index as u32) << 1 | tag) + 1))
    }

    #[inline]
    fn item(self) -> Item {
        let index = (self.0.get() >> 1) as usize - 1;
        match self.0.get() & 1 {
            0 => Item::Inst(InstId::at(index)),
            _ => Item::Record(RecordId::at(index)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Link {
    block: Option<BlockId>,
    previous: Option<Packed>,
    next: Option<Packed>,
}

/// The members of a block, in order.
#[derive(Clone, Debug)]
pub struct Items<'a> {
    body: &'a Body,
    /// The first and the last of what is left.
    ends: Option<(Packed, Packed)>,
}

impl Iterator for Items<'_> {
    type Item = Item;

    #[inline]
    fn next(&mut self) -> Option<Item> {
        let (first, last) = self.ends?;
        let next = self.body.link(first.item()).next.filter(|_| first != last);
        self.ends = next.map(|next| (next, last));
        Some(first.item())
    }
}

impl DoubleEndedIterator for Items<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Item> {
        let (first, last) = self.ends?;
        let previous = self
            .body
            .link(last.item())
            .previous
            .filter(|_| first != last);
        self.ends = previous.map(|previous| (first, previous));
        Some(last.item())
    }
}

impl Body {
    /// The first block; `None` while there is none.
    pub fn entry_block(&self) -> Option<BlockId> {
        self.first_block
    }

    /// The blocks in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + Clone {
        std::iter::successors(self.first_block, |&block| self.next_block(block))
    }

    /// The block that follows in the layout, which need not be a successor.
    pub fn next_block(&self, block: BlockId) -> Option<BlockId> {
        self.blocks[block].next
    }

    /// Whether the block is in the layout: neither erased nor waiting to be placed.
    pub fn contains_block(&self, block: BlockId) -> bool {
        self.blocks[block].is_linked
    }

    /// A block's instructions and records, in order.
    #[inline]
    pub fn items_in(&self, block: BlockId) -> Items<'_> {
        let block = &self.blocks[block];
        Items {
            body: self,
            ends: block.first.zip(block.last),
        }
    }

    /// A block's instructions, in order, without its records.
    #[inline]
    pub fn insts_in(&self, block: BlockId) -> impl DoubleEndedIterator<Item = InstId> + Clone {
        self.items_in(block).filter_map(Item::as_inst)
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = InstId> {
        self.blocks().flat_map(|block| self.insts_in(block))
    }

    /// Every record, in layout order.
    pub fn records(&self) -> impl Iterator<Item = RecordId> {
        self.blocks()
            .flat_map(|block| self.items_in(block))
            .filter_map(Item::as_record)
    }

    /// The block that holds `item`; `None` if it is erased or not yet placed.
    #[inline]
    pub fn block_of(&self, item: impl Into<Item>) -> Option<BlockId> {
        self.link(item.into()).block
    }

    /// The instruction or record that follows in the same block.
    #[inline]
    pub fn next_item(&self, item: impl Into<Item>) -> Option<Item> {
        self.link(item.into()).next.map(Packed::item)
    }

    /// The instruction or record that comes before in the same block.
    #[inline]
    pub fn previous_item(&self, item: impl Into<Item>) -> Option<Item> {
        self.link(item.into()).previous.map(Packed::item)
    }

    #[inline]
    fn link(&self, item: Item) -> &Link {
        match item {
            Item::Inst(inst) => &self.insts[inst].link,
            Item::Record(record) => &self.records[record].1,
        }
    }

    #[inline]
    fn link_mut(&mut self, item: Item) -> &mut Link {
        match item {
            Item::Inst(inst) => &mut self.insts[inst].link,
            Item::Record(record) => &mut self.records[record].1,
        }
    }

    /// Makes `previous` and `next` neighbours; `None` is an end of the block.
    #[inline]
    fn join(&mut self, block: BlockId, previous: Option<Packed>, next: Option<Packed>) {
        match previous {
            Some(previous) => self.link_mut(previous.item()).next = next,
            None => self.blocks[block].first = next,
        }
        match next {
            Some(next) => self.link_mut(next.item()).previous = previous,
            None => self.blocks[block].last = previous,
        }
    }

    fn join_blocks(&mut self, previous: Option<BlockId>, next: Option<BlockId>) {
        match previous {
            Some(previous) => self.blocks[previous].next = next,
            None => self.first_block = next,
        }
        match next {
            Some(next) => self.blocks[next].previous = previous,
            None => self.last_block = previous,
        }
    }

    #[inline]
    fn note_change_to(&mut self, item: Item) {
        match item {
            Item::Inst(_) => self.changes.instructions = true,
            Item::Record(_) => self.changes.records = true,
        }
    }
}

/// The steps from which the editor is made. They leave uses and phis as they are.
#[doc(hidden)]
impl Body {
    /// Puts an unlinked item into `block`, in front of `before` or else at the end.
    #[inline]
    pub fn link_item(&mut self, item: impl Into<Item>, block: BlockId, before: Option<Item>) {
        let item = item.into();
        assert!(
            self.block_of(item).is_none(),
            "an item is in one block at most"
        );
        let previous = before.map_or(self.blocks[block].last, |before| self.link(before).previous);
        self.link_mut(item).block = Some(block);
        self.join(block, previous, Some(Packed::new(item)));
        self.join(block, Some(Packed::new(item)), before.map(Packed::new));
        self.note_change_to(item);
    }

    /// Takes an item out of its block, if it is in one.
    pub fn unlink_item(&mut self, item: impl Into<Item>) {
        let item = item.into();
        let link = std::mem::take(self.link_mut(item));
        if let Some(block) = link.block {
            self.join(block, link.previous, link.next);
            self.note_change_to(item);
        }
    }

    /// Puts an unlinked block into the layout, in front of `before` or else at the end.
    pub fn link_block(&mut self, block: BlockId, before: Option<BlockId>) {
        assert!(
            !self.contains_block(block),
            "a block is in the layout once at most"
        );
        let previous = before.map_or(self.last_block, |before| self.blocks[before].previous);
        self.blocks[block].is_linked = true;
        self.join_blocks(previous, Some(block));
        self.join_blocks(Some(block), before);
        self.changes.instructions = true;
    }

    /// Takes a block out of the layout. Its items stay in it.
    pub fn unlink_block(&mut self, block: BlockId) {
        let block = &mut self.blocks[block];
        if std::mem::take(&mut block.is_linked) {
            let (previous, next) = (block.previous.take(), block.next.take());
            self.join_blocks(previous, next);
            self.changes.instructions = true;
        }
    }
}
