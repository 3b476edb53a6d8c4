//! `DIFlag*` and `DISPFlag*`: sets of bits that are written as names joined by `|`.

use smallvec::SmallVec;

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

names! {
    NODE_FLAGS {
        DIFlagZero = 0x0,
        DIFlagPrivate = 0x1,
        DIFlagProtected = 0x2,
        DIFlagPublic = 0x3,
        DIFlagFwdDecl = 0x4,
        DIFlagAppleBlock = 0x8,
        DIFlagReservedBit4 = 0x10,
        DIFlagVirtual = 0x20,
        DIFlagArtificial = 0x40,
        DIFlagExplicit = 0x80,
        DIFlagPrototyped = 0x100,
        DIFlagObjcClassComplete = 0x200,
        DIFlagObjectPointer = 0x400,
        DIFlagVector = 0x800,
        DIFlagStaticMember = 0x1000,
        DIFlagLValueReference = 0x2000,
        DIFlagRValueReference = 0x4000,
        DIFlagExportSymbols = 0x8000,
        DIFlagSingleInheritance = 0x10000,
        DIFlagMultipleInheritance = 0x20000,
        DIFlagVirtualInheritance = 0x30000,
        DIFlagIntroducedVirtual = 0x40000,
        DIFlagBitField = 0x80000,
        DIFlagNoReturn = 0x100000,
        DIFlagTypePassByValue = 0x400000,
        DIFlagTypePassByReference = 0x800000,
        DIFlagEnumClass = 0x1000000,
        DIFlagThunk = 0x2000000,
        DIFlagNonTrivial = 0x4000000,
        DIFlagBigEndian = 0x8000000,
        DIFlagLittleEndian = 0x10000000,
        DIFlagAllCallsDescribed = 0x20000000,
        DIFlagNameIsSimplified = 0x40000000,
        DIFlagIndirectVirtualBase = 0x24,
    }
}

names! {
    SUBPROGRAM_FLAGS {
        DISPFlagZero = 0x0,
        DISPFlagVirtual = 0x1,
        DISPFlagPureVirtual = 0x2,
        DISPFlagLocalToUnit = 0x4,
        DISPFlagDefinition = 0x8,
        DISPFlagOptimized = 0x10,
        DISPFlagPure = 0x20,
        DISPFlagElemental = 0x40,
        DISPFlagRecursive = 0x80,
        DISPFlagMainSubprogram = 0x100,
        DISPFlagDeleted = 0x200,
        DISPFlagObjCDirect = 0x800,
    }
}
