//! Machine instructions and their operands.

use super::span::Span;
use super::{Position, Slot, Symbol};

/// What an instruction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Anything but the debug instructions.
    Code,
    DebugValue,
    DebugValueList,
    DebugInstrRef,
    DebugPhi,
    DebugLabel,
}

impl Kind {
    pub(crate) fn of(opcode: &[u8]) -> Self {
        match opcode {
            b"DBG_VALUE" => Self::DebugValue,
            b"DBG_VALUE_LIST" => Self::DebugValueList,
            b"DBG_INSTR_REF" => Self::DebugInstrRef,
            b"DBG_PHI" => Self::DebugPhi,
            b"DBG_LABEL" => Self::DebugLabel,
            _ => Self::Code,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    pub frame_setup: bool,
    pub frame_destroy: bool,
    pub bundled: bool,
    pub has_memory_operands: bool,
    pub derived: bool,
    /// Its text showed a metadata node as an address.
    pub had_address: bool,
}

/// One instruction. Its operands are in its [`MachineFunction`](super::MachineFunction).
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub kind: Kind,
    pub opcode: Symbol,
    /// The `debug-location`.
    pub location: Option<Symbol>,
    /// The `debug-instr-number`; zero if it has none.
    pub number: u32,
    /// Where it was read, which tells it from every other. One that we made has line zero.
    pub position: Position,
    pub(crate) flags: Flags,
    pub(crate) operands: Span,
    pub(crate) accesses: Span,
    /// Empty for an instruction that we made or changed.
    pub(crate) text: Span,
}

const _: () = assert!(size_of::<Instruction>() <= 56 && size_of::<Operand>() == 16);

impl Instruction {
    pub fn is_frame_setup(&self) -> bool {
        self.flags.frame_setup
    }

    pub fn is_frame_destroy(&self) -> bool {
        self.flags.frame_destroy
    }

    /// Whether it is in the same bundle as the instruction before it.
    pub fn is_bundled(&self) -> bool {
        self.flags.bundled
    }

    /// Whether our live-debug-values pass added it. In text it ends in the comment `; derived`.
    pub fn is_derived(&self) -> bool {
        self.flags.derived
    }
}

/// An operand, in LLVM's order: the definitions before the `=` come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// A register of the machine, named with its `$`.
    Register {
        name: Symbol,
        is_defined: bool,
    },
    /// `$noreg` or `_`.
    NoRegister,
    VirtualRegister(Symbol),
    Immediate(i64),
    /// The `N` of `%bb.N`.
    Block(u32),
    Slot(Slot),
    /// The registers that a call preserves: a name such as `csr_64`, or `CustomRegMask(...)`.
    Mask(Symbol),
    /// `dbg-instr-ref(instruction, operand)`.
    Reference {
        instruction: u32,
        operand: u32,
    },
    Metadata(Symbol),
    /// A global, a floating-point constant and so on, as written.
    Other(Symbol),
}

/// What a memory operand says that an instruction does to a stack object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SlotAccess {
    pub slot: Slot,
    pub offset_bytes: i64,
    pub size_bits: Option<u32>,
    pub stores: bool,
}

/// The parts of a `DBG_VALUE`, `DBG_VALUE_LIST` or `DBG_INSTR_REF`.
#[derive(Clone, Copy, Debug)]
pub struct DebugValue<'f> {
    pub variable: Symbol,
    pub expression: Symbol,
    /// The expression yields the variable's address.
    pub is_indirect: bool,
    pub operands: &'f [Operand],
}
