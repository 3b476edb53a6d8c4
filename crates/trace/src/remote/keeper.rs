//! Follows the functions that have breakpoints, and fills the mailboxes of their frames.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use dbgkeep_dwarf::MachineFrame;
use dbgkeep_shadow::{Binary, Follower, Listener, Plan, PlanError, Query, Report, is_synthetic};
use hashbrown::{HashMap, HashSet};

use super::mailbox::{frame_key, is_mailbox, variable_key};
use crate::tracer::{Breakpoints, Debuggee, Module, ModuleId, Observer, Stop, ThreadId};

/// Kept values lie from here on, where no program has memory.
const VALUES_START: u64 = 0xc0de << 48;

/// What a debugger's user should know.
#[derive(Debug)]
pub enum Note {
    /// This function makes calls in a loop, and each costs two hidden stops.
    Looping(String),
    /// The source of this function has run for seconds without a call.
    Slow(String),
    /// With what the build said.
    NoSource(String),
    /// These functions are followed from their next calls on.
    Keeping(Vec<String>),
}

/// Puts a note into words.
pub trait Voice {
    fn sentence(&self, note: &Note) -> String;
}

/// What lasts from one run to the next.
pub struct Keeper<'p> {
    binary: &'p Binary<'p>,
    module: Module<'p>,
    /// The functions that a user has asked for by name.
    kept: BTreeSet<u64>,
    told: HashSet<String>,
    pub notes: Vec<Note>,
    is_interrupted: &'p AtomicBool,
    run: Option<Following<'p>>,
}

struct Following<'p> {
    follower: Follower<'p>,
    load_bias: u64,
    /// The addresses that the plan was made for.
    planned: Option<(BTreeSet<u64>, BTreeSet<u64>)>,
    /// The rest holds until the program goes on. By its key, each frame's thread and number.
    frames: Option<HashMap<u64, (libc::pid_t, usize)>>,
    opened: HashSet<u64>,
    mailboxes: HashMap<u64, u64>,
    values: Vec<u8>,
}

/// The keeper, as the tracer sees it.
pub struct Hidden<'k, 'p>(pub &'k RefCell<Keeper<'p>>);

struct Notes<'a>(&'a mut Vec<Note>, &'a AtomicBool);

impl<'p> Keeper<'p> {
    pub fn new(binary: &'p Binary<'p>, module: Module<'p>, is_interrupted: &'p AtomicBool) -> Self {
        Self {
            binary,
            module,
            kept: BTreeSet::new(),
            told: HashSet::new(),
            notes: Vec::new(),
            is_interrupted,
            run: None,
        }
    }

    /// Follows the functions of a thread's frames from now on, and in later runs.
    pub fn keep_frames(&mut self, stop: &Stop) -> Note {
        let mut plan = Plan::default();
        for frame in stop
            .stack()
            .iter()
            .filter(|it| stop.module_of(it).id == ModuleId::EXECUTABLE)
        {
            plan.add_address(self.binary, frame.address()).ok();
        }
        self.kept.extend(&plan.functions);
        let functions = plan
            .functions
            .iter()
            .filter_map(|&it| self.module.info.function_at(it));
        Note::Keeping(
            functions
                .map(|it| it.qualified_name().into_owned())
                .collect(),
        )
    }

