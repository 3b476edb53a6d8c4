//! Leaves no child process and no temporary file behind, however a run ends.
//!
//! The work is done in a forked worker, which a signal ends at once. The first process only waits
//! and then tidies up, so nothing can start a compiler or write a file while it does.

use std::collections::HashSet;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{
    self, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::scratch;

/// How long a compiler gets to remove its own partial output, before it is killed.
const GRACE: Duration = Duration::from_secs(2);

const INTERRUPTS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const PANIC_STATUS: i32 = 101;

pub enum Role {
    /// Go on, and do the work.
    Worker,
    /// The work is over; exit with this status.
    Finished(u8),
    /// The worker crashed or ran out of memory after it had called [`outlive_crash`] with this note.
    Crashed(String),
}

/// Marks a note among the places of temporary files. No folder's name starts with it.
const NOTE: &str = "\x02";

/// Says that the work from here on is not worth failing for. If it crashes, the first process goes on with `note`.
pub fn outlive_crash(note: &str) {
    scratch::announce(format!("{NOTE}{note}").as_ref());
    // A core file in the build's folder would be litter, and the kernel should rather end us than a compiler.
    let no_core = Rlimit {
        current: Some(0),
        ..process::getrlimit(Resource::Core)
    };
    process::setrlimit(Resource::Core, no_core).ok();
    fs::write("/proc/self/oom_score_adj", "1000").ok();
}

/// Returns twice. Call it before any thread is started.
///
/// If a signal ended the worker, the same signal ends this process, so that a shell or `make`
/// sees an interrupt and stops too.
pub fn supervise() -> io::Result<Role> {
    scratch::choose_prefix();
    // A shell that ran us with `exec` may have left us a `tee` of its own.
    let inherited = children();
    let (places, announcements) = io::pipe()?;
    let (mut is_watched, go_ahead) = io::pipe()?;
    match fork()? {
        None => {
            drop(go_ahead);
            scratch::announce_to(announcements);
            #[cfg(target_os = "linux")]
            process::set_parent_process_death_signal(Some(Signal::KILL))?;
            // With a handler, a limit on file sizes is an error to report, like a full disk.
            signal_hook::flag::register(SIGXFSZ, Arc::default())?;
            // On a busy machine the worker can get far before the first process runs again.
            is_watched.read_exact(&mut [0])?;
            Ok(Role::Worker)
        }
        Some(worker) => {
            drop(announcements);
            watch(worker, go_ahead, places, &inherited)
        }
    }
}

/// The child's id, or `None` in the child.
#[expect(unsafe_code, reason = "the standard library cannot fork")]
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: `supervise` runs before any thread is started, so no lock is held in the child.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

fn watch(
    worker: Pid,
    mut go_ahead: PipeWriter,
    mut places: PipeReader,
    inherited: &[Pid],
) -> io::Result<Role> {
    // The worker's children become ours when it ends. An emulator may refuse that.
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid())).ok();
    let mut signals = Signals::new(INTERRUPTS)?;
    go_ahead.write_all(&[0])?;
    let forwarding = signals.handle();
    let mut announced = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            for signal in signals.forever().filter_map(Signal::from_named_raw) {
                process::kill_process(worker, signal).ok();
            }
        });
        // The pipe closes when the worker ends. Its id is not reused until it is waited for.
        let read = places.read_to_end(&mut announced);
        forwarding.close();
        read
    })?;
    let status = wait_for(worker)?;
    if !matches!(status.exit_status(), Some(0 | 1)) {
        end_orphans(inherited);
        scratch::remove_leftovers(&announced);
    }
    let is_crash = match status.terminating_signal() {
        Some(signal) => !INTERRUPTS.contains(&signal),
        None => status.exit_status() == Some(PANIC_STATUS),
    };
    let mut notes = announced
        .split(|&byte| byte == 0)
        .filter_map(|it| it.strip_prefix(NOTE.as_bytes()));
    if is_crash && let Some(note) = notes.next_back() {
        return Ok(Role::Crashed(String::from_utf8_lossy(note).into_owned()));
    }
    if let Some(signal) = status.terminating_signal() {
        // A container's first process cannot be ended by its own signal; trying ends in an abort.
        if !process::getpid().is_init() {
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
        return Ok(Role::Finished(128 + signal as u8));
    }
    Ok(Role::Finished(status.exit_status().unwrap_or(2) as u8))
}

fn wait_for(worker: Pid) -> io::Result<WaitStatus> {
    let ended = rustix::io::retry_on_intr(|| process::waitpid(Some(worker), WaitOptions::empty()))?;
    Ok(ended.expect("a blocking wait has a result").1)
}

/// Works down the tree: the children of each process that ends become ours in turn.
fn end_orphans(inherited: &[Pid]) {
    let start = Instant::now();
    let mut asked = HashSet::new();
    while start.elapsed() < 2 * GRACE {
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
        let mut orphans = children();
        orphans.retain(|child| !inherited.contains(child));
        if orphans.is_empty() {
            break;
        }
        for orphan in orphans {
            if start.elapsed() > GRACE {
                process::kill_process(orphan, Signal::KILL).ok();
            } else if asked.insert(orphan) {
                process::kill_process(orphan, Signal::TERM).ok();
            }
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// Our children, but for those with a session of their own, such as a compiler cache's server.
fn children() -> Vec<Pid> {
    let look_only = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if process::waitid(WaitId::All, look_only).is_err() {
        return Vec::new();
    }
    // A `/proc` that belongs to another namespace would name other processes than ours.
    let us = Stat::read(Path::new("/proc/self")).filter(|us| us.id == process::getpid());
    let Some(us) = us else {
        return Vec::new();
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Stat::read(&entry.path()))
        .filter(|other| other.parent == Some(us.id) && other.session == us.session)
        .map(|child| child.id)
        .collect()
}

/// In a container, the parent and the session's leader can be outside it, and then have no id.
/// `rustix::process::getsid` panics on that.
#[derive(Debug, PartialEq)]
struct Stat {
    id: Pid,
    parent: Option<Pid>,
    session: Option<Pid>,
}

impl Stat {
    fn read(folder: &Path) -> Option<Self> {
        let stat = fs::read(folder.join("stat")).ok()?;
        Self::parse(&String::from_utf8_lossy(&stat))
    }

    fn parse(stat: &str) -> Option<Self> {
        let pid = |field: &str| Pid::from_raw(field.parse().ok().filter(|&raw| raw > 0)?);
        // The state, parent, group and session follow a name that may hold any character.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self {
            id: pid(stat.split_once(' ')?.0)?,
            parent: pid(fields.get(1)?),
            session: pid(fields.get(3)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_may_have_no_parent_or_session_in_sight() {
        let stat = |id, parent, session| Stat {
            id: Pid::from_raw(id).unwrap(),
            parent: Pid::from_raw(parent),
            session: Pid::from_raw(session),
        };
        assert_eq!(Stat::parse("9 (a) 1 (b) S 8 7 6 0"), Some(stat(9, 8, 6)));
        assert_eq!(Stat::parse("1 (sh) S 0 0 0 0"), Some(stat(1, 0, 0)));
        assert_eq!(Stat::parse("9 (dying) X 0 -1 -1 0"), Some(stat(9, 0, 0)));
    }
}
