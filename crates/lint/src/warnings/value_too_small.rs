//! `value-too-small`: its page, its check and its fix.

use dbgkeep_ir::Value;
use dbgkeep_ir::debug::expression::Op;

use crate::context::{Function, count};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("value-too-small", Check::Function(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A value record's operand has fewer bits than the variable, and nothing says what the others are.

The debugger reads the variable's full width from the register or the stack, and whatever lies beside the value
becomes part of it. rustc does this to a struct that a closure captures, by giving its address as its value.

Where the operand is a stack slot of just the variable's size, `--unsafe` adds `DW_OP_deref`.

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
    for record in function.value_records() {
        // A constant is written out in full.
        let Some(value @ (Value::Inst(_) | Value::Argument(_))) = record.record.single_value()
        else {
            continue;
        };
        if !record.expression.is_empty() && record.expression.is_complex() {
            continue;
        }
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
        if function
            .slot(value)
            .is_some_and(|(_, bytes)| bytes.checked_mul(8) == Some(wanted_bits))
        {
            finding
                .effect(format!("the debugger shows the address of {name}, and whatever lies beside it, as its value"))
                .help("the slot has just the variable's size: if the variable lives there, add `DW_OP_deref`")
                .fix_expression(Safety::Unsafe, function, record, record.expression.append(&[Op::Deref]));
        }
    }
}
