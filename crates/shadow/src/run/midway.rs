//! Frames that start in the middle of their functions.

use std::rc::Rc;

use dbgkeep_diff::compute::Val;

use super::arena::Byte;
use super::state::Run;
use super::values::{decode, size_of_type};
use super::world::World;
use crate::code::{Code, Context};
use crate::source::{Action, Callee, Operand, Routine, Slot};

impl Run {
    /// Adds a frame that stands at a step. It has its objects, and knows nothing of what they hold.
    pub fn enter_at(
        &mut self,
        world: &World,
        routine: Rc<Routine>,
        context: Context,
        code: Option<Rc<Code>>,
        step: usize,
    ) -> Option<()> {
        self.enter(world, Rc::clone(&routine), Vec::new(), Some(context), code)
            .ok()?;
        let first_slot = self.top().first_slot;
        let straight = routine
            .steps
            .iter()
            .take_while(|it| !matches!(it.action, Action::Jump(_) | Action::Choose { .. }));
        for step in straight {
            if let Action::Allocate {
                bytes,
                align_bytes,
                count: None,
            } = step.action
            {
                let address = self
                    .memory
                    .stack
                    .allocate(bytes, align_bytes, Byte::UNKNOWN)?;
                self.slots[first_slot + step.result] = Val::of(address.into());
                self.exposed
                    .extend(may_escape(&routine, step.result).then_some(address));
            }
        }
        self.top_mut().step = step;
        Some(())
    }

    /// Gives the object in a slot its contents. One that the code has `in_registers` is nobody else's.
    pub fn assume(
        &mut self,
        world: &World,
        frame: usize,
        slot: Slot,
        bytes: &[Byte],
        in_registers: bool,
    ) -> Option<()> {
        let (routine, first_slot) = (
            Rc::clone(&self.frames[frame].routine),
            self.frames[frame].first_slot,
        );
        let address = self.slots[first_slot + slot].known()? as u64;
        self.memory.write(world, address, bytes).ok()?;
        self.exposed.retain(|&it| it != address || !in_registers);
        // rustc keeps a variable that is assigned once in a value, and stores it only for the debugger.
        let mut stores = routine.steps.iter().filter_map(|step| match &step.action {
            Action::Store {
                value,
                pointer: Operand::Slot(own),
                ty,
            } if *own == slot => Some((value, *ty)),
            _ => None,
        });
        if let (Some((&Operand::Slot(value), ty)), None) = (stores.next(), stores.next())
            && !may_escape(&routine, slot)
        {
            let bytes = bytes.get(..size_of_type(routine.module(), ty))?;
            self.slots[first_slot + value] = decode(routine.module(), ty, bytes);
        }
        Some(())
    }

    /// A callee may have been given their addresses before the run began.
    pub(super) fn forget_exposed(&mut self, world: &World) {
        let memory = &mut self.memory;
        self.exposed.retain(|&address| {
            let object = memory
                .stack
                .object_at(address)
                .filter(|it| it.start == address);
            object
                .filter(|_| memory.real_address(world, address).is_none())
                .inspect(|&it| memory.fill(it, Byte::UNKNOWN));
            object.is_some()
        });
    }
}

/// Whether the address in a slot is used for anything but loads, stores and copies.
fn may_escape(routine: &Routine, slot: Slot) -> bool {
    let mut derived = vec![slot];
    routine.steps.iter().any(|step| {
        let is_ours =
            |operand: &Operand| matches!(operand, Operand::Slot(it) if derived.contains(it));
        match &step.action {
            Action::Offset { base, .. } => {
                derived.extend(is_ours(base).then_some(step.result));
                false
            }
            Action::Store { value, .. } => is_ours(value),
            Action::Compute { operands, .. } => operands.iter().any(|it| is_ours(&it.1)),
            Action::Call(call) => {
                let is_harmless =
                    matches!(&call.callee, Callee::Builtin(name) if name.contains(".p0"));
                !is_harmless && call.arguments.iter().any(|it| is_ours(&it.1))
            }
            Action::Jump(edge) => edge.phis.iter().any(|it| is_ours(&it.1)),
            Action::Choose { edges, .. } => edges
                .iter()
                .flat_map(|it| &it.phis)
                .any(|it| is_ours(&it.1)),
            _ => false,
        }
    })
}
