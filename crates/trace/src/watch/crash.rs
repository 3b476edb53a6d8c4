//! Runs a program to its crash, and then again while the functions of that backtrace are followed.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use dbgkeep_shadow::{Binary, Follower, Frame, Gap, Listener, Loss, Plan, Query, Report};

use super::backtrace::{frames_of, up_to_main};
use super::{Audience, Error, Note};
use crate::following::{Builds, binary_of};
use crate::tracer::{
    Breakpoints, CodeAddress, Company, Ending, Launch, Module, ModuleId, Observer, Origin, Program,
    Stop, Stream, ThreadId,
};

pub enum CrashOutcome {
    Crashed(Crash),
    /// The first run ended so.
    NoCrash(Ending),
}

pub struct Crash {
    pub cause: Cause,
    /// The innermost comes first.
    pub frames: Vec<Frame>,
    /// The second run crashed in the same way, with the same frames.
    pub is_repeated: bool,
    /// If it did not crash at all, the frames are the first run's.
    pub second_ending: Option<Ending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Signal(&'static str),
    Panic,
}

struct Sighting {
    cause: Cause,
    addresses: Vec<CodeAddress>,
    frames: Vec<Frame>,
}

/// Watches one run for its first fault, abort or panic.
struct Lookout<'a, 'p> {
    /// In the second run, what to follow in each file.
    plans: &'a [(ModuleId, Binary<'p>, Plan)],
    followers: Vec<(ModuleId, Follower<'a>)>,
    /// Where Rust's runtime goes once it has printed a panic's message.
    panics: Vec<u64>,
    sighting: Option<Sighting>,
    notes: Notes<'a>,
}

struct Notes<'a> {
    audience: &'a mut dyn Audience,
    interrupt: &'a AtomicBool,
}

/// The program's output is shown in the first run only. Both should be given the same input.
pub fn watch_crash(
    program: &Program,
    builds: &dyn Builds,
    launch: &Launch,
    audience: &mut dyn Audience,
) -> Result<CrashOutcome, Error> {
    let mut first = Lookout::new(&[], audience, launch);
    let run = program.run(launch, &mut first).map_err(Error::Trace)?;
    let Some(expected) = first.sighting.take() else {
        return Ok(CrashOutcome::NoCrash(run.ending));
    };
    drop(first);
    audience.note(Note::SecondRun);
    let described = run
        .modules
        .iter()
        .filter(|it| matches!(it.origin, Origin::Described));
    let mut plans: Vec<_> = described
        .map(|&it| (it.id, binary_of(it, builds, Vec::new()), Plan::default()))
        .collect();
    let mut failure = None;
    for (module, binary, plan) in &mut plans {
        for code in expected.addresses.iter().filter(|it| it.module == *module) {
            failure = plan.add_address(binary, code.address).err().or(failure);
        }
        plan.looping(binary)
            .into_iter()
            .for_each(|it| audience.note(Note::Looping(it)));
    }
    if let Some(failure) = failure.filter(|_| plans.iter().all(|it| it.2.functions.is_empty())) {
        return Err(Error::Plan(0, failure));
    }
    let mut quiet = launch.clone();
    if let Company::Own(surroundings) = &mut quiet.company {
        surroundings.streams[1..].fill(Stream::Null);
    }
    let mut second = Lookout::new(&plans, audience, launch);
    let ending = program
        .run(&quiet, &mut second)
        .map_err(Error::Trace)?
        .ending;
    let is_repeated = (second.sighting.as_ref())
        .is_some_and(|it| (it.cause, &it.addresses) == (expected.cause, &expected.addresses));
    let second_ending = second.sighting.is_none().then_some(ending);
    let Sighting { cause, frames, .. } = second.sighting.take().unwrap_or(expected);
    Ok(CrashOutcome::Crashed(Crash {
        cause,
        frames,
        is_repeated,
        second_ending,
    }))
}

