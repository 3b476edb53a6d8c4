//! Whether an expression gives the debugger an address or a value.
//!
//! That depends on the record as well as on the operators. The rules are those of LLVM's back end
//! when it writes DWARF.

use super::fragment::bit_field;
use super::{Expression, Op};

/// Where an expression is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Usage {
    /// In a declare, as the address expression of an assign, or in an indirect `DBG_VALUE`.
    Declare,
    /// In a value record, as the value expression of an assign, or in a direct `DBG_VALUE`.
    Value,
}

/// What a debugger takes an expression's result for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Meaning {
    /// The variable's value.
    Value,
    /// The address at which the variable is stored.
    Address,
    /// The value that the variable, a pointer that was optimised away, would point to.
    Pointee,
}

impl Expression {
    /// What a debugger takes the result for.
    ///
    /// In a value record, arithmetic without `DW_OP_stack_value` gives an address. So does a final
    /// `DW_OP_deref`, which the back end leaves out: the debugger does that load.
    pub fn meaning(&self, usage: Usage) -> Meaning {
        let yields_value =
            |op| matches!(op, Op::StackValue | Op::Reg(_) | Op::Regx(_)) || bit_field(op).is_some();
        let is_bare_operand = self.computation().all(|op| matches!(op, Op::EntryValue(_)));
        if self.has(Op::ImplicitPointer) {
            Meaning::Pointee
        } else if self.ops().any(yields_value) || (usage == Usage::Value && is_bare_operand) {
            Meaning::Value
        } else {
            Meaning::Address
        }
    }

    /// Whether the last operator, a fragment aside, is `DW_OP_deref`.
    ///
    /// The back end keeps a `DW_OP_deref` that a tag offset follows, so that one is not the last.
    pub fn ends_in_deref(&self) -> bool {
        let ops = self.ops().filter(|op| !matches!(op, Op::Fragment(_)));
        ops.last() == Some(Op::Deref)
    }
}
