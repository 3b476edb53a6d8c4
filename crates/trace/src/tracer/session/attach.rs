//! Traces a program that is already running, and leaves it running.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use libc::pid_t;

use super::{Observer, Session, stop_of};
use crate::tracer::error::Error;
use crate::tracer::launch::{Ending, Launch};
use crate::tracer::program::Program;
use crate::tracer::ptrace;
use crate::tracer::tasks::{Event, Role, Tasks};
use crate::tracer::watchdog::Watchdog;

impl Program {
    /// Follows a process until it ends, the observer has seen enough, or `interrupt` is set.
    pub fn attach<'p>(
        &'p self,
        process: u32,
        interrupt: &Arc<AtomicBool>,
        observer: &mut dyn Observer<'p>,
    ) -> Result<Ending, Error> {
        let failed = |cause| Error::Attach { process, cause };
        let mut session = self.seize(process, observer)?;
        let watchdog = Watchdog::start(session.tasks.leader, Duration::MAX, Arc::clone(interrupt));
        let ending = session.greet().and_then(|()| session.drive(&watchdog));
        watchdog.finish();
        ending.map_err(failed)
    }

    /// Dropping the session lets the process go.
    pub(super) fn seize<'o, 'p>(
        &'p self,
        process: u32,
        observer: &'o mut dyn Observer<'p>,
    ) -> Result<Session<'o, 'p>, Error> {
        let failed = |cause| Error::Attach { process, cause };
        let leader = pid_t::try_from(process)
            .ok()
            .filter(|&it| it > 0 && ptrace::IS_SUPPORTED);
        let leader = leader.filter(|it| Path::new(&format!("/proc/{it}")).exists());
        let leader = leader.ok_or_else(|| failed(io::Error::from_raw_os_error(libc::ESRCH)))?;
        // A breakpoint at another build's address could land inside an instruction.
        if !is_same_file(Path::new(&format!("/proc/{leader}/exe")), &self.path).map_err(failed)? {
            return Err(Error::OtherProcess {
                process,
                path: self.path.clone(),
            });
        }
        ptrace::outlive_parent();
        let tasks = Tasks::seize(leader).map_err(failed)?;
        let mut session =
            Session::start(self, tasks, &Launch::default(), observer).map_err(failed)?;
        session.follow_loader();
        Ok(session)
    }
}

fn is_same_file(left: &Path, right: &Path) -> io::Result<bool> {
    let (ours, theirs) = (left.metadata()?, right.metadata()?);
    Ok((ours.dev(), ours.ino()) == (theirs.dev(), theirs.ino())
        || ours.len() == theirs.len() && std::fs::read(left)? == std::fs::read(right)?)
}

impl Session<'_, '_> {
    /// Shows the observer each thread once.
    fn greet(&mut self) -> io::Result<()> {
        for (thread, task) in self.tasks.threads() {
            // Any stop will do, and is then answered as usual.
            if !is_zombie(task)
                && ptrace::halt(task).is_ok()
                && self.tasks.peek(task)?
                && let Ok(registers) = ptrace::registers(task)
            {
                let stop = stop_of(
                    (thread, task),
                    registers,
                    &self.tasks,
                    &self.space,
                    &self.breakpoints,
                );
                self.observer.attached(&stop);
            }
        }
        Ok(())
    }

    /// Takes the breakpoints out, and lets go of each task as it stops.
    fn leave(&mut self) -> io::Result<()> {
        self.breakpoints.remove_all();
        for task in self.tasks.all() {
            // A first thread that has exited never stops, and goes when we do.
            if is_zombie(task) || ptrace::halt(task).is_err() {
                self.tasks.remove(task);
            }
        }
        while self.tasks.count() > 0 {
            let (task, event) = self.tasks.next_event()?;
            match event {
                Event::Woken => {}
                Event::Ended(_) => self.tasks.remove(task),
                // It has run into a breakpoint, and would die of the signal once it is let go.
                Event::Halted(_) if is_pending(task, libc::SIGTRAP) => {
                    drop(ptrace::resume(task, 0))
                }
                Event::Signal(libc::SIGTRAP)
                    if let Ok(Some(registers)) = self.before_trap(task) =>
                {
                    ptrace::set_registers(task, registers).ok();
                    self.let_go(task, 0);
                }
                Event::Signal(signal) => self.let_go(task, signal),
                Event::Spawned => {
                    let role = self.tasks.role(task).unwrap_or(Role::Stranger);
                    if let Ok(Some(child)) = self.prepare_child(task, role) {
                        self.let_go(child, 0);
                    }
                    self.let_go(task, 0);
                }
                _ => self.let_go(task, 0),
            }
        }
        Ok(())
    }
}

impl Drop for Session<'_, '_> {
    /// Also after a panic of ours.
    fn drop(&mut self) {
        if self.tasks.is_seized && self.tasks.count() > 0 {
            self.leave().ok();
        }
    }
}

fn status_field(task: pid_t, name: &str) -> Option<String> {
    let status = std::fs::read(format!("/proc/{task}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status
        .lines()
        .find_map(|it| Some(it.strip_prefix(name)?.trim().to_owned()))
}

pub(super) fn is_zombie(task: pid_t) -> bool {
    status_field(task, "State:").is_none_or(|it| it.starts_with(['Z', 'X']))
}

pub(super) fn is_pending(task: pid_t, signal: libc::c_int) -> bool {
    let masks =
        ["SigPnd:", "ShdPnd:"].map(|it| u64::from_str_radix(&status_field(task, it)?, 16).ok());
    masks
        .into_iter()
        .flatten()
        .any(|it| it >> (signal - 1) & 1 == 1)
}
