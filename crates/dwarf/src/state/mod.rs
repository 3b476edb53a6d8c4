//! Reads variables from a stopped program, as gdb or lldb does.

mod contents;
mod debugger;
mod expression;
mod frame;
mod number;
mod read;
mod unwind;
mod unwind_rules;

pub use contents::{Contents, Reading};
pub use debugger::{Debugger, ReadError};
pub use frame::{Machine, MachineFrame};
pub(crate) use number::{little_endian, low_bits, sign_extend};
pub(crate) use unwind_rules::Unwinder;
