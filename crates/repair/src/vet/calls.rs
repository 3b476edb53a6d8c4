//! What is left of a frame while it waits for a call.
//!
//! A debugger looks up a calling frame's variables at the last byte of its call. LLVM ends a location
//! in a call-destroyed register after that byte, and gdb takes a register that no frame has saved to
//! be unchanged, so it prints whatever the callee left there.

use std::collections::BTreeSet;
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Elf, Expression, Function};
use gimli::Operation;

use crate::expression::{is_destroyed_by_calls, operations};
use crate::machine::{self, PROGRAM_COUNTER};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Ordinary,
    /// gdb shows a frame for it from its call-site entry, though the frame is gone.
    Tail,
}

/// The last byte of each of a function's calls, in order.
#[derive(Default)]
pub struct Calls {
    ordinary: Vec<Address>,
    tail: Vec<Address>,
}

impl Calls {
    /// `tail_calls` holds the addresses after the jumps that have call-site entries.
    pub fn find(elf: &Elf, function: &Function, tail_calls: &BTreeSet<Address>) -> Self {
        let mut calls = Self::default();
        for (end, is_call) in machine::calls_and_jumps(elf, &function.code) {
            if is_call {
                calls.ordinary.push(end - 1);
            } else if tail_calls.contains(&end) {
                calls.tail.push(end - 1);
            }
        }
        calls
    }

    pub fn within(&self, kind: CallKind, range: &Range<Address>) -> &[Address] {
        let all = match kind {
            CallKind::Ordinary => &self.ordinary,
            CallKind::Tail => &self.tail,
        };
        let index = |address| all.partition_point(|&call| call < address);
        &all[index(range.start)..index(range.end)]
    }
}

impl CallKind {
    pub fn destroys(self, location: &Expression) -> bool {
        let reads_frame = |operation: Option<(Operation<_>, usize)>| match operation.map(|it| it.0)
        {
            Some(Operation::RegisterOffset { register, .. }) => {
                register.0 != PROGRAM_COUNTER.into()
            }
            Some(
                Operation::Register { .. }
                | Operation::FrameOffset { .. }
                | Operation::CallFrameCFA,
            )
            | None => true,
            Some(_) => false,
        };
        match self {
            Self::Ordinary => is_destroyed_by_calls(&location.bytes),
            Self::Tail => operations(&location.bytes).any(reads_frame),
        }
    }
}
