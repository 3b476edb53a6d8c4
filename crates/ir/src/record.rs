//! Debug records: `#dbg_value` and its kin, or in older IR the calls of `llvm.dbg.*`.
//!
//! The metadata operands are whatever the input gave, so that a lint can say what is wrong.

use smallvec::{SmallVec, smallvec};

use crate::debug::expression::Expression;
use crate::keywords::keywords;
use crate::{Attachment, AttrSetId, MdId, Module, Origin, Value};

keywords! {
    /// The keyword is what follows `#dbg_` or `llvm.dbg.`.
    pub enum RecordKind {
        Value = b"value",
        Declare = b"declare",
        DeclareValue = b"declare_value",
        Assign = b"assign",
        Label = b"label",
    }
}

/// A debug record: `#dbg_value` and its kin, or in older IR a call of `llvm.dbg.*`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    pub kind: RecordKind,
    pub(crate) values: SmallVec<[Value; 2]>,
    pub(crate) is_list: bool,
    /// The `DILocalVariable`, or a label's `DILabel`.
    pub variable: MdId,
    /// The `DIExpression`. A label has none.
    pub expression: Option<MdId>,
    /// The `DILocation`. LLVM rejects a record without one.
    pub location: Option<MdId>,
    /// Present exactly on an assign.
    pub assignment: Option<Box<Assignment>>,
    pub origin: Origin,
    /// What the intrinsic call carried, so that it is written back the same.
    pub(crate) is_tail_call: bool,
    pub(crate) extras: Option<Box<IntrinsicExtras>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct IntrinsicExtras {
    pub attributes: AttrSetId,
    pub attachments: Vec<Attachment>,
}

/// The operands that only an assign has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assignment {
    /// The `DIAssignID` that it shares with the stores that make the assignment.
    pub id: MdId,
    pub address: Value,
    pub address_expression: MdId,
}

impl Assignment {
    /// The parts of a `#dbg_assign`: `id` is the `DIAssignID` that it shares with its stores.
    pub fn new(id: MdId, address: Value, address_expression: MdId) -> Self {
        Self {
            id,
            address,
            address_expression,
        }
    }
}

impl Record {
    /// From here on, the variable has `value`, put through the expression.
    pub fn value(value: Value, variable: MdId, expression: MdId, location: MdId) -> Self {
        Self {
            kind: RecordKind::Value,
            values: smallvec![value],
            expression: Some(expression),
            ..Self::label(variable, location)
        }
    }

    /// The variable lives at `address`, put through the expression.
    pub fn declare(address: Value, variable: MdId, expression: MdId, location: MdId) -> Self {
        Self {
            kind: RecordKind::Declare,
            ..Self::value(address, variable, expression, location)
        }
    }

    /// A `#dbg_label` for a `DILabel`.
    pub fn label(label: MdId, location: MdId) -> Self {
        Self {
            kind: RecordKind::Label,
            values: SmallVec::new(),
            is_list: false,
            variable: label,
            expression: None,
            location: Some(location),
            assignment: None,
            origin: Origin::default(),
            is_tail_call: false,
            extras: None,
        }
    }

    /// The location operands: one, or the members of a `DIArgList`.
    #[inline]
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The location operands, to replace some of them.
    pub fn values_mut(&mut self) -> &mut [Value] {
        &mut self.values
    }

    /// The operand of a record that has no `DIArgList`.
    #[inline]
    pub fn single_value(&self) -> Option<Value> {
        self.values.first().copied().filter(|_| !self.is_list)
    }

    /// Whether the operands are a `DIArgList`, which the expression reads with `DW_OP_LLVM_arg`.
    pub fn has_arg_list(&self) -> bool {
        self.is_list
    }

    /// Makes `value` the only location operand. The expression is left as it is.
    pub fn set_value(&mut self, value: Value) {
        (self.values, self.is_list) = (smallvec![value], false);
    }

    /// Makes the location operands a `DIArgList`. The expression is left as it is.
    pub fn set_arg_list(&mut self, values: &[Value]) {
        (self.values, self.is_list) = (values.into(), true);
    }

    /// The location operands, and an assign's address.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.values
            .iter()
            .copied()
            .chain(self.assignment.as_ref().map(|assign| assign.address))
    }

    /// As [`Self::operands`], to replace some of them.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.values
            .iter_mut()
            .chain(self.assignment.as_mut().map(|assign| &mut assign.address))
    }

    /// The expression, if the record has one and it really is a `DIExpression`.
    #[inline]
    pub fn expression_in<'m>(&self, module: &'m Module) -> Option<&'m Expression> {
        module.metadata.expression(self.expression?)
    }

    /// Whether an operand is `poison`, `undef` or `!{}`, so that a debugger says "optimized out".
    pub fn is_unavailable(&self, module: &Module) -> bool {
        let is_gone =
            |&value: &Value| value.as_metadata().is_some() || module.is_undef_or_poison(value);
        self.values.iter().any(is_gone)
    }
}
