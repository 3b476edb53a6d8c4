//! `entry-value-in-ir`: its page, its check and its fix.

use dbgkeep_ir::Value;

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("entry-value-in-ir", Check::Function(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A record uses `DW_OP_LLVM_entry_value`, which only the back end may.

The back end adds entry values by itself where a parameter's register is overwritten. In IR, they are
allowed only on a `swiftasync` argument.

`--unsafe` makes the record say that the variable is unavailable.

```diff
 define void @f(i32 %a) !dbg !5 {
-    #dbg_value(i32 %a, !7, !DIExpression(DW_OP_LLVM_entry_value, 1), !6)
+    #dbg_value(i32 %a, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let is_exempt = |value: Value| match value {
        Value::Argument(argument) => function
            .argument_attribute(argument, "swiftasync")
            .is_some(),
        _ => function.module.is_undef_or_poison(value),
    };
    for record in function.described.iter().filter(|it| it.has_operators) {
        if record.expression.is_entry_value()
            && !record.record.single_value().is_some_and(is_exempt)
        {
            let name = function.cx.name(record.record.variable);
            report
                .at_item(
                    function,
                    record.id,
                    format!("the record of {name} uses an entry value, which IR may not"),
                )
                .focus("DW_OP_LLVM_entry_value")
                .help(
                    "describe the argument itself: the back end adds entry values where they help",
                )
                .fix_by_giving_up(function, record.id);
        }
    }
}
