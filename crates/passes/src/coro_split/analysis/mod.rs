//! What the splitter needs to know about pointers, callees, loops and lifetimes.
//!
//! Every answer errs on the safe side, and none depends on debug info or on the names of values.

mod callees;
mod liveness;
mod loops;
mod pointers;
mod summaries;

use dbgkeep_ir::{BlockId, Body, IdMap};

pub(super) use self::callees::Callees;
pub(super) use self::liveness::{Lifetime, Liveness, is_start};
pub(super) use self::loops::{TightLoop, TightLoops};
pub(super) use self::pointers::{Access, Trace};

/// A search that yields each block once. Starting the next costs nothing, however large the body.
pub(super) struct Walk {
    /// The number of the last search that met each block.
    met_in: IdMap<BlockId, u32>,
    number: u32,
    pending: Vec<BlockId>,
}

impl Walk {
    pub fn new(body: &Body) -> Self {
        Self {
            met_in: IdMap::filled(body.block_capacity(), 0),
            number: 0,
            pending: Vec::new(),
        }
    }

    pub fn restart(&mut self, blocks: impl IntoIterator<Item = BlockId>) {
        self.number += 1;
        self.pending.clear();
        self.extend(blocks);
    }

    pub fn extend(&mut self, blocks: impl IntoIterator<Item = BlockId>) {
        for block in blocks {
            if std::mem::replace(&mut self.met_in[block], self.number) != self.number {
                self.pending.push(block);
            }
        }
    }

    pub fn next(&mut self) -> Option<BlockId> {
        self.pending.pop()
    }
}

/// Which blocks `step` leads to from `first`, those included.
pub(super) fn closure<I: IntoIterator<Item = BlockId>>(
    body: &Body,
    first: impl IntoIterator<Item = BlockId>,
    step: impl Fn(BlockId) -> I,
) -> IdMap<BlockId, bool> {
    let mut is_met = IdMap::filled(body.block_capacity(), false);
    let mut pending: Vec<BlockId> = first.into_iter().collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_met[block], true) {
            pending.extend(step(block));
        }
    }
    is_met
}
