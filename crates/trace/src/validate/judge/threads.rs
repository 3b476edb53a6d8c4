//! Pairs the threads of two runs.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::tracer::ThreadId;
use crate::validate::record::Recording;

/// For each thread of `own`, the one of `other` that was started in the same way: as the same
/// child, by number, of the same parent.
pub fn by_descent(own: &Recording, other: &Recording) -> Vec<Option<usize>> {
    let others: HashMap<_, _> = (descents(other).into_iter().zip(0..)).collect();
    let mut pairs: Vec<Option<usize>> = Vec::new();
    for (parent, number) in descents(own) {
        let parent = parent.map_or(Some(None), |parent| pairs[parent].map(Some));
        pairs.push(parent.and_then(|parent| others.get(&(parent, number)).copied()));
    }
    pairs
}

/// The same for two runs of one build, but workers that have swapped their work are swapped too.
/// Which worker of a pool takes the jobs depends on the schedule; what it computes does not.
pub fn by_work<'a>(own: &Recording<'a>, other: &Recording<'a>) -> Vec<Option<usize>> {
    let hasher = DefaultHashBuilder::default();
    let [own_work, other_work] = [own, other].map(|run| {
        let work = run.threads.iter().map(|thread| {
            let counts = thread.hit_counts.iter().map(|count| hasher.hash_one(count));
            counts.fold(0, u64::wrapping_add)
        });
        work.collect::<Vec<_>>()
    });
    let mut pairs = by_descent(own, other);
    let is_alike = |index: usize, pair: Option<usize>| {
        pair.is_some_and(|pair| own_work[index] == other_work[pair])
    };
    let mut is_taken = vec![false; other_work.len()];
    for (index, &pair) in pairs.iter().enumerate() {
        pair.inspect(|&it| is_taken[it] = is_alike(index, pair));
    }
    let mut free: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, &work) in other_work.iter().enumerate().filter(|it| !is_taken[it.0]) {
        free.entry(work).or_default().push(index);
    }
    for (index, pair) in pairs.iter_mut().enumerate() {
        if !is_alike(index, *pair) {
            *pair = free.get_mut(&own_work[index]).and_then(Vec::pop).or(*pair);
        }
    }
    pairs
}

/// For each thread, its parent and how many children that had before it.
fn descents(run: &Recording) -> Vec<(Option<usize>, usize)> {
    let mut counts: HashMap<Option<ThreadId>, usize> = HashMap::new();
    let descent = |&parent: &Option<ThreadId>| {
        let count = counts.entry(parent).or_default();
        *count += 1;
        (parent.map(ThreadId::index), *count - 1)
    };
    run.run.parents.iter().map(descent).collect()
}
