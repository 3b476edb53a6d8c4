//! What an instruction does, apart from its operands.

use crate::keywords::keywords;
use crate::{CallSiteId, Symbol, TypeId};

/// An opcode with its fixed arguments. Each variant lists its operands; blocks are operands too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `[]` or `[value]`.
    Ret,
    /// `[target]` or `[condition, if_true, if_false]`.
    Br,
    /// `[value, default, case, target, case, target...]`.
    Switch,
    /// `[address, target...]`.
    IndirectBr,
    /// `[exception]`.
    Resume,
    Unreachable,
    /// `[pad]` or `[pad, unwind_target]`.
    CleanupRet,
    /// `[pad, target]`.
    CatchRet,
    /// `[parent_pad, handler...]`, and last the unwind target if it has one.
    CatchSwitch {
        has_unwind_target: bool,
    },
    /// `[callee, argument..., bundle_operand...]`; see [`Body::call`](crate::Body::call).
    Call(CallSiteId),
    /// As `Call`, then `[normal_target, unwind_target]`.
    Invoke(CallSiteId),
    /// As `Call`, then `[default_target, indirect_target...]`.
    CallBr(CallSiteId),
    /// `[value]`.
    FNeg,
    /// `[left, right]`.
    Binary(BinaryOp),
    /// `[value]`, converted to the instruction's type.
    Cast(CastOp),
    /// `[left, right]`.
    ICmp(IntPredicate),
    /// `[left, right]`.
    FCmp(FloatPredicate),
    /// `[]` or `[count]`.
    Alloca {
        allocated: TypeId,
        align: Option<Align>,
    },
    /// `[pointer]`.
    Load(Access),
    /// `[value, pointer]`.
    Store(Access),
    Fence(Access),
    /// `[pointer, expected, new]`.
    CmpXchg {
        access: Access,
        on_failure: Ordering,
    },
    /// `[pointer, value]`.
    AtomicRmw {
        access: Access,
        operation: AtomicOp,
    },
    /// `[pointer, index...]`.
    GetElementPtr {
        source: TypeId,
    },
    /// `[aggregate, index...]`; the indices are `i32` constants.
    ExtractValue,
    /// `[aggregate, element, index...]`; the indices are `i32` constants.
    InsertValue,
    /// `[vector, index]`.
    ExtractElement,
    /// `[vector, element, index]`.
    InsertElement,
    /// `[left, right, mask]`.
    ShuffleVector,
    /// `[value, predecessor, value, predecessor...]`.
    Phi,
    /// `[condition, if_true, if_false]`.
    Select,
    /// `[value]`.
    Freeze,
    /// `[list]`.
    VaArg,
    /// `[clause...]`; a clause of array type is a filter, any other a catch.
    LandingPad,
    /// `[catch_switch, argument...]`.
    CatchPad,
    /// `[parent_pad, argument...]`.
    CleanupPad,
}

const _: () = assert!(size_of::<Op>() == 12);

impl Op {
    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(
            self,
            Ret | Br
                | Switch
                | IndirectBr
                | Resume
                | Unreachable
                | CleanupRet
                | CatchRet
                | CatchSwitch { .. }
                | Invoke(_)
                | CallBr(_)
        )
    }

    /// Whether it must be the first instruction of its block after the phis.
    pub fn is_exception_pad(self) -> bool {
        matches!(
            self,
            Op::LandingPad | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. }
        )
    }

    /// `None` unless it is a `call`, an `invoke` or a `callbr`.
    #[inline]
    pub fn call_site(self) -> Option<CallSiteId> {
        match self {
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => Some(site),
            _ => None,
        }
    }

    /// For `extractvalue` and `insertvalue`, the operand at which the indices start.
    pub(crate) fn first_aggregate_index(self) -> Option<usize> {
        match self {
            Op::ExtractValue => Some(1),
            Op::InsertValue => Some(2),
            _ => None,
        }
    }

    /// The opcode as the text spells it.
    pub fn keyword(self) -> &'static str {
        match self {
            Op::Ret => "ret",
            Op::Br => "br",
            Op::Switch => "switch",
            Op::IndirectBr => "indirectbr",
            Op::Resume => "resume",
            Op::Unreachable => "unreachable",
            Op::CleanupRet => "cleanupret",
            Op::CatchRet => "catchret",
            Op::CatchSwitch { .. } => "catchswitch",
            Op::Call(_) => "call",
            Op::Invoke(_) => "invoke",
            Op::CallBr(_) => "callbr",
            Op::FNeg => "fneg",
            Op::Binary(op) => op.keyword(),
            Op::Cast(op) => op.keyword(),
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Alloca { .. } => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::Fence(_) => "fence",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::AtomicRmw { .. } => "atomicrmw",
            Op::GetElementPtr { .. } => "getelementptr",
            Op::ExtractValue => "extractvalue",
            Op::InsertValue => "insertvalue",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector => "shufflevector",
            Op::Phi => "phi",
            Op::Select => "select",
            Op::Freeze => "freeze",
            Op::VaArg => "va_arg",
            Op::LandingPad => "landingpad",
            Op::CatchPad => "catchpad",
            Op::CleanupPad => "cleanuppad",
        }
    }
}

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// Any address will do.
    pub const ONE: Align = Align(0);

    /// `None` unless `bytes` is a power of two, up to LLVM's limit of 2³².
    #[inline]
    pub fn from_bytes(bytes: u64) -> Option<Align> {
        (bytes.is_power_of_two() && bytes <= 1 << 32).then(|| Align(bytes.trailing_zeros() as u8))
    }

    /// The alignment, which is a power of two.
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment of the address `offset_bytes` past one that has this alignment.
    pub fn at_offset(self, offset_bytes: u64) -> Align {
        Align(u32::from(self.0).min(offset_bytes.trailing_zeros()) as u8)
    }
}

