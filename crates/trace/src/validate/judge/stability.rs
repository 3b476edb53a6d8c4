//! What differs between two runs of the reference, and so cannot be expected of a third.
//!
//! A value that depends on an address, the time or the schedule can agree at one stop by chance.
//! So a scalar that differs at any stop is unstable at all of them, and so is a field that differs
//! behind any pointer to its structure.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use super::threads;
use crate::validate::plan::{FunctionId, NameId, SourceId};
use crate::validate::record::{
    Call, ChainId, Past, Recording, Scalar, Snapshot, StopKind, Thread, Value,
};

pub struct Stability<'r, 'a> {
    pub first: &'r Recording<'a>,
    pub second: &'r Recording<'a>,
    /// For each thread of the first run.
    pub(super) repeats: Vec<Option<Repeat<'r, 'a>>>,
    /// Whether both runs came to each line equally often, as far as that was counted.
    pub has_one_course: bool,
    marks: Rc<Marks>,
}

/// A thread in the second run.
pub struct Repeat<'r, 'a> {
    first: &'r Thread<'a>,
    pub thread: &'r Thread<'a>,
    hits: HashMap<StopKind, usize>,
    pub calls: BTreeMap<ChainId, Vec<&'r Call<'a>>>,
}

/// Scalars, by their offsets in bits.
#[derive(Default)]
struct Marks {
    varying: HashSet<(SourceId, u64)>,
    varying_fields: HashSet<(NameId, u64)>,
    /// The functions that were called from different lines.
    varying_callers: HashSet<FunctionId>,
    /// Those that were seen to hold the filler.
    uninitialized: HashSet<(SourceId, u64)>,
    /// Most pairs of values are the same as at the last stop.
    last_seen: HashMap<SourceId, [*const Value; 2]>,
}

impl<'r, 'a> Stability<'r, 'a> {
    pub fn new(first: &'r Recording<'a>, second: &'r Recording<'a>) -> Self {
        let (mut stability, mut marks) = (Self::unmarked(first, second), Marks::default());
        (stability.repeats.iter().flatten()).for_each(|repeat| marks.add_thread(repeat));
        stability.marks = Rc::new(marks);
        stability
    }

    /// With the second run in the place of the first.
    pub fn swapped(&self) -> Self {
        Self {
            marks: Rc::clone(&self.marks),
            ..Self::unmarked(self.second, self.first)
        }
    }

    fn unmarked(first: &'r Recording<'a>, second: &'r Recording<'a>) -> Self {
        let pairs = first.threads.iter().zip(threads::by_work(first, second));
        let repeat =
            |(own, pair): (_, Option<usize>)| Some(Repeat::new(own, &second.threads[pair?]));
        let repeats: Vec<_> = pairs.map(repeat).collect();
        let is_same = |it: &Repeat| it.first.hit_counts == it.thread.hit_counts;
        Self {
            first,
            second,
            has_one_course: (repeats.iter()).all(|it| it.as_ref().is_some_and(is_same)),
            repeats,
            marks: Rc::default(),
        }
    }

    /// Whether the scalar varies, or lies in an array next to an element that does: the array may
    /// hold the bytes of an address, and randomisation leaves some of those alone.
    pub fn is_unstable(&self, Scalar { source, part }: Scalar) -> bool {
        let reach_bits = if part.path.ends_with(']') { 56 } else { 0 };
        // In a program that takes another course each time, any memory may differ by chance.
        let pointee = (source.pointee.as_ref()).filter(|it| it.is_record || !self.has_one_course);
        let record = pointee.map(|pointee| pointee.ty);
        let offsets = part.offset_bits.saturating_sub(reach_bits)..=part.offset_bits + reach_bits;
        offsets.step_by(8).any(|offset| {
            self.marks.varying.contains(&(source.id, offset))
                || record.is_some_and(|it| self.marks.varying_fields.contains(&(it, offset)))
        })
    }

    pub fn has_varying_callers(&self, function: FunctionId) -> bool {
        self.marks.varying_callers.contains(&function)
    }

