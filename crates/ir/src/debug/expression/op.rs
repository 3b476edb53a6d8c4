//! Typed operators, and their encoding as the elements of an expression.

use std::fmt;

use super::Fragment;
use crate::debug::vocabulary::{self as dw, Vocabulary};

/// Defines [`Op`] and its encoding from the operators that have no operand and those that have one.
macro_rules! operators {
    (
        bare { $($(#[$bare_doc:meta])* $bare:ident = $bare_code:ident,)* }
        one_operand { $($(#[$doc:meta])* $name:ident($type:ty) = $code:ident,)* }
    ) => {
        /// One operator of a `DIExpression` with its operands: `DW_OP_plus_uconst, 8` is
        /// `Op::PlusUconst(8)`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $(
                #[doc = concat!("`", stringify!($bare_code), "`.")]
                $(#[$bare_doc])*
                $bare,
            )*
            $(
                #[doc = concat!("`", stringify!($code), "`.")]
                $(#[$doc])*
                $name($type),
            )*
            /// Says which bits of the variable the expression describes. It comes last.
            Fragment(Fragment),
            /// Gives the top of the stack a base type; `encoding` is a `DW_ATE_*`.
            Convert { size_bits: u64, encoding: u64 },
            /// Takes a bit-field out of the value, and extends its sign.
            ExtractBitsSext { offset_bits: u64, size_bits: u64 },
            /// Takes a bit-field out of the value, and fills up with zeros.
            ExtractBitsZext { offset_bits: u64, size_bits: u64 },
            /// `DW_OP_reg0` to `DW_OP_reg31`: the variable is in that DWARF register.
            Reg(u8),
            /// `DW_OP_breg0` to `DW_OP_breg31`: pushes a DWARF register plus an offset.
            Breg { register: u8, offset_bytes: i64 },
            /// Pushes any DWARF register plus an offset.
            Bregx { register: u64, offset_bytes: i64 },
            /// An element that LLVM does not allow as an operator, or one whose operands are cut off.
            #[doc(hidden)]
            Other(u64),
        }

        impl Op {
            /// Reads the operator that starts with `code`. `None` if `rest` lacks its operands.
            #[inline]
            fn decode(code: u64, rest: &[u64]) -> Option<Self> {
                let operand = |index: usize| rest.get(index).copied();
                Some(match code {
                    $(dw::$bare_code => Self::$bare,)*
                    $(dw::$code => Self::$name(operand(0)? as $type),)*
                    dw::DW_OP_LLVM_fragment => {
                        Self::Fragment(Fragment::new(operand(0)?, operand(1)?))
                    }
                    dw::DW_OP_LLVM_convert => {
                        Self::Convert { size_bits: operand(0)?, encoding: operand(1)? }
                    }
                    dw::DW_OP_LLVM_extract_bits_sext => {
                        Self::ExtractBitsSext { offset_bits: operand(0)?, size_bits: operand(1)? }
                    }
                    dw::DW_OP_LLVM_extract_bits_zext => {
                        Self::ExtractBitsZext { offset_bits: operand(0)?, size_bits: operand(1)? }
                    }
                    dw::DW_OP_reg0..=dw::DW_OP_reg31 => Self::Reg((code - dw::DW_OP_reg0) as u8),
                    dw::DW_OP_breg0..=dw::DW_OP_breg31 => Self::Breg {
                        register: (code - dw::DW_OP_breg0) as u8,
                        offset_bytes: operand(0)? as i64,
                    },
                    dw::DW_OP_bregx => {
                        Self::Bregx { register: operand(0)?, offset_bytes: operand(1)? as i64 }
                    }
                    _ => Self::Other(code),
                })
            }

            /// The operator's elements, padded, and how many there are.
            #[inline]
            fn encode(self) -> ([u64; 3], usize) {
                match self {
                    $(Self::$bare => ([dw::$bare_code, 0, 0], 1),)*
                    $(Self::$name(operand) => ([dw::$code, operand as u64, 0], 2),)*
                    Self::Fragment(Fragment { offset_bits, size_bits }) => {
                        ([dw::DW_OP_LLVM_fragment, offset_bits, size_bits], 3)
                    }
                    Self::Convert { size_bits, encoding } => {
                        ([dw::DW_OP_LLVM_convert, size_bits, encoding], 3)
                    }
                    Self::ExtractBitsSext { offset_bits, size_bits } => {
                        ([dw::DW_OP_LLVM_extract_bits_sext, offset_bits, size_bits], 3)
                    }
                    Self::ExtractBitsZext { offset_bits, size_bits } => {
                        ([dw::DW_OP_LLVM_extract_bits_zext, offset_bits, size_bits], 3)
                    }
                    Self::Reg(register @ 0..32) => ([dw::DW_OP_reg0 + u64::from(register), 0, 0], 1),
                    Self::Reg(register) => Self::Regx(register.into()).encode(),
                    Self::Breg { register: register @ 0..32, offset_bytes } => {
                        ([dw::DW_OP_breg0 + u64::from(register), offset_bytes as u64, 0], 2)
                    }
                    Self::Breg { register, offset_bytes } => {
                        Self::Bregx { register: register.into(), offset_bytes }.encode()
                    }
                    Self::Bregx { register, offset_bytes } => {
                        ([dw::DW_OP_bregx, register, offset_bytes as u64], 3)
                    }
                    Self::Other(code) => ([code, 0, 0], 1),
                }
            }
        }
    };
}

operators! {
    bare {
        /// Replaces an address with the word stored there.
        Deref = DW_OP_deref,
        /// Loads a word from an address, in the address space below it on the stack.
        Xderef = DW_OP_xderef,
        /// Pushes 0.
        Lit0 = DW_OP_lit0,
        /// Copies the top value.
        Dup = DW_OP_dup,
        /// Copies the second value to the top.
        Over = DW_OP_over,
        /// Swaps the top two values.
        Swap = DW_OP_swap,
        /// Moves the top value below the next two.
        Rot = DW_OP_rot,
        Abs = DW_OP_abs,
        Neg = DW_OP_neg,
        Not = DW_OP_not,
        And = DW_OP_and,
        Or = DW_OP_or,
        Xor = DW_OP_xor,
        Plus = DW_OP_plus,
        Minus = DW_OP_minus,
        Mul = DW_OP_mul,
        /// Signed division.
        Div = DW_OP_div,
        /// Unsigned remainder.
        Mod = DW_OP_mod,
        Shl = DW_OP_shl,
        /// Logical shift to the right.
        Shr = DW_OP_shr,
        /// Arithmetic shift to the right.
        Shra = DW_OP_shra,
        Eq = DW_OP_eq,
        Ne = DW_OP_ne,
        Lt = DW_OP_lt,
        Le = DW_OP_le,
        Gt = DW_OP_gt,
        Ge = DW_OP_ge,
        /// Pushes the address of the object whose type holds the expression.
        PushObjectAddress = DW_OP_push_object_address,
        /// Says that the result is the variable's value, not its address.
        StackValue = DW_OP_stack_value,
        /// Says that the variable is a pointer that no longer exists, to the result.
        ImplicitPointer = DW_OP_LLVM_implicit_pointer,
    }
    one_operand {
        /// Pushes an unsigned constant.
        Constu(u64) = DW_OP_constu,
        /// Pushes a signed constant.
        Consts(i64) = DW_OP_consts,
        /// Adds a constant to the top value.
        PlusUconst(u64) = DW_OP_plus_uconst,
        /// Replaces an address with that many bytes stored there.
        DerefSize(u64) = DW_OP_deref_size,
        /// The variable is in that DWARF register.
        Regx(u64) = DW_OP_regx,
        /// Tells HWASan's reporter the variable's pointer tag. It computes nothing.
        TagOffset(u64) = DW_OP_LLVM_tag_offset,
        /// Takes the operand as it was when the function was entered. The count must be 1.
        EntryValue(u64) = DW_OP_LLVM_entry_value,
        /// Pushes that operand of the record.
        Arg(u64) = DW_OP_LLVM_arg,
    }
}

impl Op {
    /// The operator's `DW_OP_*` code.
    pub fn code(self) -> u64 {
        self.encode().0[0]
    }

    pub(super) fn elements(self) -> impl ExactSizeIterator<Item = u64> {
        let (elements, len) = self.encode();
        elements.into_iter().take(len)
    }

    /// How many operands LLVM expects after `code`.
    pub(super) fn operand_count(code: u64) -> usize {
        Self::decode(code, &[0, 0]).map_or(0, |op| op.encode().1 - 1)
    }

    pub(super) fn is_cut_off(self) -> bool {
        matches!(self, Self::Other(code) if Self::operand_count(code) > 0)
    }

    /// Whether the operator only says something about the result, and leaves the stack alone.
    pub(super) fn is_annotation(self) -> bool {
        matches!(self, Self::TagOffset(_) | Self::Fragment(_))
    }
}

/// As in an expression's text: `DW_OP_plus_uconst, 8`.
impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match dw::operator_name(self.code()) {
            Some(name) => f.write_str(name)?,
            None => write!(f, "{}", self.code())?,
        }
        if let Self::Convert {
            size_bits,
            encoding,
        } = *self
            && let Some(encoding) = Vocabulary::Encoding.name_of(encoding)
        {
            return write!(f, ", {size_bits}, {encoding}");
        }
        self.elements()
            .skip(1)
            .try_for_each(|operand| write!(f, ", {operand}"))
    }
}

/// The operators in a run of elements. Each element of a cut-off operator comes as [`Op::Other`].
#[derive(Clone, Debug)]
pub(super) struct Ops<'a> {
    rest: &'a [u64],
    is_cut_off: bool,
}

impl<'a> Ops<'a> {
    #[inline]
    pub(super) fn new(elements: &'a [u64]) -> Self {
        Self {
            rest: elements,
            is_cut_off: false,
        }
    }
}

impl Iterator for Ops<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        let (&code, operands) = self.rest.split_first()?;
        let decoded = Op::decode(code, operands).filter(|_| !self.is_cut_off);
        self.is_cut_off = decoded.is_none();
        let op = decoded.unwrap_or(Op::Other(code));
        self.rest = &self.rest[op.encode().1..];
        Some(op)
    }
}
