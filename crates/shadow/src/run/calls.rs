//! Calls in the source: which of them the code makes too, and how the others are made here.

use std::rc::Rc;

use dbgkeep_diff::compute::Val;
use dbgkeep_ir::{GlobalId, MdId};

use super::arena::{Byte, is_synthetic};
use super::state::{Frame, Pause, PendingCall, Run};
use super::world::{Decision, World};
use crate::code::{Code, Context, Position, Site};
use crate::reasons::{Gap, Loss};
use crate::source::{Action, Call, Callee, Routine, Unit, linkage_name};

/// A source that recurses deeper between two landmarks is given up.
const MAX_FRAMES: usize = 1 << 16;
const HEAP_ALIGN_BYTES: u64 = 16;

/// The functions whose calls the optimiser removes when it can do without the memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allocator {
    Allocate,
    /// Its size is the product of this many arguments.
    Zeroed(usize),
    /// With the argument that has the size, if one does.
    Free(Option<usize>),
}

impl Allocator {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "malloc" | "_Znwm" | "_Znam" => Self::Allocate,
            "calloc" => Self::Zeroed(2),
            "free" | "_ZdlPv" | "_ZdaPv" => Self::Free(None),
            "_ZdlPvm" | "_ZdaPvm" => Self::Free(Some(1)),
            _ if name.ends_with("__rust_alloc") => Self::Allocate,
            _ if name.ends_with("__rust_alloc_zeroed") => Self::Zeroed(1),
            _ if name.ends_with("__rust_dealloc") => Self::Free(Some(1)),
            _ => return None,
        })
    }
}

impl Decision {
    pub fn is_pure(&self) -> bool {
        match (&self.body, &self.callee) {
            (Some(body), _) => body.unit.is_pure(body.function),
            (None, callee) => callee.as_ref().is_some_and(|(unit, id)| unit.is_pure(*id)),
        }
    }

    /// Whether its result depends on nothing.
    pub fn is_constant(&self) -> bool {
        (self.callee.as_ref())
            .is_some_and(|(unit, id)| unit.is_constant(*id) && unit.takes_nothing(*id))
    }
}

impl Run {
    /// Starts a function. `code` is given if that is a machine function of its own.
    pub fn enter(
        &mut self,
        world: &World,
        routine: Rc<Routine>,
        mut arguments: Vec<Val>,
        context: Option<Context>,
        code: Option<Rc<Code>>,
    ) -> Result<(), Pause> {
        if self.frames.len() == MAX_FRAMES {
            return Err(Pause::Stuck(Loss::TooLong));
        }
        let stack_top = self.memory.stack.top();
        arguments.resize(
            routine
                .module()
                .body(routine.function)
                .map_or(0, |it| it.arguments().len()),
            Val::Unknown,
        );
        for &(slot, size_bytes) in &routine.copies {
            let copy = self.memory.stack.allocate(size_bytes, 8, Byte::UNKNOWN);
            let copy = copy.ok_or(Pause::Stuck(Loss::TooLong))?;
            if let Some(original) = arguments[slot].known() {
                self.copy(world, copy, original as u64, size_bytes)?;
            }
            arguments[slot] = Val::of(copy.into());
        }
        let first_slot = self.slots.len();
        self.slots.append(&mut arguments);
        self.slots
            .resize(first_slot + routine.slot_count, Val::Unknown);
        self.frames.push(Frame {
            is_machine: code.is_some(),
            code: code.unwrap_or_else(|| Rc::clone(&self.top().code)),
            routine,
            step: 0,
            context,
            first_slot,
            stack_top,
        });
        Ok(())
    }

    /// Makes the return that is next.
    pub fn leave(&mut self, world: &World) {
        let routine = Rc::clone(&self.top().routine);
        let result = match &routine.steps[self.top().step].action {
            Action::Return(Some(operand)) => self.value(world, operand),
            _ => Val::Unknown,
        };
        self.pop_frame();
        if !self.frames.is_empty() {
            self.finish_call(world, result);
        }
    }

    /// The thread stands at a landmark again, after the program has run without the source.
    pub fn catch_up(&mut self, world: &World) {
        self.memory.after_call(world);
        self.refresh_mirrors(world);
        self.forget_exposed(world);
    }

    /// Ends the call that is under way.
    pub fn finish_call(&mut self, world: &World, result: Val) {
        let routine = Rc::clone(&self.top().routine);
        let step = &routine.steps[self.top().step];
        self.finish(step, result);
        if let Action::Call(call) = &step.action
            && let Some([normal, _]) = &call.edges
        {
            self.cross(world, normal);
        }
    }

