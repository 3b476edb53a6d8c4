//! Runs the steps of a routine.

use std::rc::Rc;

use dbgkeep_diff::compute::{Val, signed};
use dbgkeep_ir::{AtomicOp, BinaryOp, Flags, Op, TypeId};
use smallvec::SmallVec;

use super::arena::{Byte, is_synthetic};
use super::state::{Pause, Run};
use super::world::World;
use crate::reasons::{Gap, Loss};
use crate::source::{Action, Edge, Operand, Routine, Step};

/// After so many atomic or volatile loads without a landmark, the source is waiting for another thread.
const MAX_GUESSES: usize = 4096;

impl Run {
    /// Runs until something makes it pause, or until it has made `limit` steps in all.
    pub fn advance(&mut self, world: &World, limit: u64) -> Pause {
        loop {
            let (routine, depth) = (Rc::clone(&self.top().routine), self.frames.len());
            while self.frames.len() == depth {
                self.run_quickly(&routine.steps, limit);
                if self.steps >= limit {
                    return Pause::Limit;
                }
                self.steps += 1;
                let step = &routine.steps[self.top().step];
                if let Err(pause) = self.run_step(world, &routine, step) {
                    return pause;
                }
            }
        }
    }

    /// Goes past the start of a line.
    pub fn skip(&mut self) {
        self.top_mut().step += 1;
    }

    /// Takes one edge of the branch that is next.
    pub fn take_edge(&mut self, world: &World, index: usize) {
        let routine = Rc::clone(&self.top().routine);
        if let Action::Choose { edges, .. } = &routine.steps[self.top().step].action {
            self.cross(world, &edges[index]);
        }
    }

    /// Makes the atomic update that is next. With `found`, the code has made it and found that.
    pub fn update(&mut self, world: &World, found: Option<Val>) -> Result<(), Pause> {
        let routine = Rc::clone(&self.top().routine);
        let step = &routine.steps[self.top().step];
        let Action::Update { op, ty, operands } = &step.action else {
            return Err(Pause::Stuck(Loss::Unsupported));
        };
        let (module, address) = (routine.module(), self.address(world, &operands[0])?);
        let (is_made, given) = (found.is_some(), self.value(world, &operands[1]));
        let old = found.map_or_else(|| self.load(world, module, address, *ty), Ok)?;
        let (new, result) = match *op {
            Op::AtomicRmw { operation, .. } => (
                self.combine(world, &routine, operation, *ty, [old.clone(), given])?,
                old,
            ),
            _ => {
                let is_equal = old
                    .known()
                    .zip(given.known())
                    .map(|(old, given)| old == given);
                let new = match is_equal {
                    Some(true) => self.value(world, &operands[2]),
                    Some(false) => old.clone(),
                    None => Val::Unknown,
                };
                (
                    new,
                    Val::Members([old, is_equal.map(u128::from).into()].into()),
                )
            }
        };
        if !is_made {
            self.store(world, module, address, *ty, &new)?;
        }
        self.finish(step, result);
        Ok(())
    }

    /// What an `atomicrmw` stores, given what it found and its operand.
    pub fn combine(
        &mut self,
        world: &World,
        routine: &Routine,
        operation: AtomicOp,
        ty: TypeId,
        [old, given]: [Val; 2],
    ) -> Result<Val, Pause> {
        let op = match operation {
            AtomicOp::Xchg => return Ok(given),
            AtomicOp::Add => BinaryOp::Add,
            AtomicOp::Sub => BinaryOp::Sub,
            AtomicOp::And => BinaryOp::And,
            AtomicOp::Or => BinaryOp::Or,
            AtomicOp::Xor => BinaryOp::Xor,
            _ => return Ok(self.unknown(|| Gap::Operation)),
        };
        let operands = &mut [(ty, old), (ty, given)];
        self.compute(
            world,
            routine.module(),
            Op::Binary(op),
            Flags::NONE,
            ty,
            operands,
        )
    }

    pub fn value(&mut self, world: &World, operand: &Operand) -> Val {
        self.value_in(world, self.frames.len() - 1, operand)
    }

