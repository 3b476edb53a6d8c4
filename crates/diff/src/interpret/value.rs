//! The values of a run.

use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Val {
    /// Poison, or something that is not modelled.
    Unknown,
    /// An integer, a pointer or a float. Bit-fields and padding leave some bits `undefined`.
    Bits { bits: u128, undefined: u128 },
    /// A struct, an array or a vector.
    Members(Rc<[Val]>),
}

impl Val {
    pub fn of(bits: u128) -> Self {
        Val::Bits { bits, undefined: 0 }
    }

    /// Bits that a `width` has no room for are cut off.
    pub fn masked(bits: u128, undefined: u128, width: u32) -> Self {
        Val::Bits {
            bits: bits & !undefined & mask(width),
            undefined: undefined & mask(width),
        }
    }

    pub fn known(&self) -> Option<u128> {
        match *self {
            Val::Bits { bits, undefined: 0 } => Some(bits),
            _ => None,
        }
    }

    pub fn member(&self, index: usize) -> Val {
        match self {
            Val::Members(members) => members.get(index).cloned().unwrap_or(Val::Unknown),
            _ => Val::Unknown,
        }
    }
}

impl From<Option<u128>> for Val {
    fn from(bits: Option<u128>) -> Self {
        bits.map_or(Val::Unknown, Val::of)
    }
}

/// The low `width` bits, of 1 to 128.
pub(super) fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

pub fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// LLVM's ranges leave out their end, and wrap round if that is not above the start.
pub(super) fn is_in_range(bits: u128, start: u128, end: u128) -> bool {
    if start < end {
        (start..end).contains(&bits)
    } else {
        bits >= start || bits < end
    }
}

/// A private address has this in its top 16 bits, then the object's number, then the offset.
pub(super) const PRIVATE_TAG: u64 = 0x5a7e;

pub(crate) fn is_private(address: u64) -> bool {
    address >> 48 == PRIVATE_TAG
}
