//! Makes one graph of a function and the calls that the compiler inlined into it.
//!
//! Expanding a call is true whether or not the compiler inlined it, so small callees that left no
//! trace are expanded too.

use std::rc::Rc;

use dbgkeep_ir::{
    BlockId, Body, Call, Field, GlobalId, Id, InstId, Item, MdId, Module, Node as Metadata, Op,
};

use crate::flow::Graph;
use crate::position::{Context, Line, Position, Positions};

/// A callee that left no trace is expanded if it is this small, while the whole is under the budget.
const SMALL_CALLEE: usize = 200;
const BUDGET_FOR_SMALL_CALLEES: usize = 40_000;
/// A function that comes to more instructions keeps the compiler's locations.
const MAX_INSTRUCTIONS: usize = 300_000;

pub struct Frame<'a> {
    pub function: GlobalId,
    pub body: &'a Body,
    /// The frame that calls it, and the call.
    pub caller: Option<(usize, InstId)>,
    pub depth: u32,
    /// `None` if none of its code is left.
    pub context: Option<Context>,
    /// The node of block 0; the other blocks follow.
    first_node: usize,
    returns_to: Option<Edge>,
    unwinds_to: Option<Edge>,
}

/// A block, or a part of one between calls.
#[derive(Default)]
pub struct Node {
    pub frame: usize,
    pub items: Vec<Item>,
    /// For a terminator, in the order of its targets.
    pub edges: Vec<Edge>,
    /// The frame that the last item, a call, enters.
    pub enters: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub node: usize,
    /// The two blocks, for an edge that gives values to phis.
    pub blocks: Option<(BlockId, BlockId)>,
}

pub struct Expansion<'a> {
    pub module: &'a Module,
    pub positions: Rc<Positions<'a>>,
    pub frames: Vec<Frame<'a>>,
    pub nodes: Vec<Node>,
    size: usize,
}

fn linkage_name<'m>(subprogram: Metadata<'m>) -> Option<&'m [u8]> {
    subprogram.text(Field::LinkageName).or(subprogram.name())
}

impl<'a> Expansion<'a> {
    /// `None` if the function is too large, or if recursion in it may have become a loop: its
    /// parameters would then change without any assignment.
    pub fn new(
        module: &'a Module,
        function: GlobalId,
        positions: Rc<Positions<'a>>,
    ) -> Option<Self> {
        let mut expansion = Self {
            module,
            positions,
            frames: Vec::new(),
            nodes: vec![Node::default()],
            size: 0,
        };
        let entry = expansion.add_frame(function, None, Some(0), None, None)?;
        expansion.nodes[0].edges.push(entry);
        let mut frame = 0;
        while frame < expansion.frames.len() {
            for block in expansion.frames[frame].body.blocks() {
                expansion.add_block(frame, block)?;
            }
            frame += 1;
        }
        Some(expansion)
    }

    pub fn graph(&self) -> Graph {
        Graph::new(
            self.nodes
                .iter()
                .map(|node| node.edges.iter().map(|edge| edge.node).collect())
                .collect(),
        )
    }

    /// rustc inlines before LLVM does, so a location can already have a chain of its own.
    pub fn position(&self, frame: usize, location: MdId) -> Option<Position> {
        let chain: Vec<_> = self.module.node(location).inlined_frames().collect();
        let mut position: Option<Position> = None;
        for level in chain.into_iter().rev() {
            let context = match position {
                Some(call) => self
                    .positions
                    .inlined(call, linkage_name(level.subprogram()?)?)?,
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

    fn add_frame(
        &mut self,
        function: GlobalId,
        caller: Option<(usize, InstId)>,
        context: Option<Context>,
        returns_to: Option<Edge>,
        unwinds_to: Option<Edge>,
    ) -> Option<Edge> {
        let body = self.module.body(function)?;
        self.size =
            Some(self.size + body.inst_capacity()).filter(|&size| size <= MAX_INSTRUCTIONS)?;
        let (first_node, frame) = (self.nodes.len(), self.frames.len());
        self.nodes
            .resize_with(first_node + body.block_capacity(), || Node {
                frame,
                ..Node::default()
            });
        let depth = caller.map_or(0, |caller| self.frames[caller.0].depth + 1);
        self.frames.push(Frame {
            function,
            body,
            caller,
            depth,
            context,
            first_node,
            returns_to,
            unwinds_to,
        });
        Some(Edge {
            node: first_node + body.entry_block()?.index(),
            blocks: None,
        })
    }

    fn add_block(&mut self, frame: usize, block: BlockId) -> Option<()> {
        let Frame {
            body,
            first_node,
            returns_to,
            unwinds_to,
            ..
        } = self.frames[frame];
        let edge_to = |to: BlockId| Edge {
            node: first_node + to.index(),
            blocks: Some((block, to)),
        };
        let mut node = first_node + block.index();
        for item in body.items_in(block) {
            self.nodes[node].items.push(item);
            let Some(inst) = item.as_inst() else { continue };
            let (op, call) = (body[inst].op, body.call(self.module, inst));
            let mut edges: Vec<_> = match op {
                Op::Ret => returns_to.into_iter().collect(),
                Op::Resume => unwinds_to.into_iter().collect(),
                _ if op.is_terminator() => body.successors(block).map(edge_to).collect(),
                _ => Vec::new(),
            };
            let expanded =
                call.map_or(Some(None), |call| self.callee_to_expand(frame, inst, &call))?;
            let this = node;
            if matches!(op, Op::Call(_))
                && (expanded.is_some()
                    || unwinds_to.is_some() && call.is_some_and(|it| self.may_unwind(&it)))
            {
                node = self.nodes.len();
                self.nodes.push(Node {
                    frame,
                    ..Node::default()
                });
                edges = [Edge { node, blocks: None }]
                    .into_iter()
                    .chain(unwinds_to)
                    .collect();
            }
            if let Some((callee, context)) = expanded {
                self.nodes[this].enters = Some(self.frames.len());
                edges = vec![self.add_frame(
                    callee,
                    Some((frame, inst)),
                    context,
                    edges.first().copied(),
                    edges.get(1).copied(),
                )?];
            }
            self.nodes[this].edges = edges;
        }
        Some(())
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
        frame: usize,
        inst: InstId,
        call: &Call,
    ) -> Option<Option<(GlobalId, Option<Context>)>> {
        let Some((callee, body)) = call
            .function
            .and_then(|it| Some((it, self.module.body(it)?)))
        else {
            return Some(None);
        };
        let position = self.frames[frame].body[inst]
            .location
            .and_then(|it| self.position(frame, it));
        let name = self
            .module
            .subprogram_of(callee)
            .and_then(|it| linkage_name(self.module.node(it)));
        let context = position
            .zip(name)
            .and_then(|(call, name)| self.positions.inlined(call, name));
        let is_called = position.is_some_and(|it| self.positions.calls.contains(&it));
        let mut callers = std::iter::successors(Some(frame), |&it| Some(self.frames[it].caller?.0));
        if context.is_none() && callers.any(|it| self.frames[it].function == callee) {
            return is_called.then_some(None);
        }
        let is_small = body.inst_capacity() <= SMALL_CALLEE && self.size < BUDGET_FOR_SMALL_CALLEES;
        let fits = body.arguments().len() == call.arguments.len();
        Some((fits && (context.is_some() || is_small && !is_called)).then_some((callee, context)))
    }
}
