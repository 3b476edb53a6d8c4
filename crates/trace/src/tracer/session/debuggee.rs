//! A program under a debugger's control, with hidden breakpoints beside the debugger's own.
//!
//! At a hidden breakpoint only the thread that hits it stops, for as long as the observer needs. At
//! anything that the debugger hears of, all threads stop. What else happens while they do waits its turn.

use std::collections::VecDeque;
use std::io;

use hashbrown::{HashMap, HashSet};
use libc::{c_int, pid_t};

use super::attach::{is_pending, is_zombie};
use super::{Observer, Session, stop_of};
use crate::tracer::error::Error;
use crate::tracer::launch::{Ending, Launch};
use crate::tracer::program::Program;
use crate::tracer::ptrace;
use crate::tracer::registers::{Register, Registers, VectorArea};
use crate::tracer::stop::Stop;
use crate::tracer::tasks::{Event, Role, Tasks, ThreadId};

const DEBUG_STATUS: usize = 6;
const DEBUG_CONTROL: usize = 7;

pub struct Debuggee<'o, 'p> {
    session: Session<'o, 'p>,
    /// The debugger's breakpoints.
    visible: HashSet<u64>,
    /// The signals that the program gets without a stop.
    pub passed_signals: HashSet<c_int>,
    watchpoints: [Option<Watchpoint>; 4],
    threads: HashMap<pid_t, Thread>,
    /// What has happened and has not been told yet.
    untold: VecDeque<(pid_t, Halt)>,
}

#[derive(Default)]
struct Thread {
    is_running: bool,
    is_stepping: bool,
    /// The addresses and stack pointers at which it has arrived, and whose instructions it has not run.
    /// A call that the debugger makes starts from one and comes back to it.
    arrivals: Vec<(u64, u64)>,
    /// A signal that it is to get when it goes on.
    owed_signal: c_int,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Breakpoint,
    Step,
    Watchpoint(Watchpoint),
    Signal(c_int),
    Ended(Ending),
}

/// How a thread goes on, and with which signal.
#[derive(Clone, Copy)]
pub struct Motion {
    pub is_step: bool,
    pub signal: c_int,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    pub address: u64,
    /// 1, 2, 4 or 8, and aligned.
    pub bytes: u64,
    pub sees_reads: bool,
}

impl<'o, 'p> Debuggee<'o, 'p> {
    /// The program stands before its first instruction.
    pub fn start(
        program: &'p Program,
        launch: &Launch,
        observer: &'o mut dyn Observer<'p>,
    ) -> Result<Self, Error> {
        let session = Tasks::start(&program.path, launch)
            .and_then(|it| Session::start(program, it, launch, observer));
        Ok(Self::new(
            session.map_err(|cause| Error::running(&program.path, cause))?,
        ))
    }

    pub fn attach(
        program: &'p Program,
        process: u32,
        observer: &'o mut dyn Observer<'p>,
    ) -> Result<Self, Error> {
        let mut debuggee = Self::new(program.seize(process, observer)?);
        debuggee
            .threads
            .values_mut()
            .for_each(|it| it.is_running = true);
        debuggee
            .stop_all()
            .map_err(|cause| Error::Attach { process, cause })?;
        Ok(debuggee)
    }

    fn new(session: Session<'o, 'p>) -> Self {
        let threads = session
            .tasks
            .threads()
            .into_iter()
            .map(|it| (it.1, Thread::default()));
        Self {
            threads: threads.collect(),
            session,
            visible: HashSet::new(),
            passed_signals: HashSet::new(),
            watchpoints: [None; 4],
            untold: VecDeque::new(),
        }
    }

    pub fn process(&self) -> pid_t {
        self.session.tasks.leader
    }

    pub fn is_attached(&self) -> bool {
        self.session.tasks.is_seized
    }

    /// In the order of their start.
    pub fn threads(&self) -> Vec<pid_t> {
        let all = self.session.tasks.threads().into_iter().map(|it| it.1);
        all.filter(|it| self.threads.get(it).is_some_and(|it| !it.is_running))
            .collect()
    }

