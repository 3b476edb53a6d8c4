//! The threads and children of a traced program, and the events that they report.

use std::cell::RefCell;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use hashbrown::HashMap;
use libc::{c_int, pid_t};

use super::launch::{Company, Ending, Launch, Stream};
use super::ptrace;

/// Numbers the threads of one run in the order of their start, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ThreadId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Thread(ThreadId),
    /// A child that runs in the program's own memory, as after `vfork`, and so meets breakpoints.
    Guest,
    /// A copy of the program, from which the breakpoints were removed.
    Fork,
    /// It runs another program.
    Stranger,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Ended(Ending),
    Signal(c_int),
    /// It is about to make a system call, or has just made one.
    SystemCall,
    /// It has started a thread or a child.
    Spawned,
    Executed,
    /// A seized task has stopped because we asked, because it is new, or by job control with this signal.
    Halted(c_int),
    /// Nothing has happened to the task: the wait was ended from outside.
    Woken,
}

/// Dropping it ends all that have not been let go.
pub struct Tasks {
    pub leader: pid_t,
    /// We did not start it.
    pub is_seized: bool,
    roles: HashMap<pid_t, Role>,
    /// The parent of each thread but the first.
    pub parents: Vec<Option<ThreadId>>,
}

thread_local! {
    /// Events that came while another was waited for. They may be those of a task that its parent
    /// has yet to announce, or of another program: rayon can start one run inside another.
    static UNCLAIMED: RefCell<Vec<(pid_t, Event)>> = const { RefCell::new(Vec::new()) };
}

impl ThreadId {
    pub const MAIN: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn from_index(index: usize) -> Self {
        Self(index as u32)
    }
}

impl Tasks {
    /// Returns with the program stopped before its first instruction.
    pub fn start(path: &Path, launch: &Launch) -> io::Result<Self> {
        // A bare name must not be looked up in PATH.
        let path = std::path::absolute(path)?;
        let mut command = Command::new(&path);
        (command.arg0(launch.name.as_deref().unwrap_or(path.as_os_str())))
            .args(&launch.arguments)
            .envs(launch.environment.iter().cloned());
        match &launch.company {
            Company::None => (command.stdin(launch.input.replay()?))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0),
            Company::Own(surroundings) => {
                let [input, output, error] = surroundings.streams.each_ref().map(|stream| {
                    io::Result::Ok(match stream {
                        Stream::Inherited => Stdio::inherit(),
                        Stream::OurError => io::stderr().into(),
                        Stream::Replayed => launch.input.replay()?,
                        Stream::Null => Stdio::null(),
                        Stream::File(file) => file.try_clone()?.into(),
                    })
                });
                surroundings
                    .unset
                    .iter()
                    .for_each(|it| _ = command.env_remove(it));
                surroundings
                    .folder
                    .iter()
                    .for_each(|it| _ = command.current_dir(it));
                command.stdin(input?).stdout(output?).stderr(error?)
            }
        };
        let leader = ptrace::spawn(&mut command, launch.randomizes_addresses)?;
        let tasks = Self {
            leader,
            is_seized: false,
            roles: [(leader, Role::Thread(ThreadId::MAIN))].into(),
            parents: vec![None],
        };
        tasks.await_stop(leader)?;
        ptrace::follow(leader)?;
        Ok(tasks)
    }

    /// Takes hold of every thread of a running process. They run on.
    pub fn seize(leader: pid_t) -> io::Result<Self> {
        ptrace::seize(leader)?;
        let mut tasks = Self {
            leader,
            is_seized: true,
            roles: [(leader, Role::Thread(ThreadId::MAIN))].into(),
            parents: vec![None],
        };
        // A thread that we do not hold yet can start another.
        loop {
            let listed = std::fs::read_dir(format!("/proc/{leader}/task"))?.flatten();
            let ids = listed.filter_map(|it| it.file_name().to_str()?.parse().ok());
            // One that is refused has ended, or was started by one that we hold, which will say so.
            let new: Vec<pid_t> = ids
                .filter(|&it| tasks.role(it).is_none() && ptrace::seize(it).is_ok())
                .collect();
            if new.is_empty() {
                return Ok(tasks);
            }
            new.into_iter()
                .for_each(|it| _ = tasks.add_thread(it, ThreadId::MAIN));
        }
    }

    /// In the order of their start.
    pub fn threads(&self) -> Vec<(ThreadId, pid_t)> {
        let each = self.roles.iter().filter_map(|(&task, role)| match role {
            Role::Thread(thread) => Some((*thread, task)),
            _ => None,
        });
        let mut threads: Vec<_> = each.collect();
        threads.sort_unstable();
        threads
    }

    pub fn all(&self) -> Vec<pid_t> {
        self.roles.keys().copied().collect()
    }

    pub fn count(&self) -> usize {
        self.roles.len()
    }

    pub fn role(&self, task: pid_t) -> Option<Role> {
        self.roles.get(&task).copied()
    }

    pub fn set_role(&mut self, task: pid_t, role: Role) {
        self.roles.insert(task, role);
    }

    pub fn add_thread(&mut self, task: pid_t, parent: ThreadId) -> ThreadId {
        let thread = ThreadId::from_index(self.parents.len());
        self.parents.push(Some(parent));
        self.set_role(task, Role::Thread(thread));
        thread
    }

    pub fn remove(&mut self, task: pid_t) {
        self.roles.remove(&task);
    }

    pub fn next_event(&self) -> io::Result<(pid_t, Event)> {
        let event = claim(|task| self.roles.contains_key(&task), true, true)?;
        Ok(event.unwrap_or((self.leader, Event::Woken)))
    }

    pub fn pending_event(&self) -> io::Result<Option<(pid_t, Event)>> {
        claim(|task| self.roles.contains_key(&task), false, false)
    }

    /// The signal with which one task stops next. Any other event is kept for [`Self::next_event`].
    pub fn await_stop(&self, task: pid_t) -> io::Result<c_int> {
        // The kernel holds back the death of a first thread until the others are reaped, so it
        // would not do to wait for this task alone.
        match claim(|other| other == task, true, false)? {
            Some((_, Event::Signal(signal))) => Ok(signal),
            Some((_, Event::Halted(_))) => Ok(libc::SIGSTOP),
            other => {
                UNCLAIMED.with_borrow_mut(|events| events.extend(other));
                Err(io::Error::from_raw_os_error(libc::ESRCH))
            }
        }
    }

    /// Waits for one task's next event, and keeps it for [`Self::next_event`]. False if the task has ended.
    pub fn peek(&self, task: pid_t) -> io::Result<bool> {
        let event = claim(|other| other == task, true, false)?;
        UNCLAIMED.with_borrow_mut(|events| events.extend(event));
        Ok(!matches!(event, Some((_, Event::Ended(_)))))
    }

    /// Has [`Self::next_event`] report a stop that [`Self::await_stop`] took.
    pub fn put_back(&self, task: pid_t, signal: c_int) {
        UNCLAIMED.with_borrow_mut(|events| events.push((task, Event::Signal(signal))));
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        if self.is_seized {
            return;
        }
        // An id is ours until it is reaped, which an unclaimed death has been.
        while let Ok(Some((task, event))) = self.pending_event() {
            self.note_at_end(task, event);
        }
        self.roles.keys().for_each(|&task| ptrace::kill(task));
        while !self.roles.is_empty()
            && let Ok((task, event)) = self.next_event()
        {
            self.note_at_end(task, event);
        }
    }
}

