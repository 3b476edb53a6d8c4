//! Sets of registers.

use gimli::Register;

/// DWARF register numbers. Those of x86-64 and AArch64 are below 128.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RegisterSet(u128);

impl RegisterSet {
    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0.min(127);
    }

    pub fn extend(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn contains(self, register: Register) -> bool {
        self.0 & 1 << register.0.min(127) != 0
    }

    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}
