//! An interpreter of IR, for little-endian targets with 64-bit pointers.
//!
//! It runs a function on made-up inputs (`world.rs`) that are the same for every version of the
//! module. It never guesses: what it cannot compute is unknown, and a run that needs an unknown
//! value to go on is given up.

mod arithmetic;
mod calls;
pub mod compute;
mod constants;
mod halt;
mod intrinsics;
mod memory;
mod value;
mod world;

use dbgkeep_ir::{
    Attachment, BlockId, Body, ConstId, GlobalId, Id, IdMap, InstId, Item, Module, Op, Operand,
    RecordId, Value,
};
use hashbrown::HashMap;

use crate::source::Key;

pub(crate) use self::halt::{Halt, Step, spend};
pub(crate) use self::memory::{Byte, Memory};
pub(crate) use self::value::{Val, is_private};
pub(crate) use self::world::World;

/// Is told what a run does, and can end it.
pub(crate) trait Observer<'m> {
    fn enter(&mut self, frame: &Frame<'m>);
    fn leave(&mut self);
    fn record(
        &mut self,
        machine: &mut Machine<'m>,
        frame: &Frame<'m>,
        record: RecordId,
    ) -> Step<()>;
    /// Just before `inst` runs. A phi is not reported.
    fn instruction(
        &mut self,
        machine: &mut Machine<'m>,
        frame: &Frame<'m>,
        inst: InstId,
    ) -> Step<()>;
}

pub(crate) struct Machine<'m> {
    pub module: &'m Module,
    pub memory: Memory,
    pub world: World,
    /// A digest of the calls made so far to functions outside the module.
    pub history: Key,
    /// An uninitialised value was used, for which the optimiser may have chosen any.
    pub has_read_undefined: bool,
    globals: HashMap<GlobalId, u64>,
    /// The aggregates met so far, which a loop would build again and again.
    constants: HashMap<ConstId, Val>,
    pub steps_left: usize,
    depth: usize,
}

pub(crate) struct Frame<'m> {
    pub function: GlobalId,
    pub body: &'m Body,
    arguments: Vec<Val>,
    results: IdMap<InstId, Val>,
    slots: Vec<u64>,
}

enum Flow {
    Next(Val),
    Jump(Value, Val),
    Return(Val),
}

impl<'m> Machine<'m> {
    pub fn new(module: &'m Module, world: World, steps: usize) -> Self {
        let memory = Memory::new(world.seed);
        Self {
            module,
            memory,
            world,
            history: 0,
            has_read_undefined: false,
            globals: HashMap::new(),
            constants: HashMap::new(),
            steps_left: steps,
            depth: 0,
        }
    }

    pub fn can_run(module: &Module) -> bool {
        !module.data_layout().is_big_endian() && module.data_layout().pointer_bits(0) == 64
    }

    pub fn run(
        &mut self,
        function: GlobalId,
        arguments: Vec<Val>,
        observer: &mut impl Observer<'m>,
    ) -> Step<Val> {
        const MOST_FRAMES: usize = 48;
        let body = self
            .module
            .body(function)
            .filter(|body| self.depth < MOST_FRAMES && body.arguments().len() <= arguments.len());
        let body = body.ok_or(Halt::GaveUp)?;
        self.spend(body.inst_capacity() / 32)?;
        let results = IdMap::filled(body.inst_capacity(), Val::Unknown);
        let mut frame = Frame {
            function,
            body,
            arguments,
            results,
            slots: Vec::new(),
        };
        self.depth += 1;
        observer.enter(&frame);
        let result = self.run_blocks(&mut frame, observer)?;
        observer.leave();
        self.depth -= 1;
        frame
            .slots
            .into_iter()
            .for_each(|slot| self.memory.free(slot));
        Ok(result)
    }

    pub fn value(&mut self, frame: &Frame<'m>, value: Value) -> Val {
        match value {
            Value::Inst(inst) => frame.results[inst].clone(),
            Value::Argument(argument) => frame.arguments[argument.index()].clone(),
            Value::Constant(constant) => self.constant(constant),
            Value::Block(_) | Value::Metadata(_) => Val::Unknown,
        }
    }

