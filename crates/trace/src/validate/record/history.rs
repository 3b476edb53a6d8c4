//! The stops of one activation of a function, and what they tell about a variable over time.

use std::ops::{Deref, Range};

use dbgkeep_dwarf::PointerKind;
use hashbrown::HashMap;

use super::snapshot::{Region, Scalar, Snapshot};
use crate::validate::plan::{Place, Source};

/// How far back the assignment that initialised a variable is looked for.
const MAX_LOOK_BACK: usize = 2048;
/// How far ahead more code of a line is.
const MAX_VISIT_STEPS: usize = 256;

/// One call of a function, or the passes through one inlined copy of it.
pub struct Activation<'a> {
    pub steps: Vec<Step<'a>>,
    /// If not, the steps may belong to several calls.
    is_seen_from_start: bool,
    /// The visit that each line is in, since the last jump backwards.
    open_visits: HashMap<Place, usize>,
}

/// A stop on a line, as seen from one frame.
pub struct Step<'a> {
    pub snapshot: Snapshot<'a>,
    pub hit: usize,
    /// 0 if the stop is in this frame's own code.
    pub depth: usize,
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

/// A frame, and the steps that are known to have led to it.
#[derive(Clone, Copy)]
pub struct Past<'r, 'a> {
    pub now: &'r Snapshot<'a>,
    pub earlier: &'r [Step<'a>],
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

    /// No more steps will come.
    pub fn close(&mut self) {
        self.open_visits = HashMap::new();
        self.steps.shrink_to_fit();
    }

    /// The first steps, if they are known to be of one call.
    pub fn first_steps(&self, count: usize) -> &[Step<'a>] {
        &self.steps[..if self.is_seen_from_start { count } else { 0 }]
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
    /// A caller stays at one address throughout its call.
    pub fn loops_from(&self, last: &Self) -> bool {
        let (now, before) = (self.view.address, last.view.address);
        now < before || (now == before && self.depth == 0)
    }
}

impl<'a> Deref for Step<'a> {
    type Target = Snapshot<'a>;

    fn deref(&self) -> &Snapshot<'a> {
        &self.snapshot
    }
}

impl<'r, 'a> Moment<'r, 'a> {
    pub fn step(self) -> &'r Step<'a> {
        &self.activation.steps[self.index]
    }

    pub fn past(self) -> Past<'r, 'a> {
        Past {
            now: self.step(),
            earlier: self.activation.first_steps(self.index),
        }
    }

    pub fn later(self) -> &'r [Step<'a>] {
        &self.activation.steps[self.index + 1..]
    }

    pub fn starts_visit(self) -> bool {
        self.step().visit == self.index
    }

    /// The steps from the start of this visit to the line to its last stretch.
    pub fn visit(self) -> Range<usize> {
        let (steps, start) = (&self.activation.steps, self.step().visit);
        let straight = (self.index + 1..steps.len().min(self.index + MAX_VISIT_STEPS))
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
            .filter_map(|step| step.value(scalar.source))
            .any(|value| scalar.of(value) != now)
    }
}

impl Past<'_, '_> {
    /// C puts a variable in scope for its whole block, even above its declaration.
    pub fn is_past_declaration(self, source: &Source) -> bool {
        source.starts_initialized || self.now.view.place.line > source.line
    }

    /// Whether a scalar of a variable is known to have been assigned since that came to life.
    ///
    /// In a loop's second iteration an uninitialised variable still holds its old value, which is
    /// the same in every run. Only a store or a change shows that it has been given a new one.
    pub fn is_initialized(self, scalar: Scalar) -> bool {
        scalar.source.starts_initialized
            || self.is_past_declaration(scalar.source)
                && (self.has_changed(scalar)
                    || self.now.view.has_stored(scalar.source, scalar.part))
    }

    /// The same for a scalar behind a pointer. The pointer may dangle, or point past an array or to
    /// a buffer that is yet to be filled, and what lies there differs between builds.
    pub fn is_pointee_initialized(self, scalar: Scalar, was_ever_not: impl Fn() -> bool) -> bool {
        let source = scalar.source;
        let (Some(pointee), Some(watched), Some((_, region))) = (
            &source.pointee,
            self.now.view.find(source),
            self.now.value(source).and_then(|value| value.target),
        ) else {
            return false;
        };
        let is_object = match region {
            Region::DeadStack => return false,
            Region::Heap => source.is_parameter,
            Region::Static | Region::FilledStack => watched.is_surely_live,
            Region::Stack => false,
        };
        let is_valid_by_type = watched.is_surely_live && pointee.kind == PointerKind::RustReference;
        Scalar::all_of(&pointee.pointer).all(|pointer| self.is_initialized(pointer))
            && (is_valid_by_type || is_object && !was_ever_not() || self.has_changed(scalar))
    }

    /// Whether the scalar was seen to change, while its variable lived or its pointer stood still.
    fn has_changed(self, scalar: Scalar) -> bool {
        let source = scalar.source;
        let target = |frame: &Snapshot| Some(frame.value(source)?.target?.0);
        let now = scalar.at(self.now);
        for step in self.earlier.iter().rev().take(MAX_LOOK_BACK) {
            if step.view.find(source).is_none() || target(step) != target(self.now) {
                return false;
            }
            if scalar.at(step) != now {
                return true;
            }
            if step.view.place.line < source.line && !source.starts_initialized {
                return false;
            }
        }
        false
    }
}
