//! Runs one build and records its stops.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::rc::Rc;

use dbgkeep_dwarf::{Machine, MachineFrame, Reading, Scope};
use hashbrown::{HashMap, HashSet};

use super::Options;
use super::history::{Activation, Moment, Step};
use super::plan::{MAX_OUTER_FRAMES, Place, Plan, View, Watched};
use crate::tracer::{Ending, Error, Stop};

/// How many machine frames of the reference's stack are kept. It has one for each call that the
/// other build inlined or made a jump.
const MAX_REFERENCE_FRAMES: usize = 24;
const MAX_FILLED_BYTES: u64 = 1 << 20;
const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub enum Role<'p, 'a> {
    Tested,
    Reference {
        tested: &'p Plan<'a>,
        /// The byte that new stack frames and heap blocks are filled with.
        filler: u8,
        until_hit: Option<usize>,
    },
}

pub struct Recording<'p, 'a> {
    pub plan: &'p Plan<'a>,
    pub hits: Vec<Hit<'a>>,
    pub activations: Vec<Activation<'a>>,
    /// For each line that used up its stops, how many hits had been recorded by then.
    pub retired: HashMap<Place, usize>,
    pub hit_counts: HashMap<u64, u32>,
    pub ending: Ending,
}

/// One stop of the program.
pub struct Hit<'a> {
    pub address: u64,
    /// Which hit of this address it is, counted from 1.
    pub number: u32,
    /// The backtrace, innermost first.
    pub stack: Vec<Rc<View<'a>>>,
    /// Whether `stack` reaches the frame that was called from outside the program.
    pub is_stack_whole: bool,
    /// How many frames the first is inlined into.
    pub inline_depth: usize,
    /// For the first frames of `stack`: the activation, and the step in it.
    steps: Vec<(usize, usize)>,
}

/// A machine frame that has not been seen to return.
#[derive(Default)]
struct LiveFrame {
    function: u64,
    /// The activation of each of its source-level frames.
    activations: HashMap<u64, usize>,
    is_seen_from_start: bool,
}

struct Recorder<'p, 'a> {
    recording: Recording<'p, 'a>,
    role: Role<'p, 'a>,
    budget: u32,
    stops_by_line: HashMap<Place, u32>,
    /// Functions some of whose lines no longer stop.
    thinned: HashSet<u32>,
    /// For each function entry that still stops: the calls so far, and the bytes to fill.
    entries: HashMap<u64, (u32, Option<u64>)>,
    /// By canonical frame address.
    live: BTreeMap<u64, LiveFrame>,
    /// Most values are the same as at the last stop, and share their memory with that one.
    last_values: HashMap<u64, Rc<Reading>>,
}

