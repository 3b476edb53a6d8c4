//! The shadows of all threads, and the hidden breakpoints that they need.
//!
//! A shadow belongs to one thread and one canonical frame address. When the thread is seen further up
//! its stack, the shadow is dropped, so exceptions and `longjmp` leave none behind. A breakpoint is
//! armed when a shadow needs it, and disarmed when it is hit and none does.

use std::rc::Rc;

use dbgkeep_dwarf::MachineFrame;
use hashbrown::{HashMap, HashSet};

use super::host::{Guide, Listener, Report, Stop, Traps, stack_pointer};
use super::shadow::{Policy, Progress, Shadow, State};
use crate::binary::Binary;
use crate::code::{Code, Site, SiteKind};
use crate::plan::{Plan, needed_callers};
use crate::reasons::{Gap, Loss};
use crate::run::{Run, Shared, World};
use crate::show::{Frame, Hit, Query, unknown_variables};

/// Follows the functions of one file, in one process.
pub struct Follower<'p> {
    pub(super) binary: &'p Binary<'p>,
    pub(super) load_bias: u64,
    pub(super) shared: Shared,
    query: Query,
    pub(super) policy: Policy,
    /// The roots that were asked for, and not only needed by those.
    asked: HashSet<u64>,
    /// The roots whose callers have been looked for.
    examined: HashSet<u64>,
    /// The innermost activation comes last.
    pub(super) threads: HashMap<usize, Vec<Entry>>,
    /// In the running program. All other addresses are those of the file.
    armed: HashSet<u64>,
    /// The function of each landmark that has ever been armed.
    owners: HashMap<u64, Rc<Code>>,
    /// By function, its landmarks that are not armed.
    unarmed: HashMap<u64, Vec<u64>>,
    /// Where the code has each watched line.
    lines: HashMap<u64, usize>,
    /// The blocks whose passes are counted, each with the generation since which it is.
    pub(super) counted: HashMap<u64, u32>,
    /// The runs whose objects a debugger may have been given the addresses of, during this stop.
    pub(super) inspected: Vec<Run>,
    started: u16,
    /// A shadow has come back at the address where a thread stands, and may again soon.
    has_come_back: bool,
}

pub(super) enum Entry {
    Followed(Box<Shadow>),
    Lost {
        code: Rc<Code>,
        canonical_address: u64,
        loss: Loss,
        /// So many passes of watched lines have been reported already.
        reported: usize,
    },
}

impl Entry {
    /// Of its innermost activation: the code, and the canonical frame address.
    pub fn frame(&self) -> (&Rc<Code>, u64) {
        match self {
            Self::Followed(shadow) => (
                &shadow.innermost().code,
                shadow.innermost().canonical_address,
            ),
            Self::Lost {
                code,
                canonical_address,
                ..
            } => (code, *canonical_address),
        }
    }
}

impl<'p> Follower<'p> {
    /// With `keeps_history`, values can be asked for at any instruction, and not only at watched lines.
    pub fn new(binary: &'p Binary<'p>, load_bias: u64, query: Query, keeps_history: bool) -> Self {
        Self {
            binary,
            load_bias,
            shared: Shared::default(),
            query,
            policy: Policy {
                keeps_history,
                ..Policy::default()
            },
            asked: HashSet::new(),
            examined: HashSet::new(),
            threads: HashMap::new(),
            armed: HashSet::new(),
            owners: HashMap::new(),
            unarmed: HashMap::new(),
            lines: HashMap::new(),
            counted: HashMap::new(),
            inspected: Vec::new(),
            started: 0,
            has_come_back: false,
        }
    }

    /// Follows these functions from their next calls on, in the place of any that were given before.
    pub fn follow(&mut self, plan: &Plan, traps: &dyn Traps) {
        self.asked = plan.functions.iter().copied().collect();
        self.lines = plan.lines.iter().copied().collect();
        (self.policy.roots, self.examined) = (plan.functions.clone(), HashSet::new());
        for &entry in &plan.functions {
            self.arm(entry.wrapping_add(self.load_bias), traps);
            if self
                .binary
                .code(entry)
                .is_some_and(|it| self.binary.has_loaded(&it))
            {
                self.examine(entry, traps);
            }
        }
    }

