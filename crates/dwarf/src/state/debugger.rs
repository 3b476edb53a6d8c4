//! The debuggers whose view of a value can be taken, and the errors that they print.
//!
//! Each difference between them was measured with gdb 13 and 18 and lldb 22, and is held against
//! the real debuggers by `tests/binary/views.rs`.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Debugger {
    /// Where releases differ, gdb 13: it prints a value in some cases where later ones print none.
    #[default]
    Gdb,
    Lldb,
}

/// Why a debugger prints an error in place of a value that has a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadError {
    /// The location is memory that the program does not have.
    BadAddress(u64),
    /// An operation has operands of two types.
    MixedTypes,
    DivisionByZero,
    /// The location describes more bytes than the variable has, or a constant has fewer.
    WrongSize,
    /// A load of more bytes than its result holds.
    WideLoad,
    StackUnderflow,
    /// `DW_OP_xderef`.
    AddressSpace,
    Malformed,
    /// The tag of a Rust enum is that of no variant.
    NoVariant,
}

impl ReadError {
    /// Whether the expression fails whatever the program's state.
    pub fn is_of_expression(self) -> bool {
        !matches!(
            self,
            Self::BadAddress(_) | Self::DivisionByZero | Self::NoVariant
        )
    }

    /// The debugger's own words, or as much of them as is the same for every expression.
    pub fn as_printed_by(self, debugger: Debugger) -> String {
        use Debugger::{Gdb, Lldb};
        let words = match (self, debugger) {
            (Self::BadAddress(at), Gdb) => {
                return format!("Cannot access memory at address {at:#x}");
            }
            (Self::BadAddress(at), Lldb) => return format!("read memory from {at:#x} failed"),
            (Self::AddressSpace, Gdb) => "Unhandled dwarf expression opcode",
            (Self::AddressSpace, Lldb) => "unimplemented opcode",
            (Self::MixedTypes, _) => "Incompatible types on DWARF stack",
            (Self::DivisionByZero, Gdb) => "Division by zero",
            (Self::DivisionByZero, Lldb) => "divide by zero",
            (Self::WrongSize, Gdb) => {
                "access outside bounds of object referenced via synthetic pointer"
            }
            (Self::WrongSize, Lldb) => "failed to read memory",
            (Self::WideLoad, Gdb) => {
                "That operation is not available on integers of more than 8 bytes."
            }
            (Self::WideLoad, Lldb) => "Invalid address size for DW_OP_deref_size",
            (Self::StackUnderflow, Gdb) => "Asked for position 0 of stack",
            (Self::StackUnderflow, Lldb) => "stack entries",
            (Self::Malformed, _) => "DWARF-2 expression error",
            (Self::NoVariant, _) => "Could not find active enum variant",
        };
        words.to_owned()
    }
}

/// Why a value cannot be read.
pub(super) enum Failure {
    /// The debugger says that it is optimised out or not available.
    Unavailable,
    Error(ReadError),
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self::Error(error)
    }
}

pub(super) fn known<T>(value: Option<T>) -> Result<T, Failure> {
    value.ok_or(Failure::Unavailable)
}