    /// Makes ready for the program to go on. `stepping` is the thread that makes one step, if one does.
    pub fn prepare(
        &mut self,
        debuggee: &Debuggee,
        current: libc::pid_t,
        stepping: Option<libc::pid_t>,
    ) {
        let (Some(run), Some(stop)) = (&mut self.run, debuggee.stop(current)) else {
            return;
        };
        (run.frames, run.opened, run.mailboxes, run.values) = Default::default();
        let (info, load_bias) = (self.module.info, run.load_bias);
        let own = debuggee.breakpoints().map(|it| it.wrapping_sub(load_bias));
        let mut addresses: BTreeSet<_> = own.filter(|&it| info.function_at(it).is_some()).collect();
        if let Some((earlier, _)) = run.planned.as_ref().filter(|_| stepping.is_some()) {
            // A debugger lifts a breakpoint while it steps over it.
            addresses.extend(earlier);
        }
        // A step into a function goes on through it.
        let here = stop.loaded_address().wrapping_sub(load_bias);
        let is_at_entry = info.function_at(here).and_then(|it| it.entry_address()) == Some(here);
        addresses.extend(
            (is_at_entry && stepping.is_some() && self.binary.has_source_at(here)).then_some(here),
        );
        let wanted = (addresses, self.kept.clone());
        if run.planned.as_ref() != Some(&wanted) {
            let returns = std::cell::LazyCell::new(|| {
                stop.stack()
                    .iter()
                    .map(|it| it.address() + 1)
                    .collect::<HashSet<_>>()
            });
            let mut plan = Plan {
                functions: self.kept.clone(),
                ..Plan::default()
            };
            // `finish` and `next` stop in callers, which are not worth a compile.
            for &address in wanted
                .0
                .iter()
                .filter(|&it| self.binary.has_source_at(*it) || !returns.contains(it))
            {
                if let Err(PlanError::NoSource(reason)) = plan.add_address(self.binary, address)
                    && !info
                        .position_at(address)
                        .is_some_and(|it| dbgkeep_dwarf::is_standard_library(it.file))
                    && self.told.insert(reason.clone())
                {
                    self.notes.push(Note::NoSource(reason));
                }
            }
            let looping = plan.looping(self.binary).into_iter();
            self.notes.extend(
                looping
                    .filter(|it| self.told.insert(it.clone()))
                    .map(Note::Looping),
            );
            let is_followed = |it: &u64| {
                info.function_at(*it)
                    .and_then(|it| it.entry_address())
                    .is_some_and(|it| plan.functions.contains(&it))
            };
            run.follower.count_around(
                wanted.0.iter().copied().filter(is_followed),
                stop.breakpoints,
            );
            run.follower.follow(&plan, stop.breakpoints);
            run.planned = Some(wanted);
            let notes = &mut Notes(&mut self.notes, self.is_interrupted);
            for other in debuggee
                .threads()
                .into_iter()
                .filter_map(|it| debuggee.stop(it))
            {
                run.follower
                    .note_running(&other.for_shadows(), other.frame(), notes);
            }
            if is_at_entry {
                run.follower.arrive_again(&stop.for_shadows(), notes);
            }
        }
        for thread in debuggee
            .threads()
            .into_iter()
            .filter(|&it| Some(it) != stepping)
        {
            debuggee
                .thread_id(thread)
                .inspect(|it| run.follower.note_free_run(it.index()));
        }
    }

    pub fn note_change(&mut self) {
        if let Some(run) = &mut self.run {
            run.follower.note_change();
            (run.opened, run.mailboxes) = Default::default();
        }
    }

    /// `None` for an address that the program itself may have.
    pub fn read(
        &mut self,
        debuggee: &Debuggee,
        current: libc::pid_t,
        address: u64,
        count: usize,
    ) -> Option<Vec<u8>> {
        let addresses = address..address.saturating_add(count as u64);
        if is_mailbox(address) {
            let words = (address & !7..addresses.end)
                .step_by(8)
                .map(|it| self.mailbox(debuggee, it).unwrap_or(0));
            return Some(
                words
                    .flat_map(u64::to_le_bytes)
                    .skip(address as usize % 8)
                    .take(count)
                    .collect(),
            );
        }
        let run = self.run.as_mut()?;
        if address >> 48 == VALUES_START >> 48 {
            // lldb reads whole blocks.
            let rest = run
                .values
                .get((address - VALUES_START) as usize..)
                .unwrap_or_default();
            return Some(
                rest.iter()
                    .copied()
                    .chain(std::iter::repeat(0))
                    .take(count)
                    .collect(),
            );
        }
        let stop = debuggee.stop(current).filter(|_| is_synthetic(address))?;
        Some(run.follower.read_synthetic(&stop.for_shadows(), addresses))
    }

