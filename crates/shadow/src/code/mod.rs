//! The linked file, as far as following a function needs it. All that is x86-64 is in here.

mod convention;
mod function;
mod instruction;
mod symbols;

pub use convention::{Convention, Passed, read_argument, read_result, result_registers};
pub use function::{Code, Context, Position, Site, SiteKind};
pub use instruction::{STACK_POINTER, Update, may_transfer_to};
pub use symbols::{Symbols, Target, is_modelled};
