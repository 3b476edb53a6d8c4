//! Pairs the tested build's visits to each line with the reference's.
//!
//! A line that both builds visit equally often, through the same inlined calls, pairs off in
//! order. Those pairs then cut both runs into stretches of time, and the other lines are tried
//! again within each stretch.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::order::has_same_approach;
use crate::validate::plan::{Place, Plan};
use crate::validate::record::{Hit, Thread};

/// Visits to one line that pair off in order, as indices of hits.
#[derive(Default)]
pub struct Group {
    pub tested: Vec<usize>,
    pub reference: Vec<usize>,
    pub certainty: Certainty,
    /// The tested build has skipped a visit to the line in an earlier stretch, so it may skip all that were recorded of this one.
    pub follows_skips: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Certainty {
    Certain,
    /// The tested build skips visits, so each of its own may be any of the reference's.
    AnyOfThese,
    /// It may also be a later visit, which was not recorded.
    OpenEnded,
    /// The tested build has extra visits, so each may be one that the source never makes.
    #[default]
    Unknown,
}

/// A line, and the inlined calls that lead to it.
type Key = Rc<[Place]>;

pub fn align<'a>(plan: &Plan, tested: &Thread<'a>, reference: &Thread<'a>) -> Vec<Group> {
    let mut by_line: BTreeMap<Key, Group> = BTreeMap::new();
    for (index, hit) in visits(tested) {
        let key = places(hit).take(hit.inline_depth + 1).collect();
        by_line.entry(key).or_default().tested.push(index);
    }
    for (index, hit) in visits(reference) {
        if let Some(group) = by_line.get_mut(&key_in(plan, hit)) {
            group.reference.push(index);
        }
    }
    let runs = Runs { tested, reference };
    let (mut groups, mut doubtful) = (Vec::new(), Vec::new());
    for (key, mut group) in by_line {
        group.certainty = runs.certainty(key[0], &group, (usize::MAX, usize::MAX));
        match group.certainty {
            Certainty::Certain => groups.push(group),
            _ => doubtful.push((key[0], group)),
        }
    }
    let anchors = anchors(&groups);
    for (place, group) in doubtful {
        let (mut has_skipped, mut parts) = (false, Vec::new());
        for (stretch, mut part) in split(&group, &anchors) {
            let end = anchors.get(stretch).copied();
            part.certainty = runs.certainty(place, &part, end.unwrap_or((usize::MAX, usize::MAX)));
            part.follows_skips = has_skipped;
            has_skipped |= part.tested.len() < part.reference.len();
            parts.push(part);
        }
        // Visits to a stretch in which the reference makes none show that the line or an anchor has
        // moved across the other, so that every stretch may hold the visits of its neighbour.
        let is_stray = |it: &Group| it.certainty == Certainty::Unknown && it.reference.is_empty();
        match parts.iter().any(is_stray) {
            true => groups.push(group),
            false => groups.append(&mut parts),
        }
    }
    groups
}

fn visits<'r, 'a>(run: &'r Thread<'a>) -> impl Iterator<Item = (usize, &'r Hit<'a>)> {
    let starts_visit = |index| run.moment(index, 0).is_some_and(|at| at.starts_visit());
    (run.hits.iter().enumerate()).filter(move |&(index, _)| starts_visit(index))
}

fn places(hit: &Hit) -> impl Iterator<Item = Place> {
    hit.stack().iter().map(|view| view.place)
}

/// The copy of the line that the tested build runs for a stop of the reference:
/// the one inlined through the most of its callers.
fn key_in(tested: &Plan, hit: &Hit) -> Key {
    let stack: Vec<Place> = places(hit).collect();
    let chains = tested.inline_chains.get(&stack[0].function);
    let is_inlined = |&length: &usize| chains.is_some_and(|all| all.contains(&stack[1..length]));
    let length = (2..=stack.len()).rfind(is_inlined).unwrap_or(1);
    stack[..length].into()
}

struct Runs<'r, 'a> {
    tested: &'r Thread<'a>,
    reference: &'r Thread<'a>,
}