    /// Whether a thread has stopped because its own instruction failed.
    pub fn has_faulted(&self, task: pid_t) -> bool {
        ptrace::signal_info(task).is_ok_and(|[signal, _, code, ..]| {
            code > 0 && Ending::Signalled(signal).crash_signal().is_some()
        })
    }

    pub fn has_pending_interrupt(&self) -> bool {
        is_pending(self.process(), libc::SIGINT)
    }

    pub fn thread_id(&self, task: pid_t) -> Option<ThreadId> {
        match self.session.tasks.role(task)? {
            Role::Thread(thread) => Some(thread),
            _ => None,
        }
    }

    pub fn breakpoints(&self) -> impl Iterator<Item = u64> {
        self.visible.iter().copied()
    }

    pub fn stop(&self, task: pid_t) -> Option<Stop<'_, 'p>> {
        let (
            Some(Role::Thread(thread)),
            Session {
                tasks,
                space,
                breakpoints,
                ..
            },
        ) = (self.session.tasks.role(task), &self.session)
        else {
            return None;
        };
        Some(stop_of(
            (thread, task),
            self.registers(task).ok()?,
            tasks,
            space,
            breakpoints,
        ))
    }

    /// A thread that a signal has stopped in the copy of an instruction seems to stand at the original.
    pub fn registers(&self, task: pid_t) -> io::Result<Registers> {
        let mut registers = ptrace::registers(task)?;
        let address = &mut registers[Register::Rip];
        *address = self
            .session
            .breakpoints
            .original_around(*address)
            .unwrap_or(*address);
        Ok(registers)
    }

    pub fn set_registers(&self, task: pid_t, registers: Registers) -> io::Result<()> {
        ptrace::set_registers(task, registers)
    }

    pub fn vector_area(&self, task: pid_t) -> io::Result<VectorArea> {
        ptrace::vector_area(task)
    }

    pub fn set_vector_area(&self, task: pid_t, area: VectorArea) -> io::Result<()> {
        ptrace::set_vector_area(task, area)
    }

