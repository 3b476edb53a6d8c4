//! `DIFlag*` and `DISPFlag*`: the bits of a node's `flags` and a subprogram's `spFlags`.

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
