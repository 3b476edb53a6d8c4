//! The part of the interpreter that needs no memory, for those who run IR on a memory of their own.

use dbgkeep_ir::{Flags, Module, Op, TypeId};

pub use super::arithmetic::{Typed, member_count, width};
pub use super::intrinsics::pure_intrinsic;
pub use super::value::{Val, signed};

/// The result of an instruction that only computes. `None` for a division that traps.
pub fn operation(
    module: &Module,
    op: Op,
    flags: Flags,
    ty: TypeId,
    operands: &[Typed],
) -> Option<Val> {
    super::arithmetic::evaluate(module, op, flags, ty, operands).ok()
}
