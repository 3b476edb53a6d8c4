//! One run of the source beside one activation of a function.
//!
//! A callee whose signature the optimiser has changed cannot be understood from its registers alone.
//! The run then goes on into it, as if it were inlined, and its landmarks are compared too. Should
//! that fail or take too long, the caller falls back on waiting for it to return.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use dbgkeep_diff::compute::Val;
use dbgkeep_ir::{Attribute, Op};
use hashbrown::{HashMap, HashSet};

use super::ahead::{Branch, MAX_STEPS, SPARE_STEPS, certain_hits, run_ahead};
use super::arguments::{MachineCall, Pairing};
use super::host::{Guide, stack_pointer};
use super::matching::{Event, resolve};
use super::midway::run_at_call;
use super::visits::Visits;
use crate::code::{Code, Context, Passed, Site, SiteKind, Update, read_argument, read_result};
use crate::reasons::{Divergence, Gap, Loss};
use crate::run::{Access, Allocator, Byte, Pause, PendingCall, Run, World};
use crate::show::Hit;
use crate::source::{Action, Routine};

/// Leaf functions use this much below the stack pointer.
const RED_ZONE_BYTES: u64 = 128;
const MAX_NESTED: usize = 48;
/// A callee that is followed only for its caller's sake may cost so many stops.
const SPARE_STOPS: u32 = 200;
/// `free` is not told a size.
const USUAL_ALLOCATION_BYTES: u64 = 4096;

pub struct Shadow {
    /// The outermost comes first.
    pub activations: Vec<Activation>,
    pub state: State,
    pub segment: Segment,
    /// It began in the middle of its activation, and may do so again when it is lost.
    pub is_midway: bool,
}

pub struct Activation {
    pub code: Rc<Code>,
    pub canonical_address: u64,
    /// It has made a tail call, so its return is not seen.
    pub has_left: bool,
    /// Each call of `setjmp` that it has made: where the code comes back from it, and its step.
    landings: Vec<((u64, u64), usize)>,
    /// What its caller falls back on.
    fallback: Option<Box<Waiting>>,
    /// For one that nobody asked for: the run's last step, and the stops that are left.
    allowance: Option<(u64, u32)>,
}

pub enum State {
    /// The source has run to where the code will do something.
    Ahead(Vec<Branch>),
    /// The code is doing it.
    Waiting(Box<Waiting>),
}

pub struct Waiting {
    pub run: Run,
    /// The address and the stack pointer with which the code comes back.
    pub until: (u64, u64),
    awaited: Awaited,
}

enum Awaited {
    Result {
        call: PendingCall,
        is_kept: bool,
    },
    /// With the instruction's address in the file, and what memory held before it.
    Update {
        site: u64,
        address: u64,
        before: Option<u128>,
    },
}

/// What has happened since the last landmark.
#[derive(Default)]
pub struct Segment {
    /// The source at that landmark, if it may have to run again.
    pub start: Option<Run>,
    /// How often the code has come to each address that is counted.
    pub passes: HashMap<u64, u32>,
    /// Every instruction has been seen.
    pub is_stepped: bool,
    /// The counts of the addresses that were counted by then are complete.
    pub generation: u32,
    pub visits: HashMap<u64, Visits>,
    /// A call without arguments that the code makes early, as [`Waiting::until`], with its name.
    pub early_call: Option<((u64, u64), String)>,
}

/// What all shadows of a follower go by.
#[derive(Default)]
pub struct Policy {
    /// The first addresses of the functions that were asked for, and of the callers that they need.
    pub roots: BTreeSet<u64>,
    /// Callees that have used up their allowance.
    pub too_costly: HashSet<u64>,
    /// Someone may ask for the values at any instruction.
    pub keeps_history: bool,
    pub generation: u32,
}

pub enum Progress {
    Following,
    /// The outermost activation has returned.
    Finished,
    /// The innermost activation is lost. The count is of its hits that were reported and that the
    /// code has yet to pass.
    Lost(Loss, usize),
}