    pub fn signal_info(&self, task: pid_t) -> io::Result<[c_int; 32]> {
        ptrace::signal_info(task)
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> bool {
        self.session.breakpoints.read_original(address, into)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.session.breakpoints.write_original(address, bytes)
    }

    pub fn insert_breakpoint(&mut self, address: u64) -> bool {
        self.visible.contains(&address)
            || self.session.breakpoints.insert_loaded(address) && self.visible.insert(address)
    }

    pub fn remove_breakpoint(&mut self, address: u64) {
        if self.visible.remove(&address) {
            self.session.breakpoints.remove_loaded(address);
        }
    }

    /// Puts one watchpoint in the place of another. `None` is a free place. False if there is no such place.
    pub fn replace_watchpoint(&mut self, old: Option<Watchpoint>, new: Option<Watchpoint>) -> bool {
        let Some(index) = self.watchpoints.iter().position(|&it| it == old) else {
            return false;
        };
        self.watchpoints[index] = new;
        let is_set = self
            .threads()
            .into_iter()
            .all(|it| self.set_watchpoints(it).is_ok());
        self.watchpoints[index] = new.filter(|_| is_set);
        is_set
    }

    /// Leaves the program running by itself.
    pub fn detach(mut self) {
        self.watchpoints = [None; 4];
        self.session.breakpoints.remove_all();
        for task in self.threads() {
            self.set_watchpoints(task).ok();
            let is_untold = |it: &&(pid_t, Halt)| it.0 == task;
            let mut signal = match self.untold.iter().find(is_untold) {
                Some(&(_, Halt::Signal(signal))) => signal,
                _ => self.threads[&task].owed_signal,
            };
            // Our own signal would stop it for good.
            while is_pending(task, libc::SIGSTOP) && ptrace::resume(task, signal).is_ok() {
                signal = self.session.tasks.await_stop(task).unwrap_or(libc::SIGSTOP);
                if signal == libc::SIGSTOP {
                    signal = 0;
                    break;
                }
            }
            self.session.let_go(task, signal);
        }
    }

    /// Lets the threads that `motion_of` names go on, until something happens that the debugger must hear of.
    pub fn resume(
        &mut self,
        motion_of: impl Fn(pid_t) -> Option<Motion>,
    ) -> io::Result<(pid_t, Halt)> {
        let moving: Vec<_> = self
            .threads()
            .into_iter()
            .filter_map(|it| Some((it, motion_of(it)?)))
            .collect();
        for &(task, motion) in moving.iter().filter(|it| it.1.signal != 0) {
            self.thread(task).owed_signal = motion.signal;
        }
        let is_stale = |(task, halt): &(pid_t, Halt)| match halt {
            Halt::Breakpoint => {
                !ptrace::registers(*task).is_ok_and(|it| self.visible.contains(&it[Register::Rip]))
            }
            Halt::Watchpoint(watchpoint) => !self.watchpoints.contains(&Some(*watchpoint)),
            _ => false,
        };
        self.untold.retain(|it| !is_stale(it));
        let is_due =
            |it: &(pid_t, Halt)| matches!(it.1, Halt::Ended(_)) || motion_of(it.0).is_some();
        if let Some(due) = self
            .untold
            .iter()
            .position(is_due)
            .and_then(|it| self.untold.remove(it))
        {
            return Ok(due);
        }
        // A step goes first, since one over a hidden breakpoint is over at once.
        let (steps, others): (Vec<_>, Vec<_>) = moving.into_iter().partition(|it| it.1.is_step);
        let mut told = None;
        for (task, motion) in steps.into_iter().chain(others) {
            if told.is_none() {
                self.thread(task).is_stepping = motion.is_step;
                told = unless_gone(self.set_off(task))?.map(|it| (task, it));
            }
        }
        while told.is_none() {
            let (task, event) = self.session.tasks.next_event()?;
            told = unless_gone(self.answer(task, event, false))?.map(|it| (task, it));
        }
        if !matches!(told, Some((_, Halt::Ended(_)))) {
            self.stop_all()?;
        }
        // Another thread may have ended the program meanwhile.
        let ended = self.untold.iter().find(|it| matches!(it.1, Halt::Ended(_)));
        Ok(ended
            .copied()
            .or(told)
            .expect("the loop ends with something to tell"))
    }

    fn thread(&mut self, task: pid_t) -> &mut Thread {
        self.threads.entry(task).or_default()
    }

    /// Starts a thread that stands still. Gives what is to be told, if that is known at once.
    fn set_off(&mut self, task: pid_t) -> io::Result<Option<Halt>> {
        let registers = ptrace::registers(task)?;
        let (address, place) = (
            registers[Register::Rip],
            (registers[Register::Rip], registers[Register::Rsp]),
        );
        let (signal, is_step) = (
            std::mem::take(&mut self.thread(task).owed_signal),
            self.thread(task).is_stepping,
        );
        let has_arrived = self.thread(task).arrivals.contains(&place);
        let is_hidden =
            self.session.breakpoints.is_armed(address) && !self.visible.contains(&address);
        // A handler comes first, and a breakpoint of the debugger's is hit again.
        if signal == 0 && !self.visible.contains(&address) && (has_arrived || is_step) {
            if !has_arrived {
                self.arrive(task, registers);
            }
            self.depart(task, registers);
            if is_hidden && is_step && self.session.breakpoints.is_armed(address) {
                let signal = self
                    .session
                    .breakpoints
                    .lifted(address, || self.session.step(task))?;
                return self.answer_signal(task, signal, false);
            }
            if is_hidden && !is_step {
                self.thread(task).is_running = true;
                return self.session.pass(task, registers).map(|()| None);
            }
        }
        self.thread(task).is_running = true;
        if is_step {
            ptrace::step(task, signal)
        } else {
            ptrace::resume(task, signal)
        }
        .map(|()| None)
    }

    /// While threads are being stopped, `is_stopping`, none that has stopped is set off again.
    fn answer(&mut self, task: pid_t, event: Event, is_stopping: bool) -> io::Result<Option<Halt>> {
        let Some(role) = self
            .session
            .tasks
            .role(task)
            .filter(|_| event != Event::Woken)
        else {
            return Ok(None);
        };
        self.threads
            .entry(task)
            .and_modify(|it| it.is_running = false);
        match (event, role) {
            (Event::Ended(ending), _) => {
                self.session.tasks.remove(task);
                self.threads.remove(&task);
                self.untold.retain(|it| it.0 != task);
                if let Role::Thread(thread) = role {
                    self.session.observer.thread_exited(thread);
                }
                return Ok((task == self.process()).then_some(Halt::Ended(ending)));
            }
            (Event::Executed, _) => {
                self.session.tasks.remove(ptrace::event_task(task)?);
                self.session.let_go(task, 0);
                return Ok((task == self.process()).then_some(Halt::Ended(Ending::Executed)));
            }
            (Event::Spawned, _) => match self.session.prepare_child(task, role)? {
                Some(child) if matches!(self.session.tasks.role(child), Some(Role::Thread(_))) => {
                    self.thread(child).is_running = !is_stopping;
                    self.set_watchpoints(child).ok();
                    if !is_stopping {
                        ptrace::resume(child, 0).ok();
                    }
                }
                child => child.into_iter().for_each(|it| _ = ptrace::resume(it, 0)),
            },
            (Event::Signal(libc::SIGTRAP), Role::Guest) => {
                return self.session.answer_trap(task, role).map(|_| None);
            }
            (Event::Signal(signal), Role::Thread(_)) => {
                return self.answer_signal(task, signal, is_stopping);
            }
            (Event::Signal(signal), _) => return ptrace::resume(task, signal).map(|()| None),
            _ => {}
        }
        match role {
            Role::Thread(_) => self.go_on(task, is_stopping),
            _ => ptrace::resume(task, 0).map(|()| None),
        }
    }

    fn answer_signal(
        &mut self,
        task: pid_t,
        signal: c_int,
        is_stopping: bool,
    ) -> io::Result<Option<Halt>> {
        const SI_TKILL: c_int = -6;
        let is_ours = |[_, _, code, _, sender, ..]: [c_int; 32]| {
            (signal, code, sender as u32) == (libc::SIGSTOP, SI_TKILL, std::process::id())
        };
        // Without a signal of its own, it has stopped for job control.
        if signal != libc::SIGTRAP && ptrace::signal_info(task).map_or(true, is_ours) {
            return self.go_on(task, is_stopping);
        }
        if signal != libc::SIGTRAP {
            if self.passed_signals.contains(&signal) && !self.thread(task).is_stepping {
                self.thread(task).owed_signal = signal;
                return self.go_on(task, is_stopping);
            }
            let mut registers = ptrace::registers(task)?;
            if let Some(original) = self
                .session
                .breakpoints
                .original_of(registers[Register::Rip])
                .filter(|_| ptrace::is_fault(task).unwrap_or(false))
            {
                registers[Register::Rip] = original;
                ptrace::set_registers(task, registers)?;
            }
            return Ok(Some(Halt::Signal(signal)));
        }
        if let Some(registers) = self.session.before_trap(task)? {
            return self.answer_breakpoint(task, registers, is_stopping);
        }
        let watchpoint = self.triggered_watchpoint(task);
        if watchpoint.is_none() && !self.thread(task).is_stepping {
            return Ok(Some(Halt::Signal(signal)));
        }
        self.leave_copy(task)?;
        self.arrive(task, ptrace::registers(task)?);
        Ok(Some(watchpoint.map_or(Halt::Step, Halt::Watchpoint)))
    }

    fn answer_breakpoint(
        &mut self,
        task: pid_t,
        registers: Registers,
        is_stopping: bool,
    ) -> io::Result<Option<Halt>> {
        let address = registers[Register::Rip];
        if self.session.loader_hook == Some(address) {
            self.session.follow_loader();
        }
        self.arrive(task, registers);
        if !self.visible.contains(&address) && !is_stopping && !self.thread(task).is_stepping {
            self.depart(task, registers);
            self.thread(task).is_running = true;
            return self.session.pass(task, registers).map(|()| None);
        }
        ptrace::set_registers(task, registers)?;
        match self.visible.contains(&address) {
            true => Ok(Some(Halt::Breakpoint)),
            false => self.go_on(task, is_stopping),
        }
    }

    fn go_on(&mut self, task: pid_t, is_stopping: bool) -> io::Result<Option<Halt>> {
        if is_stopping {
            self.leave_copy(task).map(|()| None)
        } else {
            self.set_off(task)
        }
    }

    /// No debugger could unwind from the copy of an instruction.
    fn leave_copy(&mut self, task: pid_t) -> io::Result<()> {
        while self
            .session
            .breakpoints
            .original_around(ptrace::registers(task)?[Register::Rip])
            .is_some()
        {
            if self.session.step(task)? != libc::SIGTRAP {
                break;
            }
        }
        Ok(())
    }

    fn stop_all(&mut self) -> io::Result<()> {
        let process = self.process();
        for (&task, _) in self.threads.iter().filter(|it| it.1.is_running) {
            ptrace::interrupt(process, task);
        }
        // A first thread that has exited stays a zombie until the others have.
        let is_awaited = |(&task, thread): (&pid_t, &Thread)| {
            thread.is_running && (task != process || !is_zombie(task))
        };
        while self.threads.iter().any(is_awaited) {
            let (task, event) = self.session.tasks.next_event()?;
            match unless_gone(self.answer(task, event, true))? {
                None | Some(Halt::Step) => {}
                Some(halt) => self.untold.push_back((task, halt)),
            }
        }
        Ok(())
    }

    fn arrive(&mut self, task: pid_t, registers: Registers) {
        let (
            place,
            Session {
                observer,
                tasks,
                space,
                breakpoints,
                ..
            },
        ) = (
            (registers[Register::Rip], registers[Register::Rsp]),
            &mut self.session,
        );
        let arrivals = &mut self.threads.entry(task).or_default().arrivals;
        if let Some(Role::Thread(thread)) = tasks.role(task).filter(|_| !arrivals.contains(&place))
        {
            arrivals.retain(|it| it.1 > place.1);
            arrivals.push(place);
            observer.arrived(&stop_of(
                (thread, task),
                registers,
                tasks,
                space,
                breakpoints,
            ));
        }
    }

    fn depart(&mut self, task: pid_t, registers: Registers) {
        self.thread(task)
            .arrivals
            .retain(|it| it.1 > registers[Register::Rsp]);
        let Session {
            observer,
            tasks,
            space,
            breakpoints,
            ..
        } = &mut self.session;
        if let Some(Role::Thread(thread)) = tasks.role(task) {
            _ = observer.breakpoint_hit(&stop_of(
                (thread, task),
                registers,
                tasks,
                space,
                breakpoints,
            ));
        }
    }

    fn set_watchpoints(&self, task: pid_t) -> io::Result<()> {
        ptrace::set_debug_register(task, DEBUG_CONTROL, 0)?;
        let mut control = 0;
        for (index, watchpoint) in self
            .watchpoints
            .iter()
            .enumerate()
            .filter_map(|it| Some((it.0, (*it.1)?)))
        {
            ptrace::set_debug_register(task, index, watchpoint.address)?;
            let length = [0b00, 0b01, 0b11, 0b10][watchpoint.bytes.trailing_zeros() as usize];
            let kind = if watchpoint.sees_reads { 0b11 } else { 0b01 };
            control |= 1 << (2 * index) | (length << 2 | kind) << (16 + 4 * index);
        }
        ptrace::set_debug_register(task, DEBUG_CONTROL, control)
    }

    fn triggered_watchpoint(&self, task: pid_t) -> Option<Watchpoint> {
        self.watchpoints.iter().flatten().next()?;
        let status = ptrace::debug_register(task, DEBUG_STATUS).ok()?;
        ptrace::set_debug_register(task, DEBUG_STATUS, 0).ok()?;
        *self.watchpoints.get(status.trailing_zeros() as usize)?
    }
}

/// Another thread's exit may have killed a task. Its death is the next that we hear of it.
fn unless_gone(result: io::Result<Option<Halt>>) -> io::Result<Option<Halt>> {
    match result {
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(None),
        other => other,
    }
}