    pub fn value_in(&mut self, world: &World, frame: usize, operand: &Operand) -> Val {
        match operand {
            Operand::Slot(slot) => self.slot(&self.frames[frame], *slot).clone(),
            Operand::Value(value) => value.clone(),
            Operand::Constant(constant) => {
                let unit = Rc::clone(&self.frames[frame].routine.unit);
                self.constant(world, &unit, *constant)
            }
        }
    }

    pub(super) fn finish(&mut self, step: &Step, result: Val) {
        let frame = self.top_mut();
        frame.step += 1;
        let slot = frame.first_slot + step.result;
        self.slots[slot] = result;
    }

    pub(super) fn cross(&mut self, world: &World, edge: &Edge) {
        let inputs: SmallVec<[Val; 2]> =
            (edge.phis.iter().map(|it| self.value(world, &it.1))).collect();
        let frame = self.top_mut();
        frame.step = edge.to;
        let first = frame.first_slot;
        for (phi, input) in edge.phis.iter().zip(inputs) {
            self.slots[first + phi.0] = input;
        }
    }

    fn word(&mut self, world: &World, operand: &Operand) -> Option<u64> {
        match operand {
            Operand::Slot(slot) => self.slot(self.top(), *slot).known(),
            _ => self.value(world, operand).known(),
        }
        .map(|it| it as u64)
    }

    /// A write through a pointer that is unknown could change anything.
    fn address(&mut self, world: &World, operand: &Operand) -> Result<u64, Pause> {
        (self.word(world, operand)).ok_or_else(|| Pause::Stuck(self.undecided()))
    }

    fn run_step(&mut self, world: &World, routine: &Routine, step: &Step) -> Result<(), Pause> {
        let module = routine.module();
        let result = match &step.action {
            Action::Allocate {
                bytes,
                align_bytes,
                count,
            } => {
                let count = count.as_ref().map_or(Ok(1), |it| self.address(world, it))?;
                let stack = &mut self.memory.stack;
                let start =
                    stack.allocate(bytes.saturating_mul(count), *align_bytes, Byte::UNASSIGNED);
                Val::of(start.ok_or(Pause::Stuck(Loss::TooLong))?.into())
            }
            Action::Load {
                pointer,
                ty,
                is_shared,
            } => match self.word(world, pointer) {
                Some(address) if *is_shared => self.load_shared(world, routine, address, *ty)?,
                Some(address) => self.load(world, module, address, *ty)?,
                None => Val::Unknown,
            },
            Action::Store { value, pointer, ty } => {
                let (address, value) = (self.address(world, pointer)?, self.value(world, value));
                self.store(world, module, address, *ty, &value)?;
                self.skip();
                return Ok(());
            }
            Action::Offset {
                base,
                bytes,
                scaled,
            } => {
                let start = self
                    .word(world, base)
                    .map(|it| it.wrapping_add_signed(*bytes));
                let sum = start.and_then(|start| {
                    scaled.iter().try_fold(start, |sum, (index, bits, stride)| {
                        let index = signed(self.word(world, index)?.into(), *bits) as u64;
                        Some(sum.wrapping_add(index.wrapping_mul(*stride)))
                    })
                });
                sum.map(u128::from).into()
            }
            Action::Compute {
                op,
                flags,
                ty,
                operands,
            } => {
                let mut values: SmallVec<[_; 3]> =
                    (operands.iter().map(|it| (it.0, self.value(world, &it.1)))).collect();
                self.compute(world, module, *op, *flags, *ty, &mut values)?
            }
            Action::Update { operands, .. } => {
                let address = self.address(world, &operands[0])?;
                return match self.shared_address(world, address) {
                    Some(real) if !world.is_alone => Err(Pause::Update(real)),
                    _ => self.update(world, None),
                };
            }
            Action::Choose {
                value,
                cases,
                edges,
            } => {
                let value = self
                    .value(world, value)
                    .known()
                    .ok_or(Pause::Fork(edges.len()))?;
                let case = cases.binary_search_by_key(&value, |it| it.0);
                self.cross(world, &edges[case.map_or(0, |it| cases[it].1)]);
                return Ok(());
            }
            Action::Dispatch {
                label,
                cases,
                edges,
            } => {
                let case =
                    cases.binary_search_by_key(&self.address(world, label)?.into(), |it| it.0);
                let case = case.map_err(|_| Pause::Stuck(Loss::Unsupported))?;
                self.cross(world, &edges[cases[case].1]);
                return Ok(());
            }
            Action::Jump(edge) => {
                self.cross(world, edge);
                return Ok(());
            }
            Action::Call(call) => return self.call(world, routine, call),
            Action::Return(_) if self.top().is_machine => return Err(Pause::Return),
            Action::Return(_) => {
                self.leave(world);
                return Ok(());
            }
            Action::Resume => return self.resume(world),
            Action::Unreachable => return Err(Pause::Fault),
            Action::Describe { value, expression } => {
                let slot = self.top().first_slot + step.result + 1;
                self.slots[slot] = Val::of(*expression as u128);
                self.value(world, value)
            }
            &Action::Line { place, level } => return Err(Pause::Line { place, level }),
            Action::Lifetime { object, starts } => {
                if let Some(object) = self
                    .word(world, object)
                    .and_then(|it| self.memory.stack.object_at(it))
                {
                    self.memory.unbind(object.start);
                    // Without optimisation a variable keeps its value until its scope ends.
                    if *starts {
                        self.memory.fill(object, Byte::UNASSIGNED);
                    }
                }
                Val::Unknown
            }
            Action::Opaque => Val::Unknown,
            Action::Unsupported => return Err(Pause::Stuck(Loss::Unsupported)),
        };
        self.finish(step, result);
        Ok(())
    }

