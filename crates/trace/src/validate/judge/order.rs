//! Tells a value that is wrong from one that is merely early or late because code was moved.

use std::ops::Range;

use hashbrown::HashMap;

use crate::tracer::ModuleId;
use crate::validate::plan::{Place, View};
use crate::validate::record::{Moment, Scalar, Step};

/// How many steps either side of a stop are looked at.
const REACH: usize = 64;
/// How many rows of the line table either side of a stop are.
const NEARBY_ROWS: usize = 6;

#[derive(Default)]
pub struct Order {
    /// The addresses of the rows of each function and inlined copy that has been looked at.
    rows: HashMap<(ModuleId, u64), Vec<u64>>,
}

/// The steps around a stop, as far as the loop's previous and next iteration.
struct Surroundings<'r, 'a> {
    before: &'r [Step<'a>],
    after: &'r [Step<'a>],
}

/// Lines that the line table shows out of place next to a stop, with or without stops of their own.
struct Intruders {
    /// Later lines with code just before it.
    early: Vec<u32>,
    /// Earlier lines with code just after it.
    late: Vec<u32>,
}

struct Pair<'r, 'a> {
    intruders: Intruders,
    tested: Surroundings<'r, 'a>,
    reference: Surroundings<'r, 'a>,
}

impl Order {
    /// Whether `shown` is a past or future value of the scalar, and the assignment in between has
    /// really moved across the stop.
    ///
    /// Memory may also hold what was there before a delayed store, or half of a merged one.
    pub fn is_reordered<'r, 'a>(
        &mut self,
        tested: Moment<'r, 'a>,
        reference: Moment<'r, 'a>,
        scalar: Scalar,
        shown: u128,
        is_in_memory: bool,
    ) -> bool {
        let intruders = self.intruders_around(&tested.step().view);
        // Where lines went unrecorded, we cannot tell what the code that moved assigns.
        if has_gaps(tested, reference) && !(intruders.early.is_empty() && intruders.late.is_empty())
        {
            return true;
        }
        let pair = Pair {
            intruders,
            tested: Surroundings::of(tested),
            reference: Surroundings::of(reference),
        };
        let (steps, visit) = (&reference.activation.steps, reference.visit());
        let expected = scalar.at(reference.step());
        let past = visit.start.saturating_sub(REACH)..visit.start;
        let future = visit.end..steps.len().min(visit.end + REACH);
        let could_show = |range: &Range<usize>| {
            is_in_memory || (steps[range.clone()].iter()).any(|step| scalar.at(step) == Some(shown))
        };
        let last_assignment = past.clone().rfind(|&at| scalar.at(&steps[at]) != expected);
        let is_changed = |&at: &usize| {
            scalar
                .at(&steps[at])
                .is_some_and(|now| Some(now) != expected)
        };
        let next_assignment = future.clone().find(is_changed).map(|after| after - 1);
        last_assignment.is_some_and(|at| could_show(&past) && pair.may_be_late(&steps[at]))
            || next_assignment
                .is_some_and(|at| could_show(&future) && pair.may_be_early(&steps[at]))
    }

    fn intruders_around(&mut self, view: &View) -> Intruders {
        let (function, line) = (view.frame.function, view.place.line);
        let rows = (self.rows.entry((view.module.id, function.id()))).or_insert_with(|| {
            let rows = function.rows().filter(|row| row.position.line != 0);
            rows.map(|row| row.address).collect()
        });
        let (before, after) = rows.split_at(rows.partition_point(|&at| at < view.address));
        let line_at = |&address: &u64| Some(function.frame_at(address)?.position.line);
        let before = before.iter().rev().take(NEARBY_ROWS).filter_map(line_at);
        let after = after.iter().take(NEARBY_ROWS).filter_map(line_at);
        Intruders {
            early: before.filter(|&other| other > line).collect(),
            late: after.filter(|&other| other < line).collect(),
        }
    }
}

/// Whether the line that the tested build came from also leads to the reference's stop.
pub fn has_same_approach(tested: Moment, reference: Moment) -> bool {
    let Some(last) = tested.activation.steps[..tested.index].last() else {
        return true;
    };
    tested.step().loops_from(last)
        || has_gaps(tested, reference)
        || stretches(Surroundings::of(reference).before, last.view.place) > 0
}

fn has_gaps(tested: Moment, reference: Moment) -> bool {
    tested.step().has_gaps_before || reference.step().has_gaps_before
}

impl<'r, 'a> Surroundings<'r, 'a> {
    fn of(moment: Moment<'r, 'a>) -> Self {
        let (steps, own) = (&moment.activation.steps, moment.step());
        let is_this_round =
            |step: &&Step| step.view.address != own.view.address || step.visit == own.visit;
        let (before, after) = (&steps[..moment.index], &steps[moment.index + 1..]);
        let behind = before.iter().rev().take(REACH).take_while(is_this_round);
        let ahead = after.iter().take(REACH).take_while(is_this_round);
        Self {
            before: &before[before.len() - behind.count()..],
            after: &after[..ahead.count()],
        }
    }
}

impl Pair<'_, '_> {
    /// An assignment without code of its own moves with its neighbours.
    fn may_be_late(&self, assignment: &Step) -> bool {
        let has_no_code = stretches(self.tested.before, assignment.view.place) == 0;
        self.is_pending(assignment)
            || self.intruders.late.contains(&assignment.view.place.line)
            || has_no_code && self.reference.before.iter().any(|at| self.is_pending(at))
    }

    fn may_be_early(&self, assignment: &Step) -> bool {
        let has_no_code = stretches(self.tested.after, assignment.view.place) == 0;
        self.has_run(assignment)
            || self.intruders.early.contains(&assignment.view.place.line)
            || has_no_code && self.reference.after.iter().any(|at| self.has_run(at))
    }

    /// Whether code of a line that the reference has passed is still to come in the tested build.
    fn is_pending(&self, passed: &Step) -> bool {
        let place = passed.view.place;
        let to_come = stretches(self.tested.after, place);
        // In a loop the line comes again anyway, but should then have come before too.
        let comes_again = |step: &Step| step.view.address == passed.view.address;
        to_come > stretches(self.reference.after, place)
            || to_come > 0
                && stretches(self.tested.before, place) == 0
                && self.reference.after.iter().any(comes_again)
    }

    /// Whether the tested build has run code of a line that the reference has yet to reach.
    fn has_run(&self, coming: &Step) -> bool {
        let place = coming.view.place;
        stretches(self.tested.before, place) > stretches(self.reference.before, place)
    }
}

/// How many separate times the steps are on a line.
fn stretches(steps: &[Step], place: Place) -> usize {
    (steps.chunk_by(|a, b| a.view.place == b.view.place))
        .filter(|stretch| stretch[0].view.place == place)
        .count()
}
