//! Decides, for each pair of stops, which values are right, missing or wrong.

mod compare;
mod stability;

use self::compare::{Comparison, Difference, Shown, compare};
use self::stability::Stability;
use super::align::{Certainty, Group, align};
use super::caller::{self, WrongCaller};
use super::history::Scalar;
use super::order::is_reordered;
use super::record::Recording;
use super::report::{Excuse, Report, Validation, Verdict};
use crate::tracer::Launch;

const LOWEST_FIXED_ADDRESS: u128 = 0x20_0000;

struct Judge<'r, 'p, 'a> {
    tested: &'r Recording<'p, 'a>,
    reference: &'r Recording<'p, 'a>,
    stability: Stability<'r, 'p, 'a>,
    report: Report<'r, 'p, 'a>,
}

/// A pair of stops, and how their variables compare.
struct Pair<'r, 'a> {
    /// The tested build's hit.
    tested: usize,
    variables: Vec<Comparison<'r, 'a>>,
    caller: Option<WrongCaller<'r, 'a>>,
}

pub fn judge<'p, 'a>(
    tested: &Recording<'p, 'a>,
    reference: &Recording<'p, 'a>,
    repeat: &Recording<'p, 'a>,
    launch: &Launch,
) -> Validation {
    let mut judge = Judge {
        tested,
        reference,
        stability: Stability::new(reference, repeat),
        report: Report::new(tested, reference, launch),
    };
    for group in align(tested, reference) {
        judge.group(&group);
    }
    judge.report.finish()
}

