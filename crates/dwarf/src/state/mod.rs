//! Reads variables from a stopped program, as gdb does.

mod contents;
mod expression;
mod frame;
mod number;
mod unwind;

pub use contents::{Contents, Reading};
pub(crate) use expression::little_endian;
pub use frame::{Machine, MachineFrame};
pub(crate) use number::{low_bits, sign_extend};
pub(crate) use unwind::Unwinder;
