//! Sets the breakpoints of one run, and reads frames at its stops.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::Rc;

use dbgkeep_dwarf::{Debugger, MachineFrame, is_standard_library};
use hashbrown::{HashMap, HashSet};

use super::budget::{Budgets, Cutoff, Purpose, Time};
use super::chain::Chains;
use super::history::{Activation, Step};
use super::recording::{Backtrace, Hit, Recording, StopKind, Thread};
use super::snapshot::{Context, Reader, Region, Snapshot, Value};
use super::stack::Stacks;
use crate::tracer::{Breakpoints, CodeAddress, Module, Observer, Origin, Run, Stop, ThreadId};
use crate::validate::plan::{CalleeId, FileId, FunctionId, Place, Plan, View, Watched};
use crate::validate::result::Subject;

mod calls;

/// How many frames around an inlined one have their variables compared at a stop on a line.
const MAX_OUTER_FRAMES: usize = 3;
/// How many machine frames of the reference's stack are kept there. It has one for each call that
/// the other build inlined or made a jump.
const MAX_REFERENCE_FRAMES: usize = 24;
/// The reference also enters a function for the calls that the tested build inlined.
const REFERENCE_ENTRIES_PER_STOP: u32 = 8;

#[derive(Clone, Copy)]
pub enum Role<'r, 'a> {
    Tested(Debugger),
    Reference(Reference<'r, 'a>),
}

#[derive(Clone, Copy)]
pub struct Reference<'r, 'a> {
    pub tested: &'r Plan<'a>,
    /// The byte that new stack frames and heap blocks are filled with.
    pub filler: u8,
    /// The run ends after this many stops on lines.
    pub last_hit: Option<usize>,
    /// Lines at every instruction of which it stops once, to learn whether they run at all.
    pub probes: &'r HashSet<(FileId, u32)>,
}

pub struct Recorder<'r, 'a> {
    plan: &'r mut Plan<'a>,
    chains: &'r mut Chains,
    role: Role<'r, 'a>,
    budget: u32,
    progress: &'r mut dyn FnMut(usize),
    budgets: Budgets,
    stacks: Stacks,
    reader: Reader,
    threads: Vec<Thread<'a>>,
    live: Vec<Live>,
    callees: HashMap<CodeAddress, CalleeId>,
    lines: HashSet<(FileId, u32)>,
    hit_count: usize,
}

/// What is kept about a thread while it runs.
#[derive(Default)]
struct Live {
    /// The machine frames that have not been seen to return, by canonical frame address.
    frames: BTreeMap<u64, LiveFrame>,
    /// The recorded calls that began them, with the entry of the callee.
    calls: BTreeMap<u64, (usize, CodeAddress)>,
    /// How often it has stopped at each address, for whatever purpose.
    stop_counts: HashMap<CodeAddress, u32>,
    call_counts: HashMap<CodeAddress, u32>,
}

#[derive(Default)]
struct LiveFrame {
    function: u64,
    /// The activation of each of its source-level frames.
    activations: HashMap<u64, usize>,
    is_seen_from_start: bool,
}

impl<'a> Observer<'a> for Recorder<'_, 'a> {
    fn module_loaded(&mut self, module: Module<'a>, breakpoints: &Breakpoints) {
        if let Origin::System = module.origin {
            return self.stop_at_imports(module, breakpoints);
        }
        if !matches!(module.origin, Origin::Described) || self.is_shared_with_tested(module) {
            return;
        }
        self.plan.add_module(module);
        let (own, budget) = (&self.plan.modules[&module.id], self.budget);
        let mut add = |purpose, address, limit| {
            (self.budgets).add(purpose, module.at(address), limit, breakpoints);
        };
        for (&address, &place) in &own.sites {
            add(Purpose::Line(place), address, budget);
        }
        if let Role::Reference(Reference { probes, .. }) = self.role {
            for &entry in own.functions.keys() {
                add(Purpose::Fill(module.at(entry)), entry, budget);
            }
            for row in (module.info).rows_of(|it| !probes.is_empty() && !is_standard_library(it)) {
                let (file, line) = (self.plan.names.file(row.position.file), row.position.line);
                if probes.contains(&(file, line)) {
                    add(Purpose::Probe(file, line), row.address, 1);
                }
            }
        }
        self.stop_at_entries(module, breakpoints);
    }

    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'a>) -> ControlFlow<()> {
        let (thread, code) = (stop.thread(), stop.code());
        self.add_threads(thread.index() + 1);
        self.stacks.note_stop(stop);
        let count = self.live[thread.index()]
            .stop_counts
            .entry(code)
            .or_default();
        *count += 1;
        let kind = StopKind::Breakpoint(code, *count);
        for purpose in self.budgets.charge(thread, code, stop.breakpoints) {
            match (purpose, self.role) {
                (Purpose::Fill(entry), Role::Reference(Reference { filler, .. })) => {
                    let own = &self.plan.modules[&entry.module];
                    (self.stacks).fill(
                        stop,
                        own.module.info,
                        own.functions[&entry.address],
                        filler,
                    );
                }
                (Purpose::Fill(_), Role::Tested(_)) => {}
                (Purpose::Call(_), _) => self.record_entry(stop, kind),
                (Purpose::Line(place), _) => self.record_line(stop, kind, place),
                (Purpose::Probe(file, line), _) => {
                    self.lines.insert((file, line));
                    self.budgets.close(purpose, stop.breakpoints);
                }
            }
        }
        (self.progress)(self.hit_count);
        match self.role {
            Role::Reference(it) if it.last_hit == Some(self.hit_count) => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    }