    fn run_blocks(&mut self, frame: &mut Frame<'m>, observer: &mut impl Observer<'m>) -> Step<Val> {
        let body = frame.body;
        let mut block = body.entry_block().ok_or(Halt::GaveUp)?;
        'blocks: loop {
            for item in body.items_in(block) {
                let inst = match item {
                    Item::Inst(inst) if body[inst].op == Op::Phi => continue,
                    Item::Inst(inst) => inst,
                    Item::Record(record) => {
                        observer.record(self, frame, record)?;
                        continue;
                    }
                };
                self.spend(1)?;
                observer.instruction(self, frame, inst)?;
                match self.execute(frame, inst, observer)? {
                    Flow::Next(result) => frame.results[inst] = result,
                    Flow::Return(result) => return Ok(result),
                    Flow::Jump(target, result) => {
                        frame.results[inst] = result;
                        let target = target.as_block().ok_or(Halt::GaveUp)?;
                        self.take_edge(frame, block, target)?;
                        block = target;
                        continue 'blocks;
                    }
                }
            }
            return Err(Halt::GaveUp);
        }
    }

    /// All the phis of a block read before any is written.
    fn take_edge(&mut self, frame: &mut Frame<'m>, from: BlockId, to: BlockId) -> Step<()> {
        let body = frame.body;
        let phis = body
            .insts_in(to)
            .take_while(|&inst| body[inst].op == Op::Phi);
        let mut values = Vec::new();
        for phi in phis.clone() {
            let (incoming, _) = body
                .incoming(phi)
                .find(|incoming| incoming.1 == from)
                .ok_or(Halt::GaveUp)?;
            self.has_read_undefined |= self.module.is_undef_or_poison(incoming);
            self.spend(1 + body.operands(phi).len() / 16)?;
            values.push(self.value(frame, incoming));
        }
        phis.zip(values)
            .for_each(|(phi, value)| frame.results[phi] = value);
        Ok(())
    }

    fn execute(
        &mut self,
        frame: &mut Frame<'m>,
        id: InstId,
        observer: &mut impl Observer<'m>,
    ) -> Step<Flow> {
        let (module, body) = (self.module, frame.body);
        let (inst, operands) = (&body[id], body.operands(id));
        let members = arithmetic::member_count(module, inst.ty).unwrap_or(0);
        self.spend(operands.len() / 16 + members / 4)?;
        if let Some(call) = body.call(module, id) {
            let result = self.call(frame, inst, &call, observer)?;
            return Ok(match call.targets.first() {
                Some(&target) => Flow::Jump(target, result),
                None => Flow::Next(result),
            });
        }
        let typed = |&operand: &Value| (body.type_of(module, operand), self.value(frame, operand));
        let values: smallvec::SmallVec<[_; 3]> = operands
            .iter()
            .take(if inst.op == Op::Switch { 1 } else { usize::MAX })
            .map(typed)
            .collect();
        let known = |value: &Val| value.known().ok_or(Halt::GaveUp);
        Ok(match (inst.op, &values[..]) {
            (Op::Ret, _) => {
                Flow::Return(values.first().map_or(Val::Unknown, |value| value.1.clone()))
            }
            (Op::Br, [_]) => Flow::Jump(operands[0], Val::Unknown),
            (Op::Br, [(_, condition), _, _]) => Flow::Jump(
                operands[if known(condition)? != 0 { 1 } else { 2 }],
                Val::Unknown,
            ),
            (Op::Switch, [(_, chosen)]) => {
                let chosen = Some(known(chosen)?);
                let case = operands
                    .chunks_exact(2)
                    .skip(1)
                    .find(|case| module.as_unsigned(case[0]) == chosen);
                Flow::Jump(
                    *case.unwrap_or(operands).get(1).ok_or(Halt::GaveUp)?,
                    Val::Unknown,
                )
            }
            (Op::Unreachable, _) => return Err(after_unreachable(module, body, id)),
            (Op::Alloca { allocated, .. }, count) => {
                let count = count.first().map_or(Ok(1), |count| known(&count.1))?;
                let element_bytes = module.layout_of(allocated).ok_or(Halt::GaveUp)?.alloc_bytes;
                frame.slots.push(
                    self.memory
                        .allocate(count.saturating_mul(element_bytes.into()), None)?,
                );
                Flow::Next(Val::of(frame.slots[frame.slots.len() - 1].into()))
            }
            (Op::Load(_), [(_, pointer)]) => {
                let loaded = self.load(known(pointer)? as u64, inst.ty)?;
                self.has_read_undefined |= loaded.known().is_none();
                self.check_promises(body, id, &loaded)?;
                Flow::Next(loaded)
            }
            (Op::Store(_), [(ty, value), (_, pointer)]) => self
                .store(known(pointer)? as u64, *ty, value)
                .map(|()| Flow::Next(Val::Unknown))?,
            (Op::Fence(_), _) => Flow::Next(Val::Unknown),
            (op, _)
                if op.is_terminator()
                    || matches!(op, Op::CmpXchg { .. } | Op::AtomicRmw { .. } | Op::VaArg) =>
            {
                return Err(Halt::GaveUp);
            }
            (op, _) => Flow::Next(arithmetic::evaluate(
                module, op, inst.flags, inst.ty, &values,
            )?),
        })
    }

    /// `!range` and `!nonnull` on a load: made-up memory knows nothing of them.
    fn check_promises(&self, body: &Body, inst: InstId, value: &Val) -> Step<()> {
        let Some(bits) = value.known() else {
            return Ok(());
        };
        let module = self.module;
        let is_kept = |promise: &Attachment| match module.text(promise.kind) {
            b"nonnull" => bits != 0,
            b"range" => {
                let bound = |member| match member {
                    Operand::Constant(constant) => module.as_unsigned(constant),
                    _ => None,
                };
                let bounds: Vec<u128> = module
                    .node(promise.node)
                    .members()
                    .filter_map(bound)
                    .collect();
                bounds
                    .chunks_exact(2)
                    .any(|range| value::is_in_range(bits, range[0], range[1]))
            }
            _ => true,
        };
        body.attachments(inst)
            .iter()
            .all(is_kept)
            .then_some(())
            .ok_or(Halt::UndefinedBehaviour)
    }

    fn spend(&mut self, steps: usize) -> Step<()> {
        spend(&mut self.steps_left, steps)
    }
}

/// After a call such as `exit`, which is taken to return, the program has simply ended.
fn after_unreachable(module: &Module, body: &Body, unreachable: InstId) -> Halt {
    let previous = body
        .block_of(unreachable)
        .and_then(|block| body.insts_in(block).rev().nth(1));
    let is_exit = previous
        .and_then(|inst| body.call(module, inst))
        .is_some_and(|call| !call.is_intrinsic("llvm.assume"));
    if is_exit {
        Halt::GaveUp
    } else {
        Halt::UndefinedBehaviour
    }
}
