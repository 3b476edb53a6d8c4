//! Takes breakpoints away once they have stopped the program often enough.
//!
//! Each thread has a budget of its own, and the stops that count are always its first ones. When
//! one thread has used up a breakpoint, that is lifted until another thread's turn begins.

use hashbrown::{HashMap, HashSet};

use crate::tracer::{Breakpoints, CodeAddress, ThreadId};
use crate::validate::plan::{FileId, Place};

/// All threads together get this many times the budget of one.
const THREADS_WORTH: u32 = 8;

/// Why the program stops at an address. At a stop they are served in this order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Purpose {
    /// To fill the frame of the function with this entry.
    Fill(CodeAddress),
    /// To read the frames that call the function with this entry.
    Call(CodeAddress),
    Line(Place),
    /// To learn whether any code of a line runs.
    Probe(FileId, u32),
}

/// Counts the stops of a run.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(u64);

#[derive(Default)]
pub struct Budgets {
    pub now: Time,
    accounts: HashMap<Purpose, Account>,
    purposes: HashMap<CodeAddress, Vec<Purpose>>,
    /// Each lifting so far, and how many of them each thread has looked at.
    lifted: Vec<Purpose>,
    seen_lifted: HashMap<ThreadId, usize>,
    exited: HashSet<ThreadId>,
    threads_run_freely: bool,
}

struct Account {
    addresses: Vec<CodeAddress>,
    limit: u32,
    total: u32,
    state: State,
    threads: HashMap<ThreadId, Spending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Armed,
    Lifted,
    Closed(Time),
}

#[derive(Default)]
struct Spending {
    stops: u32,
    /// From when on the thread's stops went uncounted.
    end: Option<Time>,
}

/// Where the record of a purpose ends.
pub enum Cutoff {
    Thread(ThreadId, Time),
    AllThreads(Time),
}

impl Budgets {
    pub fn add(
        &mut self,
        purpose: Purpose,
        at: CodeAddress,
        limit: u32,
        breakpoints: &Breakpoints,
    ) {
        let purposes = self.purposes.entry(at).or_default();
        let Err(position) = purposes.binary_search(&purpose) else {
            return;
        };
        purposes.insert(position, purpose);
        let account = self.accounts.entry(purpose).or_insert_with(|| Account {
            addresses: Vec::new(),
            limit,
            total: 0,
            state: State::Armed,
            threads: HashMap::new(),
        });
        account.addresses.push(at);
        if account.state == State::Armed {
            breakpoints.insert(at);
        }
    }

    /// The purposes for which a stop counts.
    pub fn charge(
        &mut self,
        thread: ThreadId,
        at: CodeAddress,
        breakpoints: &Breakpoints,
    ) -> Vec<Purpose> {
        self.now.0 += 1;
        let mut purposes = self.purposes.get(&at).cloned().unwrap_or_default();
        purposes.retain(|&purpose| {
            let account = self.account(purpose);
            if account.state != State::Armed {
                return false;
            }
            let spending = account.threads.entry(thread).or_default();
            let counts = spending.end.is_none();
            spending.stops += 1;
            account.total += 1;
            if account.total >= account.limit.saturating_mul(THREADS_WORTH) {
                self.close(purpose, breakpoints);
            } else if !counts || spending.stops >= account.limit {
                self.exhaust(thread, purpose, breakpoints);
            }
            counts
        });
        purposes
    }

    /// Whether all the thread's stops for a purpose have counted, and its next one will.
    pub fn is_open(&self, thread: ThreadId, purpose: Purpose) -> bool {
        self.accounts.get(&purpose).is_some_and(|account| {
            let spending = account.threads.get(&thread);
            account.state == State::Armed && spending.is_none_or(|it| it.end.is_none())
        })
    }

    /// Ends a purpose for one thread.
    pub fn exhaust(&mut self, thread: ThreadId, purpose: Purpose, breakpoints: &Breakpoints) {
        let now = self.now;
        if self.threads_run_freely {
            return self.close(purpose, breakpoints);
        }
        let account = self.account(purpose);
        (account.threads.entry(thread).or_default().end).get_or_insert(now);
        if account.state == State::Armed {
            account.set_state(State::Lifted, breakpoints);
            self.lifted.push(purpose);
        }
    }

    /// Ends a purpose for all threads.
    pub fn close(&mut self, purpose: Purpose, breakpoints: &Breakpoints) {
        let account = (self.accounts.get_mut(&purpose)).expect("every purpose has an account");
        if !matches!(account.state, State::Closed(_)) {
            account.set_state(State::Closed(self.now), breakpoints);
        }
        for (thread, spending) in &mut account.threads {
            if !self.exited.contains(thread) {
                spending.end.get_or_insert(self.now);
            }
        }
    }

    pub fn note_exit(&mut self, thread: ThreadId) {
        self.exited.insert(thread);
    }

    /// As in [`crate::tracer::Observer::turn_changed`].
    pub fn change_turn(&mut self, thread: Option<ThreadId>, breakpoints: &Breakpoints) {
        let Some(thread) = thread else {
            self.threads_run_freely = true;
            for purpose in std::mem::take(&mut self.lifted) {
                if self.account(purpose).state == State::Lifted {
                    self.close(purpose, breakpoints);
                }
            }
            return;
        };
        let seen = self.seen_lifted.insert(thread, self.lifted.len());
        for purpose in &self.lifted[seen.unwrap_or(0)..] {
            let account = (self.accounts.get_mut(purpose)).expect("every purpose has an account");
            let has_budget = (account.threads.get(&thread)).is_none_or(|it| it.end.is_none());
            if account.state == State::Lifted && has_budget {
                account.set_state(State::Armed, breakpoints);
            }
        }
    }

    pub fn cutoffs(&self) -> impl Iterator<Item = (Purpose, Cutoff)> {
        self.accounts.iter().flat_map(|(&purpose, account)| {
            let threads = account.threads.iter();
            let own = threads.filter_map(|(&thread, it)| Some(Cutoff::Thread(thread, it.end?)));
            let closed = match account.state {
                State::Closed(time) => Some(Cutoff::AllThreads(time)),
                _ => None,
            };
            own.chain(closed).map(move |cutoff| (purpose, cutoff))
        })
    }

    fn account(&mut self, purpose: Purpose) -> &mut Account {
        (self.accounts.get_mut(&purpose)).expect("every purpose has an account")
    }
}

impl Account {
    fn set_state(&mut self, state: State, breakpoints: &Breakpoints) {
        match [self.state, state].map(|state| state == State::Armed) {
            [true, false] => self.addresses.iter().for_each(|&at| breakpoints.remove(at)),
            [false, true] => self.addresses.iter().for_each(|&at| breakpoints.insert(at)),
            _ => {}
        }
        self.state = state;
    }
}