impl<'r, 'a> Judge<'r, '_, 'a> {
    fn group(&mut self, group: &Group) {
        let mut matched = 0;
        let mut has_slipped = false;
        for (tested, reference) in group.pairs() {
            let Some(mut pair) = self.pair(tested, reference) else {
                continue;
            };
            self.excuse(&mut pair);
            let differs = pair.caller.is_some() || pair.differences().next().is_some();
            if differs && (has_slipped || !self.is_conclusive(group, &pair)) {
                // The rest of the group is probably paired wrongly too.
                has_slipped = true;
                continue;
            }
            matched += 1;
            self.record(&pair);
        }
        self.report.add_stops(matched, group.tested.len() - matched);
    }

    /// `None` if the stops cannot be compared.
    fn pair(&self, tested: usize, reference: usize) -> Option<Pair<'r, 'a>> {
        let hits = (&self.tested.hits[tested], &self.reference.hits[reference]);
        if caller::is_recursion_made_loop(hits.0, hits.1) {
            return None;
        }
        let repeated = self.stability.repeated(reference)?;
        let mut variables = Vec::new();
        for frame in 0.. {
            let (Some(shown), Some(expected), Some(again)) = (
                self.tested.moment(tested, frame),
                self.reference.moment(reference, frame),
                self.stability.repeat.moment(repeated, frame),
            ) else {
                break;
            };
            let watched = expected.step().view.watched().iter();
            variables.extend(watched.filter_map(|at| compare(&at.source, shown, expected, again)));
        }

        Some(Pair {
            tested,
            variables,
            caller: caller::wrong_caller(&self.tested.plan.program.info, hits.0, hits.1),
        })
    }

    /// Drops the differences that are no fault of the debug info.
    fn excuse(&mut self, pair: &mut Pair) {
        for variable in &mut pair.variables {
            let mut differences = std::mem::take(&mut variable.differences);
            differences.retain(|difference| {
                let excuse = self.excuse_for(variable, difference);
                variable.excuse = variable.excuse.or(excuse);
                excuse.is_none()
            });
            variable.differences = differences;
        }
    }

    fn excuse_for(&mut self, variable: &Comparison, difference: &Difference) -> Option<Excuse> {
        let (scalar, reference) = (difference.scalar, variable.reference);
        if !reference.is_initialized(scalar) {
            return Some(Excuse::Uninitialized);
        }
        if self.stability.is_unstable(reference, scalar) {
            return Some(Excuse::Unstable);
        }
        let Shown::Value(shown) = difference.shown else {
            return None;
        };
        // Randomisation gives away other addresses, but not those of a program at a fixed one.
        let is_in = |run: &Recording, value: u128| {
            let section = || run.plan.program.info.section_offset(value as u64);
            scalar.part.size_bits == 64 && value >= LOWEST_FIXED_ADDRESS && section().is_some()
        };
        if is_in(self.tested, shown) && is_in(self.reference, difference.expected) {
            return Some(Excuse::Address);
        }
        let is_unsettled = reference.changes_on_line(scalar)
            || is_reordered(
                variable.tested,
                reference,
                scalar,
                shown,
                variable.is_in_memory,
            );
        is_unsettled.then_some(Excuse::Unsettled)
    }

    /// Whether the pair's differences stand, whichever visit the tested stop really is.
    fn is_conclusive(&self, group: &Group, pair: &Pair) -> bool {
        let others = group.reference.iter().copied();
        let value = |visit, variable: &Comparison, scalar: Scalar| {
            scalar.at(self.reference.moment(visit, variable.frame())?.step())
        };
        // The values that agree are witnesses: they rule out the visits at which they would not.
        let is_possible = |&visit: &usize| {
            pair.variables.iter().all(|variable| {
                (variable.agreeing())
                    .all(|(scalar, shown)| value(visit, variable, scalar) == Some(shown))
            })
        };
        let is_bounded = match group.certainty {
            Certainty::Certain => return true,
            Certainty::Unknown => return false,
            Certainty::AnyOfThese => true,
            Certainty::OpenEnded => {
                pair.tested == group.tested[0] || !group.reference.last().is_some_and(is_possible)
            }
        };
        let possible: Vec<usize> = others.clone().filter(is_possible).collect();
        // Where a loop was folded away, its one remaining stop may come after the whole loop.
        let place = self.tested.hits[pair.tested].stack[0].place;
        let is_merged =
            group.tested.len() < group.reference.len() && !self.tested.retired.contains_key(&place);
        let stands = |(variable, difference): (&Comparison, &Difference)| {
            let at = |visit| value(visit, variable, difference.scalar);
            let shows = |visit| at(visit).map(Shown::Value) == Some(difference.shown);
            let may_be_later = is_merged && variable.reference.changes_later(difference.scalar);
            !may_be_later
                && !others.clone().any(shows)
                && (possible.iter()).all(|&visit| at(visit) == Some(difference.expected))
        };
        let depth = self.tested.hits[pair.tested].inline_depth + 1;
        let caller_stands = |wrong: &WrongCaller| {
            let at = |visit: usize| Some(self.reference.hits[visit].stack.get(depth)?.place);
            !(others.clone()).any(|visit| at(visit) == Some(wrong.shown.place))
                && (possible.iter()).all(|&visit| at(visit) == Some(wrong.expected.place))
        };
        is_bounded && pair.differences().all(stands) && pair.caller.iter().all(caller_stands)
    }

    fn record(&mut self, pair: &Pair) {
        for variable in &pair.variables {
            let verdict = match (variable.has_agreeing, variable.has_missing) {
                _ if !variable.differences.is_empty() => Ok(Verdict::Wrong),
                (true, false) => Ok(Verdict::Right),
                (true, true) => Ok(Verdict::Partial),
                (false, true) => Ok(Verdict::Missing),
                (false, false) => Err(variable.excuse.unwrap_or(Excuse::Address)),
            };
            let (name, frame) = (&variable.source.name, variable.frame());
            self.report.add_sample(pair.tested, frame, name, verdict);
            for difference in &variable.differences {
                let part = difference.scalar.part;
                let shown = match difference.shown {
                    Shown::Value(value) => part.format(value),
                    Shown::BadAddress(at) => format!("Cannot access memory at address {at:#x}"),
                };
                let values = (shown, part.format(difference.expected));
                (self.report).add_value(pair.tested, frame, format!("{name}{}", part.path), values);
            }
        }
        if let Some(wrong) = &pair.caller {
            let values = (
                caller::describe(wrong.shown),
                caller::describe(wrong.expected),
            );
            self.report.add_caller(pair.tested, values);
        }
    }
}

impl<'r, 'a> Pair<'r, 'a> {
    fn differences(&self) -> impl Iterator<Item = (&Comparison<'r, 'a>, &Difference<'r>)> {
        (self.variables.iter()).flat_map(|all| all.differences.iter().map(move |one| (all, one)))
    }
}
