//! `value-read-as-address`: its page, its check and its fix.

use dbgkeep_ir::debug::expression::{Expression, Meaning, Op, Usage};
use dbgkeep_ir::debug::vocabulary::DW_TAG_pointer_type;
use dbgkeep_ir::{RecordKind, Type};

use crate::Finding;
use crate::context::{Described, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("value-read-as-address", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A record computes the variable's value, but the debugger will take the result for its address.

In a value record, arithmetic yields an address unless `DW_OP_stack_value` follows it. A declare's operand is always
an address. The debugger shows garbage, or cannot access memory at an address that is the true value.

The fix adds `DW_OP_stack_value`, or turns the declare into a value record. It is safe for a value record whose operands
are too narrow to be addresses, and needs `--unsafe` otherwise.

An offset can also be left over from a declare: `b` of `auto [a, b]` lay 8 bytes into a slot, and a pass put the value of
`a` in the slot's place. Adding 8 to that would be wrong, so where this may be so, `--unsafe` marks the variable as unavailable.

```diff
 define void @f(i32 %a) !dbg !5 {
-    #dbg_value(i32 %a, !7, !DIExpression(DW_OP_plus_uconst, 1), !6)
+    #dbg_value(i32 %a, !7, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !6)
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for record in function.value_records_with_operators() {
        let expression = record.expression;
        if expression.meaning(Usage::Value) != Meaning::Address
            || expression.ends_in_deref()
            || expression.without_tag_offset().ends_in_deref()
            || record.record.is_unavailable(function.module)
        {
            continue;
        }
        if let Some((mended, safety)) = as_value(function, record) {
            let finding = report_record(function, record, "computes a value", report);
            finding.focus("!DIExpression");
            if may_be_field_offset(function, record) {
                finding
                    .help(format!("if the offset is that of a field, name the field's own value; if the sum is the value, say so: `{mended}`"))
                    .fix_as_unavailable(function, record);
            } else {
                finding
                    .help(format!("say that the result is the value: `{mended}`"))
                    .fix_expression(safety, function, record, mended);
            }
        }
    }
    function
        .declares
        .iter()
        .for_each(|declare| check_declare(function, declare, report));
}

/// Whether the operand may be what was stored at the start of a slot that several variables lay in.
fn may_be_field_offset(function: &Function<'_>, record: &Described<'_>) -> bool {
    let (Some(operand), Some(offset_bytes @ 1..)) = (
        record.record.single_value(),
        record.expression.as_offset_bytes(),
    ) else {
        return false;
    };
    let bytes = function.size_bytes(operand).unwrap_or(0);
    function.described_bits(record) != bytes.checked_mul(8)
        || (offset_bytes as u64 >= bytes && function.is_shared(operand))
}

/// The expression that was meant, if the result cannot be the variable's address.
fn as_value(function: &Function<'_>, record: &Described<'_>) -> Option<(Expression, Safety)> {
    let (module, values) = (function.module, record.record.values());
    // The back end takes a computation on constants for a value.
    if values.iter().all(|value| value.as_constant().is_some()) {
        return None;
    }
    let types = || {
        values
            .iter()
            .map(|&value| function.body.type_of(module, value))
    };
    if record
        .expression
        .ops()
        .any(|op| matches!(op, Op::Deref | Op::DerefSize(_) | Op::Xderef))
    {
        return as_loaded_value(function, record).map(|mended| (mended, Safety::Unsafe));
    }
    let mended = record.expression.with_stack_value();
    if types().all(|ty| function.cannot_be_address(ty)) {
        return Some((mended, Safety::Safe));
    }
    let is_number = types().all(|ty| matches!(module.ty(ty), Type::Integer { .. }));
    (is_number || is_pointer_arithmetic(function, record)).then_some((mended, Safety::Unsafe))
}

/// An offset from a pointer, for a variable that is a pointer, where the function keeps none.
fn is_pointer_arithmetic(function: &Function<'_>, record: &Described<'_>) -> bool {
    let is_pointer = function
        .cx
        .type_of(function.variable(record))
        .and_then(|ty| ty.tag())
        == Some(DW_TAG_pointer_type);
    is_pointer && record.record.single_value().is_some() && {
        let accesses = function.accesses(record.place(function).0);
        !accesses.holds_pointer
            && accesses
                .number
                .is_some_and(|ty| function.cannot_be_address(ty))
    }
}

/// Arithmetic on what is loaded from a place where the function keeps a narrow number.
fn as_loaded_value(function: &Function<'_>, record: &Described<'_>) -> Option<Expression> {
    record.record.single_value()?;
    let (address, rest) = record.place(function);
    let loads = record
        .expression
        .ops()
        .filter(|op| matches!(op, Op::Deref | Op::DerefSize(_) | Op::Xderef));
    let accesses = function.accesses(address);
    let number = accesses
        .number
        .filter(|&ty| function.cannot_be_address(ty) && !accesses.holds_pointer)?;
    let load = Op::DerefSize(function.module.layout_of(number)?.store_bytes);
    (rest.starts_with_deref() && loads.count() == 1).then(|| {
        let ops = record
            .expression
            .ops()
            .map(|op| if op == Op::Deref { load } else { op });
        Expression::new(ops).with_stack_value()
    })
}

fn check_declare(function: &Function<'_>, declare: &Described<'_>, report: &mut Report) {
    let Some(operand) = declare.record.single_value() else {
        return;
    };
    let ty = function.body.type_of(function.module, operand);
    // LLVM rejects a float there.
    if function.module.ty(ty).integer_bits().is_none()
        || declare.expression.is_complex()
        || declare.record.is_unavailable(function.module)
    {
        return;
    }
    let bits = function.size_bytes(operand).map(|it| it.saturating_mul(8));
    let has_its_size = bits == function.described_bits(declare);
    // A wide integer may be an address, such as that of a device's register.
    let is_wide_number =
        || has_its_size && operand.as_constant().is_none() && !function.is_used_as_address(operand);
    if !function.cannot_be_address(ty) && !is_wide_number() {
        return;
    }
    let finding = report_record(function, declare, &format!("is a declare on {}, {}", function.value_name(operand), function.cx.type_name(ty)), report)
        .help("a declare takes the variable's address; to give its value, use a value record (`#dbg_value`)");
    match has_its_size {
        true => finding.fix_kind(function, declare.id, RecordKind::Value),
        false => finding.fix_as_unavailable(function, declare),
    }
}

fn report_record<'r>(
    function: &Function<'_>,
    record: &Described<'_>,
    what: &str,
    report: &'r mut Report,
) -> &'r mut Finding {
    let name = function.cx.name(record.record.variable);
    report
        .at_item(function, record.id, format!("the record of {name} {what}, which the debugger will read as an address"))
        .effect(format!("the debugger shows garbage for {name}, or cannot access memory at what is really its value"))
}