    /// An exception comes out of the call that is under way. False if it leaves the machine function.
    pub fn unwind(&mut self, world: &World) -> bool {
        loop {
            let routine = Rc::clone(&self.top().routine);
            if let Some([_, pad]) = routine
                .call_at(self.top().step)
                .and_then(|it| it.edges.as_ref())
            {
                self.cross(world, pad);
                return true;
            }
            if self.top().is_machine {
                return false;
            }
            self.pop_frame();
        }
    }

    /// A `longjmp` comes out of the call that is under way, to a step of the machine function itself.
    pub fn jump_back(&mut self, step: usize) {
        while !self.top().is_machine {
            self.pop_frame();
        }
        self.top_mut().step = step;
    }

    /// Makes a call here that the code does not. False if that cannot be done.
    pub fn make_call(&mut self, world: &World, call: &PendingCall) -> Result<bool, Pause> {
        let decision = &call.decision;
        let word = |index: usize| Some(call.arguments.get(index)?.known()? as u64);
        let remembered = self
            .constant_results
            .iter()
            .find(|it| it.0 == decision.name);
        let result = match (Allocator::named(&decision.name), &decision.body) {
            (_, Some(body)) => {
                // A function that calls itself last has become a loop in its own code.
                let is_loop = linkage_name_of(body) == self.top().code.linkage_name;
                let context = decision.inlined.or(is_loop.then_some(Context::FUNCTION));
                self.enter(
                    world,
                    Rc::clone(body),
                    call.arguments.clone(),
                    context,
                    None,
                )?;
                return Ok(true);
            }
            (Some(Allocator::Free(_)), _)
                if word(0).is_some_and(|it| it == 0 || is_synthetic(it)) =>
            {
                Val::Unknown
            }
            (Some(Allocator::Allocate), _) => self.allocate(word(0), Byte::UNASSIGNED)?,
            (Some(Allocator::Zeroed(factors)), _) => {
                let size =
                    (0..factors).try_fold(1u64, |product, it| product.checked_mul(word(it)?));
                self.allocate(size, Byte::of(0))?
            }
            _ if let Some((_, result)) = remembered => result.clone(),
            _ if decision.is_pure() => self.unknown(|| Gap::Call(decision.name.clone())),
            _ => return Ok(false),
        };
        self.finish_call(world, result);
        Ok(true)
    }

    pub(super) fn call(
        &mut self,
        world: &World,
        routine: &Routine,
        call: &Call,
    ) -> Result<(), Pause> {
        let arguments: Vec<_> =
            (call.arguments.iter().map(|it| self.value(world, &it.1))).collect();
        let (decision, address) = match &call.callee {
            Callee::Builtin(name) => {
                let result = self.builtin(world, routine, name, call, arguments)?;
                self.finish_call(world, result);
                return Ok(());
            }
            &Callee::Direct(function) => (self.direct_decision(world, function), None),
            Callee::Indirect(operand) => {
                let address = self.value(world, operand).known().map(|it| it as u64);
                let callee = address.and_then(|it| function_at(world, &routine.unit, it));
                (Rc::new(decide(world, self.top(), callee, true)), address)
            }
        };
        let call = PendingCall {
            decision,
            address,
            arguments,
        };
        let is_freeing_own = matches!(
            Allocator::named(&call.decision.name),
            Some(Allocator::Free(_))
        ) && call.arguments[0]
            .known()
            .is_some_and(|it| self.memory.heap.holds(it as u64));
        let is_remembered = self
            .constant_results
            .iter()
            .any(|it| it.0 == call.decision.name);
        let is_awaited = call.decision.is_awaited && !is_freeing_own && !is_remembered;
        match !is_awaited && self.make_call(world, &call)? {
            true => Ok(()),
            false => Err(Pause::Call(call)),
        }
    }

    /// The code calls the unwinder, or jumps to the next clean-up of its own.
    pub(super) fn resume(&mut self, world: &World) -> Result<(), Pause> {
        if !self.top().is_machine {
            self.pop_frame();
            if self.unwind(world) {
                return Ok(());
            }
        }
        Err(Pause::Fault)
    }

    fn allocate(&mut self, size_bytes: Option<u64>, fill: Byte) -> Result<Val, Pause> {
        let size_bytes = size_bytes.ok_or_else(|| Pause::Stuck(self.undecided()))?;
        let address = self
            .memory
            .heap
            .allocate(size_bytes, HEAP_ALIGN_BYTES, fill);
        Ok(Val::of(address.ok_or(Pause::Stuck(Loss::TooLong))?.into()))
    }

