//! Judges the calling frames.
//!
//! A call is a point that both builds share, so nothing in a calling frame is early or late: a value
//! that differs is wrong. The calls of one chain pair off in order. Where the builds did not
//! record equally many, a difference stands only if no other call of the chain explains it.

use super::compare::{Comparison, Difference, Frames};
use super::runs::Threads;
use super::stability::Stability;
use crate::validate::commands::Sight;
use crate::validate::record::{Call, CallingFrame, Scalar, Snapshot};
use crate::validate::report::{Excuse, Report, Shown};

/// The calls of one chain.
struct Group<'g, 'r, 'a> {
    threads: Threads<'r, 'a>,
    stability: &'g Stability<'r, 'a>,
    reference: &'g [&'r Call<'a>],
    certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Certainty {
    Certain,
    /// Both builds recorded their first calls only, or the stacks do not fit exactly.
    Likely,
    /// One build makes calls that the other does not.
    Doubtful,
}

pub fn judge<'r, 'a>(
    stability: &Stability<'r, 'a>,
    threads: Threads<'r, 'a>,
    report: &mut Report<'r, 'a>,
) {
    let references = threads.reference.calls_by_chain();
    for (chain, tested) in threads.tested.calls_by_chain() {
        if report.has_enough() {
            return;
        }
        let [reference, again] = [&references, &threads.repeat.calls]
            .map(|all| all.get(&chain).map_or(&[][..], |it| it));
        let (Some(first), Some(repeated)) = (reference.first(), again.first()) else {
            (tested.iter()).for_each(|_| report.add_stop(threads.id, false, false));
            continue;
        };
        let has_all = [
            threads.tested.has_all_like(tested[0]),
            threads.reference.has_all_like(first),
            threads.repeat.thread.has_all_like(repeated),
        ];
        let counts = [tested.len(), reference.len(), again.len()];
        let lacks_some = |a: usize, b: usize| has_all[a] && counts[a] < counts[b];
        let group = Group {
            threads,
            stability,
            reference,
            certainty: match has_all[0] && has_all[1] && first.misfits == 0 {
                _ if lacks_some(0, 1) || lacks_some(1, 0) => Certainty::Doubtful,
                true => Certainty::Certain,
                false => Certainty::Likely,
            },
        };
        let is_repeated = !lacks_some(1, 2) && !lacks_some(2, 1);
        // Any call of the reference fits a frame without a line, so only the counts can vouch for a pair.
        let is_identified = !tested[0].backtrace.stack.iter().any(|it| it.lacks_line())
            || has_all[0] && has_all[1] && counts[0] == counts[1];
        for (index, call) in tested.into_iter().enumerate() {
            let pair = reference.get(index).zip(again.get(index));
            let pair = pair.filter(|_| is_repeated && is_identified);
            report.add_stop(threads.id, pair.is_some(), false);
            if let Some((expected, again)) = pair {
                group.judge([call, expected, again], report);
            }
        }
    }
}

impl<'r, 'a> Group<'_, 'r, 'a> {
    /// The call in each of the three runs.
    fn judge(&self, calls: [&'r Call<'a>; 3], report: &mut Report<'r, 'a>) {
        let (call, thread) = (calls[0], self.threads.id);
        let frames = |position: usize, tested: Option<&'r CallingFrame<'a>>| {
            let [own, reference, again] = calls.map(|it| it.frames.get(position)?.as_ref());
            Some(Frames {
                tested: &tested.or(own)?.snapshot,
                reference: self.threads.reference.past(reference?),
                again: &again?.snapshot,
            })
        };
        let mut variables = Vec::new();
        for position in 0..call.frames.len() {
            let compared = frames(position, None).map(|it| it.compare(self.stability));
            variables.extend(compared.into_iter().flatten().map(|it| (position, it)));
        }
        let mut possible = None;
        for index in 0..variables.len() {
            if !variables[index].1.differences.is_empty() && self.certainty != Certainty::Certain {
                let possible =
                    possible.get_or_insert_with(|| self.possible_calls(call, &variables));
                let (position, variable) = &mut variables[index];
                variable.excuse_differences(|_, it| self.excuse(possible, *position, it));
            }
            let (position, variable) = &variables[index];
            let depth = call.frames[*position].as_ref().map_or(0, |it| it.depth);
            let backtrace = &call.backtrace;
            variable.report(
                Sight {
                    thread,
                    backtrace,
                    depth,
                },
                report,
            );
        }
        for later in &call.clobbered {
            let (Some(at_entry), Some(frames)) = (
                frames(later.position, None),
                frames(later.position, Some(&later.frame)),
            ) else {
                continue;
            };
            let watched = later.frame.snapshot.view.watched();
            let is_changed = |it: &Comparison| {
                later
                    .changed
                    .iter()
                    .any(|&at| watched[at].source.key == it.source.key)
            };
            for mut variable in frames.compare(self.stability).filter(is_changed) {
                if self.certainty != Certainty::Certain {
                    let possible =
                        possible.get_or_insert_with(|| self.possible_calls(call, &variables));
                    variable.excuse_differences(|_, it| self.excuse(possible, later.position, it));
                }
                add_moved_pointers(&mut variable, at_entry.tested, frames.reference.now);
                let (backtrace, depth) = (
                    &self.threads.tested.hits[later.hit].backtrace,
                    later.frame.depth,
                );
                variable.report(
                    Sight {
                        thread,
                        backtrace,
                        depth,
                    },
                    report,
                );
            }
        }
    }

    /// The values that agree are witnesses: they rule out the calls at which they would not.
    /// A wrong value can agree by chance, so they do not rule out the call that is the callee's nth in both builds.
    fn possible_calls(
        &self,
        tested: &Call,
        variables: &[(usize, Comparison)],
    ) -> Vec<&'r Call<'a>> {
        let is_possible = |call: &&Call| {
            call.backtrace.stop.hit() == tested.backtrace.stop.hit()
                || (variables.iter())
                    .all(|(position, it)| it.is_consistent_with(frame(call, *position)))
        };
        self.reference.iter().copied().filter(is_possible).collect()
    }

    fn excuse(
        &self,
        possible: &[&Call],
        position: usize,
        difference: Difference,
    ) -> Option<Excuse> {
        let Shown::Value(shown) = difference.shown else {
            return None;
        };
        let mut values = (possible.iter()).map(|call| difference.scalar.at(frame(call, position)?));
        let is_explained = match self.certainty {
            Certainty::Doubtful => values.any(|it| it != Some(difference.expected)),
            _ => values.any(|it| it == Some(shown)),
        };
        is_explained.then_some(Excuse::Unsettled)
    }
}

fn frame<'r, 'a>(call: &'r Call<'a>, position: usize) -> Option<&'r Snapshot<'a>> {
    Some(&call.frames.get(position)?.as_ref()?.snapshot)
}

/// A pointer that changes while its frame waits is wrong, even if it still points somewhere.
fn add_moved_pointers(variable: &mut Comparison, at_entry: &Snapshot, reference: &Snapshot) {
    let Some((own, now)) = variable.shown else {
        return;
    };
    let Some(before) = at_entry.value(own) else {
        return;
    };
    for scalar in Scalar::all_of(variable.source) {
        let values = [scalar.of(before), scalar.of(now), scalar.at(reference)];
        if values
            .iter()
            .all(|it| it.is_some_and(|it| scalar.is_address(it)))
            && let (Some(expected), Some(shown)) = (scalar.bits_of(before), scalar.bits_of(now))
            && shown != expected
        {
            let shown = Shown::Value(shown);
            variable.differences.push(Difference {
                scalar,
                shown,
                expected,
            });
        }
    }
}