impl Tasks {
    fn note_at_end(&mut self, task: pid_t, event: Event) {
        match (event, ptrace::event_task(task)) {
            (Event::Ended(_), _) => self.remove(task),
            (Event::Spawned, Ok(child)) => self.set_role(child, Role::Stranger),
            (Event::Executed, Ok(former)) if former != task => self.remove(former),
            _ => {}
        }
    }
}

fn claim(
    is_wanted: impl Fn(pid_t) -> bool,
    blocks: bool,
    may_wake: bool,
) -> io::Result<Option<(pid_t, Event)>> {
    UNCLAIMED.with_borrow_mut(|events| {
        if let Some(index) = events.iter().position(|&(task, _)| is_wanted(task)) {
            return Ok(Some(events.remove(index)));
        }
        while let Some((task, status)) = ptrace::wait(blocks, may_wake)? {
            match is_wanted(task) {
                true => return Ok(Some((task, Event::of(status)))),
                false => events.push((task, Event::of(status))),
            }
        }
        Ok(None)
    })
}

impl Event {
    fn of(status: c_int) -> Self {
        const PTRACE_EVENT_EXEC: c_int = 4;
        const PTRACE_EVENT_STOP: c_int = 128;
        const SYSTEM_CALL_TRAP: c_int = libc::SIGTRAP | 0x80;
        if libc::WIFEXITED(status) {
            return Self::Ended(Ending::Exited(libc::WEXITSTATUS(status)));
        }
        if libc::WIFSIGNALED(status) {
            return Self::Ended(Ending::Signalled(libc::WTERMSIG(status)));
        }
        match (status >> 16, libc::WSTOPSIG(status)) {
            (0, SYSTEM_CALL_TRAP) => Self::SystemCall,
            (0, signal) => Self::Signal(signal),
            (PTRACE_EVENT_EXEC, _) => Self::Executed,
            (PTRACE_EVENT_STOP, signal) => Self::Halted(signal),
            _ => Self::Spawned,
        }
    }
}
