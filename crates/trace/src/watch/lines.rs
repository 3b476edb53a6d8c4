//! Reports the variables at each hit of some lines.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dbgkeep_shadow::{Binary, Follower, Frame, Listener, Place, Plan, PlanError, Query, Report};
use elsa::FrozenVec;

use super::backtrace::{frames_of, up_to_main};
use super::{Audience, Error, Note};
use crate::following::{Builds, binary_of};
use crate::tracer::{
    Breakpoints, Ending, Launch, Module, ModuleId, Observer, Origin, Program, Stop, ThreadId,
};

pub struct Watch {
    pub places: Vec<Place>,
    pub query: Query,
    /// Of all lines together.
    pub max_hits: usize,
}

pub enum Subject<'a> {
    /// It runs on to its end when no more hits are wanted.
    Launch(&'a Launch),
    /// It is let go when no more hits are wanted, or the flag is set.
    Process(u32, &'a Arc<AtomicBool>),
}

#[derive(Debug)]
pub struct Hit {
    /// The index of the line.
    pub place: usize,
    pub thread: ThreadId,
    pub frame: Frame,
    /// Empty unless a backtrace is asked for.
    pub callers: Vec<Frame>,
}

pub struct Summary {
    pub ending: Ending,
    pub hidden_stops: u64,
}

struct Watcher<'a, 'p> {
    watch: &'a Watch,
    builds: &'p dyn Builds,
    binaries: &'a FrozenVec<Box<Binary<'p>>>,
    /// The executable's, from before it runs.
    first: Option<(&'a Binary<'p>, Plan)>,
    followers: Vec<Follower<'a>>,
    /// For each line that no file has yet, the best reason.
    missing: Vec<Option<PlanError>>,
    /// The program's first instruction, by which the libraries that it needs are loaded.
    deadline: Option<u64>,
    is_attached: bool,
    tally: Tally<'a>,
    hidden_stops: u64,
}

struct Tally<'a> {
    audience: &'a mut dyn Audience,
    room: usize,
    interrupt: &'a AtomicBool,
}

/// Hears from the shadows during one stop.
struct Hearing<'t, 'a, 's> {
    tally: &'t mut Tally<'a>,
    stop: &'t Stop<'t, 's>,
    has_backtrace: bool,
}

pub fn watch_lines(
    program: &Program,
    builds: &dyn Builds,
    watch: &Watch,
    subject: Subject,
    audience: &mut dyn Audience,
) -> Result<Summary, Error> {
    let binaries = FrozenVec::new();
    let interrupt = match subject {
        Subject::Launch(launch) => &launch.interrupt,
        Subject::Process(_, interrupt) => interrupt,
    };
    let mut watcher = Watcher {
        watch,
        builds,
        binaries: &binaries,
        first: None,
        followers: Vec::new(),
        missing: watch
            .places
            .iter()
            .map(|_| Some(PlanError::NoFile))
            .collect(),
        deadline: None,
        is_attached: matches!(subject, Subject::Process(..)),
        tally: Tally {
            audience,
            room: watch.max_hits,
            interrupt,
        },
        hidden_stops: 0,
    };
    watcher.first = watcher.plan(program.executable());
    watcher.check(|error| !matches!(error, PlanError::NoFile))?;
    if let Some((_, plan)) = watcher
        .first
        .as_ref()
        .filter(|_| watcher.missing.iter().all(Option::is_none))
    {
        let tested = watch.query.condition.iter().flat_map(|it| it.subjects());
        if let Some(path) = watch
            .query
            .variables
            .iter()
            .chain(tested)
            .find(|it| !plan.names.contains(it.variable()))
        {
            return Err(Error::NoVariable(path.variable().to_owned()));
        }
    }
    let ending = match subject {
        Subject::Launch(launch) => program.run(launch, &mut watcher).map(|it| it.ending),
        Subject::Process(process, interrupt) => program.attach(process, interrupt, &mut watcher),
    };
    let ending = ending.map_err(Error::Trace)?;
    watcher.check(|_| true)?;
    Ok(Summary {
        ending,
        hidden_stops: watcher.hidden_stops,
    })
}

impl<'a, 'p> Watcher<'a, 'p> {
    fn check(&mut self, is_fatal: impl Fn(&PlanError) -> bool) -> Result<(), Error> {
        let mut missing = self.missing.iter_mut().enumerate();
        missing
            .find_map(|(index, it)| Some(Error::Plan(index, it.take_if(|it| is_fatal(it))?)))
            .map_or(Ok(()), Err)
    }

