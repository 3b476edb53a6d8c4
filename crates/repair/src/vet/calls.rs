//! What is left of a frame while it waits for a call.
//!
//! A debugger looks up a calling frame's variables at the last byte of its call. LLVM ends a location
//! in a call-destroyed register after that byte, and gdb takes a register that no frame has saved to
//! be unchanged, so it prints whatever the callee left there.

use std::collections::BTreeSet;
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Elf, Expression, Function};
use gimli::Operation;

use crate::expression::operations;
use crate::machine::{self, PROGRAM_COUNTER, survives_calls};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Ordinary,
    /// gdb shows a frame for it from its call-site entry, though the frame is gone.
    Tail,
}

/// The last byte of each of a function's calls, in order.
pub struct Calls(Vec<(Address, CallKind)>);

impl Calls {
    /// `tail_calls` holds the addresses after the jumps that have call-site entries.
    pub fn find(elf: &Elf, function: &Function, tail_calls: &BTreeSet<Address>) -> Self {
        let kind = |(end, is_call): (Address, bool)| match is_call {
            true => Some((end - 1, CallKind::Ordinary)),
            false => tail_calls
                .contains(&end)
                .then_some((end - 1, CallKind::Tail)),
        };
        Self((machine::calls_and_jumps(elf, &function.code).filter_map(kind)).collect())
    }

    pub fn within(&self, range: &Range<Address>) -> &[(Address, CallKind)] {
        let index = |address| self.0.partition_point(|call| call.0 < address);
        &self.0[index(range.start)..index(range.end)]
    }
}

impl CallKind {
    pub fn destroys(self, location: &Expression) -> bool {
        let is_tail = self == Self::Tail;
        operations(&location.bytes).any(|operation| match operation.map(|it| it.0) {
            Some(Operation::Register { register } | Operation::RegisterOffset { register, .. }) => {
                u8::try_from(register.0).ok().is_none_or(|number| {
                    number != PROGRAM_COUNTER && (is_tail || !survives_calls(number))
                })
            }
            Some(Operation::FrameOffset { .. } | Operation::CallFrameCFA) => is_tail,
            Some(_) => false,
            None => true,
        })
    }
}
