//! All that the command says about an expression. Its fields are the JSON's keys.

use dbgkeep_ir::debug::expression::{Expression, Meaning, Op, Usage};
use serde::Serialize;

use super::notes::notes;
use super::steps::{Step, Trace};

#[derive(Serialize)]
pub struct Explanation {
    pub expression: String,
    pub valid: bool,
    /// Why LLVM rejects it.
    pub error: Option<Fault>,
    pub steps: Vec<Step>,
    pub in_declare: Option<Reading>,
    pub in_value: Option<Reading>,
    pub implicit: bool,
    pub complex: bool,
    pub entry_value: bool,
    pub tag_offset: Option<u64>,
    pub fragment: Option<Bits>,
    pub splittable: bool,
    pub cannot_split: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Fault {
    /// An index into `steps`.
    pub step: usize,
    pub message: String,
}

#[derive(Serialize)]
pub struct Bits {
    pub offset_bits: u64,
    pub size_bits: u64,
}

/// What a debugger makes of the expression in one kind of record.
#[derive(Serialize)]
pub struct Reading {
    pub kind: Kind,
    pub result: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Address,
    Value,
    ImplicitPointer,
}

impl Explanation {
    pub fn of(expression: &Expression) -> Self {
        let fault = expression.validate().err();
        let trace = Trace::of(expression);
        let cannot_split = expression.check_splittable().err();
        let ops: Vec<String> = expression.ops().map(|op| op.to_string()).collect();
        Self {
            // LLVM would print an invalid one as bare numbers.
            expression: format!("!DIExpression({})", ops.join(", ")),
            valid: fault.is_none(),
            error: fault.map(|fault| Fault {
                step: fault.op_index,
                message: fault.to_string(),
            }),
            in_declare: Reading::of(expression, Usage::Declare),
            in_value: Reading::of(expression, Usage::Value),
            implicit: expression.is_implicit(),
            complex: expression.is_complex(),
            entry_value: expression.is_entry_value(),
            tag_offset: expression.tag_offset(),
            fragment: expression.fragment().map(|fragment| Bits {
                offset_bits: fragment.offset_bits,
                size_bits: fragment.size_bits,
            }),
            splittable: cannot_split.is_none(),
            cannot_split: cannot_split.map(|reason| reason.to_string()),
            notes: notes(expression, &trace),
            steps: trace.steps,
        }
    }
}

impl Reading {
    fn of(expression: &Expression, usage: Usage) -> Option<Self> {
        expression.validate().ok()?;
        let kind = match expression.meaning(usage) {
            Meaning::Address => Kind::Address,
            Meaning::Pointee => Kind::ImplicitPointer,
            _ => Kind::Value,
        };
        let mut ops: Vec<Op> = expression
            .with_fragment(None)
            .without_tag_offset()
            .ops()
            .collect();
        if matches!((usage, kind), (Usage::Value, Kind::Address)) && expression.ends_in_deref() {
            ops.pop();
        }
        let bit_field =
            |op: &Op| matches!(op, Op::ExtractBitsSext { .. } | Op::ExtractBitsZext { .. });
        if let (Usage::Declare, Some(index)) = (usage, ops.iter().position(bit_field)) {
            ops.insert(index, Op::Deref);
        }
        let result = Trace::of(&Expression::new(ops)).result?;
        Some(Self { kind, result })
    }
}