    /// Counts the iterations of the loops around these addresses, in the place of any given before.
    pub fn count_around(&mut self, addresses: impl Iterator<Item = u64>, traps: &dyn Traps) {
        let codes = addresses.filter_map(|it| Some((self.binary.code_around(it)?, it)));
        let blocks: HashSet<u64> = codes
            .flat_map(|(code, at)| code.blocks_around(at))
            .collect();
        self.policy.generation += 1;
        self.counted.retain(|it, _| blocks.contains(it));
        for block in blocks {
            self.counted.entry(block).or_insert(self.policy.generation);
            self.arm(block.wrapping_add(self.load_bias), traps);
        }
    }

    /// Whether an address of the running program has one of its breakpoints.
    pub fn is_armed(&self, address: u64) -> bool {
        self.armed.contains(&address)
    }

    pub fn disarm_all(&mut self, traps: &dyn Traps) {
        self.armed.drain().for_each(|it| traps.disarm(it));
        (self.threads, self.unarmed) = (HashMap::new(), HashMap::new());
    }

    pub fn thread_exited(&mut self, thread: usize) {
        self.threads.remove(&thread);
    }

    /// Notes the activations that a thread already has. `frame` is its innermost.
    pub fn note_running(&mut self, stop: &Stop, frame: MachineFrame, listener: &mut dyn Listener) {
        const MAX_FRAMES: usize = 4096;
        let frames = std::iter::successors(Some(frame), MachineFrame::caller).take(MAX_FRAMES);
        let frames: Vec<_> = frames
            .filter(|it| it.load_bias() == self.load_bias)
            .collect();
        for frame in frames.iter().rev() {
            let function = self
                .binary
                .info
                .function_at(frame.address())
                .and_then(|it| it.entry_address());
            let code = function
                .filter(|it| self.asked.contains(it))
                .and_then(|it| self.binary.code(it));
            let is_known = |own: u64| {
                let has_it = |entry: &Entry| match entry {
                    Entry::Followed(shadow) => shadow
                        .activations
                        .iter()
                        .any(|it| it.canonical_address == own),
                    Entry::Lost {
                        canonical_address, ..
                    } => *canonical_address == own,
                };
                self.threads
                    .get(&stop.thread)
                    .is_some_and(|it| it.iter().any(has_it))
            };
            let own = frame
                .canonical_address()
                .filter(|&it| !is_known(it) && function != Some(frame.address()));
            if let Some((code, own)) = code.zip(own) {
                self.lose(stop, listener, (code, own), Loss::AlreadyRunning, 0);
            }
        }
        let entries = self.threads.entry(stop.thread).or_default();
        entries.sort_by_key(|it| std::cmp::Reverse(it.frame().1));
    }

    /// Reports the hits before a fault that the source has too.
    pub fn note_fault(&mut self, stop: &Stop, listener: &mut dyn Listener) {
        self.with_top(stop, listener, |shadow, guide, _| {
            if let State::Ahead(branches) = &mut shadow.state
                && let [only] = &mut branches[..]
                && matches!(only.pause, crate::run::Pause::Fault)
            {
                guide.report_hits(std::mem::take(&mut only.hits));
            }
            Progress::Following
        });
    }

    /// A debugger has changed the program's state, so that the source may have run ahead wrongly.
    pub fn note_change(&mut self) {
        for entry in self.threads.values_mut().flatten() {
            if matches!(entry, Entry::Followed(_)) {
                let (code, canonical_address) = entry.frame();
                *entry = Entry::Lost {
                    code: Rc::clone(code),
                    canonical_address,
                    loss: Loss::Changed,
                    reported: 0,
                };
            }
        }
    }

    /// A thread goes on without being stopped at each instruction.
    pub fn note_free_run(&mut self, thread: usize) {
        if let Some(Entry::Followed(shadow)) =
            self.threads.get_mut(&thread).and_then(|it| it.last_mut())
        {
            shadow.segment.is_stepped = false;
        }
    }

