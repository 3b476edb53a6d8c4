//! Makes one graph of a function and the calls that the compiler inlined into it.
//!
//! Expanding a call is true whether or not the compiler inlined it, so small callees that left no
//! trace are expanded too.
//!
//! A recursive call that the code does not make may have become a loop, in which the parameters
//! change without any assignment. Such a call gets a second way on: back to its callee's entry.

use dbgkeep_ir::{
    BlockId, Body, Call, Field, GlobalId, Id, IdMap, InstId, Item, Linkage, MdId, Module,
    Node as Metadata, Op,
};

use hashbrown::HashSet;

use crate::flow::Graph;
use crate::ids::{FrameId, NodeId, SourceLoopId};
use crate::position::{Context, Line, Position, Positions};
use crate::report::Obstacle;

/// A callee that left no trace is expanded if it is this small, while the whole is under the budget.
const SMALL_CALLEE: usize = 200;
const BUDGET_FOR_SMALL_CALLEES: usize = 40_000;
/// A function that comes to more instructions keeps the compiler's locations.
const MAX_INSTRUCTIONS: usize = 300_000;
/// A recursive call from which more nodes can be reached is taken to reach the return.
const MAX_SEARCH: usize = 500;

pub struct Frame<'a> {
    pub function: GlobalId,
    pub body: &'a Body,
    /// The frame that calls it, and the call.
    pub caller: Option<(FrameId, InstId)>,
    pub depth: u32,
    /// `None` if none of its code is left.
    pub context: Option<Context>,
    /// A recursive call leads back to its entry.
    pub is_repeated: bool,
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
    /// The frame that the last item, a recursive call, may start over by the last edge.
    pub repeats: Option<FrameId>,
    /// The last item is a call at whose position the code makes one.
    is_called: bool,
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

/// What the code has of a function's calls.
#[derive(Clone, Copy)]
pub struct Traces<'a> {
    pub positions: &'a Positions<'a>,
    /// Whether it calls a function anywhere. Calls that were merged keep one position at most.
    pub has_call_to: &'a dyn Fn(GlobalId) -> bool,
}

enum Treatment {
    Opaque,
    Expanded(GlobalId, Option<Context>),
    MayRepeat(FrameId),
}

pub fn linkage_name<'m>(subprogram: Metadata<'m>) -> Option<&'m [u8]> {
    subprogram.text(Field::LinkageName).or(subprogram.name())
}

