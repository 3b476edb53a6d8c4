//! A function's body: its arguments, blocks, instructions and debug records.
//!
//! A block is one flat list of instructions and records (`list.rs`). The methods here change
//! one thing and nothing else; the editor builds on them and keeps uses, phis and records in step.
//! Ids stay valid when their owner is unlinked, and are never reused.

mod list;
mod names;
mod predecessors;

use std::ops::{Index, IndexMut};

pub use list::{Item, Items};
pub(crate) use names::{NameId, Names};
pub use predecessors::Predecessors;

use self::list::Link;
use crate::span::Span;
use crate::use_list_order::{Changes, UseListOrder};
use crate::{
    ArgId, Attachment, BlockId, Flags, IdMap, InstId, MdId, Module, Name, Op, Origin, Record,
    RecordId, Symbol, TypeId, Value,
};

/// A function's arguments, blocks, instructions and debug records. Index it with an id to get one.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub(crate) arguments: IdMap<ArgId, Argument>,
    pub(crate) blocks: IdMap<BlockId, Block>,
    pub(crate) insts: IdMap<InstId, Inst>,
    pub(crate) records: IdMap<RecordId, (Record, Link)>,
    pub(crate) operands: Vec<Value>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) names: Names,
    first_block: Option<BlockId>,
    last_block: Option<BlockId>,
    /// What the `; preds` comments said, for each block's `predecessor_order`.
    pub(crate) predecessor_orders: Vec<BlockId>,
    /// The blocks that a `blockaddress` or a `uselistorder_bb` names, sorted by block.
    pub(crate) labels: Vec<(BlockId, Name)>,
    pub(crate) use_list_orders: Vec<UseListOrder>,
    /// Comment lines, each in front of the item or block that began at that origin. Sorted.
    pub(crate) comments: Vec<(Origin, NameId)>,
    pub(crate) changes: Changes,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    pub ty: TypeId,
    pub name: Option<NameId>,
}

/// A basic block. Its members and its name are reached through the [`Body`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Block {
    pub origin: Origin,
    pub(crate) name: Option<NameId>,
    /// The number that an unnamed block was read with.
    pub(crate) number: u32,
    pub(crate) predecessor_order: Span,
    first: Option<list::Packed>,
    last: Option<list::Packed>,
    previous: Option<BlockId>,
    next: Option<BlockId>,
    is_linked: bool,
}

/// An instruction. Its operands, name and attachments are reached through the [`Body`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    /// The type of the result; `void` if there is none.
    pub ty: TypeId,
    /// The `!dbg` attachment.
    pub location: Option<MdId>,
    pub origin: Origin,
    pub(crate) operands: Span,
    pub(crate) attachments: Span,
    pub(crate) name: Option<NameId>,
    link: Link,
}

const _: () = assert!(size_of::<Inst>() == 60);

impl Inst {
    #[inline]
    pub(crate) fn new(op: Op, ty: TypeId) -> Self {
        Self {
            op,
            ty,
            flags: Flags::NONE,
            location: None,
            origin: Origin::default(),
            operands: Span::default(),
            attachments: Span::default(),
            name: None,
            link: Link::default(),
        }
    }
}

impl Body {
    /// A body with arguments of these types and no blocks yet.
    pub fn new(argument_types: &[TypeId]) -> Self {
        Self {
            arguments: argument_types
                .iter()
                .map(|&ty| Argument { ty, name: None })
                .collect(),
            changes: Changes {
                instructions: true,
                ..Changes::default()
            },
            ..Self::default()
        }
    }

    /// Empties what the reader fills, and keeps the buffers.
    pub(crate) fn clear(&mut self) {
        self.arguments.as_vec_mut().clear();
        self.blocks.as_vec_mut().clear();
        self.insts.as_vec_mut().clear();
        self.records.as_vec_mut().clear();
        self.operands.clear();
        self.attachments.clear();
        self.names.clear();
        (self.first_block, self.last_block) = (None, None);
        self.predecessor_orders.clear();
        self.use_list_orders.clear();
        self.comments.clear();
    }

