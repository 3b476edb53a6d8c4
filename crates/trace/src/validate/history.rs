//! The stops of one activation of a function, and what they tell about a variable over time.

use std::ops::Range;
use std::rc::Rc;

use dbgkeep_dwarf::{Part, Reading};
use hashbrown::HashMap;

use super::plan::{Place, Source, View};

/// How far back the assignment that initialised a variable is looked for.
const MAX_LOOK_BACK: usize = 2048;

/// One call of a function, or the passes through one inlined copy of it.
pub struct Activation<'a> {
    pub steps: Vec<Step<'a>>,
    /// If not, the steps may belong to several calls.
    is_seen_from_start: bool,
    /// The visit that each line is in, since the last jump backwards.
    open_visits: HashMap<Place, usize>,
}

/// A stop, as seen from one frame.
pub struct Step<'a> {
    pub view: Rc<View<'a>>,
    pub hit: usize,
    /// 0 if the stop is in this frame's own code.
    pub depth: usize,
    /// By variable: the view's, in order, then any that have just left scope.
    pub values: Vec<(u64, Rc<Reading>)>,
    /// Whether some of the function's lines no longer stopped by then.
    pub has_gaps_before: bool,
    /// The index of the step that began this visit to the line. A line's code may come in
    /// several stretches, with other lines between; they are one visit until a loop goes round.
    pub visit: usize,
}

#[derive(Clone, Copy)]
pub struct Moment<'r, 'a> {
    pub activation: &'r Activation<'a>,
    pub index: usize,
}

/// One scalar of one variable.
#[derive(Clone, Copy)]
pub struct Scalar<'r> {
    pub source: &'r Source,
    pub part: &'r Part,
}

impl<'a> Activation<'a> {
    pub fn new(is_seen_from_start: bool) -> Self {
        Self {
            steps: Vec::new(),
            is_seen_from_start,
            open_visits: HashMap::new(),
        }
    }

    /// Returns the step's index.
    pub fn push(&mut self, mut step: Step<'a>) -> usize {
        let index = self.steps.len();
        if self.steps.last().is_some_and(|last| step.loops_from(last)) {
            self.separate_latch();
            self.open_visits.clear();
        }
        step.visit = *self.open_visits.entry(step.view.place).or_insert(index);
        self.steps.push(step);
        index
    }

    /// A `for` line that comes again just before the jump back is the loop's step,
    /// not more of its start.
    fn separate_latch(&mut self) {
        let mut stretches = self.steps.chunk_by(|a, b| a.visit == b.visit);
        let start = self.steps.len() - stretches.next_back().map_or(0, <[Step]>::len);
        if self.steps[start].depth == 0 {
            (self.steps[start..].iter_mut()).for_each(|step| step.visit = start);
        }
    }
}

impl Step<'_> {
    pub fn reading(&self, source: &Source) -> Option<&Reading> {
        let (_, reading) = self.values.iter().find(|(id, _)| *id == source.id)?;
        Some(reading)
    }

    /// A caller stays at one address throughout its call.
    pub fn loops_from(&self, last: &Self) -> bool {
        let (now, before) = (self.view.address, last.view.address);
        now < before || (now == before && self.depth == 0)
    }

    fn has_in_scope(&self, source: &Source) -> bool {
        (self.view.watched().iter()).any(|watched| watched.source.id == source.id)
    }
}

impl Scalar<'_> {
    pub fn of(self, reading: &Reading) -> Option<u128> {
        let contents = reading.contents()?;
        let is_present = self.source.layout.is_present(self.part, contents);
        self.part.value(contents).filter(|_| is_present)
    }

    pub fn at(self, step: &Step) -> Option<u128> {
        self.of(step.reading(self.source)?)
    }
}

impl<'r, 'a> Moment<'r, 'a> {
    pub fn step(self) -> &'r Step<'a> {
        &self.activation.steps[self.index]
    }

    pub fn starts_visit(self) -> bool {
        self.step().visit == self.index
    }

    /// The steps from the start of this visit to the line to its last stretch.
    pub fn visit(self) -> Range<usize> {
        let (steps, start) = (&self.activation.steps, self.step().visit);
        let straight = (self.index + 1..steps.len())
            .take_while(|&next| !steps[next].loops_from(&steps[next - 1]));
        let last = straight.filter(|&next| steps[next].visit == start).last();
        start..last.unwrap_or(self.index) + 1
    }

    /// Whether the line itself changes the scalar. An optimised build may stop anywhere in it.
    pub fn changes_on_line(self, scalar: Scalar) -> bool {
        let visit = self.visit();
        self.differs_within(scalar, visit.start, visit.len() + 1)
    }

    pub fn changes_later(self, scalar: Scalar) -> bool {
        self.differs_within(scalar, self.index, usize::MAX)
    }

    fn differs_within(self, scalar: Scalar, first: usize, count: usize) -> bool {
        let now = scalar.at(self.step());
        (self.activation.steps[first..].iter().take(count))
            .filter_map(|step| step.reading(scalar.source))
            .any(|reading| scalar.of(reading) != now)
    }

    /// C puts a variable in scope for its whole block, even above its declaration.
    pub fn is_past_declaration(self, source: &Source) -> bool {
        source.starts_initialized || self.step().view.place.line > source.line
    }

    /// Whether the scalar was seen to be assigned since its variable came to life.
    ///
    /// In a loop's second round an uninitialised variable still holds its old value, which is
    /// the same in every run. Only a change shows that it has been given a new one.
    pub fn is_initialized(self, scalar: Scalar) -> bool {
        if scalar.source.starts_initialized {
            return true;
        }
        if !self.activation.is_seen_from_start || !self.is_past_declaration(scalar.source) {
            return false;
        }
        let now = scalar.at(self.step());
        let earlier = self.activation.steps[..self.index].iter().rev();
        for step in earlier.take(MAX_LOOK_BACK) {
            if !step.has_in_scope(scalar.source) {
                return false;
            }
            if scalar.at(step) != now {
                return true;
            }
            if step.view.place.line < scalar.source.line {
                return false;
            }
        }
        false
    }
}
