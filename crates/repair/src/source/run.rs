//! Runs the nodes of an expanded function on terms.

use dbgkeep_ir::{Body, Flags, Id, IdMap, InstId, Item, Module, Op, Type, TypeId, Value};
use hashbrown::{HashMap, HashSet};

use super::aliasing::AccessType;
use super::expand::Expansion;
use super::memory::{Memory, StackObject};
use super::point::{Event, Point};
use super::uses::{Uses, count_uses};
use super::variables::Declarations;
use crate::flow::{Access, Cell, Graph, Place, State};
use crate::ids::{FrameId, NodeId, ObjectId, PointId, SourceLoopId};
use crate::position::Positions;
use crate::term::{Leaf, MAX_SIZE, Term, Terms};

/// A scalar, the two fields of a pair, or the two words of a 128-bit integer. No more is followed.
pub(super) type Fields = [Option<Term>; 2];

/// A write to a private object.
pub(super) struct Definition {
    pub cell: Cell,
    pub node: NodeId,
    /// The first point after it.
    pub from: PointId,
}

/// What the last run keeps, once all loops have settled.
#[derive(Default)]
pub(super) struct Recording {
    pub points: IdMap<PointId, Point>,
    pub declarations: Declarations,
    /// The places that are joined at the start of a node, each with its value there.
    pub joins: HashMap<NodeId, Vec<(Place, Term)>>,
    /// By the two ends of an edge.
    pub conditions: HashMap<(NodeId, NodeId), Term>,
    pub definitions: Vec<Definition>,
    pub has_hidden_jumps: bool,
}

/// Which terminators take only one edge when what they test is a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Folding {
    All,
    Branches,
    None,
}

pub(super) struct Runner<'a> {
    pub module: &'a Module,
    pub expansion: &'a Expansion<'a>,
    pub positions: &'a Positions<'a>,
    pub graph: &'a Graph<NodeId, SourceLoopId>,
    pub folding: Folding,
    pub memory: Memory,
    /// A frame's instructions, then its arguments.
    values: IdMap<FrameId, Vec<Fields>>,
    objects: HashMap<(FrameId, usize), ObjectId>,
    /// For each instruction of each function.
    uses: HashMap<dbgkeep_ir::GlobalId, Vec<Uses>>,
    /// What each node that ends in a branch or a switch tests.
    pub tested: IdMap<NodeId, Option<Term>>,
    /// Sums that cannot overflow as signed numbers.
    pub exact: HashSet<Term>,
    /// Counters that cannot overflow, with their values as 64-bit numbers.
    pub widened: HashMap<Term, Term>,
    pub recording: Option<Recording>,
    pub node: NodeId,
    pub frame: FrameId,
    pub state: State,
    pub event: Event,
}

impl<'a> Runner<'a> {
    pub fn new(
        expansion: &'a Expansion,
        positions: &'a Positions,
        graph: &'a Graph<NodeId, SourceLoopId>,
        folding: Folding,
    ) -> Self {
        let slots =
            |body: &Body| vec![Fields::default(); body.inst_capacity() + body.arguments().len()];
        Self {
            module: expansion.module,
            expansion,
            positions,
            graph,
            folding,
            memory: Memory::default(),
            values: (expansion.frames.values().iter())
                .map(|frame| slots(frame.body))
                .collect(),
            objects: HashMap::new(),
            uses: HashMap::new(),
            tested: IdMap::filled(expansion.nodes.len(), None),
            exact: HashSet::new(),
            widened: HashMap::new(),
            recording: None,
            node: NodeId::ENTRY,
            frame: FrameId::FUNCTION,
            state: State::default(),
            event: Event::None,
        }
    }

    pub fn start_recording(&mut self) {
        self.memory.written.clear();

        self.memory.origins.clear();
        self.memory.now = Some((NodeId::ENTRY, PointId::from_index(0)));
        self.recording = Some(Recording::default());
    }

