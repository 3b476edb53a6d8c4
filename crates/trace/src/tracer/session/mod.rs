//! One run: waits for events, and answers each.

mod attach;
mod debuggee;

use std::cell::OnceCell;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use hashbrown::HashSet;
use libc::{c_int, pid_t};

pub use self::debuggee::{Debuggee, Halt, Motion, Watchpoint};
use super::address_space::{AddressSpace, Loaded};
use super::breakpoints::{AREA_BYTES, Breakpoints, Passage};
use super::error::Error;
use super::launch::{CRASH_SIGNALS, Company, Ending, Launch};
use super::memory::{Memory, ProcessMemory};
use super::program::{Module, ModuleId, Program};
use super::ptrace;
use super::registers::{Register, Registers};
use super::schedule::{Next, Scheduler};
use super::stop::{Stop, ThreadState, Vectors};
use super::tasks::{Event, Role, Tasks, ThreadId};
use super::watchdog::Watchdog;

/// Sets breakpoints in a run, and looks at its stops.
pub trait Observer<'p> {
    /// Once for the executable and for each library, before any of its code runs.
    fn module_loaded(&mut self, module: Module<'p>, breakpoints: &Breakpoints);

    /// For each thread of a program that was running before we came.
    fn attached(&mut self, _stop: &Stop<'_, 'p>) {}

    /// Under a debugger: a thread has come to a breakpoint or made a step, and may stay there for long.
    /// [`Self::breakpoint_hit`] follows when it is about to run that instruction.
    fn arrived(&mut self, _stop: &Stop<'_, 'p>) {}

    /// A break ends the program, or lets it go if we did not start it.
    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'p>) -> ControlFlow<()>;

    /// A fault or an abort, before the program's own handler gets it.
    fn crashed(&mut self, _stop: &Stop<'_, 'p>, _signal: &'static str) {}

    fn thread_exited(&mut self, _thread: ThreadId) {}

    /// While threads run one at a time: this one is next. `None` when they cease to take turns.
    fn turn_changed(&mut self, _thread: Option<ThreadId>, _breakpoints: &Breakpoints) {}
}

/// What is known of a run once it is over.
pub struct Run<'p> {
    pub ending: Ending,
    /// In the order of their loading, the executable first.
    pub modules: Vec<Module<'p>>,
    /// For each thread, the one that started it.
    pub parents: Vec<Option<ThreadId>>,
    /// The children that went on in the program's own code, where they met no breakpoint.
    pub forks: usize,
}

struct Session<'o, 'p> {
    observer: &'o mut dyn Observer<'p>,
    tasks: Tasks,
    scheduler: Scheduler,
    space: AddressSpace<'p>,
    breakpoints: Breakpoints,
    loader_hook: Option<u64>,
    modules: Vec<Module<'p>>,
    announced: HashSet<ModuleId>,
    forks: usize,
    /// The program has refused us an area for the copies of instructions.
    lacks_areas: bool,
    /// Its children and its job control are left alone.
    has_company: bool,
}

impl Program {
    /// Runs the program to its end.
    pub fn run<'p>(
        &'p self,
        launch: &Launch,
        observer: &mut dyn Observer<'p>,
    ) -> Result<Run<'p>, Error> {
        if !ptrace::IS_SUPPORTED {
            return Err(Error::Unsupported(self.path.clone()));
        }
        let failed = |cause| Error::running(&self.path, cause);
        let tasks = Tasks::start(&self.path, launch).map_err(failed)?;
        let mut session = Session::start(self, tasks, launch, observer).map_err(failed)?;
        let watchdog = Watchdog::start(
            session.tasks.leader,
            launch.timeout,
            Arc::clone(&launch.interrupt),
        );
        let ending =
            (session.resume(session.tasks.leader, 0)).and_then(|()| session.drive(&watchdog));
        Ok(Run {
            ending: match watchdog.finish() {
                true => Ending::TimedOut(launch.timeout),
                false => ending.map_err(failed)?,
            },
            modules: std::mem::take(&mut session.modules),
            parents: std::mem::take(&mut session.tasks.parents),
            forks: session.forks,
        })
    }
}

