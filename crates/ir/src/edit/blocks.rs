//! Adds, splits, merges and erases blocks.

use hashbrown::HashSet;

use super::position::Gap;
use super::{DebugUses, Editor, Position};
use crate::cfg::Cfg;
use crate::{BlockId, Item, MdId, Op};

impl Editor<'_> {
    /// Adds an empty block at the end of the function. The first is the entry.
    pub fn add_block(&mut self, name: impl AsRef<[u8]>) -> BlockId {
        self.add_block_in_front_of(None, name.as_ref())
    }

    /// Adds an empty block in front of `next`. In front of the entry, it is the new entry.
    pub fn add_block_before(&mut self, next: BlockId, name: impl AsRef<[u8]>) -> BlockId {
        self.add_block_in_front_of(Some(next), name.as_ref())
    }

    /// Adds an empty block behind `previous` in the layout.
    pub fn add_block_after(&mut self, previous: BlockId, name: impl AsRef<[u8]>) -> BlockId {
        self.add_block_in_front_of(self.next_block(previous), name.as_ref())
    }

    /// Changes the layout alone: `block` goes in front of `next`, or else to the end.
    pub fn move_block(&mut self, block: BlockId, next: Option<BlockId>) {
        if next != Some(block) {
            self.body.unlink_block(block);
            self.body.link_block(block, next);
        }
    }

    /// Moves all that follows `at` to a new block, which it returns, and branches there.
    ///
    /// The branch has the location of the instruction that follows. `at` must be behind the phis.
    #[track_caller]
    pub fn split_block(&mut self, at: Position) -> BlockId {
        let gap = self.gap(at);
        let location = self.location_following(gap);
        let tail = self.add_block_after(gap.block, "");
        let items = self.items_between(gap, self.gap(Position::End(gap.block)));
        self.move_items(&items, self.gap(Position::End(tail)));
        self.at(Position::End(gap.block), location).br(tail);
        tail
    }

    /// Moves all that precedes `at` to a new block, which it returns. That takes over the edges
    /// into the old block, and branches to it. `at` must be behind the phis.
    #[track_caller]
    pub fn split_block_before(&mut self, at: Position) -> BlockId {
        let gap = self.gap(at);
        let location = self.location_following(gap);
        let head = self.add_block_before(gap.block, "");
        for edge in self.uses(gap.block).collect::<Vec<_>>() {
            if self[edge.user].op.is_terminator() {
                self.set_operand(edge.user, edge.operand, head);
            }
        }
        self.hand_over_identity(gap.block, head);
        let items = self.items_between(self.gap(Position::Start(gap.block)), gap);
        self.move_items(&items, self.gap(Position::End(head)));
        self.at(Position::End(head), location).br(gap.block);
        head
    }

    /// Puts a new block, which it returns, on the edges from `from` to `to`.
    ///
    /// `to` must not start with an exception pad, and `from` must not end in `indirectbr`.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let location = self.terminator(from).and_then(|last| self[last].location);
        let middle = self.add_block_after(from, "");
        self.retarget(from, to, middle);
        self.rename_source(&[to], from, middle);
        self.at(Position::End(middle), location).br(to);
        // Several edges have become one.
        if self.edges_into(middle).nth(1).is_some() {
            self.redirect_edges(middle, to, to);
        }
        middle
    }

    /// Appends `block` to its predecessor, which it returns, with the records of both in order.
    ///
    /// Does nothing and gives `None` unless the only way into `block` is a plain branch from
    /// another block.
    pub fn merge_into_predecessor(&mut self, block: BlockId) -> Option<BlockId> {
        let predecessor = {
            let mut edges = self.edges_into(block);
            edges.next().filter(|_| edges.next().is_none())?
        };
        let branch = self.terminator(predecessor)?;
        let is_plain = self[branch].op == Op::Br && self.operands(branch).len() == 1;
        if !is_plain || predecessor == block || self.is_address_taken(block) {
            return None;
        }
        for phi in self.phis(block).collect::<Vec<_>>() {
            match self.incoming_value(phi, predecessor) {
                Some(value) => self.replace(phi, value),
                None => self.erase(phi, DebugUses::MarkUnavailable),
            }
        }
        self.erase(branch, DebugUses::MarkUnavailable);
        let end = Position::End(predecessor);
        self.splice(Position::Start(block), Position::End(block), end);
        self.body.unlink_block(block);
        Some(predecessor)
    }

    /// Erases blocks, with their records and their entries in phis. No other block may still
    /// branch to one. What used their instructions gets `poison`.
    ///
    /// A block whose address is taken stays, with nothing in it but `unreachable`.
    pub fn erase_blocks(&mut self, blocks: &[BlockId]) {
        let doomed: HashSet<BlockId> = blocks.iter().copied().collect();
        let successors = blocks.iter().flat_map(|&block| self.successors(block));
        let mut survivors: Vec<BlockId> = successors.filter(|at| !doomed.contains(at)).collect();
        survivors.sort_unstable();
        survivors.dedup();
        for survivor in survivors {
            self.retain_incoming(survivor, |from| !doomed.contains(&from));
        }
        let items = blocks.iter().flat_map(|&block| self.items_in(block));
        for item in items.collect::<Vec<_>>().into_iter().rev() {
            match item {
                Item::Inst(inst) => self.erase(inst, DebugUses::MarkUnavailable),
                Item::Record(record) => self.erase_record(record),
            }
        }
        for &block in blocks {
            if self.is_address_taken(block) {
                self.at(Position::End(block), None).unreachable();
            } else {
                self.body.unlink_block(block);
            }
        }
    }

    /// Erases the blocks that the entry does not reach, as [`Self::erase_blocks`] does.
    ///
    /// A declare among them whose slot survives moves next to the slot: it holds in the whole
    /// function wherever it stands, as for a variable declared between `switch` and its first `case`.
    pub fn erase_unreachable_blocks(&mut self) {
        let cfg = Cfg::new(self.body);
        let blocks = self.blocks().filter(|&block| !cfg.is_reachable(block));
        let unreachable: Vec<BlockId> = blocks.collect();
        let items = unreachable.iter().flat_map(|&block| self.items_in(block));
        for record in items.filter_map(Item::as_record).collect::<Vec<_>>() {
            let slot = self[record].single_value().and_then(|at| at.as_inst());
            if let Some(slot) = slot.filter(|&slot| self.is_static_alloca(slot))
                && self[record].kind == crate::RecordKind::Declare
            {
                self.move_record(record, Position::After(slot));
            }
        }
        self.erase_blocks(&unreachable);
    }

    fn add_block_in_front_of(&mut self, next: Option<BlockId>, name: &[u8]) -> BlockId {
        let block = self.body.create_block();
        self.body.link_block(block, next);
        if !name.is_empty() {
            self.body.set_name(block, name);
        }
        block
    }

    /// Gives `new` the order of `old`'s predecessors, and the addresses that name `old`.
    fn hand_over_identity(&mut self, old: BlockId, new: BlockId) {
        let blocks = &mut self.body.blocks;
        blocks[new].predecessor_order = std::mem::take(&mut blocks[old].predecessor_order);
        if self.is_address_taken(old) {
            let labels = self.body.labels.iter_mut();
            labels.filter(|at| at.0 == old).for_each(|at| at.0 = new);
            self.body.labels.sort_by_key(|label| label.0);
        }
    }

    fn location_following(&self, gap: Gap) -> Option<MdId> {
        let mut items = std::iter::successors(gap.next, |&item| self.next_item(item));
        self[items.find_map(Item::as_inst)?].location
    }
}
