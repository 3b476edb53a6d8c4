//! `value-too-small`: its page, its check and its fix.

use dbgkeep_ir::Value;
use dbgkeep_ir::debug::expression::Op;

use crate::context::{Described, Function, Sort, count};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("value-too-small", Check::Function(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A value record's operand has fewer bits than the variable, and nothing says what the others are.

The debugger reads the variable's full width from the register or the stack, and whatever lies beside the value
becomes part of it. rustc does this to a struct that a closure captures, by giving its address as its value.

Where the operand is a stack slot of just the variable's size, or the pointer by which a parameter is passed,
`--unsafe` adds `DW_OP_deref`.

```diff
 define void @f() !dbg !5 {
   %span = alloca [48 x i8]
-    #dbg_value(ptr %span, !7, !DIExpression(), !6)
+    #dbg_value(ptr %span, !7, !DIExpression(DW_OP_deref), !6)
   ret void, !dbg !6
 }
 !4 = !DICompositeType(tag: DW_TAG_structure_type, name: "Span", size: 384)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, module) = (function.cx, function.module);
    for record in function.described.iter().filter(|it| it.has_operators) {
        check_computed(function, record, report);
    }
    for record in function.value_records() {
        if record.has_operators && !record.takes_operand_as_it_is() {
            continue;
        }
        // A constant is written out in full.
        let Some(value @ (Value::Inst(_) | Value::Argument(_))) = record.record.single_value()
        else {
            continue;
        };
        let ty = function.body.type_of(module, value);
        let (Some(layout), Some(wanted_bits)) =
            (module.layout_of(ty), function.described_bits(record))
        else {
            continue;
        };
        if layout.alloc_bytes.saturating_mul(8) >= wanted_bits {
            continue;
        }
        let name = cx.name(record.record.variable);
        let part = if record.fragment.is_some() {
            format!("this fragment of {name}")
        } else {
            name.clone()
        };
        let finding = report.at_item(
            function,
            record.id,
            format!(
                "{part} has {}, but its value {} is {}",
                count(wanted_bits, "bit"),
                function.value_name(value),
                cx.type_name(ty)
            ),
        );
        finding
            .effect(format!("the debugger fills the rest of {name} with whatever lies beside the value"))
            .help("extend the value with `DW_OP_LLVM_convert`, say which bits it is with `DW_OP_LLVM_fragment`, or correct the type's `size:`");
        if !function.is_pointer(value) {
            continue;
        }
        finding
            .effect(format!("the debugger shows a pointer, and whatever lies beside it, as the value of {name}"))
            .help(format!("if {name} lives at that address, use a declare or add `DW_OP_deref`; if the pointer is a part of it, say which with `DW_OP_LLVM_fragment`"));
        if is_its_address(function, record, value, wanted_bits) {
            let loaded = record.expression.append(&[Op::Deref]);
            finding.fix_expression(Safety::Unsafe, function, record, loaded);
        }
    }
}

/// What an expression computes is at most one word.
#[inline]
fn check_computed(function: &Function<'_>, record: &Described<'_>, report: &mut Report) {
    if let Some(bits) = record
        .size_bits
        .filter(|&bits| bits > function.pointer_bits().max(64))
        && record.fragment.is_none()
        && record.expression.is_implicit()
        && !record.takes_operand_as_it_is()
        && !record.record.is_unavailable(function.module)
        && (function.cx.typed(function.variable(record)))
            .is_some_and(|it| matches!(it.sort, Sort::Struct | Sort::Array))
    {
        let name = function.cx.name(record.record.variable);
        report
            .at_item(function, record.id, format!("{name} has {}, but its expression computes one word", count(bits, "bit")))
            .focus("DW_OP_stack_value")
            .effect(format!("the debugger shows an error, or zeros for the rest of {name}"))
            .help("describe the variable by its address, or say which bits the word is with `DW_OP_LLVM_fragment`")
            .fix_as_unavailable(function, record);
    }
}

fn is_its_address(
    function: &Function<'_>,
    record: &Described<'_>,
    pointer: Value,
    wanted_bits: u64,
) -> bool {
    if let Some((_, bytes)) = function.slot(pointer) {
        return bytes.checked_mul(8) == Some(wanted_bits);
    }
    // A struct that begins with a pointer may have been passed in pieces.
    let typed = function.cx.typed(function.variable(record));
    function.passes_parameter(pointer, record)
        && typed.is_some_and(|it| it.first_scalar().is_some_and(|it| it.is_number()))
}