impl<'p, 'a> Recording<'p, 'a> {
    pub fn make(
        plan: &'p Plan<'a>,
        role: Role<'p, 'a>,
        options: &Options,
        mut progress: impl FnMut(usize),
    ) -> Result<Self, Error> {
        let mut recorder = Recorder::new(plan, role, options.stops_per_line.get());
        let mut launch = options.launch.clone();
        let (heap_filler, last_hit) = match role {
            Role::Tested => (0xa5, None),
            Role::Reference {
                filler, until_hit, ..
            } => (filler, until_hit),
        };
        // glibc fills new heap blocks with the complement of this byte.
        let perturb = ("MALLOC_PERTURB_".into(), format!("{heap_filler:#x}").into());
        launch.environment.push(perturb);
        let entries: Vec<u64> = recorder.entries.keys().copied().collect();
        let addresses = plan.sites.keys().copied().chain(entries);
        recorder.recording.ending = plan.program.trace(&launch, addresses, |stop| {
            recorder.on_stop(stop);
            progress(recorder.recording.hits.len());
            match last_hit == Some(recorder.recording.hits.len()) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        Ok(recorder.recording)
    }

    /// A frame of a hit, if its variables were read.
    pub fn moment(&self, hit: usize, frame: usize) -> Option<Moment<'_, 'a>> {
        let &(activation, index) = self.hits[hit].steps.get(frame)?;
        Some(Moment {
            activation: &self.activations[activation],
            index,
        })
    }
}

impl<'p, 'a> Recorder<'p, 'a> {
    fn new(plan: &'p Plan<'a>, role: Role<'p, 'a>, budget: u32) -> Self {
        let is_reference = matches!(role, Role::Reference { .. });
        let entries = plan.functions.keys().filter(|_| is_reference);
        Self {
            recording: Recording {
                plan,
                hits: Vec::new(),
                activations: Vec::new(),
                retired: HashMap::new(),
                hit_counts: HashMap::new(),
                ending: Ending::Abandoned,
            },
            role,
            budget,
            stops_by_line: HashMap::new(),
            thinned: HashSet::new(),
            entries: entries.map(|&entry| (entry, (0, None))).collect(),
            live: BTreeMap::new(),
            last_values: HashMap::new(),
        }
    }

    fn on_stop(&mut self, stop: &Stop) {
        let (plan, address) = (self.recording.plan, stop.address());
        self.fill_new_frame(stop);
        let Some(&place) = plan.sites.get(&address) else {
            return;
        };
        self.record(stop, place);
        let stops = self.stops_by_line.entry(place).or_default();
        *stops += 1;
        if *stops == self.budget {
            (plan.addresses[&place].iter()).for_each(|&at| stop.remove_breakpoint(at));
            (self.recording.retired).insert(place, self.recording.hits.len());
            self.thinned.insert(place.function);
        }
    }

    /// At a function's entry, overwrites the dead stack that is about to become its frame.
    fn fill_new_frame(&mut self, stop: &Stop) {
        let (plan, address) = (self.recording.plan, stop.address());
        let (Role::Reference { filler, .. }, Some((calls, size_bytes))) =
            (self.role, self.entries.get_mut(&address))
        else {
            return;
        };
        let size = *size_bytes.get_or_insert_with(|| frame_bytes(plan, plan.functions[&address]));
        let (mut end, bottom) = (
            stop.stack_pointer(),
            stop.stack_pointer().saturating_sub(size),
        );
        // Downwards a page at a time, since the stack may not have grown this far yet.
        while end > bottom {
            let start = ((end - 1) / PAGE_BYTES * PAGE_BYTES).max(bottom);
            if !stop.write_memory(start, &vec![filler; (end - start) as usize]) {
                break;
            }
            end = start;
        }
        *calls += 1;
        if *calls == self.budget && !plan.sites.contains_key(&address) {
            stop.remove_breakpoint(address);
        }
    }

    fn record(&mut self, stop: &Stop, place: Place) {
        let (plan, address) = (self.recording.plan, stop.address());
        let inline_depth = plan.views(address).len() - 1;
        let (outer_frames, machine_frames) = match self.role {
            Role::Tested => (inline_depth, 2),
            Role::Reference { tested, .. } => {
                let depth = tested.inline_depths.get(&place).copied().unwrap_or(0);
                (depth.min(MAX_OUTER_FRAMES), MAX_REFERENCE_FRAMES)
            }
        };
        let number = self.recording.hit_counts.entry(address).or_default();
        *number += 1;
        let mut hit = Hit {
            address,
            number: *number,
            stack: Vec::new(),
            is_stack_whole: false,
            inline_depth,
            steps: Vec::new(),
        };
        let innermost = MachineFrame::innermost(&plan.program.info, stop);
        self.forget_returned_frames(&innermost);
        let frames = std::iter::successors(Some(innermost), MachineFrame::caller);
        for machine in frames.take(machine_frames) {
            let views = plan.views(machine.address());
            if views.is_empty() {
                hit.is_stack_whole = true;
                break;
            }
            for view in views.iter() {
                if hit.stack.len() <= outer_frames {
                    hit.steps
                        .push(self.add_step(&machine, view, hit.stack.len()));
                }
                hit.stack.push(Rc::clone(view));
            }
        }
        self.recording.hits.push(hit);
    }

    fn forget_returned_frames(&mut self, innermost: &MachineFrame) {
        let canonical = innermost.canonical_address().unwrap_or(0);
        while let Some(deeper) = (self.live.first_entry()).filter(|at| *at.key() < canonical) {
            deeper.remove();
        }
        let plan = self.recording.plan;
        if plan.bodies.contains(&innermost.address()) {
            let function = plan.views(innermost.address())[0].frame.function;
            let fresh = LiveFrame {
                function: function.machine_function().id(),
                activations: HashMap::new(),
                is_seen_from_start: true,
            };
            self.live.insert(canonical, fresh);
        }
    }

    fn activation(&mut self, machine: &MachineFrame, scope: Scope) -> usize {
        let function = scope.machine_function().id();
        let live = (self.live.entry(machine.canonical_address().unwrap_or(0))).or_default();
        if live.function != function {
            *live = LiveFrame {
                function,
                ..LiveFrame::default()
            };
        }
        let all = &mut self.recording.activations;
        *live.activations.entry(scope.id()).or_insert_with(|| {
            all.push(Activation::new(live.is_seen_from_start));
            all.len() - 1
        })
    }

    fn add_step(
        &mut self,
        machine: &MachineFrame,
        view: &Rc<View<'a>>,
        depth: usize,
    ) -> (usize, usize) {
        let activation = self.activation(machine, view.frame.function);
        let watched = match depth <= MAX_OUTER_FRAMES {
            true => self.recording.plan.watch(view),
            false => &[],
        };
        let last_values = &mut self.last_values;
        let mut read = |watched: &Watched| read(machine, watched, last_values);
        let mut values: Vec<_> = watched.iter().map(&mut read).collect();
        // What a block's last line did to its variables shows only after they have left scope.
        if let (Role::Reference { .. }, Some(last)) = (
            self.role,
            self.recording.activations[activation].steps.last(),
        ) && last.view.frame.block.id() != view.frame.block.id()
        {
            let is_gone = |old: &&Watched| !watched.iter().any(|at| at.source.id == old.source.id);
            values.extend(last.view.watched().iter().filter(is_gone).map(&mut read));
        }
        let step = Step {
            view: Rc::clone(view),
            hit: self.recording.hits.len(),
            depth,
            values,
            has_gaps_before: self.thinned.contains(&view.place.function),
            visit: 0,
        };
        (
            activation,
            self.recording.activations[activation].push(step),
        )
    }
}

fn read(
    machine: &MachineFrame,
    watched: &Watched,
    last_values: &mut HashMap<u64, Rc<Reading>>,
) -> (u64, Rc<Reading>) {
    let source = &watched.source;
    let reading = match watched.location {
        Some(location) if source.size_bytes > 0 => machine.read(location, source.size_bytes),
        _ => Reading::OptimizedOut,
    };
    let last = (last_values.entry(source.id)).or_insert_with(|| Rc::new(Reading::OptimizedOut));
    if **last != reading {
        *last = Rc::new(reading);
    }
    (source.id, Rc::clone(last))
}

/// Enough to cover a function's variables, and no more than its frame will take:
/// what lies beyond a small stack may be in use.
fn frame_bytes(plan: &Plan, function: Scope) -> u64 {
    const SAVED_REGISTER_BYTES: u64 = 16;
    let body = function.body_address().unwrap_or(0);
    let variables = function.descendants().flat_map(Scope::variables);
    let extents = variables.filter_map(|variable| {
        let offset = variable.location_at(body)?.frame_offset()?;
        let above = if offset < 0 {
            0
        } else {
            variable.ty()?.size_bytes()?
        };
        Some(offset.unsigned_abs().saturating_add(above))
    });
    let unwound = plan.program.info.frame_size_bytes(body);
    let largest = extents.chain(unwound).max().unwrap_or(0);
    largest.min(MAX_FILLED_BYTES) + SAVED_REGISTER_BYTES
}