    /// A thread has come to an instruction. It must be told of at least those that are armed.
    pub fn arrive(&mut self, stop: &Stop, listener: &mut dyn Listener) {
        let (running, stack) = (stop.address(), stack_pointer(stop.machine));
        self.inspected.clear();
        let place = (running, stack);
        self.has_come_back = false;
        // After a tail call, several come back at once.
        loop {
            let entries = self.threads.entry(stop.thread).or_default();
            let below = entries
                .iter()
                .rev()
                .take_while(|it| it.frame().1 <= stack)
                .count();
            let is_awaited = |it: &Entry| matches!(it, Entry::Followed(it) if it.awaited() == Some(place) || it.is_waiting() && it.landings().any(|it| it == place));
            let nearest = entries.len().saturating_sub(below + 1);
            let Some(index) = entries[nearest..].iter().rposition(is_awaited) else {
                break;
            };
            entries.truncate(nearest + index + 1);
            self.has_come_back = true;
            self.with_top(stop, listener, |shadow, guide, policy| {
                match shadow.awaited() == Some(place) {
                    true => shadow.come_back(guide, policy),
                    false => shadow.land(guide, policy, place),
                }
            });
        }
        let address = running.wrapping_sub(self.load_bias);
        if self.policy.roots.contains(&address) {
            self.enter(stop, listener, address);
        }
        if self.policy.keeps_history
            && let Some(Entry::Followed(shadow)) = self
                .threads
                .get_mut(&stop.thread)
                .and_then(|it| it.last_mut())
            && shadow.innermost().code.contains(address)
            && canonical_address(self.binary, stop) == Some(shadow.innermost().canonical_address)
        {
            *shadow.segment.passes.entry(address).or_default() += 1;
        }
    }

    /// For a thread that has come to a function's first instruction before that was followed.
    pub fn arrive_again(&mut self, stop: &Stop, listener: &mut dyn Listener) {
        let address = stop.address().wrapping_sub(self.load_bias);
        if self.policy.roots.contains(&address)
            && self
                .binary
                .code(address)
                .is_some_and(|it| !it.is_in_loop(address))
        {
            self.enter(stop, listener, address);
        }
    }

