//! `value-too-small`: its page and its check.

use dbgkeep_ir::Value;

use crate::Rule;
use crate::context::{Function, count};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning("value-too-small", Check::Function(check), PAGE);

const PAGE: &str = r#"
A value record's operand has fewer bits than the variable, and nothing says what the others are.

The debugger reads the variable's full width from the register or the stack, and whatever lies beside the value
becomes part of it.

```diff
 define void @f(i8 %a) !dbg !5 {
-    #dbg_value(i8 %a, !7, !DIExpression(), !6)
+    #dbg_value(i8 %a, !7, !DIExpression(DW_OP_LLVM_convert, 8, DW_ATE_signed, DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value), !6)
   ret void, !dbg !6
 }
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
        report
            .at_item(function, record.id, format!("{part} has {}, but its value {} is {}", count(wanted_bits, "bit"), function.value_name(value), cx.type_name(ty)))
            .effect(format!("the debugger fills the rest of {name} with whatever lies beside the value"))
            .help("extend the value with `DW_OP_LLVM_convert`, say which bits it is with `DW_OP_LLVM_fragment`, or correct the type's `size:`");
    }
}