impl Runs<'_, '_> {
    /// `end` is the hit of each run up to which the group should have every visit.
    fn certainty(&self, place: Place, group: &Group, end: (usize, usize)) -> Certainty {
        let is_whole = |run: &Thread, end| run.retired.get(&place).is_none_or(|&at| at > end);
        let approaches_agree = || {
            group.tested.iter().zip(&group.reference).all(|(&a, &b)| {
                let moments = self.tested.moment(a, 0).zip(self.reference.moment(b, 0));
                moments.is_some_and(|(a, b)| has_same_approach(a, b))
            })
        };
        // A loop's header is reached at its start and at its step. The optimiser drops or copies
        // either, and the counts can then agree by chance.
        let starts = group
            .reference
            .iter()
            .map(|&at| self.reference.hits[at].backtrace.stop.code());
        let has_one_start = starts.clone().min() == starts.max();
        // The same holds for two inlined calls on one line, whose code the optimiser may interleave.
        let depth = (group.tested.first()).map_or(0, |&at| self.tested.hits[at].inline_depth);
        let calls = |at: usize| {
            let callers = self.reference.hits[at].stack().iter().skip(1);
            callers.take(depth).map(|view| view.address)
        };
        let has_one_call = (group.reference.windows(2)).all(|it| calls(it[0]).eq(calls(it[1])));
        let is_even = group.tested.len() == group.reference.len();
        if !is_whole(self.reference, end.1) {
            Certainty::OpenEnded
        } else if group.tested.len() > group.reference.len() {
            Certainty::Unknown
        } else if is_even
            && has_one_start
            && has_one_call
            && is_whole(self.tested, end.0)
            && approaches_agree()
            && !self.counts_a_visit_twice(group)
        {
            Certainty::Certain
        } else {
            Certainty::AnyOfThese
        }
    }

    /// Whether one call comes to two pieces of the line's code that are no copies of each other: they start
    /// at different columns, or the reference needs two calls for them.
    /// A visit that is skipped elsewhere then makes the counts agree by chance.
    fn counts_a_visit_twice(&self, group: &Group) -> bool {
        let is_one_call = |run: &Thread, visits: &[usize]| {
            let moments = run.moment(visits[0], 0).zip(run.moment(visits[1], 0));
            moments.is_some_and(|(a, b)| std::ptr::eq(a.activation, b.activation))
        };
        let code = |visit: usize| self.tested.hits[visit].backtrace.stop.code();
        let column = |visit: usize| self.tested.hits[visit].stack()[0].frame.position.column;
        let mut neighbours = group.tested.windows(2).zip(group.reference.windows(2));
        neighbours.any(|(tested, reference)| {
            code(tested[0]) != code(tested[1])
                && is_one_call(self.tested, tested)
                && (column(tested[0]) != column(tested[1])
                    || !is_one_call(self.reference, reference))
        })
    }
}

/// The longest series of pairs that both runs go through in the same order.
fn anchors(groups: &[Group]) -> Vec<(usize, usize)> {
    let pairs = groups.iter().flat_map(Group::pairs);
    let mut pairs: Vec<(usize, usize)> = pairs.collect();
    pairs.sort_unstable();
    // `ends[n]` is the pair that ends the best series of length n + 1.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, &(_, time)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < time);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let series = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut anchors: Vec<_> = series.map(|index| pairs[index]).collect();
    anchors.reverse();
    anchors
}

/// By the number of anchors passed. Stretches that the tested build does not visit are dropped.
fn split(group: &Group, anchors: &[(usize, usize)]) -> BTreeMap<usize, Group> {
    let mut parts: BTreeMap<usize, Group> = BTreeMap::new();
    for &hit in &group.tested {
        let stretch = anchors.partition_point(|anchor| anchor.0 < hit);
        parts.entry(stretch).or_default().tested.push(hit);
    }
    for &hit in &group.reference {
        if let Some(part) = parts.get_mut(&anchors.partition_point(|anchor| anchor.1 < hit)) {
            part.reference.push(hit);
        }
    }
    parts
}

impl Group {
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        std::iter::zip(&self.tested, &self.reference).map(|(&a, &b)| (a, b))
    }
}
