//! Why a location, or a part of it, is not written as it was.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, VariableEntry};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// It reads a register that the call in progress destroys, or the frame that a tail call has left.
    DestroyedByCall,
    /// An enum's tag has no location, and debuggers would name the variant whose tag is zero.
    MissingTag,
    /// gdb 13 would read an enum that is not in memory, or is in an array or a slice, as another variant, or abort.
    EnumOutsideMemory,
    /// It gives fewer bytes than it is to describe.
    TooNarrow,
    /// It cuts an address to 32 bits or fewer.
    NarrowedAddress,
    /// It mixes types, on which gdb fails.
    MixedTypes,
    /// A debugger that cannot read one piece shows none, and would lose the others.
    HidesOtherPieces,
}

/// Addresses at which one objection was met.
#[derive(Clone, Debug)]
pub struct Cut {
    pub variable: VariableEntry,
    pub range: Range<Address>,
    pub objection: Objection,
    /// Whether the compiler had a location there.
    pub had_location: bool,
    /// Whether there is one now.
    pub has_location: bool,
}