impl Shadow {
    /// For a thread that stands at a function's first instruction.
    pub fn start(
        guide: &mut Guide,
        policy: &Policy,
        code: Rc<Code>,
        routine: Rc<Routine>,
        number: u16,
    ) -> (Self, Progress) {
        let (world, mut run) = (guide.world, Run::new(number));
        let canonical_address = stack_pointer(world.machine) + 8;
        let arguments = own_arguments(&world, &mut run, &code, &routine, canonical_address);
        let mut shadow = Self::new(Rc::clone(&code), canonical_address);
        let progress = match run.enter(
            &world,
            routine,
            arguments,
            Some(Context::FUNCTION),
            Some(code),
        ) {
            Ok(()) => shadow.run_on(guide, policy, run),
            Err(_) => Progress::Lost(Loss::Unsupported, 0),
        };
        (shadow, progress)
    }

    /// For a thread that is about to make a call in an activation that nothing follows.
    pub fn midway(
        world: &World,
        code: Rc<Code>,
        canonical_address: u64,
        address: u64,
        number: u16,
    ) -> Option<Self> {
        let mut run = run_at_call(world, &code, address, number)?;
        let pause @ Pause::Call(_) = run.advance(world, run.steps + 1) else {
            return None;
        };
        let state = State::Ahead(vec![Branch {
            pause,
            ..Branch::new(run)
        }]);
        Some(Self {
            state,
            is_midway: true,
            ..Self::new(code, canonical_address)
        })
    }

    fn new(code: Rc<Code>, canonical_address: u64) -> Self {
        let activation = Activation {
            code,
            canonical_address,
            has_left: false,
            landings: Vec::new(),
            fallback: None,
            allowance: None,
        };
        Self {
            activations: vec![activation],
            state: State::Ahead(Vec::new()),
            segment: Segment::default(),
            is_midway: false,
        }
    }

    pub fn innermost(&self) -> &Activation {
        self.activations.last().expect("a shadow has an activation")
    }

    /// Where the code will come back to it.
    pub fn awaited(&self) -> Option<(u64, u64)> {
        match &self.state {
            State::Waiting(waiting) => Some(waiting.until),
            State::Ahead(_) => self.segment.early_call.as_ref().map(|it| it.0),
        }
    }

    /// Where a `longjmp` may bring the code back to it.
    pub fn landings(&self) -> impl Iterator<Item = (u64, u64)> {
        self.activations
            .iter()
            .flat_map(|it| &it.landings)
            .map(|it| it.0)
    }

    /// The thread has come to one of [`Self::landings`] that it does not wait for.
    pub fn land(&mut self, guide: &mut Guide, policy: &Policy, place: (u64, u64)) -> Progress {
        let step = loop {
            match self.innermost().landings.iter().find(|it| it.0 == place) {
                Some(&(_, step)) => break step,
                None => _ = self.drop_innermost(),
            }
        };
        let State::Waiting(waiting) = std::mem::replace(&mut self.state, State::Ahead(Vec::new()))
        else {
            return Progress::Lost(Loss::Unsupported, 0);
        };
        let mut run = waiting.run;
        run.catch_up(&guide.world);
        run.jump_back(step);
        let result = guide.world.machine.register(0).unwrap_or(0);
        run.finish_call(&guide.world, Val::masked(result, 0, 32));
        self.run_on(guide, policy, run)
    }

    /// Whether the code has passed no landmark since it made a call.
    pub fn is_waiting(&self) -> bool {
        matches!(self.state, State::Waiting(_))
    }

    /// Gives up the innermost activation. False if that was the last.
    pub fn drop_innermost(&mut self) -> bool {
        let fallback = self.activations.pop().and_then(|it| it.fallback);
        self.segment = Segment::default();
        fallback.map(|it| self.state = State::Waiting(it)).is_some()
    }

