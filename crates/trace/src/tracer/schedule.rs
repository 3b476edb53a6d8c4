//! Lets threads run one at a time, so that two builds of a program interleave them alike.
//!
//! The running thread keeps its turn until it blocks in a system call, yields or exits. Those points
//! are the same in every build. The others wait where they last left the kernel. Before the turn
//! moves on, every thread in the kernel must be asleep, so the choice does not depend on who is faster.
//!
//! A thread that spins is interrupted (`watchdog`). If that happens often, or the program makes
//! very many system calls, the kernel gets the schedule back.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use hashbrown::HashSet;
use libc::{c_int, pid_t};

use super::launch::Schedule;
use super::ptrace;
use super::registers::{Register, Registers};
use super::tasks::{Event, Tasks, ThreadId};
use super::watchdog::Watchdog;

const MAX_INTERRUPTIONS: u32 = 40;
const MAX_SYSTEM_CALLS: u32 = 200_000;
/// A thread that polls without blocking gives way after this many calls.
const SYSTEM_CALLS_PER_TURN: u32 = 1000;
/// A thread that is busy in the kernel for this long counts as asleep.
const MAX_SETTLING: Duration = Duration::from_millis(100);
const SCHED_YIELD: u64 = 24;

pub struct Scheduler {
    schedule: Schedule,
    /// Until there is a second thread, system calls need not stop.
    has_threads: bool,
    /// The thread whose turn it is or last was.
    current: ThreadId,
    /// Its task, unless the turn is over.
    running: Option<pid_t>,
    /// Stopped threads, each with the signal that it is to get.
    waiting: BTreeMap<ThreadId, (pid_t, c_int)>,
    in_kernel: HashSet<pid_t>,
    interruptions: u32,
    system_calls: u32,
    system_calls_in_turn: u32,
}

pub enum Next {
    Event(pid_t, Event),
    /// It is this thread's turn, and [`Scheduler::begin_turn`] starts it.
    Turn(ThreadId),
    /// From [`Scheduler::release`] on, all threads run at once.
    Release,
}

impl Scheduler {
    pub fn new(schedule: Schedule, leader: pid_t) -> Self {
        Self {
            schedule,
            has_threads: false,
            current: ThreadId::MAIN,
            running: Some(leader),
            waiting: BTreeMap::new(),
            in_kernel: HashSet::new(),
            interruptions: 0,
            system_calls: 0,
            system_calls_in_turn: 0,
        }
    }

    /// Lets a stopped thread go on, now or in its next turn.
    pub fn resume(&mut self, thread: ThreadId, task: pid_t, signal: c_int) -> io::Result<()> {
        if self.schedule == Schedule::Free || !self.has_threads {
            ptrace::resume(task, signal)
        } else if self.running == Some(task) {
            ptrace::resume_to_system_call(task, signal)
        } else {
            self.in_kernel.remove(&task);
            self.waiting.insert(thread, (task, signal));
            Ok(())
        }
    }

    /// Call it before either the new thread or its parent is resumed.
    pub fn note_new_thread(&mut self) {
        self.has_threads = true;
        if self.schedule == Schedule::ChildFirst {
            self.running = None;
        }
    }

    pub fn note_exit(&mut self, thread: ThreadId, task: pid_t) {
        self.waiting.remove(&thread);
        self.in_kernel.remove(&task);
        self.running.take_if(|running| *running == task);
    }

    pub fn note_interruption(&mut self, task: pid_t) {
        self.interruptions += 1;
        self.running.take_if(|running| *running == task);
    }

    /// Resumes a thread that has stopped before or after a system call.
    pub fn pass_system_call(
        &mut self,
        thread: ThreadId,
        task: pid_t,
        registers: &Registers,
    ) -> io::Result<()> {
        let is_entry = registers[Register::Rax] as i64 == -i64::from(libc::ENOSYS);
        if !self.in_kernel.remove(&task) && is_entry && self.schedule != Schedule::Free {
            self.in_kernel.insert(task);
            self.system_calls += 1;
            self.system_calls_in_turn += 1;
            return ptrace::resume_to_system_call(task, 0);
        }
        if registers[Register::SystemCall] == SCHED_YIELD
            || self.system_calls_in_turn >= SYSTEM_CALLS_PER_TURN
        {
            self.running.take_if(|running| *running == task);
        }
        self.resume(thread, task, 0)
    }

    pub fn next(&mut self, tasks: &Tasks, watchdog: &Watchdog) -> io::Result<Next> {
        let is_too_dear =
            self.interruptions > MAX_INTERRUPTIONS || self.system_calls > MAX_SYSTEM_CALLS;
        if is_too_dear && self.schedule != Schedule::Free {
            return Ok(Next::Release);
        }
        let busy = self.running.filter(|task| !self.in_kernel.contains(task));
        if self.waiting.is_empty() || busy.is_some() {
            watchdog.note_awaited(busy.filter(|_| !self.waiting.is_empty()));
            let (task, event) = tasks.next_event()?;
            watchdog.note_awaited(None);
            return Ok(Next::Event(task, event));
        }
        let start = Instant::now();
        loop {
            let mut unsettled = self.running.iter().chain(&self.in_kernel);
            let is_settled = unsettled.all(|&task| is_asleep(tasks.leader, task));
            if let Some((task, event)) = tasks.pending_event()? {
                return Ok(Next::Event(task, event));
            }
            if is_settled || start.elapsed() > MAX_SETTLING {
                return Ok(Next::Turn(self.next_in_line()));
            }
            thread::sleep(Duration::from_micros(20));
        }
    }

    pub fn begin_turn(&mut self, thread: ThreadId) -> io::Result<()> {
        let (task, signal) = self
            .waiting
            .remove(&thread)
            .expect("the thread was waiting");
        (self.current, self.running, self.system_calls_in_turn) = (thread, Some(task), 0);
        self.resume(thread, task, signal)
    }

    pub fn release(&mut self) {
        self.schedule = Schedule::Free;
        for (task, signal) in std::mem::take(&mut self.waiting).into_values() {
            // If it has been killed meanwhile, its death is the next that we hear of it.
            ptrace::resume(task, signal).ok();
        }
    }

    /// The turn goes round, so that no thread starves.
    fn next_in_line(&self) -> ThreadId {
        let mut all = self.waiting.keys();
        let next = match self.schedule {
            Schedule::ChildFirst => (all.clone().find(|&&it| it > self.current)).or(all.next()),
            _ => (all.clone().rfind(|&&it| it < self.current)).or(all.next_back()),
        };
        *next.expect("a thread is waiting")
    }
}

/// A first thread that has exited stays a zombie, unannounced, until the others have too.
fn is_asleep(process: pid_t, task: pid_t) -> bool {
    let status = fs::read(format!("/proc/{process}/task/{task}/stat")).unwrap_or_default();
    let after_name = status.iter().rposition(|&byte| byte == b')');
    let state = after_name.and_then(|end| status.get(end + 2));
    matches!(state, None | Some(b'S' | b'Z'))
}