impl<'a, 'p> Lookout<'a, 'p> {
    fn new(
        plans: &'a [(ModuleId, Binary<'p>, Plan)],
        audience: &'a mut dyn Audience,
        launch: &'a Launch,
    ) -> Self {
        let notes = Notes {
            audience,
            interrupt: &launch.interrupt,
        };
        Self {
            plans,
            followers: Vec::new(),
            panics: Vec::new(),
            sighting: None,
            notes,
        }
    }

    fn sight(&mut self, stop: &Stop, cause: Cause) {
        let (stack, mut frames) = (stop.stack(), Vec::new());
        for (number, frame) in stack.iter().enumerate() {
            let module = stop.module_of(frame).id;
            let follower = self.followers.iter_mut().find(|it| it.0 == module);
            let function = frame
                .frames()
                .last()
                .and_then(|it| it.function.entry_address());
            let is_planned = self.plans.iter().any(|it| {
                it.0 == module && function.is_some_and(|at| it.2.functions.contains(&at))
            });
            let found = follower.map_or(Err(Loss::AlreadyRunning), |it| {
                it.1.frames(&stop.for_shadows(), &stack, number, cause != Cause::Panic)
            });
            frames.extend(found.unwrap_or_else(|loss| {
                frames_of(stop, frame, is_planned.then_some(&Gap::Lost(loss)))
            }));
        }
        frames.truncate(up_to_main(&frames));
        let addresses = stack
            .iter()
            .map(|it| stop.module_of(it).at(it.address()))
            .collect();
        self.sighting = Some(Sighting {
            cause,
            addresses,
            frames,
        });
        self.followers
            .drain(..)
            .for_each(|mut it| it.1.disarm_all(stop.breakpoints));
    }
}

impl<'p> Observer<'p> for Lookout<'_, 'p> {
    fn module_loaded(&mut self, module: Module<'p>, breakpoints: &Breakpoints) {
        let load_bias = breakpoints.load_bias(module.id).unwrap_or(0);
        let is_panic = |name: &str| {
            name == "rust_panic" || name.starts_with("_R") && name.ends_with("10rust_panic")
        };
        for symbol in module.info.symbols().iter().filter(|it| is_panic(&it.name)) {
            self.panics
                .push(symbol.addresses.start.wrapping_add(load_bias));
            breakpoints.insert_loaded(symbol.addresses.start.wrapping_add(load_bias));
        }
        if let Some((_, binary, plan)) = self.plans.iter().find(|it| it.0 == module.id) {
            let mut follower = Follower::new(binary, load_bias, Query::default(), true);
            follower.follow(plan, breakpoints);
            self.followers.push((module.id, follower));
        }
    }

    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'p>) -> ControlFlow<()> {
        let (thread, address) = (stop.for_shadows(), stop.loaded_address());
        if self.panics.contains(&address) && self.sighting.is_none() {
            self.sight(stop, Cause::Panic);
        }
        for (_, follower) in self
            .followers
            .iter_mut()
            .filter(|it| it.1.is_armed(address))
        {
            follower.arrive(&thread, &mut self.notes);
            follower.depart(&thread, &mut self.notes);
        }
        if self.sighting.is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn crashed(&mut self, stop: &Stop<'_, 'p>, signal: &'static str) {
        if self.sighting.is_none() {
            self.sight(stop, Cause::Signal(signal));
        }
    }

    fn thread_exited(&mut self, thread: ThreadId) {
        (self.followers.iter_mut()).for_each(|it| it.1.thread_exited(thread.index()));
    }
}

impl Listener for Notes<'_> {
    fn room(&self) -> usize {
        usize::from(!self.interrupt.load(Ordering::Relaxed))
    }

    /// A frame that is lost says so in the backtrace, and other activations do not matter.
    fn report(&mut self, report: Report) {
        if let Report::Slow(function) = report {
            self.audience.note(Note::Slow(function));
        }
    }
}