    /// The thread has come to [`Self::awaited`].
    pub fn come_back(&mut self, guide: &mut Guide, policy: &mut Policy) -> Progress {
        let world = guide.world;
        let Waiting {
            mut run,
            awaited,
            until,
        } = match std::mem::replace(&mut self.state, State::Ahead(Vec::new())) {
            State::Waiting(waiting) => *waiting,
            State::Ahead(mut branches) => {
                let name = self
                    .segment
                    .early_call
                    .take()
                    .map(|it| it.1)
                    .unwrap_or_default();
                let result = Val::from(world.machine.register(0));
                (branches.iter_mut())
                    .for_each(|it| it.run.constant_results.push((name.clone(), result.clone())));
                self.state = State::Ahead(branches);
                return Progress::Following;
            }
        };
        match awaited {
            Awaited::Result { call, is_kept } => {
                run.catch_up(&world);
                let routine = Rc::clone(&run.top().routine);
                let source = routine.call_at(run.top().step).expect("it waits in a call");
                let mut result = if is_kept {
                    read_result(routine.module(), source.ty, world.machine)
                } else {
                    Val::Unknown
                };
                if source.is_result_used && result == Val::Unknown {
                    result = run.unknown(|| Gap::Call(call.decision.name.clone()));
                }
                let landings = &mut self
                    .activations
                    .last_mut()
                    .expect("a shadow has an activation")
                    .landings;
                let attributes = routine.module().call_site(source.site).attributes.function;
                if routine.module().has_attribute(attributes, "returns_twice")
                    && !landings.iter().any(|it| it.0 == until)
                {
                    landings.push((until, run.top().step));
                }
                if call.decision.is_constant() {
                    run.constant_results
                        .push((call.decision.name.clone(), result.clone()));
                }
                run.finish_call(&world, result);
            }
            Awaited::Update {
                site,
                address,
                before,
            } => {
                run.catch_up(&world);
                let found = found_by_update(
                    &world,
                    &mut run,
                    &self.innermost().code.sites[&site],
                    address,
                    before,
                );
                if found.is_some() && run.update(&world, found).is_err() {
                    return Progress::Lost(Loss::Unsupported, 0);
                }
            }
        }
        let progress = self.run_on(guide, policy, run);
        self.return_unseen(guide, policy, progress)
    }

    /// The thread is about to run a landmark of the innermost activation.
    pub fn reach(&mut self, guide: &mut Guide, policy: &mut Policy, address: u64) -> Progress {
        let (world, code) = (guide.world, Rc::clone(&self.innermost().code));
        let site = &code.sites[&address];
        let Some(event) = event_at(&world, &code, site) else {
            return Progress::Following;
        };
        if let Some((_, stops)) = &mut self
            .activations
            .last_mut()
            .expect("a shadow has an activation")
            .allowance
        {
            *stops = stops.saturating_sub(1);
            if *stops == 0 {
                return Progress::Lost(Loss::TooLong, 0);
            }
        }
        let progress = self.answer(guide, policy, &event, address);
        self.return_unseen(guide, policy, progress)
    }

    fn return_unseen(
        &mut self,
        guide: &mut Guide,
        policy: &mut Policy,
        mut progress: Progress,
    ) -> Progress {
        while matches!(
            (&progress, &self.state),
            (Progress::Following, State::Ahead(_))
        ) && self.innermost().has_left
        {
            progress = self.answer(guide, policy, &Event::Return, 0);
        }
        progress
    }

    fn answer(
        &mut self,
        guide: &mut Guide,
        policy: &mut Policy,
        event: &Event,
        address: u64,
    ) -> Progress {
        let world = guide.world;
        let mut branches = match std::mem::replace(&mut self.state, State::Ahead(Vec::new())) {
            State::Ahead(branches) => branches,
            // Its call has not returned, so an exception or a `longjmp` has come out of it.
            State::Waiting(waiting) => {
                let mut run = waiting.run;
                run.catch_up(&world);
                run.memory.be_late();
                self.segment = Segment::default();
                if !run.unwind(&world) {
                    return Progress::Lost(Loss::Unsupported, 0);
                }
                run_ahead(guide, Branch::new(run), SPARE_STEPS, false)
            }
        };
        let overtaken: Vec<_> = branches
            .iter()
            .flat_map(|it| it.run.overtaken_guesses(&world))
            .collect();
        if !overtaken.is_empty() {
            let Some(mut run) = self.segment.start.clone() else {
                return Progress::Lost(Loss::Undecided(Box::new(Gap::Shared)), 0);
            };
            branches
                .iter()
                .for_each(|it| run.memory.share_reads(&it.run.memory));
            run.memory.be_late();
            run.contested = overtaken;
            branches = run_ahead(guide, Branch::new(run), SPARE_STEPS, false);
        }
        let Branch {
            mut run,
            pause,
            hits,
        } = match resolve(guide, branches, event) {
            Ok(branch) => branch,
            Err((branches, _)) if self.is_aside(&world, event, &branches) => {
                self.state = State::Ahead(branches);
                return Progress::Following;
            }
            Err((branches, loss)) => {
                let (hits, is_refuted) = (
                    certain_hits(&branches).into_iter(),
                    matches!(loss, Loss::Diverged(_)),
                );
                guide.report_hits(hits.map(|it| if is_refuted { without_values(it) } else { it }));
                let loss = if is_refuted {
                    divergence(&branches, event)
                } else {
                    loss
                };
                return Progress::Lost(loss, 0);
            }
        };
        guide.report_hits(hits);
        (run.guesses, run.contested) = (Vec::new(), Vec::new());
        match (pause, event) {
            (Pause::Call(call), Event::Call(machine)) => {
                self.call(guide, policy, run, call, machine)
            }
            (_, &Event::Update(updated)) => {
                let site = &self.innermost().code.sites[&address];
                let until = (
                    site.end().wrapping_add(world.load_bias),
                    stack_pointer(world.machine),
                );
                self.settle(&world, &mut run);
                let awaited = Awaited::Update {
                    site: address,
                    address: updated,
                    before: operand_in_memory(&world, &run, updated),
                };
                self.state = State::Waiting(Box::new(Waiting {
                    run,
                    until,
                    awaited,
                }));
                Progress::Following
            }
            _ if self.activations.len() == 1 => Progress::Finished,
            (_, Event::Resume) => {
                self.drop_innermost();
                Progress::Following
            }
            _ => {
                self.activations.pop();
                run.leave(&world);
                self.settle(&world, &mut run);
                self.run_on(guide, policy, run)
            }
        }
    }

