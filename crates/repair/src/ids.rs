//! The indices of both sides. A block of the source is a *node*, since inlining and calls split the IR's.

dbgkeep_ir::ids! {
    /// An instruction of a function's machine code, in the order of their addresses.
    pub InstructionId,
    /// A basic block of the machine code.
    pub BlockId,
    pub MachineLoopId,
    /// A stretch of the source that ends in a call or in a terminator.
    pub NodeId,
    pub SourceLoopId,
    /// The function itself, or one call that is expanded in it.
    pub FrameId,
    /// An object on the source's stack.
    pub ObjectId,
    /// The moment before one instruction of the source.
    pub PointId,
}

impl InstructionId {
    pub const FIRST: Self = Self::at(0);
}

impl BlockId {
    /// It is empty, so that the entry is never a loop's header.
    pub const ENTRY: Self = Self::at(0);
}

impl NodeId {
    /// It is empty, so that the entry is never a loop's header.
    pub const ENTRY: Self = Self::at(0);
}

impl FrameId {
    pub const FUNCTION: Self = Self::at(0);
}

/// A block of either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AnyBlock {
    Source(NodeId),
    Machine(BlockId),
}

impl From<NodeId> for AnyBlock {
    fn from(node: NodeId) -> Self {
        Self::Source(node)
    }
}

impl From<BlockId> for AnyBlock {
    fn from(block: BlockId) -> Self {
        Self::Machine(block)
    }
}
