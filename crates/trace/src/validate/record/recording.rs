//! What one run of one build showed.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use super::budget::Time;
use super::chain::ChainId;
use super::history::{Activation, Moment, Past};
use super::snapshot::Snapshot;
use crate::tracer::{CodeAddress, Module, Run};
use crate::validate::plan::{FileId, Place, View};

pub struct Recording<'a> {
    pub run: Run<'a>,
    /// One for each of the run's threads.
    pub threads: Vec<Thread<'a>>,
    /// The lines that were seen to run.
    pub lines: HashSet<(FileId, u32)>,
}

#[derive(Default)]
pub struct Thread<'a> {
    pub hits: Vec<Hit<'a>>,
    pub activations: Vec<Activation<'a>>,
    pub calls: Vec<Call<'a>>,
    /// For each line that used up its stops, how many hits had been recorded by then.
    pub retired: HashMap<Place, usize>,
    /// The entries at which later calls went unrecorded.
    pub retired_entries: HashSet<CodeAddress>,
    pub hit_counts: HashMap<CodeAddress, u32>,
}

/// A stop, and the frames that a debugger lists there.
pub struct Backtrace<'a> {
    pub stop: StopKind,
    pub time: Time,
    /// Innermost first.
    pub stack: Vec<Rc<View<'a>>>,
    /// For each frame that has no debug info, and so is not in `stack`: how many come before it.
    pub hidden: Vec<usize>,
    /// The module that the stop is in.
    pub module: Module<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StopKind {
    /// With which stop of the thread at this address it is, counted from 1.
    Breakpoint(CodeAddress, u32),
    Crash(CodeAddress),
}

/// A stop on a line.
pub struct Hit<'a> {
    pub backtrace: Backtrace<'a>,
    /// Whether the stack reaches a frame that was called from code without debug info.
    pub is_stack_whole: bool,
    /// How many frames the first is inlined into.
    pub inline_depth: usize,
    /// For the first frames of the stack: the activation, and the step in it.
    pub(super) steps: Box<[(usize, usize)]>,
}

/// A stop at a function's entry or at a crash, at which the calling frames were read.
pub struct Call<'a> {
    /// The reference does not keep its stack.
    pub backtrace: Backtrace<'a>,
    pub chain: ChainId,
    /// As in [`super::chain::Fit`].
    pub misfits: usize,
    /// By their place in the chain.
    pub frames: Vec<Option<CallingFrame<'a>>>,
    pub clobbered: Vec<Clobbered<'a>>,
}

pub struct CallingFrame<'a> {
    pub snapshot: Snapshot<'a>,
    /// Its index in the stack.
    pub depth: usize,
    /// Its activation, and how many steps that had by then, unless some went unrecorded.
    pub(super) history: Option<(usize, usize)>,
}

/// A calling frame as it looks from a later stop in the callee, which has reused some registers.
pub struct Clobbered<'a> {
    pub hit: usize,
    /// Its place in the chain.
    pub position: usize,
    pub frame: CallingFrame<'a>,
    /// The indices of the values that are new.
    pub changed: Vec<usize>,
}

impl<'a> Thread<'a> {
    /// A frame of a hit, if its variables were read.
    pub fn moment(&self, hit: usize, frame: usize) -> Option<Moment<'_, 'a>> {
        let &(activation, index) = self.hits[hit].steps.get(frame)?;
        Some(Moment {
            activation: &self.activations[activation],
            index,
        })
    }

    pub fn past<'r>(&'r self, frame: &'r CallingFrame<'a>) -> Past<'r, 'a> {
        let steps =
            |(activation, count): (usize, usize)| self.activations[activation].first_steps(count);
        Past {
            now: &frame.snapshot,
            earlier: frame.history.map_or(&[], steps),
        }
    }

    /// In order. Of the reference's calls, only those that fit each chain best.
    pub fn calls_by_chain(&self) -> BTreeMap<ChainId, Vec<&Call<'a>>> {
        let mut chains: BTreeMap<_, Vec<&Call>> = BTreeMap::new();
        for call in &self.calls {
            let calls = chains.entry(call.chain).or_default();
            match calls.first().map(|best| call.misfits.cmp(&best.misfits)) {
                Some(Ordering::Greater) => {}
                Some(Ordering::Less) => *calls = vec![call],
                _ => calls.push(call),
            }
        }
        chains
    }

    /// Whether no call to the same entry went unrecorded.
    pub fn has_all_like(&self, call: &Call) -> bool {
        !self.retired_entries.contains(&call.backtrace.stop.code())
    }
}

impl<'a> Hit<'a> {
    pub fn stack(&self) -> &[Rc<View<'a>>] {
        &self.backtrace.stack
    }

    pub fn place(&self) -> Place {
        self.stack()[0].place
    }
}

impl StopKind {
    pub fn code(self) -> CodeAddress {
        match self {
            Self::Breakpoint(code, _) | Self::Crash(code) => code,
        }
    }

    pub fn hit(self) -> u32 {
        match self {
            Self::Breakpoint(_, hit) => hit,
            Self::Crash(_) => 1,
        }
    }
}