    /// `None` if the file has none of the lines.
    fn plan(&mut self, module: Module<'p>) -> Option<(&'a Binary<'p>, Plan)> {
        matches!(module.origin, Origin::Described).then_some(())?;
        let binary = self.binaries.push_get(Box::new(binary_of(
            module,
            self.builds,
            self.watch.places.clone(),
        )));
        let mut plan = Plan::default();
        for (index, missing) in self.missing.iter_mut().enumerate() {
            match plan.add_line(binary, index) {
                Ok(()) => *missing = None,
                Err(PlanError::NoFile) => {}
                Err(error) => *missing = missing.as_ref().map(|_| error),
            }
        }
        plan.looping(binary)
            .into_iter()
            .for_each(|it| self.tally.audience.note(Note::Looping(it)));
        (!plan.functions.is_empty()).then_some((binary, plan))
    }
}

impl<'p> Observer<'p> for Watcher<'_, 'p> {
    fn module_loaded(&mut self, module: Module<'p>, breakpoints: &Breakpoints) {
        let load_bias = breakpoints.load_bias(module.id).unwrap_or(0);
        let is_executable = module.id == ModuleId::EXECUTABLE;
        if is_executable
            && self.missing.iter().any(Option::is_some)
            && !module.info.imports().contains(&"dlopen")
            && !self.is_attached
        {
            self.deadline = module
                .info
                .entry_point()
                .map(|it| it.wrapping_add(load_bias));
            self.deadline
                .inspect(|&it| _ = breakpoints.insert_loaded(it));
        }
        let planned = if is_executable {
            self.first.take()
        } else {
            self.plan(module)
        };
        if let Some((binary, plan)) = planned.filter(|_| self.tally.room > 0) {
            let mut follower = Follower::new(binary, load_bias, self.watch.query.clone(), false);
            follower.follow(&plan, breakpoints);
            self.followers.push(follower);
        }
    }

    fn attached(&mut self, stop: &Stop<'_, 'p>) {
        if self.missing.iter().any(Option::is_some) {
            self.tally.interrupt.store(true, Ordering::Relaxed);
        }
        let hearing = &mut Hearing {
            tally: &mut self.tally,
            stop,
            has_backtrace: false,
        };
        (self.followers.iter_mut())
            .for_each(|it| it.note_running(&stop.for_shadows(), stop.frame(), hearing));
    }

    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'p>) -> ControlFlow<()> {
        let (thread, address) = (stop.for_shadows(), stop.loaded_address());
        if self.deadline.take_if(|it| *it == address).is_some() {
            stop.breakpoints.remove_loaded(address);
            if self.missing.iter().any(Option::is_some) {
                return ControlFlow::Break(());
            }
        }
        self.hidden_stops += 1;
        let hearing = &mut Hearing {
            tally: &mut self.tally,
            stop,
            has_backtrace: self.watch.query.has_backtrace,
        };
        for follower in self.followers.iter_mut().filter(|it| it.is_armed(address)) {
            follower.arrive(&thread, hearing);
            follower.depart(&thread, hearing);
        }
        if self.tally.room == 0 {
            self.followers
                .drain(..)
                .for_each(|mut it| it.disarm_all(stop.breakpoints));
        }
        match self.tally.room == 0 && self.is_attached {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    /// The lines on the way to a fault have no landmark to wait for.
    fn crashed(&mut self, stop: &Stop<'_, 'p>, _signal: &'static str) {
        let hearing = &mut Hearing {
            tally: &mut self.tally,
            stop,
            has_backtrace: self.watch.query.has_backtrace,
        };
        (self.followers.iter_mut()).for_each(|it| it.note_fault(&stop.for_shadows(), hearing));
    }

    fn thread_exited(&mut self, thread: ThreadId) {
        (self.followers.iter_mut()).for_each(|it| it.thread_exited(thread.index()));
    }
}

impl Listener for Hearing<'_, '_, '_> {
    fn room(&self) -> usize {
        if self.tally.interrupt.load(Ordering::Relaxed) {
            0
        } else {
            self.tally.room
        }
    }

    fn report(&mut self, report: Report) {
        let (tally, stop) = (&mut *self.tally, self.stop);
        match report {
            Report::Hit(dbgkeep_shadow::Hit {
                place,
                frame,
                mut callers,
                outermost,
            }) => {
                if self.has_backtrace {
                    let stack = stop.stack().into_iter();
                    let outer = stack
                        .skip_while(|it| it.canonical_address().is_some_and(|it| it <= outermost));
                    callers.insert(0, frame.clone());
                    callers.extend(outer.flat_map(|it| frames_of(stop, &it, None)));
                    callers.truncate(up_to_main(&callers));
                    callers.remove(0);
                }
                let wants_more = tally.audience.hit(Hit {
                    place,
                    thread: stop.thread(),
                    frame,
                    callers,
                });
                tally.room = if wants_more { tally.room - 1 } else { 0 };
            }
            Report::Lost(function, loss) => tally.audience.note(Note::Lost(function, loss)),
            Report::Slow(function) => tally.audience.note(Note::Slow(function)),
        }
    }
}
