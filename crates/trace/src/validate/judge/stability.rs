//! What differs between two runs of the reference, and so cannot be expected of a third.

use hashbrown::HashMap;

use crate::validate::history::{Moment, Scalar};
use crate::validate::record::{Hit, Recording};

pub struct Stability<'r, 'p, 'a> {
    first: &'r Recording<'p, 'a>,
    pub repeat: &'r Recording<'p, 'a>,
    /// The repeat's hits, by address and number.
    hits: HashMap<(u64, u32), usize>,
    /// The first run's activations, by function.
    activations: HashMap<u32, Vec<usize>>,
    /// By variable and bit offset.
    varies: HashMap<(u64, u64), bool>,
}

impl<'r, 'p, 'a> Stability<'r, 'p, 'a> {
    pub fn new(first: &'r Recording<'p, 'a>, repeat: &'r Recording<'p, 'a>) -> Self {
        let mut activations: HashMap<u32, Vec<usize>> = HashMap::new();
        for (index, activation) in first.activations.iter().enumerate() {
            let function = activation.steps[0].view.place.function;
            activations.entry(function).or_default().push(index);
        }
        let key = |(index, hit): (usize, &Hit)| ((hit.address, hit.number), index);
        Self {
            first,
            repeat,
            hits: repeat.hits.iter().enumerate().map(key).collect(),
            activations,
            varies: HashMap::new(),
        }
    }

    /// The same stop in the second run, if that came to the address as often and by the same calls.
    pub fn repeated(&self, hit: usize) -> Option<usize> {
        let (own, other) = (&self.first.hits[hit], self.counterpart(hit)?);
        let count = |run: &Recording| run.hit_counts.get(&own.address).copied();
        let others = self.repeat.hits[other].stack.iter().map(|at| at.address);
        let has_same_stack = own.stack.iter().map(|at| at.address).eq(others);
        (has_same_stack && count(self.first) == count(self.repeat)).then_some(other)
    }

    /// Whether the scalar varies, or lies in an array next to an element that does: the array may
    /// hold the bytes of an address, and randomisation leaves some of those alone.
    pub fn is_unstable(&mut self, at: Moment, scalar: Scalar) -> bool {
        let (source, own) = (scalar.source, scalar.part);
        let reach_bits = if own.path.ends_with(']') { 64 } else { 1 };
        (source.layout.parts.iter())
            .filter(|part| part.offset_bits.abs_diff(own.offset_bits) < reach_bits)
            .any(|part| self.ever_varies(at, Scalar { source, part }))
    }

    /// Whether the two runs give the scalar different values anywhere in its function.
    ///
    /// A value that depends on an address or on the time can agree at one stop by chance.
    fn ever_varies(&mut self, at: Moment, scalar: Scalar) -> bool {
        let key = (scalar.source.id, scalar.part.offset_bits);
        if let Some(&known) = self.varies.get(&key) {
            return known;
        }
        let function = at.activation.steps[0].view.place.function;
        let mut moments = self.activations[&function].iter().flat_map(|&index| {
            let activation = &self.first.activations[index];
            (0..activation.steps.len()).map(move |index| Moment { activation, index })
        });
        let varies = moments.any(|moment| self.differs(moment, scalar) == Some(true));
        self.varies.insert(key, varies);
        varies
    }

    fn differs(&self, moment: Moment, scalar: Scalar) -> Option<bool> {
        let step = moment.step();
        let again = self
            .repeat
            .moment(self.counterpart(step.hit)?, step.depth)?;
        let (first, second) = (scalar.at(step)?, scalar.at(again.step())?);
        // The fillers of the two runs are each other's complement.
        let is_filler = (first ^ second).count_ones() == scalar.part.size_bits;
        Some(first != second && !is_filler && moment.is_initialized(scalar))
    }

    fn counterpart(&self, hit: usize) -> Option<usize> {
        let hit = &self.first.hits[hit];
        self.hits.get(&(hit.address, hit.number)).copied()
    }
}
