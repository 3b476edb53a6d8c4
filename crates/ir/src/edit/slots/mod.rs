//! Takes variables out of stack slots.

mod argument;
mod placement;
mod promote;
mod tracking;

pub use argument::ArgumentSlot;
pub use placement::Placement;
pub use tracking::SlotRecords;

use super::Use;
use crate::{Body, Flags, InstId, MdId, Module, Op, Record, TypeId};

/// A variable in one inlined copy of its function.
pub type VariableKey = (MdId, Option<MdId>);

impl Record {
    /// Which variable the record describes: each inlined copy of a function has its own.
    #[doc(hidden)]
    pub fn variable_key(&self, module: &Module) -> VariableKey {
        let location = self.location.and_then(|at| module.metadata.location(at));
        (self.variable, location.and_then(|at| at.inlined_at))
    }
}

impl Body {
    /// Whether `inst` calls `llvm.lifetime.start` or `llvm.lifetime.end`.
    #[doc(hidden)]
    pub fn is_lifetime_marker(&self, module: &Module, inst: InstId) -> bool {
        matches!(self[inst].op, Op::Call(_))
            && (self.call(module, inst)).is_some_and(|call| call.is_intrinsic("llvm.lifetime"))
    }

    /// The type and the count of a static alloca that is ordinary memory.
    #[doc(hidden)]
    pub fn slot_contents(&self, module: &Module, slot: InstId) -> Option<(TypeId, u64)> {
        let Op::Alloca { allocated, .. } = self[slot].op else {
            return None;
        };
        let count = match self.operands(slot).first() {
            Some(&count) => module.as_unsigned(count)?.try_into().ok()?,
            None => 1,
        };
        let is_ordinary = !self[slot].flags.contains(Flags::SWIFT_ERROR);
        (is_ordinary && self.is_static_alloca(slot)).then_some((allocated, count))
    }

    /// Whether this use of a slot of type `ty` leaves it promotable.
    fn is_plain_access(&self, module: &Module, Use { user, operand }: Use, ty: TypeId) -> bool {
        let accessed = match self[user].op {
            Op::Load(_) => self[user].ty,
            Op::Store(_) if operand == 1 => self.type_of(module, self.operands(user)[0]),
            _ => return self.is_lifetime_marker(module, user),
        };
        accessed == ty && !self[user].flags.contains(Flags::VOLATILE)
    }
}
