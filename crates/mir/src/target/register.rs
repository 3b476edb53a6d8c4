//! Registers, as runs of the bits of their widest alias.

/// A register of the machine with all of its parts: `$rax`, `$zmm0`, `$x0`, `$z0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Root(pub(super) u16);

impl Root {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// Some bits of a [`Root`]: `$ah` is 8 bits of `$rax`, from bit 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub root: Root,
    pub offset_bits: u16,
    pub size_bits: u16,
}

impl Register {
    pub fn end_bits(self) -> u16 {
        self.offset_bits + self.size_bits
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.root == other.root
            && self.offset_bits < other.end_bits()
            && other.offset_bits < self.end_bits()
    }
}