impl<'a> Expansion<'a> {
    pub fn new(module: &'a Module, function: GlobalId, traces: Traces) -> Result<Self, Obstacle> {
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
                expansion.add_block(traces, frame, block)?;
            }
        }
        for node in expansion.nodes.ids() {
            expansion.add_repetition(node)?;
        }
        Ok(expansion)
    }

    /// Only a call after which its frame can return without another becomes a jump.
    fn add_repetition(&mut self, node: NodeId) -> Result<(), Obstacle> {
        let Some(frame) = self.nodes[node].repeats.take() else {
            return Ok(());
        };
        if !self.may_return_without_call(node, frame) {
            return Ok(());
        }
        let Frame { function, body, .. } = self.frames[frame];
        let attributes = self
            .module
            .global(function)
            .as_function()
            .map(|it| &it.attributes);
        let is_copied = |index| {
            attributes.is_some_and(|it| self.module.has_attribute(it.parameter(index), "byval"))
        };
        let entry = self.entry_of(frame);
        let entry = entry.filter(|_| !(0..body.arguments().len()).any(is_copied));
        self.nodes[node].edges.push(Edge {
            node: entry.ok_or(Obstacle::RecursionBecameLoop)?,
            blocks: None,
        });
        (self.nodes[node].repeats, self.frames[frame].is_repeated) = (Some(frame), true);
        Ok(())
    }

    fn may_return_without_call(&self, from: NodeId, frame: FrameId) -> bool {
        let first = self.nodes[from].edges.first().map(|it| it.node);
        let (mut seen, mut pending) = (HashSet::new(), Vec::from_iter(first));
        while let Some(id) = pending.pop() {
            let node = &self.nodes[id];
            let last = node.items.last().and_then(|it| it.as_inst());
            let returns = node.frame == frame
                && last.is_some_and(|it| self.frames[frame].body[it].op == Op::Ret);
            if returns || seen.len() > MAX_SEARCH {
                return true;
            }
            let onward = node.edges.iter().filter(|_| !node.is_called);
            pending.extend(onward.map(|it| it.node).filter(|&it| seen.insert(it)));
        }
        false
    }

    pub fn is_landing_pad(&self, node: NodeId) -> bool {
        let Node { frame, items, .. } = &self.nodes[node];
        let mut insts = items.iter().filter_map(|it| it.as_inst());
        insts.any(|it| matches!(self.frames[*frame].body[it].op, Op::LandingPad))
    }

    pub fn entry_of(&self, frame: FrameId) -> Option<NodeId> {
        let frame = &self.frames[frame];
        Some(NodeId::from_index(
            frame.first_node + frame.body.entry_block()?.index(),
        ))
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
            repeats: None,
            is_called: false,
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
            is_repeated: false,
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
        traces: Traces,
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
                let location = body[inst].location;
                let position = location.and_then(|it| self.position(traces.positions, frame, it));
                match self.treatment(traces, frame, position, &call) {
                    Treatment::Opaque => {
                        self.nodes[this].is_called =
                            position.is_some_and(|it| traces.positions.calls.contains(&it))
                    }
                    Treatment::MayRepeat(frame) => self.nodes[this].repeats = Some(frame),
                    Treatment::Expanded(callee, context) => {
                        let (normal, unwinding) = (edges.first().copied(), edges.get(1).copied());
                        let entry = self.add_frame(
                            callee,
                            Some((frame, inst)),
                            context,
                            normal,
                            unwinding,
                        )?;
                        self.nodes[this].enters = Some(self.nodes[entry.node].frame);
                        edges = vec![entry];
                    }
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

    fn treatment(
        &self,
        traces: Traces,
        frame: FrameId,
        position: Option<Position>,
        call: &Call,
    ) -> Treatment {
        let body = call.function.and_then(|it| self.module.body(it));
        let body = body.filter(|it| it.arguments().len() == call.arguments.len());
        let (Some((callee, body)), positions) = (call.function.zip(body), traces.positions) else {
            return Treatment::Opaque;
        };
        let name = self
            .module
            .subprogram_of(callee)
            .and_then(|it| linkage_name(self.module.node(it)));
        let context = position
            .zip(name)
            .and_then(|(call, name)| positions.inlined(call, name));
        let is_called = position.is_some_and(|it| positions.calls.contains(&it));
        let mut callers = std::iter::successors(Some(frame), |&it| Some(self.frames[it].caller?.0));
        if context.is_none()
            && let Some(outer) = callers.find(|&it| self.frames[it].function == callee)
        {
            let has_loop =
                (self.frames[outer].context).is_some_and(|it| positions.looping.contains(&it));
            return match has_loop && !is_called {
                true => Treatment::MayRepeat(outer),
                false => Treatment::Opaque,
            };
        }
        let is_small = body.inst_capacity() <= SMALL_CALLEE && self.size < BUDGET_FOR_SMALL_CALLEES;
        let is_gone = || is_small && !is_called && !(traces.has_call_to)(callee);
        // The linker may choose another body for a weak function.
        let is_replaceable = matches!(
            self.module.global(callee).linkage,
            Some(Linkage::Weak | Linkage::LinkOnce)
        );
        match !is_replaceable && (context.is_some() || is_gone()) {
            true => Treatment::Expanded(callee, context),
            false => Treatment::Opaque,
        }
    }
}
