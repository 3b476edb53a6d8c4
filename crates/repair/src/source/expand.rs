//! Makes one graph of a function and the calls that the compiler inlined into it.
//!
//! Expanding a call is true whether or not the compiler inlined it, so small callees that left no
//! trace are expanded too.

use dbgkeep_ir::{
    BlockId, Body, Call, Field, GlobalId, Id, IdMap, InstId, Item, Linkage, MdId, Module,
    Node as Metadata, Op,
};

use crate::flow::Graph;
use crate::ids::{FrameId, NodeId, SourceLoopId};
use crate::position::{Context, Line, Position, Positions};
use crate::report::Obstacle;

/// A callee that left no trace is expanded if it is this small, while the whole is under the budget.
const SMALL_CALLEE: usize = 200;
const BUDGET_FOR_SMALL_CALLEES: usize = 40_000;
/// A function that comes to more instructions keeps the compiler's locations.
const MAX_INSTRUCTIONS: usize = 300_000;

pub struct Frame<'a> {
    pub function: GlobalId,
    pub body: &'a Body,
    /// The frame that calls it, and the call.
    pub caller: Option<(FrameId, InstId)>,
    pub depth: u32,
    /// `None` if none of its code is left.
    pub context: Option<Context>,
    /// The node of block 0; the other blocks follow.
    first_node: usize,
    returns_to: Option<Edge>,
    unwinds_to: Option<Edge>,
}

/// A block, or the part of one up to a call.
pub struct Node {
    pub frame: FrameId,
    pub items: Vec<Item>,
    /// For a terminator, in the order of its targets.
    pub edges: Vec<Edge>,
    /// The frame that the last item, a call, enters.
    pub enters: Option<FrameId>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub node: NodeId,
    /// The two blocks, for an edge that gives values to phis.
    pub blocks: Option<(BlockId, BlockId)>,
}

pub struct Expansion<'a> {
    pub module: &'a Module,
    pub frames: IdMap<FrameId, Frame<'a>>,
    pub nodes: IdMap<NodeId, Node>,
    size: usize,
}

pub fn linkage_name<'m>(subprogram: Metadata<'m>) -> Option<&'m [u8]> {
    subprogram.text(Field::LinkageName).or(subprogram.name())
}

impl<'a> Expansion<'a> {
    pub fn new(
        module: &'a Module,
        function: GlobalId,
        positions: &Positions,
    ) -> Result<Self, Obstacle> {
        let mut expansion = Self {
            module,
            frames: IdMap::default(),
            nodes: IdMap::default(),
            size: 0,
        };
        let start = expansion.add_node(FrameId::FUNCTION);
        let entry = expansion.add_frame(function, None, Some(Context::FUNCTION), None, None)?;
        expansion.nodes[start].edges.push(entry);
        for frame in (0..).map(FrameId::from_index) {
            let Some(body) = expansion.frames.get(frame).map(|it| it.body) else {
                break;
            };
            for block in body.blocks() {
                expansion.add_block(positions, frame, block)?;
            }
        }
        Ok(expansion)
    }

    pub fn graph(&self) -> Graph<NodeId, SourceLoopId> {
        let nodes = self.nodes.values().iter();
        Graph::new(nodes.map(|node| node.edges.iter().map(|edge| edge.node).collect()))
    }

    /// rustc inlines before LLVM does, so a location can already have a chain of its own.
    pub fn position(
        &self,
        positions: &Positions,
        frame: FrameId,
        location: MdId,
    ) -> Option<Position> {
        let chain: Vec<_> = self.module.node(location).inlined_frames().collect();
        let mut position: Option<Position> = None;
        for level in chain.into_iter().rev() {
            let context = match position {
                Some(call) => positions.inlined(call, linkage_name(level.subprogram()?)?)?,
                None => self.frames[frame].context?,
            };
            position = Some(Position {
                line: Line {
                    context,
                    number: level.line(),
                },
                column: level.column().into(),
            });
        }
        position
    }

    fn add_node(&mut self, frame: FrameId) -> NodeId {
        self.nodes.push(Node {
            frame,
            items: Vec::new(),
            edges: Vec::new(),
            enters: None,
        })
    }