    /// The thread is about to run the instruction that it has come to.
    pub fn depart(&mut self, stop: &Stop, listener: &mut dyn Listener) {
        let (running, address) = (stop.address(), stop.address().wrapping_sub(self.load_bias));
        self.inspected.clear();
        let (owner, place) = (
            self.owners.get(&address).cloned(),
            self.lines.get(&address).copied(),
        );
        if let Some(own) = (owner.is_some() || place.is_some())
            .then(|| canonical_address(self.binary, stop))
            .flatten()
        {
            self.drop_below(stop, own);
            let top = self
                .threads
                .get_mut(&stop.thread)
                .and_then(|it| it.last_mut());
            match top.filter(|it| it.frame().1 == own && it.frame().0.contains(address)) {
                Some(Entry::Followed(_)) if owner.is_some() => {
                    return self.with_top(stop, listener, |shadow, guide, policy| {
                        shadow.reach(guide, policy, address)
                    });
                }
                Some(Entry::Lost { loss, reported, .. }) => {
                    let loss = loss.clone();
                    match place {
                        Some(_) if *reported > 0 => *reported -= 1,
                        Some(place) if listener.room() > 0 => {
                            let gap = Gap::Lost(loss.clone());
                            listener.report(Report::Hit(
                                self.unfollowed_hit(address, place, own, &gap),
                            ));
                        }
                        _ => {}
                    }
                    match owner.clone().map(|it| (it.sites[&address].kind, it)) {
                        Some((SiteKind::Return, _)) => {
                            return drop(self.threads.entry(stop.thread).or_default().pop());
                        }
                        Some((SiteKind::Call, code)) if loss == Loss::AlreadyRunning => {
                            return self.join_midway(stop, listener, (code, own), address);
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        if self.armed.contains(&running) && !self.has_come_back && !self.is_needed(running) {
            self.armed.remove(&running);
            stop.traps.disarm(running);
            if let Some(owner) = owner {
                self.unarmed.entry(owner.entry).or_default().push(address);
            }
        }
    }

    fn join_midway(
        &mut self,
        stop: &Stop,
        listener: &mut dyn Listener,
        (code, own): (Rc<Code>, u64),
        address: u64,
    ) {
        self.started = self.started.wrapping_add(1);
        let world = world(self.binary, self.load_bias, &self.shared, stop);
        if let Some(shadow) = Shadow::midway(&world, code, own, address, self.started) {
            let entries = self.threads.entry(stop.thread).or_default();
            entries.pop();
            entries.push(Entry::Followed(Box::new(shadow)));
            self.with_top(stop, listener, |shadow, guide, policy| {
                shadow.reach(guide, policy, address)
            });
        }
    }

    fn is_needed(&self, running: u64) -> bool {
        let address = running.wrapping_sub(self.load_bias);
        let owner = self.owners.get(&address);
        let needs = |entry: &Entry| match entry {
            Entry::Followed(shadow) => {
                shadow
                    .awaited()
                    .into_iter()
                    .chain(shadow.landings())
                    .any(|it| it.0 == running)
                    || owner.is_some_and(|owner| {
                        shadow
                            .activations
                            .iter()
                            .any(|it| it.code.entry == owner.entry)
                    })
            }
            Entry::Lost { code, loss, .. } => {
                let is_wanted =
                    |it: &Site| it.kind == SiteKind::Return || *loss == Loss::AlreadyRunning;
                code.contains(address)
                    && (self.lines.contains_key(&address)
                        || code.sites.get(&address).is_some_and(is_wanted))
            }
        };
        self.policy.roots.contains(&address)
            || self.counted.contains_key(&address)
            || self
                .threads
                .values()
                .any(|entries| entries.iter().rev().any(needs))
    }

    /// The thread stands at a root's first instruction.
    fn enter(&mut self, stop: &Stop, listener: &mut dyn Listener, entry: u64) {
        let (own, Some(code)) = (stack_pointer(stop.machine) + 8, self.binary.code(entry)) else {
            return;
        };
        self.drop_below(stop, own);
        let entries = self.threads.entry(stop.thread).or_default();
        while let Some(top) = entries.last_mut().filter(|it| it.frame().1 == own) {
            let is_same = top.frame().0.entry == entry;
            match top {
                Entry::Followed(shadow) if shadow.innermost().has_left => break,
                // Its caller's run has gone on into it, or a loop starts at its first instruction.
                Entry::Followed(shadow) if is_same && matches!(shadow.state, State::Ahead(_)) => {
                    return;
                }
                Entry::Lost { loss, .. }
                    if is_same && (code.is_in_loop(entry) || *loss == Loss::TooLong) =>
                {
                    return;
                }
                Entry::Followed(shadow) if shadow.activations.len() > 1 => {
                    _ = shadow.drop_innermost()
                }
                _ => drop(entries.pop()),
            }
        }
        let routine = match self.binary.origin(&code) {
            Ok(routine) => routine,
            Err(error) => return self.lose(stop, listener, (code, own), Loss::NoSource(error), 0),
        };
        self.examine(entry, stop.traps);
        self.started = self.started.wrapping_add(1);
        let mut guide = Guide {
            world: world(self.binary, self.load_bias, &self.shared, stop),
            query: &self.query,
            listener,
            outermost: own,
        };
        let (shadow, progress) =
            Shadow::start(&mut guide, &self.policy, code, routine, self.started);
        self.settle(stop, listener, Box::new(shadow), progress);
    }

    fn examine(&mut self, entry: u64, traps: &dyn Traps) {
        if self.asked.contains(&entry) && self.examined.insert(entry) {
            for caller in needed_callers(self.binary, entry) {
                self.policy.roots.insert(caller);
                self.arm(caller.wrapping_add(self.load_bias), traps);
            }
        }
    }

    /// Drops the activations that are further down the stack than a canonical frame address.
    fn drop_below(&mut self, stop: &Stop, canonical_address: u64) {
        let entries = self.threads.entry(stop.thread).or_default();
        while let Some(top) = entries
            .last_mut()
            .filter(|it| it.frame().1 < canonical_address)
        {
            match top {
                Entry::Followed(shadow) if shadow.activations.len() > 1 => {
                    _ = shadow.drop_innermost()
                }
                _ => drop(entries.pop()),
            }
        }
    }

    fn with_top(
        &mut self,
        stop: &Stop,
        listener: &mut dyn Listener,
        action: impl FnOnce(&mut Shadow, &mut Guide, &mut Policy) -> Progress,
    ) {
        let entries = self.threads.entry(stop.thread).or_default();
        let Some(Entry::Followed(mut shadow)) =
            entries.pop_if(|it| matches!(it, Entry::Followed(_)))
        else {
            return;
        };
        let (world, outermost) = (
            world(self.binary, self.load_bias, &self.shared, stop),
            shadow.activations[0].canonical_address,
        );
        let progress = action(
            &mut shadow,
            &mut Guide {
                world,
                query: &self.query,
                listener,
                outermost,
            },
            &mut self.policy,
        );
        self.settle(stop, listener, shadow, progress);
    }

    /// Puts a shadow back, and arms what it needs next.
    fn settle(
        &mut self,
        stop: &Stop,
        listener: &mut dyn Listener,
        mut shadow: Box<Shadow>,
        progress: Progress,
    ) {
        let innermost = (
            Rc::clone(&shadow.innermost().code),
            shadow.innermost().canonical_address,
        );
        let (has_left, is_midway) = (
            shadow.innermost().has_left,
            shadow.is_midway && shadow.activations.len() == 1,
        );
        let goes_on = match &progress {
            Progress::Following => true,
            Progress::Finished => false,
            Progress::Lost(..) => shadow.drop_innermost(),
        };
        if goes_on {
            self.arm_landmarks(&Rc::clone(&shadow.innermost().code), stop.traps);
            if let Some((address, _)) = shadow.awaited() {
                self.arm(address, stop.traps);
            }
            self.threads
                .entry(stop.thread)
                .or_default()
                .push(Entry::Followed(shadow));
        }
        match progress {
            Progress::Lost(..) if has_left => {}
            Progress::Lost(_, reported) if is_midway => {
                self.lose(stop, listener, innermost, Loss::AlreadyRunning, reported)
            }
            Progress::Lost(loss, reported) if self.asked.contains(&innermost.0.entry) => {
                self.lose(stop, listener, innermost, loss, reported)
            }
            Progress::Lost(Loss::TooLong, _) => {
                _ = self.policy.too_costly.insert(innermost.0.entry)
            }
            _ => {}
        }
    }

    fn lose(
        &mut self,
        stop: &Stop,
        listener: &mut dyn Listener,
        (code, canonical_address): (Rc<Code>, u64),
        loss: Loss,
        reported: usize,
    ) {
        let function = self
            .binary
            .info
            .function_at(code.entry)
            .map(|it| it.qualified_name().into_owned());
        if listener.room() > 0 {
            listener.report(Report::Lost(function.unwrap_or_default(), loss.clone()));
        }
        self.arm_landmarks(&code, stop.traps);
        for address in self
            .lines
            .keys()
            .copied()
            .filter(|&it| code.contains(it))
            .collect::<Vec<_>>()
        {
            self.arm(address.wrapping_add(self.load_bias), stop.traps);
        }
        self.threads
            .entry(stop.thread)
            .or_default()
            .push(Entry::Lost {
                code,
                canonical_address,
                loss,
                reported,
            });
    }

    fn unfollowed_hit(&self, address: u64, place: usize, canonical_address: u64, gap: &Gap) -> Hit {
        let (frames, line) = (
            self.binary.info.frames_at(address),
            self.binary.watched[place].line,
        );
        let own = frames
            .iter()
            .position(|it| it.position.line == line)
            .unwrap_or(0);
        let mut frames = frames[own.min(frames.len())..].iter().map(|frame| Frame {
            function: frame.function.qualified_name().into_owned(),
            file: frame.position.file.to_owned(),
            line: frame.position.line,
            variables: unknown_variables(frame, &self.query.variables, gap),
        });
        let frame = frames
            .next()
            .map(|it| Frame { line, ..it })
            .unwrap_or_default();
        let callers = frames.filter(|_| self.query.has_backtrace).map(|it| Frame {
            variables: Vec::new(),
            ..it
        });
        Hit {
            place,
            frame,
            callers: callers.collect(),
            outermost: canonical_address,
        }
    }

    fn arm_landmarks(&mut self, code: &Rc<Code>, traps: &dyn Traps) {
        let unarmed = self.unarmed.entry(code.entry).or_insert_with(|| {
            self.owners
                .extend(code.sites.keys().map(|&it| (it, Rc::clone(code))));
            code.sites.keys().copied().collect()
        });
        for address in std::mem::take(unarmed) {
            self.arm(address.wrapping_add(self.load_bias), traps);
        }
    }

    fn arm(&mut self, running: u64, traps: &dyn Traps) {
        if self.armed.insert(running) {
            traps.arm(running);
        }
    }
}

pub(super) fn world<'a>(
    binary: &'a Binary<'a>,
    load_bias: u64,
    shared: &'a Shared,
    stop: &Stop<'a>,
) -> World<'a> {
    World {
        binary,
        load_bias,
        machine: stop.machine,
        is_alone: stop.is_alone,
        shared,
    }
}

/// For a thread that stands in the file's own code.
fn canonical_address(binary: &Binary, stop: &Stop) -> Option<u64> {
    MachineFrame::innermost(binary.info, stop.machine).canonical_address()
}
