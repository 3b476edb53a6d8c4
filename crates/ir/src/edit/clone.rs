//! Copies ranges, blocks and functions, with their records.

use hashbrown::HashSet;

use super::position::Gap;
use super::{Editor, Position, Remap};
use crate::{BlockId, Field, GlobalId, Item, MdId, Module, Name, Operand, Symbol, Uniquing, Value};

impl Editor<'_> {
    /// Copies all that lies between `start` and `end` to `to`, and notes each copy in `remap`.
    #[track_caller]
    pub fn clone_range(&mut self, start: Position, end: Position, to: Position, remap: &mut Remap) {
        let items = self.items_between(self.gap(start), self.gap(end));
        let gap = self.gap(to);
        let copies: Vec<Item> = items.iter().map(|&item| self.copy(item, remap)).collect();
        self.place_copies(copies.into_iter().map(|copy| (copy, gap)), remap);
    }

    /// Copies blocks to the end of the function, and returns the copies in the same order.
    ///
    /// Edges among them lead to the copies, and phis in other blocks get entries for the new edges.
    /// Nothing else branches to a copy yet, so its phis keep only the entries of copied edges.
    pub fn clone_blocks(&mut self, blocks: &[BlockId], remap: &mut Remap) -> Vec<BlockId> {
        let (mut new_blocks, mut copies) = (Vec::new(), Vec::new());
        for &original in blocks {
            let block = self.add_block("");
            self.copy_name(original.into(), block.into());
            remap.set_value(original, block);
            new_blocks.push(block);
            for item in self.items_in(original).collect::<Vec<_>>() {
                copies.push((self.copy(item, remap), Gap { block, next: None }));
            }
        }
        self.place_copies(copies.into_iter(), remap);
        let is_copy: HashSet<BlockId> = new_blocks.iter().copied().collect();
        for &block in &new_blocks {
            self.retain_incoming(block, |from| is_copy.contains(&from));
        }
        self.add_entries_for_exits(blocks, remap);
        new_blocks
    }

    /// Puts the operands and the metadata of an instruction or a record through `remap`.
    pub fn remap(&mut self, item: impl Into<Item>, remap: &mut Remap) {
        let item = item.into();
        self.forget_uses_by(item);
        let mut node = |node: MdId| remap.node(&mut self.module.metadata, node);
        match item {
            Item::Inst(inst) => {
                self.body[inst].location = self.body[inst].location.map(&mut node);
                let mut attachments = self.body.attachments(inst).to_vec();
                attachments
                    .iter_mut()
                    .for_each(|at| at.node = node(at.node));
                self.body.set_attachments(inst, &attachments);
                let operands = self.body.operands_mut(inst).iter_mut();
                operands.for_each(|operand| *operand = remap.value(*operand));
            }
            Item::Record(record) => {
                let record = &mut self.body[record];
                record.variable = node(record.variable);
                record.location = record.location.map(&mut node);
                if let Some(assignment) = &mut record.assignment {
                    assignment.id = node(assignment.id);
                }
                let operands = record.operands_mut();
                operands.for_each(|operand| *operand = remap.value(*operand));
            }
        }
        self.note_uses_by(item);
    }

    /// A copy that is in no block yet.
    fn copy(&mut self, item: Item, remap: &mut Remap) -> Item {
        match item {
            Item::Record(record) => self.body.create_record(self[record].clone()).into(),
            Item::Inst(inst) => {
                let (old, operands) = (self[inst].clone(), self.operands(inst).to_vec());
                let copy = self.body.create_inst(old.op, old.ty, &operands);
                (self.body[copy].flags, self.body[copy].location) = (old.flags, old.location);
                let attachments = self.attachments(inst).to_vec();
                self.body.set_attachments(copy, &attachments);
                self.copy_name(inst.into(), copy.into());
                remap.set_value(inst, copy);
                copy.into()
            }
        }
    }

    fn copy_name(&mut self, original: Value, copy: Value) {
        if let Some(name) = self.name(original).map(<[u8]>::to_vec) {
            self.set_name(copy, name);
        }
    }

    fn place_copies(&mut self, copies: impl Iterator<Item = (Item, Gap)>, remap: &mut Remap) {
        for (copy, gap) in copies {
            self.remap(copy, remap);
            self.put(copy, gap);
        }
    }

    fn add_entries_for_exits(&mut self, originals: &[BlockId], remap: &Remap) {
        let inside: HashSet<BlockId> = originals.iter().copied().collect();
        let successors = originals.iter().flat_map(|&block| self.successors(block));
        let mut exits: Vec<BlockId> = successors.filter(|at| !inside.contains(at)).collect();
        exits.sort_unstable();
        exits.dedup();
        let phis = exits.iter().flat_map(|&exit| self.phis(exit));
        for phi in phis.collect::<Vec<_>>() {
            let mut operands = self.operands(phi).to_vec();
            let copied = self.incoming(phi).filter(|entry| inside.contains(&entry.1));
            operands.extend(copied.flat_map(|entry| [remap.value(entry.0), remap.value(entry.1)]));
            self.set_operands(phi, &operands);
        }
    }
}

impl Module {
    /// Adds a copy of a function, with a subprogram, scopes, variables and labels of its own.
    ///
    /// An argument, a block, an instruction or a record has the same id in both, and `remap`
    /// learns the new metadata. A `blockaddress` still names the original.
    pub fn clone_function(
        &mut self,
        original: GlobalId,
        name: impl AsRef<[u8]>,
        remap: &mut Remap,
    ) -> GlobalId {
        let mut global = self.global(original).clone();
        global.name = Name::Text(self.add_symbol(name.as_ref()));
        (global.comment, global.origin) = Default::default();
        let copy = self.add_global(global);
        if let Some(subprogram) = self.subprogram_of(original) {
            let subprogram = self.clone_subprogram(subprogram, copy, remap);
            let attachments = self.global_mut(copy).attachments.iter_mut();
            let dbg = attachments.filter(|attached| attached.kind == Symbol::DBG);
            dbg.for_each(|attached| attached.node = subprogram);
        }
        self.edit(copy, |editor| {
            let items = editor.blocks().flat_map(|block| editor.items_in(block));
            for item in items.collect::<Vec<_>>() {
                editor.remap(item, remap);
            }
        });
        copy
    }

    fn clone_subprogram(&mut self, original: MdId, function: GlobalId, remap: &mut Remap) -> MdId {
        let copy = (self.metadata).copy_with(original, Uniquing::Distinct, |node| node);
        remap.set_node(original, copy);
        if self.node(original).field(Field::LinkageName) != Operand::Null
            && let Name::Text(name) = self.global(function).name()
        {
            self.metadata.set_field(copy, Field::LinkageName, name);
        }
        let retained = self.node(original).children(Field::RetainedNodes);
        let retained: Vec<MdId> = retained.map(|node| node.id()).collect();
        if !retained.is_empty() {
            // What is not copied, such as a local type, has its scope in the original.
            let copies = (retained.into_iter()).filter_map(|old| {
                Some(remap.node(&mut self.metadata, old)).filter(|&new| new != old)
            });
            let copies: Vec<MdId> = copies.collect();
            let tuple = self.metadata.add_tuple(copies);
            self.metadata.set_field(copy, Field::RetainedNodes, tuple);
        }
        copy
    }
}
