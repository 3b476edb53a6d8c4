//! Expressions over several operands.
//!
//! A variadic expression starts with an empty stack and pushes each operand with
//! `DW_OP_LLVM_arg`; any other starts with its one operand on the stack.

use super::{Expression, Op};

impl Expression {
    /// Whether the expression names its operands with `DW_OP_LLVM_arg`.
    pub fn is_variadic(&self) -> bool {
        self.ops().any(|op| matches!(op, Op::Arg(_)))
    }

    /// How many operands the record must have: one more than the highest that is named, else 1.
    pub fn operand_count(&self) -> u64 {
        let count = |op| match op {
            Op::Arg(index) => index.saturating_add(1),
            _ => 1,
        };
        self.ops().map(count).max().unwrap_or(1)
    }

    /// Whether the expression is valid, and uses one operand, once, at its start.
    pub fn is_single_location(&self) -> bool {
        !self.after_operand().any(|op| matches!(op, Op::Arg(_))) && self.is_valid()
    }

    /// The same expression with its operand named.
    #[must_use]
    pub fn to_variadic(&self) -> Self {
        let operand = (!self.is_variadic()).then_some(Op::Arg(0));
        operand.into_iter().chain(self.ops()).collect()
    }

    /// The same expression with its operand implied, if it is a single location.
    pub fn to_non_variadic(&self) -> Option<Self> {
        self.is_single_location()
            .then(|| self.after_operand().collect())
    }

    /// Applies `ops` to an operand wherever it is pushed, as when that operand is salvaged.
    ///
    /// `ops` may name further operands; the result is then variadic.
    #[must_use]
    pub fn append_to_operand(&self, operand: u64, ops: &[Op]) -> Self {
        let names_operands = ops.iter().any(|op| matches!(op, Op::Arg(_)));
        if !self.is_variadic() && !names_operands && operand == 0 {
            return self.prepend(ops);
        }
        let mut result = Vec::new();
        for op in self.to_variadic().ops() {
            result.push(op);
            if op == Op::Arg(operand) {
                result.extend(ops);
            }
        }
        Self::new(result)
    }

    /// The expression for a record that loses operand `removed`, because `kept` has the same value.
    ///
    /// Both count from before the removal. Later operands move down by one.
    #[must_use]
    pub fn merge_operands(&self, removed: u64, kept: u64) -> Self {
        self.renumber_operands(|index| {
            let index = if index == removed { kept } else { index };
            index - u64::from(index > removed)
        })
    }

    /// The expression with each `DW_OP_LLVM_arg, N` replaced by `DW_OP_LLVM_arg, new_index(N)`.
    #[must_use]
    pub fn renumber_operands(&self, mut new_index: impl FnMut(u64) -> u64) -> Self {
        let renumber = |op| match op {
            Op::Arg(index) => Op::Arg(new_index(index)),
            _ => op,
        };
        self.ops().map(renumber).collect()
    }

    /// The operators after a leading `DW_OP_LLVM_arg, 0`, or all of them if there is none.
    pub(super) fn after_operand(&self) -> impl Iterator<Item = Op> + '_ {
        let mut ops = self.ops().peekable();
        ops.next_if_eq(&Op::Arg(0));
        ops
    }
}
