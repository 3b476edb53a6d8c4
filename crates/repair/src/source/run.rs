//! Runs the nodes of an expanded function on terms.

use dbgkeep_ir::{Body, Flags, Id, InstId, Item, Module, Op, Type, TypeId, Value};
use hashbrown::{HashMap, HashSet};

use super::aliasing::AccessType;
use super::expand::Expansion;
use super::memory::{Memory, StackObject};
use super::variables::Declarations;
use super::{Event, Point};
use crate::flow::{Graph, State};
use crate::position::Line;
use crate::term::{Leaf, MAX_SIZE, Term, Terms};

/// A scalar, or the two fields of a pair. Wider values are not followed.
pub(super) type Fields = [Option<Term>; 2];

pub(super) struct Runner<'a> {
    pub module: &'a Module,
    pub expansion: &'a Expansion<'a>,
    pub graph: &'a Graph,
    pub memory: Memory,
    /// By frame: its instructions, then its arguments.
    values: Vec<Vec<Fields>>,
    objects: HashMap<(usize, usize), u32>,
    /// For each function, how often each instruction is the address of a store, and any other operand.
    uses: HashMap<dbgkeep_ir::GlobalId, Vec<[u32; 2]>>,
    /// The condition of each node that ends in a branch.
    pub conditions: Vec<Option<Term>>,
    /// Sums that cannot overflow as signed numbers.
    pub exact: HashSet<Term>,
    /// Counters that cannot overflow, with their values as 64-bit numbers.
    pub widened: HashMap<Term, Term>,
    pub recording: Option<(HashMap<Line, Vec<Point>>, Declarations)>,
    pub node: usize,
    pub frame: usize,
    pub state: State,
    pub event: Event,
}

impl<'a> Runner<'a> {
    pub fn new(expansion: &'a Expansion, graph: &'a Graph) -> Self {
        let slots =
            |body: &Body| vec![Fields::default(); body.inst_capacity() + body.arguments().len()];
        Self {
            module: expansion.module,
            expansion,
            graph,
            memory: Memory::default(),
            values: expansion
                .frames
                .iter()
                .map(|frame| slots(frame.body))
                .collect(),
            objects: HashMap::new(),
            uses: HashMap::new(),
            conditions: vec![None; expansion.nodes.len()],
            exact: HashSet::new(),
            widened: HashMap::new(),
            recording: None,
            node: 0,
            frame: 0,
            state: State::default(),
            event: Event::None,
        }
    }

    pub fn start_recording(&mut self) {
        self.memory.stored.clear();
        self.memory.written.clear();
        self.memory.origins.clear();
        self.recording = Some(Default::default());
    }

    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    pub fn finish(self) -> (Memory, HashMap<Line, Vec<Point>>, Declarations) {
        let (points, declarations) = self.recording.unwrap_or_default();
        (self.memory, points, declarations)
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
                frame: self.frame as u32,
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

    pub fn fields_in(&self, terms: &mut Terms, frame: usize, value: Value) -> Fields {
        match value {
            Value::Inst(inst) => self.values[frame][inst.index()],
            Value::Argument(argument) => {
                self.values[frame]
                    [self.expansion.frames[frame].body.inst_capacity() + argument.index()]
            }
            Value::Constant(constant) => [self.constant(terms, constant, 0), None],
            _ => Fields::default(),
        }
    }

    pub fn scalar(&self, terms: &mut Terms, value: Value) -> Option<Term> {
        self.fields_in(terms, self.frame, value)[0]
            .filter(|_| self.bits(self.body().type_of(self.module, value)).is_some())
    }

    pub fn set(&mut self, frame: usize, slot: usize, fields: Fields) {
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
        frame: usize,
        slot: usize,
        size_bytes: i64,
    ) -> Term {
        let owner = &self.expansion.frames[frame];
        let index = *self.objects.entry((frame, slot)).or_insert_with(|| {
            let uses = self
                .uses
                .entry(owner.function)
                .or_insert_with(|| count_uses(self.module, owner.body));
            let [stores, others] = uses.get(slot).copied().unwrap_or([2, 2]);
            let object = StackObject {
                size_bytes,
                depth: owner.depth,
                is_write_only: others == 0,
                is_assigned_once: stores <= 1,
                ..StackObject::default()
            };
            self.memory.objects.push(object);
            self.memory.objects.len() as u32 - 1
        });
        terms.leaf(Leaf::Object(index))
    }

    pub fn run_item(&mut self, terms: &mut Terms, item: Item) {
        let body = self.body();
        let Some(inst) = item.as_inst() else {
            item.as_record()
                .inspect(|&id| self.run_record(terms, &body[id]));
            return;
        };
        let location = body[inst].location.filter(|_| self.recording.is_some());
        let position = location.and_then(|it| self.expansion.position(self.frame, it));
        let position = position.filter(|it| self.expansion.positions.lines.contains(&it.line));
        let before = position.map(|_| self.state.clone());
        let result = self
            .run_inst(terms, inst)
            .filter(|it| it.iter().flatten().all(|&it| terms.size(it) <= MAX_SIZE));
        let result = result.unwrap_or_else(|| {
            self.escape_operands(terms, inst);
            self.fresh(terms, inst.index(), body[inst].ty)
        });
        self.set(self.frame, inst.index(), result);
        let event = std::mem::take(&mut self.event);
        if let (Some((points, _)), Some(position), Some(location), Some(state)) =
            (&mut self.recording, position, location, before)
        {
            let point = Point {
                column: position.column,
                node: self.node,
                frame: self.frame,
                location,
                state,
                event,
            };
            points.entry(position.line).or_default().push(point);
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
                    self.memory.objects[index as usize].ty = Some(allocated);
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
                self.event = Event::Shared;
                self.memory.forget_shared(terms, &mut self.state);
                None
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.call(terms, inst),
            Op::Ret => Some(self.leave(terms, operands.first().copied())),
            Op::Br | Op::Switch => {
                self.conditions[self.node] = self.scalar(terms, operands[0]);
                if let (Op::Br, Some(condition)) = (body[inst].op, self.conditions[self.node]) {
                    self.event = Event::Branch(condition);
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
            _ => Some([Some(self.compute(terms, inst, self.bits(ty)?)?), None]),
        }
    }
}

fn count_uses(module: &Module, body: &Body) -> Vec<[u32; 2]> {
    let mut uses = vec![[0; 2]; body.inst_capacity()];
    for inst in body.insts().filter(|&it| {
        !body
            .call(module, it)
            .is_some_and(|call| call.name.starts_with(b"llvm.lifetime"))
    }) {
        for (index, operand) in body.operands(inst).iter().enumerate() {
            let Some(used) = operand.as_inst().map(|it| &mut uses[it.index()]) else {
                continue;
            };
            match body[inst].op {
                Op::Store(_) if index == 1 => used[0] += 1,
                Op::Load(_) => used[1] += 1,
                // Its address is passed on, so there may be any number of stores.
                _ => *used = [2, 1],
            }
        }
    }
    uses
}
