//! A search among builds that are dear to judge.

use rayon::prelude::*;

use crate::error::Error;
use crate::verdict::Verdict;

/// Judges some of `count` builds, two at a time, until a good one and another are neighbours.
/// The verdicts are in order.
pub(super) fn narrow(
    count: usize,
    judge: impl Fn(usize) -> Result<Verdict, Error> + Sync,
) -> Result<Vec<(usize, Verdict)>, Error> {
    let (mut low, mut high, mut verdicts) = (0, count, Vec::new());
    while low < high {
        let mut chosen = vec![low + (high - low) / 3, low + (high - low) * 2 / 3];
        chosen.dedup();
        let results: Vec<(usize, Verdict)> = (chosen.par_iter())
            .map(|&index| Ok((index, judge(index)?)))
            .collect::<Result<_, Error>>()?;
        let last_good = results.iter().rfind(|(_, verdict)| verdict.is_good());
        low = last_good.map_or(low, |(good, _)| good + 1);
        // One that cannot be judged bounds the search too, and convicts nobody if it ends there.
        high = (chosen.into_iter().find(|&index| index >= low)).unwrap_or(high);
        verdicts.extend(results);
    }
    verdicts.sort_by_key(|entry| entry.0);
    Ok(verdicts)
}
