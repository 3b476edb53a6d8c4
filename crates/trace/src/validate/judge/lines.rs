//! Judges the stops on lines.

use dbgkeep_dwarf::Debugger;

use super::align::{Certainty, Group, align};
use super::callers::{self, WrongCaller};
use super::compare::{Comparison, Difference, Frames};
use super::order::Order;
use super::runs::{Runs, Threads};
use super::stability::Stability;
use crate::validate::commands::Sight;
use crate::validate::record::{Moment, Scalar};
use crate::validate::report::{Excuse, Report, Shown};
use crate::validate::result::Subject;

struct Judge<'r, 'a> {
    threads: Threads<'r, 'a>,
    stability: &'r Stability<'r, 'a>,
    debugger: Debugger,
    order: Order,
}

/// A pair of stops, and how their variables compare.
struct Pair<'r, 'a> {
    /// The tested build's hit.
    tested: usize,
    /// Each with the index of its frame.
    variables: Vec<(usize, Comparison<'r>)>,
    caller: Option<WrongCaller<'r, 'a>>,
}

pub fn judge<'r, 'a>(runs: &Runs<'r, 'a>, threads: Threads<'r, 'a>, report: &mut Report<'r, 'a>) {
    let mut judge = Judge {
        threads,
        stability: runs.stability,
        debugger: report.options.debugger,
        order: Order::default(),
    };
    for group in align(runs.tested_plan, threads.tested, threads.reference) {
        if !report.has_enough() {
            judge.group(&group, report);
        }
    }
}

impl<'r, 'a> Judge<'r, 'a> {
    fn group(&mut self, group: &Group, report: &mut Report<'r, 'a>) {
        let mut has_slipped = false;
        for (index, &tested) in group.tested.iter().enumerate() {
            let pair = (group.reference.get(index)).and_then(|&it| self.pair(tested, it));
            let pair = pair.filter(|pair| {
                let differs = pair.caller.is_some() || pair.differences().next().is_some();
                // After one doubtful pair, the rest of the group is probably paired wrongly too.
                has_slipped |= differs && !has_slipped && !self.is_conclusive(group, pair);
                !(differs && has_slipped)
            });
            let hit = &self.threads.tested.hits[tested];
            report.add_stop(self.threads.id, pair.is_some(), hit.stack()[0].is_crowded());
            let sight = |depth| Sight {
                thread: self.threads.id,
                backtrace: &hit.backtrace,
                depth,
            };
            let Some(pair) = pair else { continue };
            for (frame, variable) in &pair.variables {
                variable.report(sight(*frame), report);
            }
            if let Some(caller) = pair.caller {
                report.add_fault(sight(0), caller.fault());
            }
        }
    }

    /// `None` if the stops cannot be compared.
    fn pair(&mut self, tested: usize, reference: usize) -> Option<Pair<'r, 'a>> {
        let threads = self.threads;
        let hits = (
            &threads.tested.hits[tested],
            &threads.reference.hits[reference],
        );
        if callers::is_recursion_made_loop(hits.0, hits.1) {
            return None;
        }
        let repeated = threads.repeat.repeated(reference)?;
        let mut variables = Vec::new();
        for frame in 0.. {
            let (Some(shown), Some(expected), Some(again)) = (
                threads.tested.moment(tested, frame),
                threads.reference.moment(reference, frame),
                threads.repeat.thread.moment(repeated, frame),
            ) else {
                break;
            };
            let frames = Frames {
                tested: shown.step(),
                reference: expected.past(),
                again: again.step(),
            };
            // The outer frames have the globals only for the sake of their history.
            let is_compared =
                |it: &Comparison| frame == 0 || it.source.subject() != Subject::Global;
            for mut variable in frames.compare(self.stability).filter(is_compared) {
                variable.excuse_differences(|variable, difference| {
                    (self.is_unsettled([shown, expected], variable, difference))
                        .then_some(Excuse::Unsettled)
                });
                variables.push((frame, variable));
            }
        }
        Some(Pair {
            tested,
            variables,
            caller: callers::wrong_caller(hits.0, hits.1, self.debugger).filter(|_| {
                let mut own = hits.0.stack()[..=hits.0.inline_depth].iter();
                !own.any(|it| self.stability.has_varying_callers(it.place.function))
            }),
        })
    }

