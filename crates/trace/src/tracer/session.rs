//! One run: waits for events, and answers each.

use std::cell::OnceCell;
use std::io;
use std::ops::ControlFlow;

use hashbrown::HashSet;
use libc::{c_int, pid_t};

use super::address_space::{AddressSpace, Loaded};
use super::breakpoints::{AREA_BYTES, Breakpoints, Passage};
use super::error::Error;
use super::launch::{CRASH_SIGNALS, Ending, Launch};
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

    /// A break ends the program.
    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'p>) -> ControlFlow<()>;

    /// A fault or an abort, before the program's own handler gets it.
    fn crashed(&mut self, _stop: &Stop<'_, 'p>) {}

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
        let mut session = Session::start(self, launch, observer).map_err(failed)?;
        let watchdog = Watchdog::start(session.tasks.leader, launch.timeout);
        let ending = session.drive(&watchdog);
        Ok(Run {
            ending: match watchdog.finish() {
                true => Ending::TimedOut(launch.timeout),
                false => ending.map_err(failed)?,
            },
            modules: session.modules,
            parents: std::mem::take(&mut session.tasks.parents),
            forks: session.forks,
        })
    }
}

impl<'o, 'p> Session<'o, 'p> {
    fn start(
        program: &'p Program,
        launch: &Launch,
        observer: &'o mut dyn Observer<'p>,
    ) -> io::Result<Self> {
        let tasks = Tasks::start(&program.path, launch)?;
        let memory = ProcessMemory::open(tasks.leader)?;
        let space = AddressSpace::new(program, memory.bases()?);
        let mut session = Self {
            observer,
            scheduler: Scheduler::new(launch.schedule, tasks.leader),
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
            session.breakpoints.insert_own(hook);
        }
        session.announce(&session.space.executable().clone());
        Ok(session)
    }

    fn drive(&mut self, watchdog: &Watchdog) -> io::Result<Ending> {
        self.resume(self.tasks.leader, 0)?;
        loop {
            let answered = match self.scheduler.next(&self.tasks, watchdog)? {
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
                if task == self.tasks.leader {
                    return Ok(Some(Ending::Executed));
                }
                self.forks -= usize::from(role == Role::Fork);
                self.resume(task, 0)?;
            }
            (Event::Spawned, _) => self.adopt(task, role)?,
            (Event::SystemCall, Role::Thread(thread)) => {
                (self.scheduler).pass_system_call(thread, task, &ptrace::registers(task)?)?;
            }
            (Event::SystemCall, _) => self.resume(task, 0)?,
            (Event::Signal(libc::SIGSTOP), Role::Thread(_)) => {
                self.scheduler.note_interruption(task);
                self.resume(task, 0)?;
            }
            (Event::Signal(libc::SIGTRAP), Role::Thread(_) | Role::Guest) => {
                let flow = self.answer_trap(task, role, watchdog)?;
                return Ok(flow.is_break().then_some(Ending::Abandoned));
            }
            (Event::Signal(signal), Role::Thread(thread))
                if Ending::Signalled(signal).crash_signal().is_some() =>
            {
                self.answer_crash(task, thread)?;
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

    fn answer_trap(
        &mut self,
        task: pid_t,
        role: Role,
        watchdog: &Watchdog,
    ) -> io::Result<ControlFlow<()>> {
        let mut registers = ptrace::registers(task)?;
        let address = registers[Register::Rip].wrapping_sub(1);
        if !self.breakpoints.is_site(address) || !ptrace::is_fault(task)? {
            return self.resume(task, libc::SIGTRAP).map(ControlFlow::Continue);
        }
        registers[Register::Rip] = address;
        if self.loader_hook == Some(address) {
            self.follow_loader();
        } else if let Role::Thread(thread) = role
            && self.breakpoints.armed_at(address).is_some()
        {
            watchdog.note_stop();
            let stop = stop_of(thread, task, registers, &self.space, &self.breakpoints);
            if self.observer.breakpoint_hit(&stop).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.pass(task, registers).map(ControlFlow::Continue)
    }

    fn answer_crash(&mut self, task: pid_t, thread: ThreadId) -> io::Result<()> {
        let mut registers = ptrace::registers(task)?;
        // The program's handler must see the fault where the instruction really is.
        if let Some(original) = self.breakpoints.original_of(registers[Register::Rip])
            && ptrace::is_fault(task)?
        {
            registers[Register::Rip] = original;
            ptrace::set_registers(task, registers)?;
        }
        let stop = stop_of(thread, task, registers, &self.space, &self.breakpoints);
        self.observer.crashed(&stop);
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
            self.resume(child, 0).ok();
        }
        self.resume(parent, 0)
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
            ptrace::step(task)?;
            let signal = self.tasks.await_stop(task)?;
            if signal != libc::SIGSTOP {
                return ptrace::set_signal_mask(task, mask).map(|()| signal);
            }
        }
    }
}

fn stop_of<'a, 'p>(
    thread: ThreadId,
    task: pid_t,
    registers: Registers,
    space: &'a AddressSpace<'p>,
    breakpoints: &'a Breakpoints,
) -> Stop<'a, 'p> {
    let vectors = Vectors::Live(task, OnceCell::new());
    Stop {
        state: ThreadState::new(thread, &breakpoints.memory, space, registers, vectors),
        breakpoints,
    }
}
