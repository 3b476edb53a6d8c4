//! How far each cell must be carried. Without a limit, every constant would be carried to the end of
//! the function, and the states would grow with the square of its size.

use hashbrown::HashMap;

use super::{Records, Source};
use crate::Cfg;
use crate::live_debug_values::values::Point;
use crate::scopes::Scopes;

/// For each cell, the rank of the first block from which no later one needs it.
pub(super) fn find(records: &Records, cfg: &Cfg, scopes: &Scopes) -> Vec<u32> {
    let latch = |block| {
        cfg.predecessors(block)
            .iter()
            .filter_map(|&from| cfg.rank(from))
            .max()
    };
    let as_loop = |(head, block)| Some((head, latch(block).filter(|&latch| latch >= head)?));
    let loops: Vec<(u32, u32)> = (0..)
        .zip(cfg.order().iter().copied())
        .filter_map(as_loop)
        .collect();
    // A loop whose head comes before the cell is first set cannot bring the value round.
    let horizon = |(first, last): (u32, u32)| {
        let (mut last, mut horizon) = (last, last);
        for &(head, latch) in &loops[loops.partition_point(|&(head, _)| head <= first)..] {
            if head > last {
                break;
            }
            (last, horizon) = (last.max(latch), horizon.max(latch + 1));
        }
        horizon
    };
    spans(records, cfg, scopes)
        .into_iter()
        .map(horizon)
        .collect()
}

/// The ranks of the first block that sets each cell, and of the last that needs it.
fn spans(records: &Records, cfg: &Cfg, scopes: &Scopes) -> Vec<(u32, u32)> {
    let rank = |(block, _): Point| cfg.rank(block as usize);
    let mut spans = vec![(u32::MAX, 0); records.value_count as usize + records.owners.len()];
    for definition in &records.definitions {
        let first = &mut spans[definition.cell as usize].0;
        *first = rank(definition.point).unwrap_or(u32::MAX).min(*first);
    }
    let mut last_of_scope = HashMap::new();
    for record in &records.records {
        let Some(rank) = rank(record.point) else {
            continue;
        };
        let piece = &records.pieces[record.piece as usize];
        let last = || {
            scopes
                .blocks(piece.scope)
                .flatten()
                .filter_map(|block| cfg.rank(block))
                .max()
        };
        let last = last_of_scope
            .entry(piece.scope)
            .or_insert_with(last)
            .unwrap_or(0);
        for cell in piece.cells.clone() {
            spans[cell as usize] = (spans[cell as usize].0.min(rank), last);
        }
        for source in &record.sources {
            if let Source::Value { cell, .. } = *source {
                spans[cell as usize].1 = spans[cell as usize].1.max(rank);
            }
        }
    }
    spans
}
