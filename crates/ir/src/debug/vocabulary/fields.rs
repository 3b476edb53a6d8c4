//! The short vocabularies, each of which belongs to one or two fields.

names! {
    ENCODINGS {
        DW_ATE_address = 0x01,
        DW_ATE_boolean = 0x02,
        DW_ATE_complex_float = 0x03,
        DW_ATE_float = 0x04,
        DW_ATE_signed = 0x05,
        DW_ATE_signed_char = 0x06,
        DW_ATE_unsigned = 0x07,
        DW_ATE_unsigned_char = 0x08,
        DW_ATE_imaginary_float = 0x09,
        DW_ATE_packed_decimal = 0x0a,
        DW_ATE_numeric_string = 0x0b,
        DW_ATE_edited = 0x0c,
        DW_ATE_signed_fixed = 0x0d,
        DW_ATE_unsigned_fixed = 0x0e,
        DW_ATE_decimal_float = 0x0f,
        DW_ATE_UTF = 0x10,
        DW_ATE_UCS = 0x11,
        DW_ATE_ASCII = 0x12,
        DW_ATE_HP_complex_float = 0x81,
        DW_ATE_HP_float128 = 0x82,
        DW_ATE_HP_complex_float128 = 0x83,
        DW_ATE_HP_floathpintel = 0x84,
        DW_ATE_HP_imaginary_float90 = 0x85,
        DW_ATE_HP_imaginary_float128 = 0x86,
    }
}

names! {
    CALLING_CONVENTIONS {
        DW_CC_normal = 0x01,
        DW_CC_program = 0x02,
        DW_CC_nocall = 0x03,
        DW_CC_pass_by_reference = 0x04,
        DW_CC_pass_by_value = 0x05,
        DW_CC_GNU_renesas_sh = 0x40,
        DW_CC_GNU_borland_fastcall_i386 = 0x41,
        DW_CC_BORLAND_safecall = 0xb0,
        DW_CC_BORLAND_stdcall = 0xb1,
        DW_CC_BORLAND_pascal = 0xb2,
        DW_CC_BORLAND_msfastcall = 0xb3,
        DW_CC_BORLAND_msreturn = 0xb4,
        DW_CC_BORLAND_thiscall = 0xb5,
        DW_CC_BORLAND_fastcall = 0xb6,
        DW_CC_LLVM_vectorcall = 0xc0,
        DW_CC_LLVM_Win64 = 0xc1,
        DW_CC_LLVM_X86_64SysV = 0xc2,
        DW_CC_LLVM_AAPCS = 0xc3,
        DW_CC_LLVM_AAPCS_VFP = 0xc4,
        DW_CC_LLVM_IntelOclBicc = 0xc5,
        DW_CC_LLVM_SpirFunction = 0xc6,
        DW_CC_LLVM_DeviceKernel = 0xc7,
        DW_CC_LLVM_Swift = 0xc8,
        DW_CC_LLVM_PreserveMost = 0xc9,
        DW_CC_LLVM_PreserveAll = 0xca,
        DW_CC_LLVM_X86RegCall = 0xcb,
        DW_CC_LLVM_M68kRTD = 0xcc,
        DW_CC_LLVM_PreserveNone = 0xcd,
        DW_CC_LLVM_RISCVVectorCall = 0xce,
        DW_CC_LLVM_SwiftTail = 0xcf,
        DW_CC_LLVM_RISCVVLSCall = 0xd0,
        DW_CC_GDB_IBM_OpenCL = 0xff,
    }
}

names! {
    VIRTUALITIES {
        DW_VIRTUALITY_none = 0x00,
        DW_VIRTUALITY_virtual = 0x01,
        DW_VIRTUALITY_pure_virtual = 0x02,
    }
}

names! {
    ENUM_KINDS {
        DW_APPLE_ENUM_KIND_Closed = 0x00,
        DW_APPLE_ENUM_KIND_Open = 0x01,
    }
}

names! {
    MACRO_KINDS {
        DW_MACINFO_define = 0x01,
        DW_MACINFO_undef = 0x02,
        DW_MACINFO_start_file = 0x03,
        DW_MACINFO_end_file = 0x04,
        DW_MACINFO_vendor_ext = 0xff,
    }
}

names! {
    CHECKSUM_KINDS {
        CSK_MD5 = 1,
        CSK_SHA1 = 2,
        CSK_SHA256 = 3,
    }
}

/// Values of a compile unit's `emissionKind`.
pub mod emission_kind {
    names! {
        TABLE {
            NoDebug = 0,
            FullDebug = 1,
            LineTablesOnly = 2,
            DebugDirectivesOnly = 3,
        }
    }
}

/// Values of a compile unit's `nameTableKind`.
pub mod name_table_kind {
    names! {
        TABLE {
            Default = 0,
            GNU = 1,
            None = 2,
            Apple = 3,
        }
    }
}

/// Values of a fixed-point type's `kind`.
pub mod fixed_point_kind {
    names! {
        TABLE {
            Binary = 0,
            Decimal = 1,
            Rational = 2,
        }
    }
}
