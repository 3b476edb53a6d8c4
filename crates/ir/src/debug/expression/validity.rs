//! Which expressions LLVM 22's verifier accepts, and why it rejects the others.

use std::fmt;

use super::{Expression, Op};
use crate::debug::vocabulary::DW_OP_LLVM_fragment;

/// Why LLVM rejects an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvalidExpression {
    /// The operator at fault, counted from 0 as [`Expression::ops`] yields them.
    pub op_index: usize,
    /// That operator.
    pub op: Op,
    /// What is wrong with it.
    pub reason: InvalidReason,
}

/// What is wrong with an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InvalidReason {
    /// LLVM does not allow this operator in an expression.
    UnsupportedOperator,
    /// The expression ends before the operator's operands do.
    MissingOperand,
    /// Something follows the fragment.
    FragmentNotLast,
    /// Something other than a fragment follows `DW_OP_stack_value`.
    StackValueNotLast,
    /// `DW_OP_swap` is the whole expression.
    NothingToSwap,
    /// The entry value is not at the start.
    EntryValueNotFirst,
    /// The entry value's count is not 1.
    EntryValueCount,
}

impl Expression {
    /// Whether LLVM's verifier accepts the expression.
    pub fn is_valid(&self) -> bool {
        self.validate().is_ok()
    }

    /// Checks the expression as LLVM's verifier does, and names the first fault.
    pub fn validate(&self) -> Result<(), InvalidExpression> {
        let entry_value_index = usize::from(self.ops().next() == Some(Op::Arg(0)));
        // LLVM stops looking after a register or an entry value. We still insist on whole
        // operators there, since LLVM would read past the end.
        let mut is_unchecked = false;
        let mut ops = self.ops().enumerate().peekable();
        while let Some((op_index, op)) = ops.next() {
            let next = ops.peek().map(|&(_, next)| next);
            let reason = match op {
                _ if op.is_cut_off() => InvalidReason::MissingOperand,
                _ if is_unchecked => continue,
                Op::Other(_) => InvalidReason::UnsupportedOperator,
                Op::Fragment(_) if next.is_some() => InvalidReason::FragmentNotLast,
                Op::StackValue if !may_follow_stack_value(next) => InvalidReason::StackValueNotLast,
                Op::Swap if self.elements.len() == 1 => InvalidReason::NothingToSwap,
                Op::EntryValue(_) if op_index != entry_value_index => {
                    InvalidReason::EntryValueNotFirst
                }
                Op::EntryValue(count) if count != 1 => InvalidReason::EntryValueCount,
                _ => {
                    is_unchecked = matches!(op, Op::Reg(_) | Op::Breg { .. } | Op::EntryValue(_));
                    continue;
                }
            };
            return Err(InvalidExpression {
                op_index,
                op,
                reason,
            });
        }
        Ok(())
    }

    /// Whether the last operator lacks an operand. Whatever were appended would be taken for it.
    pub(super) fn is_cut_off(&self) -> bool {
        self.ops().any(Op::is_cut_off)
    }
}

fn may_follow_stack_value(next: Option<Op>) -> bool {
    next.is_none_or(|op| op.code() == DW_OP_LLVM_fragment)
}

impl fmt::Display for InvalidExpression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = Op::Other(self.op.code());
        match self.reason {
            InvalidReason::UnsupportedOperator => {
                write!(
                    f,
                    "`{name}` is not an operator that LLVM allows in an expression"
                )
            }
            InvalidReason::MissingOperand => match Op::operand_count(self.op.code()) {
                1 => write!(f, "`{name}` needs an operand after it"),
                count => write!(f, "`{name}` needs {count} operands after it"),
            },
            InvalidReason::FragmentNotLast => write!(f, "`{name}` must come last"),
            InvalidReason::StackValueNotLast => {
                write!(f, "only `DW_OP_LLVM_fragment` may follow `{name}`")
            }
            InvalidReason::NothingToSwap => {
                write!(f, "`{name}` needs two values, and the stack holds one")
            }
            InvalidReason::EntryValueNotFirst => {
                write!(
                    f,
                    "`{name}` must come first, or just after `DW_OP_LLVM_arg, 0`"
                )
            }
            InvalidReason::EntryValueCount => write!(f, "the operand of `{name}` must be 1"),
        }
    }
}

impl std::error::Error for InvalidExpression {}