    fn mailbox(&mut self, debuggee: &Debuggee, address: u64) -> Option<u64> {
        let run = self.run.as_mut()?;
        let frames = run.frames.get_or_insert_with(|| {
            let threads = debuggee
                .threads()
                .into_iter()
                .filter_map(|it| Some((it, debuggee.stop(it)?)));
            let each = threads.flat_map(|(task, stop)| {
                let keys: Vec<_> = stop
                    .stack()
                    .iter()
                    .map(|it| it.canonical_address().map(frame_key))
                    .collect();
                keys.into_iter()
                    .enumerate()
                    .filter_map(move |(number, key)| Some((key?, (task, number))))
            });
            each.collect()
        });
        let &(task, number) = frames.get(&frame_key(address))?;
        if run.opened.insert(frame_key(address)) {
            let stop = debuggee.stop(task)?;
            let stack = stop.stack();
            let ambiguous = ambiguous_keys(&stack[number]);
            for kept in run
                .follower
                .kept_values(
                    &stop.for_shadows(),
                    &stack,
                    number,
                    debuggee.has_faulted(task),
                )
                .ok()?
            {
                let key = variable_key(kept.name.as_bytes(), kept.declared_line, kept.depth);
                if !ambiguous.contains(&key) {
                    run.values.resize(run.values.len().next_multiple_of(16), 0);
                    run.mailboxes.insert(
                        key | frame_key(address),
                        VALUES_START + run.values.len() as u64,
                    );
                    run.values.extend(kept.bytes);
                }
            }
        }
        run.mailboxes.get(&address).copied()
    }
}

/// The keys that several variables of a frame have.
fn ambiguous_keys(frame: &MachineFrame) -> HashSet<u64> {
    let (frames, mut seen) = (frame.frames(), HashSet::new());
    let keys = frames.iter().rev().enumerate().flat_map(|(depth, frame)| {
        (frame.variables().into_iter())
            .map(move |it| variable_key(it.name().as_bytes(), it.declared_line(), depth))
    });
    keys.filter(|&it| !seen.insert(it)).collect()
}

impl<'p> Observer<'p> for Hidden<'_, 'p> {
    fn module_loaded(&mut self, module: Module<'p>, breakpoints: &Breakpoints) {
        if module.id == ModuleId::EXECUTABLE {
            let (keeper, load_bias) = (
                &mut *self.0.borrow_mut(),
                breakpoints.load_bias(module.id).unwrap_or(0),
            );
            keeper.run = Some(Following {
                follower: Follower::new(keeper.binary, load_bias, Query::default(), true),
                load_bias,
                planned: None,
                frames: None,
                opened: HashSet::new(),
                mailboxes: HashMap::new(),
                values: Vec::new(),
            });
        }
    }

    fn arrived(&mut self, stop: &Stop<'_, 'p>) {
        if let Keeper {
            run: Some(run),
            notes,
            is_interrupted,
            ..
        } = &mut *self.0.borrow_mut()
        {
            run.follower
                .arrive(&stop.for_shadows(), &mut Notes(notes, is_interrupted));
        }
    }

    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'p>) -> ControlFlow<()> {
        if let Keeper {
            run: Some(run),
            notes,
            is_interrupted,
            ..
        } = &mut *self.0.borrow_mut()
        {
            run.follower
                .depart(&stop.for_shadows(), &mut Notes(notes, is_interrupted));
        }
        ControlFlow::Continue(())
    }

    fn thread_exited(&mut self, thread: ThreadId) {
        if let Some(run) = &mut self.0.borrow_mut().run {
            run.follower.thread_exited(thread.index());
        }
    }
}

impl Listener for Notes<'_> {
    fn room(&self) -> usize {
        usize::from(!self.1.load(Ordering::Relaxed))
    }

    /// A frame that is lost shows what the compiler describes, as it would without us.
    fn report(&mut self, report: Report) {
        if let Report::Slow(function) = report
            && !self.0.iter().any(|it| matches!(it, Note::Slow(_)))
        {
            self.0.push(Note::Slow(function));
        }
    }
}
