//! A place in a file: in an object, a section and an offset, which is all that is known before the link.

use std::ops::{Add, Sub};

dbgkeep_ir::ids! {
    /// A section, by its number in the file.
    pub SectionId,
}

/// Addresses of different sections are ordered, but have no distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub section: SectionId,
    /// It wraps: an operand can point a little before its section.
    pub offset: u64,
}

impl SectionId {
    /// The null section, which holds nothing.
    pub const NONE: Self = Self::at(0);
    /// All that a linked file loads. Offsets in it are the file's own addresses.
    pub const IMAGE: Self = Self::at(0xffff);

    pub const fn start(self) -> Address {
        Address {
            section: self,
            offset: 0,
        }
    }
}

impl Address {
    /// An address of a linked file, as `addr2line` takes it.
    pub fn linked(address: u64) -> Self {
        SectionId::IMAGE.start() + address
    }

    pub fn shifted(self, bytes: i64) -> Self {
        self + bytes as u64
    }
}

impl Add<u64> for Address {
    type Output = Self;

    fn add(self, bytes: u64) -> Self {
        let offset = self.offset.wrapping_add(bytes);
        Self { offset, ..self }
    }
}

impl Sub<u64> for Address {
    type Output = Self;

    fn sub(self, bytes: u64) -> Self {
        let offset = self.offset.wrapping_sub(bytes);
        Self { offset, ..self }
    }
}

impl Sub for Address {
    type Output = u64;

    fn sub(self, start: Self) -> u64 {
        debug_assert_eq!(self.section, start.section);
        self.offset.wrapping_sub(start.offset)
    }
}
