//! Lays changed ranges over the compiler's location list.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Expression, LocationList};

use crate::analysis::Analysis;

/// An empty expression in `changes` removes the location. Both lists are sorted.
pub fn overlay(
    analysis: &Analysis,
    compilers: &LocationList,
    changes: LocationList,
) -> LocationList {
    if changes.is_empty() {
        return compilers.clone();
    }
    let is_padding = |range: Range<Address>| {
        let mut inside = analysis.code.instructions_at(&range).peekable();
        inside.peek().is_some()
            && inside.all(|it| {
                analysis.step(it).is_none() && analysis.code.instructions[it].is_padding()
            })
    };
    let mut all = Vec::new();
    for (range, expression) in compilers {
        let mut start = range.start;
        let first = changes.partition_point(|it| it.0.end <= range.start);
        for (cut, _) in changes[first..]
            .iter()
            .take_while(|it| it.0.start < range.end)
        {
            all.extend((start < cut.start).then(|| (start..cut.start, expression.clone())));
            start = cut.end;
        }
        all.extend((start < range.end).then(|| (start..range.end, expression.clone())));
    }
    all.extend(changes);
    all.retain(|it| !it.1.bytes.is_empty());
    all.sort_by_key(|it| it.0.start);
    all.dedup_by(|next, kept| {
        let joins = next.1 == kept.1
            && (kept.0.end >= next.0.start || is_padding(kept.0.end..next.0.start));
        if joins {
            kept.0.end = kept.0.end.max(next.0.end);
        }
        joins
    });
    all
}

pub fn push(list: &mut LocationList, range: Range<Address>, expression: Expression) {
    match list.last_mut() {
        Some(last) if last.0.end == range.start && last.1 == expression => last.0.end = range.end,
        _ => list.push((range, expression)),
    }
}

/// The entry that covers all of `range`.
pub fn covering<'a>(list: &'a LocationList, range: &Range<Address>) -> Option<&'a Expression> {
    let latest = list[..list.partition_point(|it| it.0.start <= range.start)].last()?;
    (range.end <= latest.0.end).then_some(&latest.1)
}
