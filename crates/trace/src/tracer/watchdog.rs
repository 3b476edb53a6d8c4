//! Ends a program that has run too long without a stop, and interrupts a thread that keeps the
//! others waiting. It also wakes the tracer when the user interrupts it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use libc::pid_t;

use super::ptrace;

/// A thread that others wait for is interrupted after one or two of these without an event.
const TICK: Duration = Duration::from_millis(50);

pub struct Watchdog {
    signs: Arc<Signs>,
    interrupt: Arc<AtomicBool>,
    /// Dropping it ends the thread.
    alive: Sender<()>,
    thread: JoinHandle<bool>,
}

#[derive(Default)]
struct Signs {
    has_stopped: AtomicBool,
    /// 0 if nobody is kept waiting.
    awaited: AtomicI32,
    is_newly_awaited: AtomicBool,
}

impl Watchdog {
    pub fn start(process: pid_t, timeout: Duration, interrupt: Arc<AtomicBool>) -> Self {
        let tracer = ptrace::own_thread();
        let signs = Arc::new(Signs::default());
        let (alive, dropped) = mpsc::channel();
        let (seen, interrupted) = (Arc::clone(&signs), Arc::clone(&interrupt));
        let thread = thread::spawn(move || {
            let mut idle = Duration::ZERO;
            while dropped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                idle = match seen.has_stopped.swap(false, Relaxed) {
                    true => Duration::ZERO,
                    false => idle + TICK,
                };
                if interrupted.load(Relaxed) {
                    ptrace::wake(tracer);
                }
                if idle >= timeout {
                    ptrace::kill(process);
                    return true;
                }
                if !seen.is_newly_awaited.swap(false, Relaxed)
                    && let task @ 1.. = seen.awaited.swap(0, Relaxed)
                {
                    ptrace::interrupt(process, task);
                }
            }
            false
        });
        Self {
            signs,
            interrupt,
            alive,
            thread,
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Relaxed)
    }

    pub fn note_stop(&self) {
        self.signs.has_stopped.store(true, Relaxed);
    }

    /// Names the thread that others wait for, from now on.
    pub fn note_awaited(&self, task: Option<pid_t>) {
        self.signs.is_newly_awaited.store(true, Relaxed);
        self.signs.awaited.store(task.unwrap_or(0), Relaxed);
    }

    /// Whether it ended the program.
    pub fn finish(self) -> bool {
        drop(self.alive);
        self.thread.join().expect("the watchdog does not panic")
    }
}
