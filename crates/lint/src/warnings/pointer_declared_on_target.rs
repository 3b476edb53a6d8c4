//! `pointer-declared-on-target`: its page, its check and its fix.

use dbgkeep_ir::RecordKind;

use crate::context::{Function, Sort};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("pointer-declared-on-target", Check::Function(check), PAGE)
        .with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A parameter is a pointer or a reference, and its declare names that pointer in place of a slot that holds it.

A declare's operand is the variable's address. The debugger therefore takes what the parameter points to for the
pointer itself, and shows garbage or cannot access memory. The rule fires where the function reads or writes a number there.

`--unsafe` turns the declare into a value record.

```diff
 define void @f(ptr %p) !dbg !5 {
-    #dbg_declare(ptr %p, !7, !DIExpression(), !6)
+    #dbg_value(ptr %p, !7, !DIExpression(), !6)
   store i32 42, ptr %p, !dbg !6
   ret void, !dbg !6
 }
 !7 = !DILocalVariable(name: "target", arg: 1, scope: !5, type: !10)
 !10 = !DIDerivedType(tag: DW_TAG_reference_type, baseType: !4, size: 64)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for declare in function
        .declares
        .iter()
        .filter(|it| it.expression.is_empty())
    {
        if let Some(pointer) = declare.record.single_value()
            && function.passes_parameter(pointer, declare)
            && let Some(typed) = function.cx.typed(function.variable(declare))
            && typed.sort == Sort::Pointer
            && let accesses = function.accesses(function.address(pointer))
            && !accesses.holds_pointer
            && let Some(number) = accesses
                .number
                .or(accesses.shape.map(|it| function.first_scalar(it)))
            && let Some(first) = typed
                .target()
                .and_then(|it| it.first_scalar())
                .filter(|it| it.is_number())
            && function.module.ty(number).address_space().is_none()
            && function
                .module
                .layout_of(number)
                .map(|it| it.alloc_bytes.saturating_mul(8))
                == first.size_bits
        {
            let (name, pointer) = (
                function.cx.name(declare.record.variable),
                function.value_name(pointer),
            );
            report
                .at_item(function, declare.id, format!("{name} is {}, but is declared on {pointer}, which is its value and not its address", typed.words()))
                .effect(format!("the debugger takes what {name} points to for the pointer, and shows garbage or cannot access memory"))
                .help(format!("store {pointer} in a slot and declare that, use `#dbg_value`, or give {name} the type that it points to"))
                .fix_kind(function, declare.id, RecordKind::Value);
        }
    }
}