    fn pop_frame(&mut self) {
        if let Some(frame) = self.frames.pop() {
            self.slots.truncate(frame.first_slot);
            self.memory.release(frame.stack_top);
        }
    }

    fn direct_decision(&self, world: &World, function: GlobalId) -> Rc<Decision> {
        let frame = self.top();
        let key = (
            frame.code.entry,
            Rc::as_ptr(&frame.routine),
            frame.step,
            frame.context,
        );
        let new = || {
            Rc::new(decide(
                world,
                frame,
                Some((Rc::clone(&frame.routine.unit), function)),
                false,
            ))
        };
        Rc::clone(
            world
                .shared
                .decisions
                .borrow_mut()
                .entry(key)
                .or_insert_with(new),
        )
    }
}

fn linkage_name_of(routine: &Routine) -> &str {
    match routine.module().subprogram_of(routine.function) {
        Some(subprogram) => linkage_name(routine.module().node(subprogram)),
        None => routine.unit.name_of(routine.function),
    }
}

/// The function of the IR that a pointer leads to.
fn function_at(world: &World, own: &Rc<Unit>, address: u64) -> Option<(Rc<Unit>, GlobalId)> {
    if is_synthetic(address) {
        return world.shared.functions.borrow().get(&address).cloned();
    }
    let target = world
        .binary
        .symbols
        .target_at(address.wrapping_sub(world.load_bias))?;
    let units = std::iter::once(Rc::clone(own)).chain(world.binary.units());
    units.into_iter().find_map(|unit| {
        let id = target.names.iter().find_map(|it| unit.find(it))?;
        Some((unit, id))
    })
}

impl Frame {
    /// Where a location of this frame is in the code. rustc inlines before LLVM does, so a location
    /// can already have a chain of its own.
    pub fn position(&self, location: MdId) -> Option<Position> {
        let chain: smallvec::SmallVec<[_; 8]> = self
            .routine
            .module()
            .node(location)
            .inlined_frames()
            .collect();
        let mut position: Option<Position> = None;
        for level in chain.into_iter().rev() {
            let context = match position {
                Some(call) => self.code.inlined(call, linkage_name(level))?,
                None => self.context?,
            };
            position = Some(Position {
                context,
                line: level.line(),
                column: level.column().into(),
            });
        }
        position
    }
}

fn decide(
    world: &World,
    frame: &Frame,
    callee: Option<(Rc<Unit>, GlobalId)>,
    is_indirect: bool,
) -> Decision {
    let (binary, code) = (world.binary, &frame.code);
    let name = callee
        .as_ref()
        .map_or("", |(unit, id)| unit.name_of(*id))
        .to_owned();
    let position = frame.current().location.and_then(|it| frame.position(it));
    let body = callee.as_ref().and_then(|(unit, id)| {
        let is_gone = !code.mentions(&name) && Allocator::named(&name).is_none();
        binary
            .callee(unit, *id)
            .or_else(|| is_gone.then(|| binary.distant_callee(&name))?)
    });
    let inlined =
        position.and_then(|it| code.inlined(it, body.as_deref().map_or(&name, linkage_name_of)));
    let sites: Vec<&Site> = position
        .into_iter()
        .flat_map(|it| code.calls_at(it))
        .collect();
    let is_mentioned = code.mentions(&name);
    // The optimiser replaces a function by an equal or a simpler one, as `printf` by `puts`.
    let is_replaced = |site: &&Site| {
        let calls_it = |step: &crate::source::Step| {
            matches!(&step.action, Action::Call(call) if matches!(call.callee, Callee::Direct(it)
                if site.target.as_ref().is_some_and(|target| target.is_named(frame.routine.unit.name_of(it)))))
        };
        inlined.is_none() && site.target.is_some() && !frame.routine.steps.iter().any(calls_it)
    };
    let is_it = |site: &&Site| match &site.target {
        Some(target) => target.is_named(&name),
        None => is_mentioned || is_indirect,
    };
    let has_site = sites.iter().any(|it| is_it(it) || is_replaced(it));
    Decision {
        is_awaited: has_site
            || inlined.is_none()
                && (is_mentioned || is_indirect && code.has_unplaced_indirect_call()),
        name,
        callee,
        body,
        position,
        inlined,
        has_site,
    }
}