    fn crashed(&mut self, stop: &Stop<'_, 'a>, _signal: &'static str) {
        self.add_threads(stop.thread().index() + 1);
        self.record_crash(stop);
    }

    fn thread_exited(&mut self, thread: ThreadId) {
        self.budgets.note_exit(thread);
        self.stacks.note_exit(thread);
        if let Some(live) = self.live.get_mut(thread.index()) {
            *live = Live::default();
        }
    }

    fn turn_changed(&mut self, thread: Option<ThreadId>, breakpoints: &Breakpoints) {
        self.budgets.change_turn(thread, breakpoints);
    }
}

impl<'r, 'a> Recorder<'r, 'a> {
    pub fn new(
        plan: &'r mut Plan<'a>,
        chains: &'r mut Chains,
        role: Role<'r, 'a>,
        budget: u32,
        progress: &'r mut dyn FnMut(usize),
    ) -> Self {
        Self {
            plan,
            chains,
            role,
            budget,
            progress,
            budgets: Budgets::default(),
            stacks: Stacks::default(),
            reader: Reader::new(),
            threads: Vec::new(),
            live: Vec::new(),
            callees: HashMap::new(),
            lines: HashSet::new(),
            hit_count: 0,
        }
    }

    pub fn finish(mut self, run: Run<'a>) -> Recording<'a> {
        self.add_threads(run.parents.len());
        // When each function first had a line that no longer stopped, in one thread or in all.
        let mut gaps: HashMap<(Option<usize>, FunctionId), Time> = HashMap::new();
        for (purpose, cutoff) in self.budgets.cutoffs() {
            let (thread, time) = match cutoff {
                Cutoff::Thread(thread, time) => (Some(thread.index()), time),
                Cutoff::AllThreads(time) => (None, time),
            };
            if let Purpose::Line(place) = purpose {
                let first = gaps.entry((thread, place.function)).or_insert(time);
                *first = time.min(*first);
            }
            match (purpose, thread.map(|index| &mut self.threads[index])) {
                (Purpose::Line(place), Some(thread)) => {
                    let hits = (thread.hits).partition_point(|hit| hit.backtrace.time <= time);
                    thread.retired.insert(place, hits);
                }
                (Purpose::Call(entry), Some(thread)) => _ = thread.retired_entries.insert(entry),
                _ => {}
            }
        }
        for (index, thread) in self.threads.iter_mut().enumerate() {
            mark_gaps(thread, |view, time| {
                let keys = [Some(index), None].map(|thread| (thread, view.place.function));
                (keys.iter()).any(|key| gaps.get(key).is_some_and(|&first| first < time))
            });
        }
        Recording {
            run,
            threads: self.threads,
            lines: self.lines,
        }
    }

    /// A library that both builds load from one file cannot be its own reference.
    fn is_shared_with_tested(&self, module: Module) -> bool {
        let Role::Reference(Reference { tested, .. }) = self.role else {
            return false;
        };
        tested.program.path != self.plan.program.path
            && (tested.modules.values()).any(|other| other.module.path == module.path)
    }

    fn add_threads(&mut self, count: usize) {
        if self.threads.len() < count {
            self.threads.resize_with(count, Thread::default);
            self.live.resize_with(count, Live::default);
        }
    }

    fn innermost<'s>(&self, stop: &'s Stop) -> MachineFrame<'s> {
        match self.role {
            Role::Tested(debugger) => stop.frame().shown_by(debugger),
            Role::Reference(_) => stop.frame().strict(),
        }
    }

    fn record_line(&mut self, stop: &Stop<'_, 'a>, kind: StopKind, place: Place) {
        let (innermost, index) = (self.innermost(stop), stop.thread().index());
        let own = (self.plan).views(stop.module_of(&innermost), innermost.address());
        let inline_depth = own.len() - 1;
        let (outer_frames, machine_frames) = match self.role {
            Role::Tested(_) => (inline_depth, 2),
            Role::Reference(Reference { tested, .. }) => {
                let depth = tested.inline_depths.get(&place).copied().unwrap_or(0);
                (depth.min(MAX_OUTER_FRAMES), MAX_REFERENCE_FRAMES)
            }
        };
        self.forget_returned_frames(index, &innermost, &own[0]);
        let (mut stack, mut steps, mut is_stack_whole) = (Vec::new(), Vec::new(), false);
        let frames = std::iter::successors(Some(innermost.clone()), MachineFrame::caller);
        for machine in frames.take(machine_frames) {
            let views = self.plan.views(stop.module_of(&machine), machine.address());
            if views.is_empty() {
                is_stack_whole = true;
                break;
            }
            for view in views.iter() {
                if stack.len() <= outer_frames {
                    steps.push(self.add_step(stop, &machine, view, stack.len()));
                }
                stack.push(Rc::clone(view));
            }
        }
        stack.shrink_to_fit();
        let thread = &mut self.threads[index];
        *thread.hit_counts.entry(kind.code()).or_default() += 1;
        thread.hits.push(Hit {
            backtrace: Backtrace {
                stop: kind,
                time: self.budgets.now,
                hidden: Vec::new(),
                module: own[0].module,
                stack,
            },
            is_stack_whole,
            inline_depth,
            steps: steps.into(),
        });
        self.lines.insert((own[0].file, place.line));
        self.hit_count += 1;
        self.record_clobbered(stop, &innermost);
    }

    fn forget_returned_frames(&mut self, thread: usize, innermost: &MachineFrame, view: &View) {
        let canonical = innermost.canonical_address().unwrap_or(0);
        let live = &mut self.live[thread].frames;
        while let Some(deeper) = live.first_entry().filter(|at| *at.key() < canonical) {
            deeper.remove();
        }
        if (self.plan.modules[&view.module.id].bodies).contains(&view.address) {
            let fresh = LiveFrame {
                function: view.frame.function.machine_function().id(),
                activations: HashMap::new(),
                is_seen_from_start: true,
            };
            live.insert(canonical, fresh);
        }
    }

    fn activation(&mut self, thread: usize, machine: &MachineFrame, view: &View) -> usize {
        let scope = view.frame.function;
        let function = scope.machine_function().id();
        let canonical = machine.canonical_address().unwrap_or(0);
        let live = self.live[thread].frames.entry(canonical).or_default();
        if live.function != function {
            *live = LiveFrame {
                function,
                ..LiveFrame::default()
            };
        }
        let all = &mut self.threads[thread].activations;
        *live.activations.entry(scope.id()).or_insert_with(|| {
            all.push(Activation::new(live.is_seen_from_start));
            all.len() - 1
        })
    }

    fn add_step(
        &mut self,
        stop: &Stop,
        machine: &MachineFrame,
        view: &Rc<View<'a>>,
        depth: usize,
    ) -> (usize, usize) {
        let thread = stop.thread().index();
        let activation = self.activation(thread, machine, view);
        let mut snapshot = self.snapshot(stop, machine, view, |_| depth <= MAX_OUTER_FRAMES);
        // What a block's last line did to its variables shows only after they have left scope.
        let last = self.threads[thread].activations[activation].steps.last();
        if let (Role::Reference(_), Some(last)) = (self.role, last.map(|it| Rc::clone(&it.view)))
            && last.frame.block.id() != view.frame.block.id()
        {
            let departed = (last.watched().iter()).filter(|old| {
                old.source.subject() != Subject::Global && view.find(&old.source).is_none()
            });
            let read = |old: &Watched| (old.source.id, self.read(stop, machine, old));
            snapshot.departed = departed.map(read).collect();
        }
        let thread = &mut self.threads[thread];
        let step = Step {
            snapshot,
            hit: thread.hits.len(),
            depth,
            has_gaps_before: false,
            visit: 0,
        };
        (activation, thread.activations[activation].push(step))
    }

    fn snapshot(
        &mut self,
        stop: &Stop,
        machine: &MachineFrame,
        view: &Rc<View<'a>>,
        is_wanted: impl Fn(&Watched) -> bool,
    ) -> Snapshot<'a> {
        let tested = match self.role {
            Role::Tested(_) => None,
            Role::Reference(reference) => Some(reference.tested),
        };
        let watched = self.plan.watch(view, tested).iter();
        let read = |watched| match is_wanted(watched) {
            true => self.read(stop, machine, watched),
            false => self.reader.nothing(),
        };
        Snapshot {
            view: Rc::clone(view),
            values: watched.map(read).collect(),
            departed: Box::default(),
        }
    }

    fn read(&mut self, stop: &Stop, frame: &MachineFrame, watched: &Watched) -> Rc<Value> {
        let region_of = |address| match self.role {
            Role::Tested(_) => Region::Heap,
            Role::Reference(_) => self.stacks.region_of(address, stop, &self.budgets),
        };
        let context = Context {
            thread: stop,
            frame,
            region_of: &region_of,
        };
        self.reader.read(context, watched)
    }
}

/// `has_gaps` says whether some lines of a frame's function no longer stopped at a time.
fn mark_gaps(thread: &mut Thread, has_gaps: impl Fn(&View, Time) -> bool) {
    for activation in &mut thread.activations {
        activation.close();
        for step in &mut activation.steps {
            step.has_gaps_before = has_gaps(&step.view, thread.hits[step.hit].backtrace.time);
        }
    }
    for call in &mut thread.calls {
        for frame in call.frames.iter_mut().flatten() {
            (frame.history).take_if(|_| has_gaps(&frame.snapshot.view, call.backtrace.time));
        }
    }
}
