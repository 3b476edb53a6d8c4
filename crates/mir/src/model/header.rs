//! What a function's YAML fields say about its frame and its debug values.

use std::fmt;

/// A frame index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// `%fixed-stack.N`: at a place that the calling convention or the prologue fixes.
    Fixed(u32),
    /// `%stack.N`.
    Local(u32),
}

impl fmt::Display for Slot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(id) => write!(out, "%fixed-stack.{id}"),
            Self::Local(id) => write!(out, "%stack.{id}"),
        }
    }
}

/// An entry of `stack` or `fixedStack`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StackObject {
    pub slot: Slot,
    /// From the caller's stack pointer at the call, if the frame is not realigned.
    pub offset_bytes: i64,
    pub size_bytes: u64,
    /// Only the register allocator's spills and the prologue's saves write to it.
    pub is_spill_slot: bool,
    pub saves_callee_register: bool,
    pub is_variable_sized: bool,
    /// Its size and offset depend on the length of the machine's vectors.
    pub is_scalable: bool,
}

/// A function's frame.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Frame {
    /// Sorted by slot.
    pub objects: Vec<StackObject>,
    pub size_bytes: i64,
    /// The size of the block of locals that AArch64 lays out early.
    pub local_size_bytes: u64,
    /// On AArch64: the locals lie below the stack pointer, which never moves.
    pub uses_red_zone: bool,
}

impl Frame {
    pub fn index_of(&self, slot: Slot) -> Option<usize> {
        self.objects
            .binary_search_by_key(&slot, |object| object.slot)
            .ok()
    }

    pub fn object(&self, slot: Slot) -> Option<&StackObject> {
        Some(&self.objects[self.index_of(slot)?])
    }
}

/// Says that a value, named by instruction number and operand, is now defined elsewhere.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Substitution {
    pub from: (u32, u32),
    pub to: (u32, u32),
    /// The index of the sub-register that holds it there; zero for the whole.
    pub sub_register: u32,
}

impl Substitution {
    /// The operand number that means "what the instruction stores to the stack".
    pub const MEMORY_OPERAND: u32 = 1_000_000;
}