/// How memory is accessed. `volatile` is among the instruction's flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    pub align: Option<Align>,
    /// `None` for an access that is not atomic.
    pub ordering: Option<Ordering>,
    pub sync_scope: Option<Symbol>,
}

impl Access {
    /// An access that is not atomic.
    pub fn aligned(align: impl Into<Option<Align>>) -> Self {
        Self {
            align: align.into(),
            ..Self::default()
        }
    }
}

keywords! {
    /// An arithmetic or bitwise operation on two values.
    pub enum BinaryOp {
        Add = b"add", Sub = b"sub", Mul = b"mul",
        UDiv = b"udiv", SDiv = b"sdiv", URem = b"urem", SRem = b"srem",
        Shl = b"shl", LShr = b"lshr", AShr = b"ashr",
        And = b"and", Or = b"or", Xor = b"xor",
        FAdd = b"fadd", FSub = b"fsub", FMul = b"fmul", FDiv = b"fdiv", FRem = b"frem",
    }

    /// A conversion.
    pub enum CastOp {
        Trunc = b"trunc", ZExt = b"zext", SExt = b"sext",
        FpTrunc = b"fptrunc", FpExt = b"fpext",
        UiToFp = b"uitofp", SiToFp = b"sitofp", FpToUi = b"fptoui", FpToSi = b"fptosi",
        IntToPtr = b"inttoptr", PtrToInt = b"ptrtoint", PtrToAddr = b"ptrtoaddr",
        BitCast = b"bitcast", AddrSpaceCast = b"addrspacecast",
    }

    /// The condition of an `icmp`.
    pub enum IntPredicate {
        Eq = b"eq", Ne = b"ne",
        Ugt = b"ugt", Uge = b"uge", Ult = b"ult", Ule = b"ule",
        Sgt = b"sgt", Sge = b"sge", Slt = b"slt", Sle = b"sle",
    }

    /// The condition of an `fcmp`.
    pub enum FloatPredicate {
        False = b"false", True = b"true", Ord = b"ord", Uno = b"uno",
        Oeq = b"oeq", One = b"one", Ogt = b"ogt", Oge = b"oge", Olt = b"olt", Ole = b"ole",
        Ueq = b"ueq", Une = b"une", Ugt = b"ugt", Uge = b"uge", Ult = b"ult", Ule = b"ule",
    }

    /// The memory ordering of an atomic access.
    pub enum Ordering {
        Unordered = b"unordered", Monotonic = b"monotonic",
        Acquire = b"acquire", Release = b"release", AcquireRelease = b"acq_rel",
        SequentiallyConsistent = b"seq_cst",
    }

    /// The operation of an `atomicrmw`.
    pub enum AtomicOp {
        Xchg = b"xchg", Add = b"add", Sub = b"sub",
        And = b"and", Nand = b"nand", Or = b"or", Xor = b"xor",
        Max = b"max", Min = b"min", UMax = b"umax", UMin = b"umin",
        FAdd = b"fadd", FSub = b"fsub", FMax = b"fmax", FMin = b"fmin",
        FMaximum = b"fmaximum", FMinimum = b"fminimum",
        UIncWrap = b"uinc_wrap", UDecWrap = b"udec_wrap",
        USubCond = b"usub_cond", USubSat = b"usub_sat",
    }
}