    /// Whether the source has no counterpart of an event here, and needs none.
    fn is_aside(&mut self, world: &World, event: &Event, branches: &[Branch]) -> bool {
        let (Event::Call(call), Some(first)) = (event, branches.first()) else {
            // Fences and atomic stores are locked instructions too.
            return matches!(event, Event::Update(_));
        };
        let units = first
            .run
            .frames
            .iter()
            .map(|it| Rc::clone(&it.routine.unit))
            .chain(world.binary.units());
        let known = { units }.find_map(|unit| {
            let id = call.target.names.iter().find_map(|it| unit.find(it))?;
            Some((unit, id))
        });
        let Some((unit, id)) = known.filter(|_| call.site.kind == SiteKind::Call) else {
            return false;
        };
        if unit.is_constant(id) && unit.takes_nothing(id) {
            let until = (
                call.site.end().wrapping_add(world.load_bias),
                stack_pointer(world.machine),
            );
            self.segment.early_call = Some((until, unit.name_of(id).to_owned()));
        }
        // The optimiser has moved it out of a loop, or down to where its result is used.
        world
            .binary
            .callee(&unit, id)
            .map_or(unit.is_pure(id), |it| it.unit.is_pure(it.function))
    }

    fn call(
        &mut self,
        guide: &mut Guide,
        policy: &mut Policy,
        mut run: Run,
        call: PendingCall,
        machine: &MachineCall,
    ) -> Progress {
        let world = guide.world;
        let pairing = Pairing::new(&world, &run, &call, machine);
        let (pointers, is_kept) = (pairing.pointers(), pairing.keeps_result());
        if let (Some(Allocator::Free(size)), Some(freed)) =
            (Allocator::named(&call.decision.name), pointers.first())
        {
            let size_bytes = size
                .and_then(|it| call.arguments[it].known())
                .map_or(USUAL_ALLOCATION_BYTES, |it| it as u64);
            run.memory.discard(
                freed.source..freed.source.saturating_add(size_bytes),
                size.is_some(),
            );
        }
        let has_unknowns = run.gap.is_some();
        let mut unplaced =
            run.memory
                .before_call(&world, &pointers, &self.frame(&world), has_unknowns);
        unplaced.retain(|it| {
            run.memory.holds(it.source)
                && (it.access == Access::Write || run.memory.leads_further(&world, it.source))
        });
        let is_unclear = !unplaced.is_empty() || !is_kept && pairing.call().is_result_used;
        let nested = pairing.callee.clone().filter(|(code, _, convention)| {
            let is_needed = policy.roots.contains(&code.entry) && !convention.is_complete();
            self.activations.len() < MAX_NESTED
                && (is_needed || is_unclear && !policy.too_costly.contains(&code.entry))
        });
        let stack = machine.stack(&world);
        let is_tail_call = machine.site.kind == SiteKind::TailCall;
        let return_address = match is_tail_call {
            true => {
                read_argument(world.machine, dbgkeep_repair::Slot::Stack(0), stack - 8).unwrap_or(0)
            }
            false => machine.site.end().wrapping_add(world.load_bias),
        };
        let inner = nested.map(|it| (it, run.clone()));
        if !unplaced.is_empty() {
            run.unknown(|| Gap::Call(call.decision.name.clone()));
        }
        run.memory.doubt(&world, &pointers, &unplaced);
        let (arguments, allowance) = (call.arguments.clone(), self.innermost().allowance);
        let waiting = Box::new(Waiting {
            run,
            until: (return_address, stack),
            awaited: Awaited::Result { call, is_kept },
        });
        self.activations
            .last_mut()
            .expect("a shadow has an activation")
            .has_left = is_tail_call;
        let Some(((code, routine, _), mut run)) = inner else {
            self.state = State::Waiting(waiting);
            return Progress::Following;
        };
        let allowance = (!policy.roots.contains(&code.entry))
            .then(|| allowance.unwrap_or((run.steps + SPARE_STEPS, SPARE_STOPS)));
        self.activations.push(Activation {
            code: Rc::clone(&code),
            canonical_address: stack,
            has_left: false,
            landings: Vec::new(),
            fallback: Some(waiting),
            allowance,
        });
        run.memory.end_call();
        match run.enter(
            &world,
            routine,
            arguments,
            Some(Context::FUNCTION),
            Some(code),
        ) {
            Ok(()) => self.run_on(guide, policy, run),
            Err(_) => Progress::Lost(Loss::Unsupported, 0),
        }
    }