    pub fn body(&self) -> &'a Body {
        self.expansion.frames[self.frame].body
    }

    pub fn bits(&self, ty: TypeId) -> Option<u8> {
        match *self.module.ty(ty) {
            Type::Integer {
                bits: bits @ 1..=64,
            } => Some(bits as u8),
            Type::Pointer {
                address_space: 0, ..
            } => Some(64),
            _ if ty == TypeId::FLOAT => Some(32),
            _ => (ty == TypeId::DOUBLE).then_some(64),
        }
    }

    /// The type and offset of each field that we follow.
    pub fn layout(&self, ty: TypeId) -> [Option<(TypeId, i64)>; 2] {
        let offsets = self
            .module
            .struct_body(ty)
            .and_then(|_| self.module.field_offsets(ty));
        let fields = match offsets {
            Some(offsets) if offsets.len() == 2 => {
                [0, 1].map(|n| Some((self.module.element_type(ty, n)?, offsets[n as usize] as i64)))
            }
            _ if self.is_wide(ty) => [0, 8].map(|offset| Some((TypeId::I64, offset))),
            _ => [Some((ty, 0)), None],
        };
        fields.map(|field| field.filter(|it| self.bits(it.0).is_some()))
    }

    pub fn size_bytes(&self, ty: TypeId) -> i64 {
        self.module
            .layout_of(ty)
            .map_or(i64::MAX, |layout| layout.store_bytes as i64)
    }

    /// A result about which nothing is known.
    pub fn fresh(&self, terms: &mut Terms, slot: usize, ty: TypeId) -> Fields {
        let layout = self.layout(ty);
        [0, 1].map(|field| {
            let leaf = Leaf::Value {
                frame: self.frame,
                instruction: slot as u32,
                field,
            };
            Some(terms.leaf_in(
                leaf,
                self.bits(layout[usize::from(field)]?.0)?,
                self.graph.enclosing[self.node],
            ))
        })
    }

    pub fn fields_in(&self, terms: &mut Terms, frame: FrameId, value: Value) -> Fields {
        match value {
            Value::Inst(inst) => self.values[frame][inst.index()],
            Value::Argument(argument) => {
                self.values[frame]
                    [self.expansion.frames[frame].body.inst_capacity() + argument.index()]
            }
            Value::Constant(constant) if self.is_wide(self.module.constant(constant).ty) => {
                let number = self.module.as_unsigned(constant);
                [0, 64].map(|shift| number.map(|it| terms.constant((it >> shift) as u64, 64)))
            }
            Value::Constant(constant) => [self.constant(terms, constant, 0), None],
            _ => Fields::default(),
        }
    }

    pub fn scalar(&self, terms: &mut Terms, value: Value) -> Option<Term> {
        self.fields_in(terms, self.frame, value)[0]
            .filter(|_| self.bits(self.body().type_of(self.module, value)).is_some())
    }

    pub fn set(&mut self, frame: FrameId, slot: usize, fields: Fields) {
        self.values[frame][slot] = fields;
    }

    pub fn escape_operands(&mut self, terms: &mut Terms, inst: InstId) {
        for &operand in self.body().operands(inst) {
            let fields = self.fields_in(terms, self.frame, operand);
            fields
                .into_iter()
                .flatten()
                .for_each(|it| self.memory.escape(terms, it));
        }
    }

    /// The address of the stack object that a frame's instruction or argument stands for.
    pub fn object(
        &mut self,
        terms: &mut Terms,
        frame: FrameId,
        slot: usize,
        size_bytes: i64,
    ) -> Term {
        let owner = &self.expansion.frames[frame];
        let index = *self.objects.entry((frame, slot)).or_insert_with(|| {
            let uses = self
                .uses
                .entry(owner.function)
                .or_insert_with(|| count_uses(self.module, owner.body));
            let uses = uses.get(slot).copied().unwrap_or(Uses::UNKNOWN);
            let object = StackObject {
                size_bytes,
                depth: owner.depth,
                reads: uses.others,
                is_write_only: uses.is_write_only,
                is_assigned_once: uses.stores <= 1,
                ..StackObject::default()
            };
            self.memory.objects.push(object)
        });
        terms.leaf(Leaf::Object(index))
    }

    pub fn run_item(&mut self, terms: &mut Terms, item: Item) {
        let body = self.body();
        let Some(inst) = item.as_inst() else {
            item.as_record()
                .inspect(|&id| self.run_record(terms, &body[id]));
            return self.note_definitions();
        };
        let location = body[inst].location.filter(|_| self.recording.is_some());
        let position =
            location.and_then(|it| self.expansion.position(self.positions, self.frame, it));
        let position = position.filter(|it| self.positions.lines.contains(&it.line));
        let has_effect =
            body[inst].op.is_terminator() || matches!(body[inst].op, Op::Call(_) | Op::Store(_));
        let is_kept = self.recording.is_some() && (position.is_some() || has_effect);
        let before = is_kept.then(|| self.state.clone());
        self.memory.now =
            (self.recording.as_ref()).map(|it| (self.node, PointId::from_index(it.points.len())));
        let result = self
            .run_inst(terms, inst)
            .filter(|it| it.iter().flatten().all(|&it| terms.size(it) <= MAX_SIZE));
        let result = result.unwrap_or_else(|| {
            self.escape_operands(terms, inst);
            self.fresh(terms, inst.index(), body[inst].ty)
        });
        self.set(self.frame, inst.index(), result);
        self.memory.shrink(terms, &mut self.state);
        let event = std::mem::take(&mut self.event);
        let is_seen =
            matches!(event, Event::Store(it) if !self.memory.is_private(terms, it.address));
        if let (Some(recording), Some(state)) = (&mut self.recording, before)
            && (position.is_some() || event.ends_node() || is_seen)
        {
            recording.points.push(Point {
                position,
                node: self.node,
                state,
                event,
                frame: self.frame,
                location,
            });
        }
        self.note_definitions();
    }

    fn note_definitions(&mut self) {
        let cells = self.memory.latest_cells.drain(..);
        if let Some(recording) = &mut self.recording {
            let (node, from) = (self.node, PointId::from_index(recording.points.len()));
            recording
                .definitions
                .extend(cells.map(|cell| Definition { cell, node, from }));
        }
    }

    /// `None` for a result that we do not follow.
    fn run_inst(&mut self, terms: &mut Terms, inst: InstId) -> Option<Fields> {
        let body = self.body();
        let (operands, ty) = (body.operands(inst), body[inst].ty);
        match body[inst].op {
            Op::Alloca { allocated, .. } => {
                let count = operands
                    .first()
                    .map_or(Some(1), |&count| self.module.as_unsigned(count));
                let size_bytes = count.map_or(i64::MAX, |count| {
                    self.size_bytes(allocated).saturating_mul(count as i64)
                });
                let address = self.object(terms, self.frame, inst.index(), size_bytes);
                if let Some(Leaf::Object(index)) = terms.as_leaf(address) {
                    self.memory.objects[index].ty = Some(allocated);
                }
                Some([Some(address), None])
            }
            Op::Load(access) | Op::Store(access)
                if access.ordering.is_none() && !body[inst].flags.contains(Flags::VOLATILE) =>
            {
                let pointer = *operands.last()?;
                let address = self.scalar(terms, pointer);
                if address.is_some_and(|it| !self.memory.is_private(terms, it)) {
                    self.memory.access_type = AccessType::of(self.module, body, inst, pointer);
                }
                let result = match *operands {
                    [value, _] => self.store(terms, value, pointer),
                    _ => self.load(terms, inst, pointer),
                };
                self.memory.access_type = AccessType::default();
                result
            }
            Op::Load(_)
            | Op::Store(_)
            | Op::Fence(_)
            | Op::CmpXchg { .. }
            | Op::AtomicRmw { .. }
            | Op::VaArg => {
                let is_load = matches!(body[inst].op, Op::Load(_));
                let address = is_load.then(|| self.scalar(terms, operands[0])).flatten();
                let load = address.zip(self.fresh(terms, inst.index(), ty)[0]);
                self.event = Event::Shared(load.map(|(address, value)| Access { address, value }));
                self.memory.has_shared_accesses = true;
                self.escape_operands(terms, inst);
                self.memory.forget_shared(terms, &mut self.state);
                None
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.call(terms, inst),
            Op::Ret => Some(self.leave(terms, operands.first().copied())),
            Op::Br | Op::Switch => {
                let tested = self.scalar(terms, operands[0]);
                self.tested[self.node] = tested;
                if self.expansion.nodes[self.node].edges.len() > 1 {
                    self.event = Event::Branch(tested.filter(|_| body[inst].op == Op::Br));
                }
                Some(Fields::default())
            }
            Op::Phi => Some(self.receive(terms, inst)),
            Op::ExtractValue | Op::InsertValue
                if self.layout(body.type_of(self.module, operands[0]))[1].is_some() =>
            {
                let mut fields = self.fields_in(terms, self.frame, operands[0]);
                let field = fields.get_mut(self.module.as_unsigned(*operands.last()?)? as usize)?;
                match (body[inst].op, operands) {
                    (Op::ExtractValue, [_, _]) => return Some([Some((*field)?), None]),
                    (Op::InsertValue, &[_, element, _]) => {
                        *field = Some(self.scalar(terms, element)?)
                    }
                    _ => return None,
                }
                Some(fields)
            }
            _ if self.has_wide_value(inst) => self.compute_wide(terms, inst),
            _ => Some([Some(self.compute(terms, inst, self.bits(ty)?)?), None]),
        }
    }
}
