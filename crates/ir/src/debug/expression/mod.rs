//! `DIExpression`: the small stack program that leads from a record's operands to a variable.
//!
//! Every rewrite works on whole operators and never on elements, so that an operand which happens
//! to equal an operator's code (159 is `DW_OP_stack_value`) is left alone.

mod arithmetic;
mod evaluate;
mod fold;
mod fragment;
mod meaning;
mod op;
mod rewrite;
mod text;
mod validity;
mod variadic;

pub use evaluate::{Environment, Evaluated, EvaluationError};
pub use fragment::{CannotSplit, Fragment};
pub use meaning::{Meaning, Usage};
pub use op::Op;
pub use text::ParseExpressionError;
pub use validity::{InvalidExpression, InvalidReason};

/// A `DIExpression`. It may be invalid, so that a check can explain what is wrong with it.
///
/// The methods that change an expression return a new one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Expression {
    elements: Vec<u64>,
}

impl Expression {
    /// The expression made of `ops`.
    pub fn new(ops: impl IntoIterator<Item = Op>) -> Self {
        Self::from_elements(ops.into_iter().flat_map(Op::elements).collect())
    }

    /// The expression with these operator codes and operands.
    pub fn from_elements(elements: Vec<u64>) -> Self {
        Self { elements }
    }

    /// The operator codes and operands, as LLVM stores them.
    pub fn elements(&self) -> &[u64] {
        &self.elements
    }

    /// The operators, in order.
    pub fn ops(&self) -> impl Iterator<Item = Op> + Clone + '_ {
        op::Ops::new(&self.elements)
    }

    /// Whether it is `!DIExpression()`.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// Whether the expression yields the variable's value instead of its address.
    ///
    /// A tag offset does not count: it only annotates an address. Counting it would
    /// stop a tagged variable from being split into fragments.
    pub fn is_implicit(&self) -> bool {
        self.has(Op::StackValue) && self.is_valid()
    }

    /// Whether the expression does anything but name its operands, a fragment and a tag offset.
    ///
    /// To learn whether a record yields an address or a value, ask [`Self::meaning`].
    pub fn is_complex(&self) -> bool {
        self.computation().next().is_some() && self.is_valid()
    }

    /// The HWASan tag offset. Zero is a tag like any other.
    pub fn tag_offset(&self) -> Option<u64> {
        // The back end lets a later one overwrite an earlier one.
        self.ops().fold(None, |found, op| match op {
            Op::TagOffset(offset) => Some(offset),
            _ => found,
        })
    }

    /// Whether the operand is taken as it was when the function was entered.
    pub fn is_entry_value(&self) -> bool {
        self.is_single_location() && matches!(self.after_operand().next(), Some(Op::EntryValue(_)))
    }

    /// Whether the first thing done to the only operand is `DW_OP_deref`.
    pub fn starts_with_deref(&self) -> bool {
        self.is_single_location() && self.computation().next() == Some(Op::Deref)
    }

    /// The constant that the expression adds to its only operand, if it computes nothing else.
    pub fn as_offset_bytes(&self) -> Option<i64> {
        let (offset_bytes, rest) = self.split_leading_offset()?;
        rest.ops().all(Op::is_annotation).then_some(offset_bytes)
    }

    /// The constant that is first added to the only operand, and the expression without it.
    pub fn split_leading_offset(&self) -> Option<(i64, Self)> {
        let ops: Vec<Op> = self.to_non_variadic()?.ops().collect();
        let (mut rest, mut tags) = (&ops[..], Vec::new());
        let mut offset_bytes = 0i64;
        loop {
            let (addend, len) = match *rest {
                [tag @ Op::TagOffset(_), ..] => {
                    tags.push(tag);
                    (0, 1)
                }
                [Op::PlusUconst(n), ..] => (n as i64, 1),
                [Op::Constu(n), Op::Plus, ..] => (n as i64, 2),
                [Op::Consts(n), Op::Plus, ..] => (n, 2),
                [Op::Constu(n), Op::Minus, ..] => ((n as i64).wrapping_neg(), 2),
                [Op::Consts(n), Op::Minus, ..] => (n.wrapping_neg(), 2),
                _ => break,
            };
            offset_bytes = offset_bytes.wrapping_add(addend);
            rest = &rest[len..];
        }
        Some((
            offset_bytes,
            Self::new(tags.into_iter().chain(rest.iter().copied())),
        ))
    }

    fn has(&self, wanted: Op) -> bool {
        self.ops().any(|op| op == wanted)
    }

    /// The operators that make an expression complex.
    fn computation(&self) -> impl Iterator<Item = Op> + '_ {
        self.ops()
            .filter(|op| !op.is_annotation() && !matches!(op, Op::Arg(_)))
    }
}

impl FromIterator<Op> for Expression {
    fn from_iter<I: IntoIterator<Item = Op>>(ops: I) -> Self {
        Self::new(ops)
    }
}
