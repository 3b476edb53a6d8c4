//! Fills the reference's new frames, so that uninitialised memory differs between its two runs.

use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_dwarf::{DebugInfo, Machine, Scope};
use hashbrown::HashMap;

use super::budget::{Budgets, Purpose};
use super::snapshot::Region;
use crate::tracer::{CodeAddress, PAGE_BYTES, Stop, ThreadId};

const MAX_FILLED_BYTES: u64 = 1 << 20;
/// A function that calls no other may use this much below the stack pointer.
const RED_ZONE_BYTES: u64 = 128;
/// How far a stack may reach beyond the stack pointers that were seen.
const UNSEEN_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Stacks {
    frame_sizes: HashMap<CodeAddress, u64>,
    /// By the address of their return address.
    filled: BTreeMap<u64, Filled>,
    /// The stack pointers of each thread that is alive.
    extents: HashMap<ThreadId, Range<u64>>,
}

struct Filled {
    thread: ThreadId,
    entry: CodeAddress,
    bottom: u64,
    return_address: Option<[u8; 8]>,
}

impl Stacks {
    pub fn note_stop(&mut self, stop: &Stop) {
        let pointer = stop.stack_pointer();
        let extent = (self.extents.entry(stop.thread())).or_insert(pointer..pointer);
        // A signal handler or a coroutine may run on a stack that lies elsewhere.
        if pointer.abs_diff(extent.end) < 1 << 30 {
            *extent = extent.start.min(pointer)..extent.end.max(pointer);
        }
    }

    pub fn note_exit(&mut self, thread: ThreadId) {
        self.extents.remove(&thread);
    }

    /// At a function's entry, overwrites the dead stack that is about to become its frame.
    pub fn fill(&mut self, stop: &Stop, info: &DebugInfo, function: Scope, filler: u8) {
        let (entry, top) = (stop.code(), stop.stack_pointer());
        let size = (self.frame_sizes.entry(entry)).or_insert_with(|| frame_bytes(info, function));
        let (mut end, bottom) = (top, top.saturating_sub(*size));
        // Downwards a page at a time, since the stack may not have grown this far yet.
        while end > bottom {
            let start = ((end - 1) / PAGE_BYTES * PAGE_BYTES).max(bottom);
            if !stop.write_memory(start, &vec![filler; (end - start) as usize]) {
                break;
            }
            end = start;
        }
        let filled = Filled {
            thread: stop.thread(),
            entry,
            bottom: end,
            return_address: word_at(stop, top),
        };
        self.filled.insert(top, filled);
    }

    pub fn region_of(&self, address: u64, stop: &Stop, budgets: &Budgets) -> Region {
        let holds = |extent: &Range<u64>| {
            let start = extent.start.saturating_sub(UNSEEN_BYTES);
            (start..extent.end.saturating_add(UNSEEN_BYTES)).contains(&address)
        };
        // The frame may have returned since, and another taken its place without being filled.
        let is_filled = |(&top, frame): (&u64, &Filled)| {
            frame.bottom <= address
                && budgets.is_open(frame.thread, Purpose::Fill(frame.entry))
                && word_at(stop, top) == frame.return_address
        };
        let is_own = self.extents.get(&stop.thread()).is_some_and(holds);
        if is_own && address < stop.stack_pointer().saturating_sub(RED_ZONE_BYTES) {
            Region::DeadStack
        } else if is_own || self.extents.values().any(holds) {
            match self.filled.range(address..).take(16).any(is_filled) {
                true => Region::FilledStack,
                false => Region::Stack,
            }
        } else if stop.is_in_module(address) {
            Region::Static
        } else {
            Region::Heap
        }
    }
}

fn word_at(stop: &Stop, address: u64) -> Option<[u8; 8]> {
    let mut word = [0; 8];
    stop.read_memory(address, &mut word).then_some(word)
}

/// Enough to cover a function's variables, and no more than its frame will take:
/// what lies beyond a small stack may be in use.
fn frame_bytes(info: &DebugInfo, function: Scope) -> u64 {
    const SAVED_REGISTER_BYTES: u64 = 16;
    let body = function.body_address().unwrap_or(0);
    let variables = function.descendants().flat_map(Scope::variables);
    let extents = variables.filter_map(|variable| {
        let offset = variable.location_at(body)?.frame_offset()?;
        let above = if offset < 0 {
            0
        } else {
            variable.ty()?.size_bytes()?
        };
        Some(offset.unsigned_abs().saturating_add(above))
    });
    let largest = extents.chain(info.frame_size_bytes(body)).max();
    largest.unwrap_or(0).min(MAX_FILLED_BYTES) + SAVED_REGISTER_BYTES
}
