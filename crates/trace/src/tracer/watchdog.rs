//! Ends a program that has run too long without a stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How many times in one timeout the watchdog looks for progress.
const CHECKS: u32 = 20;

pub struct Watchdog {
    has_progressed: Arc<AtomicBool>,
    /// Dropping it ends the thread.
    alive: Sender<()>,
    thread: JoinHandle<bool>,
}

impl Watchdog {
    pub fn start(kill: impl FnOnce() + Send + 'static, timeout: Duration) -> Self {
        let has_progressed = Arc::new(AtomicBool::new(false));
        let progress = Arc::clone(&has_progressed);
        let (alive, dropped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut idle_checks = 0;
            while dropped.recv_timeout(timeout / CHECKS) == Err(RecvTimeoutError::Timeout) {
                idle_checks = match progress.swap(false, Ordering::Relaxed) {
                    true => 0,
                    false => idle_checks + 1,
                };
                if idle_checks == CHECKS {
                    kill();
                    return true;
                }
            }
            false
        });
        Self {
            has_progressed,
            alive,
            thread,
        }
    }

    pub fn note_progress(&self) {
        self.has_progressed.store(true, Ordering::Relaxed);
    }

    /// Whether it ended the program.
    pub fn finish(self) -> bool {
        drop(self.alive);
        self.thread.join().expect("the watchdog does not panic")
    }
}