    /// The function's arguments, in order.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = ArgId> + use<> {
        self.arguments.ids()
    }

    /// One more than the largest index of a block, linked or not: the size for a side table.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// One more than the largest index of an instruction, linked or not.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// One more than the largest index of a record, linked or not.
    pub fn record_capacity(&self) -> usize {
        self.records.len()
    }

    /// The operands, laid out as the instruction's [`Op`](crate::Op) says.
    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Value] {
        &self.operands[self.insts[inst].operands.range()]
    }

    /// The instruction's attachments, apart from `!dbg`.
    #[inline]
    pub fn attachments(&self, inst: InstId) -> &[Attachment] {
        &self.attachments[self.insts[inst].attachments.range()]
    }

    /// The instruction's attachment of one kind, such as `tbaa`.
    pub fn attachment(&self, inst: InstId, kind: Symbol) -> Option<MdId> {
        let found = self
            .attachments(inst)
            .iter()
            .find(|attached| attached.kind == kind);
        found.map(|attached| attached.node)
    }

    /// The attachments of one kind on all instructions, in no particular order.
    #[doc(hidden)]
    pub fn attached_anywhere(&self, kind: Symbol) -> impl Iterator<Item = MdId> {
        // Most bodies have none, which the pool tells sooner than the instructions do.
        let has_some = self.attachments.iter().any(|it| it.kind == kind);
        let insts = self.insts.ids().take(if has_some { usize::MAX } else { 0 });
        insts.filter_map(move |inst| {
            let node = self.attachment(inst, kind)?;
            self.block_of(inst).map(|_| node)
        })
    }

    /// Sets or removes an attachment other than `!dbg`, which is [`Inst::location`].
    pub fn set_attachment(&mut self, inst: InstId, kind: Symbol, node: Option<MdId>) {
        let mut list = self.attachments(inst).to_vec();
        list.retain(|attached| attached.kind != kind);
        list.extend(node.map(|node| Attachment { kind, node }));
        self.set_attachments(inst, &list);
    }

    /// Replaces all of the instruction's attachments. Its location is not one of them.
    pub fn set_attachments(&mut self, inst: InstId, attachments: &[Attachment]) {
        self.insts[inst]
            .attachments
            .assign(&mut self.attachments, attachments);
    }

    /// The type of any value that this body can use.
    #[inline]
    pub fn type_of(&self, module: &Module, value: Value) -> TypeId {
        match value {
            Value::Inst(inst) => self.insts[inst].ty,
            Value::Argument(argument) => self.arguments[argument].ty,
            Value::Block(_) => TypeId::LABEL,
            Value::Constant(constant) => module.constant(constant).ty,
            Value::Metadata(_) => TypeId::METADATA,
        }
    }

    /// The last instruction of a block, if that ends it.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.insts_in(block)
            .next_back()
            .filter(|&last| self.insts[last].op.is_terminator())
    }

    /// The targets of a block's terminator, one for each edge.
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> {
        let operands = self
            .terminator(block)
            .map_or(&[][..], |last| self.operands(last));
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// A phi's values, each with the predecessor that it comes from.
    pub fn incoming(&self, phi: InstId) -> impl Iterator<Item = (Value, BlockId)> {
        let pairs = self.operands(phi).chunks_exact(2);
        pairs.filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    /// Whether a `blockaddress` may name the block, which must then stay.
    pub fn is_address_taken(&self, block: BlockId) -> bool {
        self.labels
            .binary_search_by_key(&block, |label| label.0)
            .is_ok()
    }

    /// The block that a `blockaddress` with this label names.
    pub fn labelled_block(&self, label: Name) -> Option<BlockId> {
        self.labels
            .iter()
            .find(|entry| entry.1 == label)
            .map(|entry| entry.0)
    }

    /// Whether `inst` is an alloca that gets a fixed slot in the frame: one of constant size in
    /// the entry block. A declare on such a slot holds in the whole function.
    pub fn is_static_alloca(&self, inst: InstId) -> bool {
        matches!(self[inst].op, Op::Alloca { .. })
            && !self[inst].flags.contains(Flags::INALLOCA)
            && self
                .operands(inst)
                .iter()
                .all(|count| count.as_constant().is_some())
            && self.block_of(inst) == self.entry_block()
    }
}

/// The steps from which the editor is made. They leave uses and phis as they are.
#[doc(hidden)]
impl Body {
    /// Gives the body other arguments. Nothing may still use the old ones.
    pub fn set_argument_types(&mut self, types: &[TypeId]) {
        self.changes.instructions = true;
        self.arguments = Body::new(types).arguments;
    }

    /// Makes a block that is not yet in the layout.
    pub fn create_block(&mut self) -> BlockId {
        self.blocks.push(Block::default())
    }

    /// Makes an instruction that is not yet in a block.
    pub fn create_inst(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let inst = self.insts.push(Inst::new(op, ty));
        self.set_operands(inst, operands);
        inst
    }

    /// Makes a record that is not yet in a block.
    #[inline]
    pub fn create_record(&mut self, record: Record) -> RecordId {
        self.records.push((record, Link::default()))
    }

    pub fn operands_mut(&mut self, inst: InstId) -> &mut [Value] {
        self.changes.instructions = true;
        &mut self.operands[self.insts[inst].operands.range()]
    }

    /// Growing a list copies it, so give a large phi all of its operands at once.
    pub fn set_operands(&mut self, inst: InstId, operands: &[Value]) {
        self.changes.instructions = true;
        self.insts[inst]
            .operands
            .assign(&mut self.operands, operands);
    }
}

impl Index<InstId> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst]
    }
}

impl IndexMut<InstId> for Body {
    #[inline]
    fn index_mut(&mut self, inst: InstId) -> &mut Inst {
        &mut self.insts[inst]
    }
}

impl Index<RecordId> for Body {
    type Output = Record;

    #[inline]
    fn index(&self, record: RecordId) -> &Record {
        &self.records[record].0
    }
}

impl IndexMut<RecordId> for Body {
    fn index_mut(&mut self, record: RecordId) -> &mut Record {
        self.changes.records = true;
        &mut self.records[record].0
    }
}

impl Index<BlockId> for Body {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}