impl<'o, 'p> Session<'o, 'p> {
    fn start(
        program: &'p Program,
        tasks: Tasks,
        launch: &Launch,
        observer: &'o mut dyn Observer<'p>,
    ) -> io::Result<Self> {
        let memory = ProcessMemory::open(tasks.leader)?;
        let space = AddressSpace::new(program, memory.bases()?);
        let mut session = Self {
            observer,
            scheduler: Scheduler::new(launch.schedule, tasks.leader),
            has_company: tasks.is_seized || matches!(launch.company, Company::Own(_)),
            tasks,
            loader_hook: space.loader_hook(&memory),
            space,
            breakpoints: Breakpoints::new(memory),
            modules: Vec::new(),
            announced: HashSet::new(),
            forks: 0,
            lacks_areas: false,
        };
        if let Some(hook) = session.loader_hook {
            session.breakpoints.insert_loaded(hook);
        }
        session.announce(&session.space.executable().clone());
        Ok(session)
    }

    fn drive(&mut self, watchdog: &Watchdog) -> io::Result<Ending> {
        loop {
            let answered = match self.scheduler.next(&self.tasks, watchdog)? {
                Next::Event(_, Event::Woken) => Ok(None),
                Next::Event(task, event) => self.answer(task, event, watchdog),
                Next::Turn(thread) => {
                    self.observer.turn_changed(Some(thread), &self.breakpoints);
                    self.scheduler.begin_turn(thread).map(|()| None)
                }
                Next::Release => {
                    self.observer.turn_changed(None, &self.breakpoints);
                    self.scheduler.release();
                    Ok(None)
                }
            };
            match answered {
                Ok(None) if watchdog.is_interrupted() => return Ok(Ending::Abandoned),
                Ok(Some(ending)) => return Ok(ending),
                Ok(None) => {}
                // Another thread's exit has killed the task. Its death is the next that we hear of it.
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Gives the ending, if this is the end of the run.
    fn answer(
        &mut self,
        task: pid_t,
        event: Event,
        watchdog: &Watchdog,
    ) -> io::Result<Option<Ending>> {
        let role = self
            .tasks
            .role(task)
            .expect("only our tasks are waited for");
        match (event, role) {
            (Event::Ended(ending), _) => {
                self.tasks.remove(task);
                if let Role::Thread(thread) = role {
                    self.scheduler.note_exit(thread, task);
                    self.observer.thread_exited(thread);
                }
                return Ok((task == self.tasks.leader).then_some(ending));
            }
            (Event::Executed, _) => {
                // A thread that calls exec takes over the id of its process.
                self.tasks.remove(ptrace::event_task(task)?);
                self.tasks.set_role(task, Role::Stranger);
                if task == self.tasks.leader && self.has_company && !self.tasks.is_seized {
                    // It is waited for all the same.
                    self.resume(task, 0)?;
                    return Ok(None);
                }
                if self.has_company {
                    self.let_go(task, 0);
                }
                if task == self.tasks.leader || self.has_company {
                    return Ok((task == self.tasks.leader).then_some(Ending::Executed));
                }
                self.forks -= usize::from(role == Role::Fork);
                self.resume(task, 0)?;
            }
            (Event::Spawned, _) => self.adopt(task, role)?,
            (Event::SystemCall, Role::Thread(thread)) => {
                (self.scheduler).pass_system_call(thread, task, &ptrace::registers(task)?)?;
            }
            (Event::Woken, _) => {}
            (Event::SystemCall | Event::Halted(libc::SIGTRAP), _) => self.resume(task, 0)?,
            (Event::Halted(_), _) => ptrace::listen(task)?,
            (Event::Signal(libc::SIGSTOP), Role::Thread(_)) if !self.has_company => {
                self.scheduler.note_interruption(task);
                self.resume(task, 0)?;
            }
            (Event::Signal(libc::SIGTRAP), Role::Thread(_) | Role::Guest) => {
                watchdog.note_stop();
                let flow = self.answer_trap(task, role)?;
                return Ok(flow.is_break().then_some(Ending::Abandoned));
            }
            (Event::Signal(signal), Role::Thread(thread))
                if let Some(name) = Ending::Signalled(signal).crash_signal() =>
            {
                self.answer_crash(task, thread, name)?;
                self.resume(task, signal)?;
            }
            (Event::Signal(signal), _) => self.resume(task, signal)?,
        }
        Ok(None)
    }

    fn resume(&mut self, task: pid_t, signal: c_int) -> io::Result<()> {
        match self.tasks.role(task) {
            Some(Role::Thread(thread)) => self.scheduler.resume(thread, task, signal),
            _ => ptrace::resume(task, signal),
        }
    }

    /// For a task that has stopped with `SIGTRAP` at one of our breakpoints: its registers before that.
    fn before_trap(&self, task: pid_t) -> io::Result<Option<Registers>> {
        const SI_KERNEL: c_int = 0x80;
        let mut registers = ptrace::registers(task)?;
        registers[Register::Rip] = registers[Register::Rip].wrapping_sub(1);
        let is_ours = self.breakpoints.is_site(registers[Register::Rip])
            && ptrace::signal_info(task)?[2] == SI_KERNEL;
        Ok(is_ours.then_some(registers))
    }

    fn let_go(&mut self, task: pid_t, signal: c_int) {
        ptrace::detach(task, signal).ok();
        self.tasks.remove(task);
    }

    fn answer_trap(&mut self, task: pid_t, role: Role) -> io::Result<ControlFlow<()>> {
        let Some(registers) = self.before_trap(task)? else {
            return self.resume(task, libc::SIGTRAP).map(ControlFlow::Continue);
        };
        let address = registers[Register::Rip];
        if self.loader_hook == Some(address) {
            self.follow_loader();
        } else if let Role::Thread(thread) = role
            && self.breakpoints.is_armed(address)
        {
            let stop = stop_of(
                (thread, task),
                registers,
                &self.tasks,
                &self.space,
                &self.breakpoints,
            );
            if self.observer.breakpoint_hit(&stop).is_break() {
                if self.tasks.is_seized {
                    self.pass(task, registers)?;
                }
                return Ok(ControlFlow::Break(()));
            }
        }
        self.pass(task, registers).map(ControlFlow::Continue)
    }

    fn answer_crash(
        &mut self,
        task: pid_t,
        thread: ThreadId,
        signal: &'static str,
    ) -> io::Result<()> {
        let mut registers = ptrace::registers(task)?;
        // The program's handler must see the fault where the instruction really is.
        if let Some(original) = self.breakpoints.original_of(registers[Register::Rip])
            && ptrace::is_fault(task)?
        {
            registers[Register::Rip] = original;
            ptrace::set_registers(task, registers)?;
        }
        let stop = stop_of(
            (thread, task),
            registers,
            &self.tasks,
            &self.space,
            &self.breakpoints,
        );
        self.observer.crashed(&stop, signal);
        Ok(())
    }

    fn follow_loader(&mut self) {
        let changes = self.space.refresh(&self.breakpoints.memory);
        (changes.unloaded.iter()).for_each(|&module| self.breakpoints.unload(module));
        changes.loaded.iter().for_each(|it| self.announce(it));
    }

    fn announce(&mut self, loaded: &Loaded<'p>) {
        self.breakpoints.load(loaded.module.id, loaded.load_bias);
        if self.announced.insert(loaded.module.id) {
            self.modules.push(loaded.module);
            (self.observer).module_loaded(loaded.module, &self.breakpoints);
        }
    }

    /// Takes on the thread or child that a task has just started.
    fn adopt(&mut self, parent: pid_t, parent_role: Role) -> io::Result<()> {
        if let Some(child) = self.prepare_child(parent, parent_role)? {
            self.resume(child, 0).ok();
        }
        self.resume(parent, 0)
    }

    /// Gives the child, which is stopped, unless it has been let go or killed.
    fn prepare_child(&mut self, parent: pid_t, parent_role: Role) -> io::Result<Option<pid_t>> {
        const CLONE_VM: u64 = 0x100;
        const CLONE_THREAD: u64 = 0x1_0000;
        let child = ptrace::event_task(parent)?;
        self.tasks.set_role(child, Role::Stranger);
        let flags = self.clone_flags(&ptrace::registers(parent)?);
        // If it was killed before its first stop, there is nothing to prepare.
        if self.tasks.await_stop(child).is_ok() {
            match parent_role {
                Role::Fork | Role::Stranger => {}
                Role::Thread(thread) if flags & CLONE_THREAD != 0 => {
                    self.tasks.add_thread(child, thread);
                    self.scheduler.note_new_thread();
                }
                _ if flags & CLONE_VM != 0 => self.tasks.set_role(child, Role::Guest),
                _ => {
                    if let Ok(memory) = ProcessMemory::open(child) {
                        self.breakpoints.remove_from(&memory);
                    }
                    self.tasks.set_role(child, Role::Fork);
                    self.forks += 1;
                }
            }
            if !self.has_company
                || matches!(self.tasks.role(child), Some(Role::Thread(_) | Role::Guest))
            {
                return Ok(Some(child));
            }
            self.let_go(child, 0);
        }
        Ok(None)
    }

    /// For a task that is stopped in the system call which starts another.
    fn clone_flags(&self, registers: &Registers) -> u64 {
        const CLONE: u64 = 56;
        const VFORK: u64 = 58;
        const CLONE3: u64 = 435;
        const VFORK_FLAGS: u64 = 0x4100;
        let argument = registers[Register::Rdi];
        match registers[Register::SystemCall] {
            CLONE => argument,
            CLONE3 => self.breakpoints.memory.word(argument).unwrap_or(0),
            VFORK => VFORK_FLAGS,
            _ => 0,
        }
    }

    /// Resumes a task that is stopped at the address of a breakpoint.
    fn pass(&mut self, task: pid_t, mut registers: Registers) -> io::Result<()> {
        let address = registers[Register::Rip];
        loop {
            match self.breakpoints.passage(address) {
                Passage::At(start) => {
                    registers[Register::Rip] = start;
                    ptrace::set_registers(task, registers)?;
                    return self.resume(task, 0);
                }
                Passage::NeedsArea if !self.lacks_areas => {
                    self.lacks_areas = !self.map_area(task, registers)?;
                }
                Passage::NeedsArea | Passage::Step => {
                    ptrace::set_registers(task, registers)?;
                    let signal = self.breakpoints.lifted(address, || self.step(task))?;
                    if signal == libc::SIGTRAP {
                        return self.resume(task, 0);
                    }
                    self.tasks.put_back(task, signal);
                    return Ok(());
                }
            }
        }
    }

    /// Has the task call `mmap`, from the entry point, which no thread runs again. It leaves the
    /// registers changed.
    fn map_area(&self, task: pid_t, mut registers: Registers) -> io::Result<bool> {
        const SYSCALL: [u8; 2] = [0x0f, 0x05];
        const MMAP: u64 = 9;
        const READ_AND_EXECUTE: u64 = 5;
        const PRIVATE_ANONYMOUS_NO_REPLACE: u64 = 0x10_0022;
        let (memory, executable) = (&self.breakpoints.memory, self.space.executable());
        let entry_point = executable.module.info.entry_point().unwrap_or(0);
        let (entry_point, mut saved) = (entry_point.wrapping_add(executable.load_bias), [0; 2]);
        let room = self.breakpoints.room_for_area(registers[Register::Rip]);
        let Some(start) = room.filter(|_| memory.read(entry_point, &mut saved)) else {
            return Ok(false);
        };
        for (register, value) in [
            (Register::Rip, entry_point),
            (Register::Rax, MMAP),
            (Register::Rdi, start),
            (Register::Rsi, AREA_BYTES),
            (Register::Rdx, READ_AND_EXECUTE),
            (Register::R10, PRIVATE_ANONYMOUS_NO_REPLACE),
            (Register::R8, u64::MAX),
            (Register::R9, 0),
        ] {
            registers[register] = value;
        }
        ptrace::set_registers(task, registers)?;
        memory.write(entry_point, &SYSCALL);
        let stepped = self.step(task);
        memory.write(entry_point, &saved);
        let is_mapped = stepped.and_then(|_| ptrace::registers(task))?[Register::Rax] == start;
        if is_mapped {
            self.breakpoints.add_area(start);
        }
        Ok(is_mapped)
    }

    /// Runs one instruction, and gives the signal that ends it. Other signals wait.
    fn step(&self, task: pid_t) -> io::Result<c_int> {
        let faults = (CRASH_SIGNALS.into_iter().map(|(signal, _)| signal))
            .chain([libc::SIGTRAP, libc::SIGSYS]);
        let others = faults.fold(u64::MAX, |mask, signal| mask & !(1 << (signal - 1)));
        let mask = ptrace::block_signals(task, others)?;
        loop {
            ptrace::step(task, 0)?;
            let signal = self.tasks.await_stop(task)?;
            if signal != libc::SIGSTOP {
                return ptrace::set_signal_mask(task, mask).map(|()| signal);
            }
        }
    }
}

fn stop_of<'a, 'p>(
    (thread, task): (ThreadId, pid_t),
    registers: Registers,
    tasks: &Tasks,
    space: &'a AddressSpace<'p>,
    breakpoints: &'a Breakpoints,
) -> Stop<'a, 'p> {
    let vectors = Vectors::Live(task, OnceCell::new());
    Stop {
        state: ThreadState::new(thread, &breakpoints.memory, space, registers, vectors),
        breakpoints,
        is_alone: tasks.count() == 1,
    }
}