    pub fn was_ever_uninitialized(&self, scalar: Scalar) -> bool {
        (self.marks.uninitialized).contains(&(scalar.source.id, scalar.part.offset_bits))
    }
}

impl<'r, 'a> Repeat<'r, 'a> {
    fn new(first: &'r Thread<'a>, thread: &'r Thread<'a>) -> Self {
        let stops = thread.hits.iter().map(|hit| hit.backtrace.stop);
        Self {
            first,
            thread,
            hits: stops.zip(0..).collect(),
            calls: thread.calls_by_chain(),
        }
    }

    /// The same stop as one of the first run, if this came to the address as often and by the same calls.
    pub fn repeated(&self, hit: usize) -> Option<usize> {
        let (own, other) = (&self.first.hits[hit], self.counterpart(hit)?);
        let count = |run: &Thread| run.hit_counts.get(&own.backtrace.stop.code()).copied();
        let others = self.thread.hits[other].stack().iter().map(|at| at.address);
        let has_same_stack = own.stack().iter().map(|at| at.address).eq(others);
        (has_same_stack && count(self.first) == count(self.thread)).then_some(other)
    }

    fn counterpart(&self, hit: usize) -> Option<usize> {
        self.hits.get(&self.first.hits[hit].backtrace.stop).copied()
    }
}

impl Marks {
    fn add_thread(&mut self, repeat: &Repeat) {
        let first = repeat.first;
        for (hit, other) in
            (0..first.hits.len()).filter_map(|it| Some((it, repeat.counterpart(it)?)))
        {
            let callers =
                [&first.hits[hit], &repeat.thread.hits[other]].map(|it| it.stack().get(1));
            if callers[0].map(|it| it.place) != callers[1].map(|it| it.place) {
                self.varying_callers
                    .insert(first.hits[hit].place().function);
            }
            let frames =
                (0..).map_while(|it| first.moment(hit, it).zip(repeat.thread.moment(other, it)));
            frames.for_each(|(own, again)| self.add_frame(own.past(), again.step()));
        }
        for (chain, calls) in first.calls_by_chain() {
            for (own, again) in calls
                .iter()
                .zip(repeat.calls.get(&chain).into_iter().flatten())
            {
                let frames = own.frames.iter().zip(&again.frames);
                for (own, again) in frames.filter_map(|(a, b)| a.as_ref().zip(b.as_ref())) {
                    self.add_frame(first.past(own), &again.snapshot);
                }
            }
        }
    }

    fn add_frame(&mut self, past: Past, again: &Snapshot) {
        for (watched, own) in past.now.view.watched().iter().zip(&past.now.values) {
            let source = &*watched.source;
            let Some(other) = again
                .value(source)
                .filter(|it| it.reading != own.reading && !own.is_alike(it, source))
            else {
                continue;
            };
            let pair = [own, other].map(Rc::as_ptr);
            if !past.is_past_declaration(source)
                || self.last_seen.insert(source.id, pair) == Some(pair)
            {
                continue;
            }
            for scalar in Scalar::all_of(source) {
                let values = scalar.of(own).zip(scalar.of(other));
                if let Some((first, second)) = values.filter(|(first, second)| first != second) {
                    self.add_difference(past, scalar, scalar.is_filler(first, second));
                }
            }
        }
    }

    fn add_difference(&mut self, past: Past, scalar: Scalar, is_filler: bool) {
        let (source, offset) = (scalar.source, scalar.part.offset_bits);
        if is_filler {
            self.uninitialized.insert((source.id, offset));
        } else if !self.varying.contains(&(source.id, offset)) {
            match &source.pointee {
                None if past.is_initialized(scalar) => _ = self.varying.insert((source.id, offset)),
                Some(pointee) if past.is_pointee_initialized(scalar, || false) => {
                    self.varying.insert((source.id, offset));
                    self.varying_fields.insert((pointee.ty, offset));
                }
                _ => {}
            }
        }
    }
}
