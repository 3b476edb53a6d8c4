//! The machine code of a function: its control flow, and what each register and each known piece of
//! memory holds before every instruction.
//!
//! All that the crate knows about x86-64 is behind the names below. Registers have DWARF's numbers;
//! of a vector register we follow the low 64 bits, and the next 64 through plain moves.

mod abi;
mod code;
mod compare;
mod execute;
mod image;
mod lanes;
mod lift;
mod link;
mod links;
mod object;
mod operands;
mod outline;
mod run;
mod step;
mod transfers;
mod uses;

pub use abi::{
    ARCHITECTURE, PROGRAM_COUNTER, STACK_POINTER, Slot, argument_registers, argument_slots,
    integer_argument_registers, is_upper_lane, is_usual_convention, is_vector_register,
    next_argument_register, register_bytes, register_name, result_registers, survives_calls,
};
pub use code::Code;
pub use compare::Witness;
pub use image::Image;
pub use link::Link;
pub use object::{Linkage, Object};
pub use outline::Outline;
pub use run::{Machine, Saved, decode};
pub use step::{Hints, Sharing, Step, is_in_frame, register_of, register_value};
pub use transfers::calls_and_jumps;
pub use uses::{Purpose, Uses};
