//! Adds operators to an expression.
//!
//! `DW_OP_stack_value` and the fragment close an expression, and stay at its end.

use super::{Expression, Meaning, Op, Usage};
use crate::debug::vocabulary::{DW_ATE_signed, DW_ATE_unsigned};

impl Op {
    /// The operators that add a constant: none for zero.
    pub fn offset(offset_bytes: i64) -> Vec<Op> {
        match offset_bytes {
            0 => Vec::new(),
            1.. => vec![Op::PlusUconst(offset_bytes.unsigned_abs())],
            _ => vec![Op::Constu(offset_bytes.unsigned_abs()), Op::Minus],
        }
    }

    /// The operators that do what `zext` or `trunc` does.
    pub fn zero_extend(from_bits: u64, to_bits: u64) -> [Op; 2] {
        [from_bits, to_bits].map(|size_bits| Op::Convert {
            size_bits,
            encoding: DW_ATE_unsigned,
        })
    }

    /// The operators that do what `sext` does.
    pub fn sign_extend(from_bits: u64, to_bits: u64) -> [Op; 2] {
        [from_bits, to_bits].map(|size_bits| Op::Convert {
            size_bits,
            encoding: DW_ATE_signed,
        })
    }
}

impl Expression {
    /// Puts `ops` first, so that they act on the operand before the rest does.
    ///
    /// For a variadic expression, use [`Self::append_to_operand`]. An entry value must stay first,
    /// so prepending to one gives an invalid expression.
    #[must_use]
    pub fn prepend(&self, ops: &[Op]) -> Self {
        ops.iter().copied().chain(self.ops()).collect()
    }

    /// Puts `ops` last in the computation: before `DW_OP_stack_value` and the fragment.
    ///
    /// If `ops` bring a `DW_OP_stack_value`, the result still has only one.
    #[must_use]
    pub fn append(&self, ops: &[Op]) -> Self {
        if self.is_cut_off() {
            return self.clone();
        }
        let is_value = self.has(Op::StackValue) || ops.contains(&Op::StackValue);
        let added = ops.iter().copied().filter(|&op| op != Op::StackValue);
        (self.body().chain(added))
            .chain(is_value.then_some(Op::StackValue))
            .chain(self.fragment().map(Op::Fragment))
            .collect()
    }

    /// Applies `ops` to the variable's value in a value record, and makes the result a value.
    ///
    /// Where the expression yielded an address, the value is loaded first.
    #[must_use]
    pub fn append_to_value(&self, ops: &[Op]) -> Self {
        let is_address = self.meaning(Usage::Value) == Meaning::Address;
        let load = (is_address && !self.ends_in_deref()).then_some(Op::Deref);
        let ops: Vec<Op> = load.into_iter().chain(ops.iter().copied()).collect();
        self.append(&ops).with_stack_value()
    }

    /// The expression with exactly one `DW_OP_stack_value`: its result is the variable's value.
    #[must_use]
    pub fn with_stack_value(&self) -> Self {
        self.append(&[Op::StackValue])
    }

    /// The expression for a value record whose `operand` was computed by `ops` from a new one.
    ///
    /// A value stays a value and an address an address. `None` for an entry value, whose operand
    /// is not the one that the program has now, and for an invalid expression.
    pub fn salvage_value(&self, operand: u64, ops: &[Op]) -> Option<Self> {
        if !self.is_valid() || self.ops().any(|op| matches!(op, Op::EntryValue(_))) {
            return None;
        }
        let salvaged = self.append_to_operand(operand, ops);
        let needs_stack_value =
            self.meaning(Usage::Value) == Meaning::Value && salvaged.is_complex();
        Some(if needs_stack_value {
            salvaged.with_stack_value()
        } else {
            salvaged
        })
    }

    /// The expression on the value that its only operand had when the function was entered.
    ///
    /// `None` if it is not a single location, or is an entry value already.
    pub fn to_entry_value(&self) -> Option<Self> {
        if !self.is_single_location() || self.is_entry_value() {
            return None;
        }
        let operand = self.is_variadic().then_some(Op::Arg(0));
        let opening = operand.into_iter().chain([Op::EntryValue(1)]);
        Some(opening.chain(self.after_operand()).collect())
    }

    /// Feeds this expression's result to `next`, as the value of a call-site parameter needs.
    ///
    /// The result has one `DW_OP_stack_value` if either had one, and the fragment of either.
    /// `None` if either is invalid, if both have a fragment, or if `next` is an entry value or
    /// needs more than that one operand.
    pub fn combine(&self, next: &Self) -> Option<Self> {
        let next = next.to_non_variadic()?;
        let has_two_fragments = self.fragment().is_some() && next.fragment().is_some();
        if !self.is_valid() || next.is_entry_value() || has_two_fragments {
            return None;
        }
        let ops: Vec<Op> = next.with_fragment(None).ops().collect();
        Some(
            self.append(&ops)
                .with_fragment(self.fragment().or(next.fragment())),
        )
    }

    /// The expression with `operand`, an address, carrying HWASan's `tag_offset`.
    ///
    /// A tag offset that the operand had is replaced.
    #[must_use]
    pub fn with_tag_offset(&self, operand: u64, tag_offset: u64) -> Self {
        let mut current = (!self.is_variadic()).then_some(0);
        let is_kept = |op: &Op| {
            if let Op::Arg(index) = *op {
                current = Some(index);
            }
            !(matches!(op, Op::TagOffset(_)) && current == Some(operand))
        };
        let untagged: Self = self.ops().filter(is_kept).collect();
        untagged.append_to_operand(operand, &[Op::TagOffset(tag_offset)])
    }

    /// The expression without its tag offsets, for a variable that has left its tagged slot.
    ///
    /// A `DW_OP_deref` that only a tag offset followed becomes the last: see [`Self::ends_in_deref`].
    #[must_use]
    pub fn without_tag_offset(&self) -> Self {
        self.ops()
            .filter(|op| !matches!(op, Op::TagOffset(_)))
            .collect()
    }

    /// The expression with one dereference fewer, if it starts with `DW_OP_deref`.
    pub fn without_leading_deref(&self) -> Option<Self> {
        let index = self
            .ops()
            .position(|op| op == Op::Deref)
            .filter(|_| self.starts_with_deref())?;
        Some(
            self.ops()
                .take(index)
                .chain(self.ops().skip(index + 1))
                .collect(),
        )
    }

    /// The expression for a record that says "unavailable": only the fragment still matters.
    #[must_use]
    pub fn to_unavailable(&self) -> Self {
        Self::default().with_fragment(self.fragment())
    }

    /// The operators, without the two that close an expression.
    pub(super) fn body(&self) -> impl Iterator<Item = Op> + '_ {
        self.ops()
            .filter(|op| !matches!(op, Op::StackValue | Op::Fragment(_)))
    }
}
