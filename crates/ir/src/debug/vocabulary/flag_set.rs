//! Sets of bits that are written as names joined by `|`.

use smallvec::SmallVec;

use super::flags::*;

/// The two sets of flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FlagSet {
    /// `DIFlag*`, in a node's `flags`.
    Node,
    /// `DISPFlag*`, in a subprogram's `spFlags`.
    Subprogram,
}

impl FlagSet {
    /// The bits that one name stands for.
    pub fn value_of(self, name: &[u8]) -> Option<u64> {
        self.table().value_of(name)
    }

    /// The names of `bits` in the order in which LLVM prints them, and the bits that have none.
    pub fn split(self, mut bits: u64) -> (SmallVec<[&'static str; 8]>, u64) {
        let mut names = SmallVec::new();
        let mut take = |value: u64, bits: &mut u64| {
            if let Some(name) = self.table().name_of(value).filter(|_| value != 0) {
                names.push(name);
                *bits &= !value;
            }
        };
        if self == Self::Node {
            // These names span two bits each, and come first.
            take(bits & DIFlagPublic, &mut bits);
            take(bits & DIFlagVirtualInheritance, &mut bits);
            if bits & DIFlagIndirectVirtualBase == DIFlagIndirectVirtualBase {
                take(DIFlagIndirectVirtualBase, &mut bits);
            }
        }
        let mut unvisited = bits;
        while unvisited != 0 {
            take(1 << unvisited.trailing_zeros(), &mut bits);
            unvisited &= unvisited - 1;
        }
        (names, bits)
    }

    fn table(self) -> &'static super::Table {
        match self {
            Self::Node => &NODE_FLAGS,
            Self::Subprogram => &SUBPROGRAM_FLAGS,
        }
    }
}
