//! The state of the source in one activation, and the reasons for which it stands still.

use std::rc::Rc;

use dbgkeep_diff::compute::Val;
use dbgkeep_ir::{GlobalId, MdId};

use super::memory::{Memory, Trouble};
use super::world::Decision;
use crate::code::{Code, Context};
use crate::reasons::{Gap, Loss};
use crate::source::{Routine, Step, Unit};

#[derive(Clone)]
pub struct Run {
    pub frames: Vec<Frame>,
    pub memory: Memory,
    /// How many steps it has made.
    pub steps: u64,
    /// Why the first of its values became unknown.
    pub gap: Option<Gap>,
    /// The atomic and volatile loads since the last landmark, which another thread can overtake.
    pub guesses: Vec<(u64, Vec<u8>)>,
    /// The addresses at which such a load is known to have been overtaken.
    pub contested: Vec<u64>,
    /// The last result of each function without arguments that reads no memory, as `__errno_location`.
    pub constant_results: Vec<(String, Val)>,
    pub(super) slots: Vec<Val>,
    /// In a run that began midway, the objects that others may know the addresses of.
    pub(super) exposed: Vec<u64>,
    /// Stand-ins for the globals that the program does not have as the source does.
    pub(super) mirrors: Vec<(Rc<Unit>, GlobalId, u64)>,
}

#[derive(Clone)]
pub struct Frame {
    pub routine: Rc<Routine>,
    /// The step that is next, or the call that is under way.
    pub step: usize,
    /// The machine function that it runs in.
    pub code: Rc<Code>,
    /// `None` if none of its code is left.
    pub context: Option<Context>,
    /// It is all of that function, and returns when that does.
    pub is_machine: bool,
    pub(super) first_slot: usize,
    pub(super) stack_top: u64,
}

#[derive(Clone)]
pub enum Pause {
    /// A watched line is about to start.
    Line {
        place: usize,
        level: MdId,
    },
    /// It has made the steps that it was allowed.
    Limit,
    Call(PendingCall),
    /// A machine function is about to return.
    Return,
    /// An atomic update of this address is next, and another thread may make one first.
    Update(u64),
    /// A branch with this many edges is next, and its condition is unknown.
    Fork(usize),
    /// The next step ends the program, or cannot be reached.
    Fault,
    Stuck(Loss),
}

#[derive(Clone)]
pub struct PendingCall {
    pub decision: Rc<Decision>,
    /// The address that an indirect call goes to.
    pub address: Option<u64>,
    pub arguments: Vec<Val>,
}

impl From<Trouble> for Pause {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Fault => Self::Fault,
            Trouble::Overrun => Self::Stuck(Loss::Overrun),
            Trouble::TooMuch => Self::Stuck(Loss::TooLong),
            Trouble::Late => Self::Stuck(Loss::Diverged(None)),
        }
    }
}

impl Frame {
    pub fn current(&self) -> &Step {
        &self.routine.steps[self.step]
    }
}

impl Run {
    /// It has no frame yet. Runs with different numbers share no address.
    pub fn new(number: u16) -> Self {
        Self {
            frames: Vec::new(),
            memory: Memory::new(number),
            steps: 0,
            gap: None,
            guesses: Vec::new(),
            contested: Vec::new(),
            constant_results: Vec::new(),
            slots: Vec::new(),
            exposed: Vec::new(),
            mirrors: Vec::new(),
        }
    }

    pub fn top(&self) -> &Frame {
        self.frames.last().expect("a run that goes on has a frame")
    }

    pub(super) fn top_mut(&mut self) -> &mut Frame {
        self.frames
            .last_mut()
            .expect("a run that goes on has a frame")
    }

    pub fn slot(&self, frame: &Frame, slot: usize) -> &Val {
        &self.slots[frame.first_slot + slot]
    }

    /// A value that is unknown for this reason.
    pub fn unknown(&mut self, gap: impl FnOnce() -> Gap) -> Val {
        self.gap.get_or_insert_with(gap);
        Val::Unknown
    }

    pub fn undecided(&self) -> Loss {
        Loss::Undecided(Box::new(self.gap.clone().unwrap_or(Gap::NotAssigned)))
    }

    /// Whether another way through the source has come to the same step.
    pub fn is_level_with(&self, other: &Self) -> bool {
        let is_same = |(ours, theirs): (&Frame, &Frame)| {
            Rc::ptr_eq(&ours.routine, &theirs.routine) && ours.step == theirs.step
        };
        self.frames.len() == other.frames.len()
            && self.frames.iter().zip(&other.frames).all(is_same)
    }

    /// Keeps what this and a level run agree on. False if too little is alike, and it is then spoilt.
    pub fn meet(&mut self, other: &Self) -> bool {
        let pairs = self.slots.iter_mut().zip(&other.slots);
        pairs
            .filter(|it| *it.0 != *it.1)
            .for_each(|it| *it.0 = Val::Unknown);
        self.guesses.extend_from_slice(&other.guesses);
        self.gap = self.gap.take().or_else(|| other.gap.clone());
        self.memory.meet(&other.memory)
    }
}