    fn is_unsettled(
        &mut self,
        [tested, reference]: [Moment<'r, 'a>; 2],
        variable: &Comparison,
        Difference {
            scalar,
            shown,
            expected,
        }: Difference,
    ) -> bool {
        let (Shown::Value(shown), Some((own, _))) = (shown, variable.shown) else {
            return false;
        };
        let is_shared = scalar.source.subject() != Subject::Variable;
        let own = Scalar {
            source: own,
            ..scalar
        };
        reference.changes_on_line(scalar)
            || (self.order).is_reordered(tested, reference, scalar, shown, variable.is_in_memory())
            || is_shared
                && self.is_store_displaced([tested, reference], [own, scalar], [shown, expected])
    }

    /// Memory that outlives a frame is also written by code that was moved in from another one.
    /// Such a store is merely early if the reference is about to make it, and merely late if the
    /// tested build is. Each array has the tested build's item first.
    fn is_store_displaced(
        &self,
        moments: [Moment; 2],
        scalars: [Scalar; 2],
        [shown, expected]: [u128; 2],
    ) -> bool {
        const LATE_STEPS: usize = 4;
        const EARLY_STEPS: usize = 64;
        let reaches = |index: usize, count, value| {
            let mut later = moments[index].later().iter().take(count);
            later.any(|step| scalars[index].at(step) == Some(value))
        };
        // An inlined function ends before the stores that were moved out of it.
        let is_inlined = moments[0].step().view.frame.function.is_inlined();
        reaches(0, LATE_STEPS, expected)
            || reaches(1, EARLY_STEPS, shown)
            || is_inlined && moments[0].later().len() < LATE_STEPS
    }

    /// Whether the pair's differences stand, whichever visit the tested stop really is.
    fn is_conclusive(&self, group: &Group, pair: &Pair) -> bool {
        let Threads {
            tested, reference, ..
        } = self.threads;
        let others = group.reference.iter().copied();
        let value =
            |visit, frame, scalar: Scalar| scalar.at(reference.moment(visit, frame)?.step());
        // The values that agree are witnesses: they rule out the visits at which they would not.
        let is_possible = |&visit: &usize| {
            pair.variables.iter().all(|(frame, variable)| {
                let other = || Some(&**reference.moment(visit, *frame)?.step());
                variable.source.subject() != Subject::Variable
                    || variable.is_consistent_with(other())
            })
        };
        let is_bounded = match group.certainty {
            Certainty::Certain => return true,
            Certainty::Unknown => return false,
            Certainty::AnyOfThese => true,
            Certainty::OpenEnded if group.follows_skips => false,
            Certainty::OpenEnded => {
                pair.tested == group.tested[0] || !group.reference.last().is_some_and(is_possible)
            }
        };
        let possible: Vec<usize> = others.clone().filter(is_possible).collect();
        // Where a loop was folded away, its one remaining stop may come after the whole loop.
        let hit = &tested.hits[pair.tested];
        let is_merged = group.tested.len() < group.reference.len()
            && !tested.retired.contains_key(&hit.place());
        let stands = |(frame, difference): (usize, &Difference)| {
            let at = |visit| value(visit, frame, difference.scalar);
            let shows = |visit| at(visit).map(Shown::Value) == Some(difference.shown);
            let changes_later = |&visit: &usize| {
                (reference.moment(visit, frame))
                    .is_some_and(|it| it.changes_later(difference.scalar))
            };
            let may_be_later = is_merged && possible.first().is_some_and(changes_later);
            matches!(difference.shown, Shown::Error(_))
                || !may_be_later
                    && !others.clone().any(shows)
                    && (possible.iter()).all(|&visit| at(visit) == Some(difference.expected))
        };
        let caller_stands = |wrong: &WrongCaller| {
            let stack = |visit: usize| &reference.hits[visit];
            !(others.clone()).any(|visit| wrong.would_be_right_at(stack(visit)))
                && (possible.iter()).all(|&visit| wrong.is_expected_at(stack(visit)))
        };
        is_bounded && pair.differences().all(stands) && pair.caller.iter().all(caller_stands)
    }
}

impl<'r> Pair<'r, '_> {
    fn differences(&self) -> impl Iterator<Item = (usize, &Difference<'r>)> {
        (self.variables.iter())
            .flat_map(|(frame, all)| all.differences.iter().map(move |one| (*frame, one)))
    }
}