    fn add_frame(
        &mut self,
        function: GlobalId,
        caller: Option<(FrameId, InstId)>,
        context: Option<Context>,
        returns_to: Option<Edge>,
        unwinds_to: Option<Edge>,
    ) -> Result<Edge, Obstacle> {
        let body = self.module.body(function).ok_or(Obstacle::NoSource)?;
        let entry = body.entry_block().ok_or(Obstacle::NoSource)?;
        self.size += body.inst_capacity();
        if self.size > MAX_INSTRUCTIONS {
            return Err(Obstacle::TooLarge);
        }
        let first_node = self.nodes.len();
        let frame = self.frames.push(Frame {
            function,
            body,
            caller,
            depth: caller.map_or(0, |caller| self.frames[caller.0].depth + 1),
            context,
            first_node,
            returns_to,
            unwinds_to,
        });
        for _ in 0..body.block_capacity() {
            self.add_node(frame);
        }
        Ok(Edge {
            node: NodeId::from_index(first_node + entry.index()),
            blocks: None,
        })
    }

    fn add_block(
        &mut self,
        positions: &Positions,
        frame: FrameId,
        block: BlockId,
    ) -> Result<(), Obstacle> {
        let Frame {
            body,
            first_node,
            returns_to,
            unwinds_to,
            ..
        } = self.frames[frame];
        let node_of = |block: BlockId| NodeId::from_index(first_node + block.index());
        let edge_to = |to: BlockId| Edge {
            node: node_of(to),
            blocks: Some((block, to)),
        };
        let mut node = node_of(block);
        for item in body.items_in(block) {
            self.nodes[node].items.push(item);
            let Some(inst) = item.as_inst() else { continue };
            let (op, this) = (body[inst].op, node);
            let mut edges: Vec<_> = match op {
                Op::Ret => returns_to.into_iter().collect(),
                Op::Resume => unwinds_to.into_iter().collect(),
                _ if op.is_terminator() => body.successors(block).map(edge_to).collect(),
                _ => Vec::new(),
            };
            let call = body.call(self.module, inst);
            if call.is_some_and(|it| self.returns_twice(&it)) {
                return Err(Obstacle::ReturnsTwice);
            }
            if let Some(call) = call.filter(|it| !it.name.starts_with(b"llvm.")) {
                if !op.is_terminator() {
                    node = self.add_node(frame);
                    edges.push(Edge { node, blocks: None });
                    edges.extend(unwinds_to.filter(|_| self.may_unwind(&call)));
                }
                if let Some((callee, context)) =
                    self.callee_to_expand(positions, frame, inst, &call)?
                {
                    let (normal, unwinding) = (edges.first().copied(), edges.get(1).copied());
                    let entry =
                        self.add_frame(callee, Some((frame, inst)), context, normal, unwinding)?;
                    self.nodes[this].enters = Some(self.nodes[entry.node].frame);
                    edges = vec![entry];
                }
            }
            self.nodes[this].edges = edges;
        }
        Ok(())
    }

    fn returns_twice(&self, call: &Call) -> bool {
        call.is_intrinsic("llvm.eh.sjlj.setjmp")
            || (self.module).has_attribute(call.site.attributes.function, "returns_twice")
    }

    fn may_unwind(&self, call: &Call) -> bool {
        let callee = call
            .function
            .and_then(|it| self.module.global(it).as_function());
        let mut sets = [call.site.attributes.function]
            .into_iter()
            .chain(callee.map(|it| it.attributes.function));
        !sets.any(|set| self.module.has_attribute(set, "nounwind"))
    }

    fn callee_to_expand(
        &self,
        positions: &Positions,
        frame: FrameId,
        inst: InstId,
        call: &Call,
    ) -> Result<Option<(GlobalId, Option<Context>)>, Obstacle> {
        let Some((callee, body)) = call
            .function
            .and_then(|it| Some((it, self.module.body(it)?)))
        else {
            return Ok(None);
        };
        let position = self.frames[frame].body[inst]
            .location
            .and_then(|it| self.position(positions, frame, it));
        let name = self
            .module
            .subprogram_of(callee)
            .and_then(|it| linkage_name(self.module.node(it)));
        let context = position
            .zip(name)
            .and_then(|(call, name)| positions.inlined(call, name));
        let is_called = position.is_some_and(|it| positions.calls.contains(&it));
        let mut callers = std::iter::successors(Some(frame), |&it| Some(self.frames[it].caller?.0));
        if context.is_none() && callers.any(|it| self.frames[it].function == callee) {
            // In a loop that was recursion, parameters change without any assignment.
            return is_called
                .then_some(None)
                .ok_or(Obstacle::RecursionBecameLoop);
        }
        let is_small = body.inst_capacity() <= SMALL_CALLEE && self.size < BUDGET_FOR_SMALL_CALLEES;
        // The linker may choose another body for a weak function.
        let is_replaceable = matches!(
            self.module.global(callee).linkage,
            Some(Linkage::Weak | Linkage::LinkOnce)
        );
        let fits = body.arguments().len() == call.arguments.len() && !is_replaceable;
        Ok((fits && (context.is_some() || is_small && !is_called)).then_some((callee, context)))
    }
}