    /// Where others can reach what an address names, if they can.
    fn shared_address(&self, world: &World, address: u64) -> Option<u64> {
        match is_synthetic(address) {
            true => self.memory.real_address(world, address),
            false => Some(address),
        }
    }

    /// What is read is a guess, which the next landmark bears out if memory is still the same.
    fn load_shared(
        &mut self,
        world: &World,
        routine: &Routine,
        address: u64,
        ty: TypeId,
    ) -> Result<Val, Pause> {
        let value = self.load(world, routine.module(), address, ty)?;
        let real = self.shared_address(world, address);
        let Some(real) = real.filter(|&it| !self.memory.has_written(it)) else {
            return Ok(value);
        };
        if self.contested.contains(&real) {
            return Ok(self.unknown(|| Gap::Shared));
        }
        // Without a thread to race with, the source's own objects change only as it says.
        if world.is_alone && real != address {
            return Ok(value);
        }
        if self.guesses.len() == MAX_GUESSES && !world.is_alone {
            return Err(Pause::Stuck(Loss::Undecided(Box::new(Gap::Shared))));
        }
        let size = routine
            .module()
            .layout_of(ty)
            .map_or(0, |it| it.store_bytes.min(16));
        if let Some(bits) = value.known().filter(|_| self.guesses.len() < MAX_GUESSES) {
            self.guesses
                .push((real, bits.to_le_bytes()[..size as usize].to_vec()));
        }
        Ok(value)
    }

    /// The addresses of the guesses that the program's memory no longer bears out.
    pub fn overtaken_guesses(&self, world: &World) -> Vec<u64> {
        let is_overtaken = |(address, guess): &&(u64, Vec<u8>)| {
            let mut now = vec![0; guess.len()];
            let mut own = vec![Byte::UNKNOWN; guess.len()];
            world.machine.read_memory(*address, &mut now)
                && now != *guess
                // The source may itself have stored there since.
                && !(self.memory.clone().read(world, *address, &mut own).is_ok()
                    && own.iter().map(|it| it.known()).eq(now.iter().copied().map(Some)))
        };
        let mut distinct: Vec<_> = self.guesses.iter().collect();
        distinct.sort_unstable();
        distinct.dedup();
        distinct
            .into_iter()
            .filter(is_overtaken)
            .map(|it| it.0)
            .collect()
    }
}