    /// The part of the stack that the followed functions have.
    fn frame(&self, world: &World) -> Range<u64> {
        stack_pointer(world.machine).saturating_sub(RED_ZONE_BYTES)
            ..self.activations[0].canonical_address
    }

    /// At a landmark that passes nothing.
    fn settle(&self, world: &World, run: &mut Run) {
        let has_unknowns = run.gap.is_some();
        run.memory
            .before_call(world, &[], &self.frame(world), has_unknowns);
        run.memory.end_call();
    }

    /// Starts a segment.
    fn run_on(&mut self, guide: &mut Guide, policy: &Policy, run: Run) -> Progress {
        self.segment = Segment {
            start: (policy.keeps_history || !guide.world.is_alone).then(|| run.clone()),
            is_stepped: true,
            generation: policy.generation,
            ..Segment::default()
        };
        let steps = self
            .innermost()
            .allowance
            .map_or(MAX_STEPS, |it| it.0.saturating_sub(run.steps));
        let branches = run_ahead(guide, Branch::new(run), steps, true);
        let stuck = branches.iter().find_map(|it| match &it.pause {
            Pause::Stuck(loss) => Some(loss.clone()),
            _ => None,
        });
        let Some(loss) = stuck else {
            self.state = State::Ahead(branches);
            return Progress::Following;
        };
        let hits = certain_hits(&branches);
        let count = hits.len();
        guide.report_hits(hits);
        Progress::Lost(loss, count)
    }
}

fn own_arguments(
    world: &World,
    run: &mut Run,
    code: &Code,
    routine: &Routine,
    stack: u64,
) -> Vec<Val> {
    let (module, convention) = (routine.module(), world.binary.convention(code, routine));
    let (Some(body), Some(function)) = (
        module.body(routine.function),
        module.global(routine.function).as_function(),
    ) else {
        return Vec::new();
    };
    let argument = |(index, argument): (usize, dbgkeep_ir::ArgId)| {
        let bits = match convention.as_ref().map(|it| it.arguments[index]) {
            Some(Passed::In(slot)) => read_argument(world.machine, slot, stack),
            Some(Passed::Constant(value)) => Some(value),
            // Any object will do for a result.
            _ => match module.find_attribute(function.attributes.parameter(index), "sret") {
                Some(&Attribute::Type(_, ty)) => (module.layout_of(ty)).and_then(|it| {
                    run.memory
                        .heap
                        .allocate(it.alloc_bytes, it.align.bytes(), Byte::UNASSIGNED)
                }),
                _ => None,
            },
        };
        let size_bits = dbgkeep_diff::compute::width(module, body.type_of(module, argument.into()));
        match bits.zip(size_bits) {
            Some((bits, size_bits @ ..=64)) => Val::masked(bits.into(), 0, size_bits),
            _ => run.unknown(|| Gap::Argument),
        }
    };
    body.arguments().enumerate().map(argument).collect()
}

/// `None` if the thread stays in the function, or calls one that is no landmark.
fn event_at<'a>(world: &World, code: &'a Code, site: &'a Site) -> Option<Event<'a>> {
    let destination = match site.kind {
        SiteKind::Return => return Some(Event::Return),
        SiteKind::Atomic if world.is_alone => return None,
        SiteKind::Atomic => {
            return site
                .memory_operand(world.machine, world.load_bias)
                .map(Event::Update);
        }
        SiteKind::Call | SiteKind::TailCall => site.destination(world.machine, world.load_bias)?,
    };
    let (is_tail_call, in_file) = (
        site.kind == SiteKind::TailCall,
        destination.wrapping_sub(world.load_bias),
    );
    let target = site.target.clone().unwrap_or_else(|| {
        (world.binary.symbols).running_target(
            destination,
            code.mentioned(),
            (world.machine, world.load_bias),
        )
    });
    match () {
        _ if is_tail_call && code.contains(in_file) && in_file != code.entry => None,
        _ if target.is_modelled() => is_tail_call.then_some(Event::Return),
        _ if target.is_named("_Unwind_Resume") => Some(Event::Resume),
        _ => Some(Event::Call(MachineCall {
            code,
            site,
            target,
            destination,
        })),
    }
}

/// What the program has at the address of the atomic update that is next.
fn operand_in_memory(world: &World, run: &Run, address: u64) -> Option<u128> {
    let Action::Update { ty, .. } = run.top().current().action else {
        return None;
    };
    let (size_bytes, mut bytes) = (
        run.top().routine.module().layout_of(ty)?.store_bytes,
        [0; 16],
    );
    (world
        .machine
        .read_memory(address, bytes.get_mut(..size_bytes as usize)?))
    .then_some(u128::from_le_bytes(bytes))
}

/// What an atomic instruction has found in memory. `None` if the code will try again.
fn found_by_update(
    world: &World,
    run: &mut Run,
    site: &Site,
    address: u64,
    before: Option<u128>,
) -> Option<Val> {
    let routine = Rc::clone(&run.top().routine);
    let Action::Update { op, ty, operands } = &routine.steps[run.top().step].action else {
        return None;
    };
    let size_bits = dbgkeep_diff::compute::width(routine.module(), *ty).unwrap_or(128);
    Some(match (site.update(world.machine), *op) {
        (Update::Failed(_), Op::AtomicRmw { .. }) => return None,
        (Update::Found(found) | Update::Failed(found), _) => {
            Val::masked(found.into(), 0, size_bits)
        }
        (Update::Blind, Op::AtomicRmw { operation, .. }) => {
            let given = run.value(world, &operands[1]);
            let expected = run
                .combine(world, &routine, operation, *ty, [before.into(), given])
                .ok();
            match expected.and_then(|it| it.known()) == operand_in_memory(world, run, address) {
                true => before.into(),
                false => run.unknown(|| Gap::Shared),
            }
        }
        (Update::Blind, _) => run.unknown(|| Gap::Shared),
    })
}

fn without_values(mut hit: Hit) -> Hit {
    for variable in &mut hit.frame.variables {
        variable.value = Err(Gap::Lost(Loss::Diverged(None)));
    }
    hit
}

fn divergence(branches: &[Branch], event: &Event) -> Loss {
    Loss::Diverged(branches.first().map(|first| {
        let outermost = first
            .run
            .frames
            .iter()
            .rfind(|it| it.is_machine)
            .unwrap_or(first.run.top());
        let location = outermost
            .current()
            .location
            .map(|it| outermost.routine.module().node(it));
        Box::new(Divergence {
            line: location
                .and_then(|it| it.inlined_frames().last())
                .map_or(0, |it| it.line()),
            source: if let Pause::Call(call) = &first.pause {
                call.decision.name.clone()
            } else {
                String::new()
            },
            code: if let Event::Call(call) = event {
                call.target.names.first().cloned().unwrap_or_default()
            } else {
                String::new()
            },
        })
    }))
}
