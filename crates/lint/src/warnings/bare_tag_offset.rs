//! `bare-tag-offset`: its page, its check and its fix.

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("bare-tag-offset", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A value record has nothing in its expression but a tag offset.

The variable is the pointer itself. But wherever the pointer is in a register, as the address of the frame's first slot
is, LLVM's back end turns the record into a memory location, and the debugger shows what the pointer points to.
A tag offset belongs on a variable that lives in the slot: in a declare, or before a `DW_OP_deref`.

The safe fix removes the tag offset.

```diff
 define void @f() !dbg !5 {
   %slot = alloca i32
-    #dbg_value(ptr %slot, !7, !DIExpression(DW_OP_LLVM_tag_offset, 128), !6)
+    #dbg_value(ptr %slot, !7, !DIExpression(), !6)
   call void @use(ptr %slot), !dbg !6
   ret void, !dbg !6
 }
 !4 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for record in function.value_records_with_operators() {
        if let Some(slot) = record
            .record
            .single_value()
            .filter(|it| it.as_constant().is_none())
            && record.expression.tag_offset().is_some()
            && !record.expression.is_complex()
        {
            let (name, slot) = (
                function.cx.name(record.record.variable),
                function.value_name(slot),
            );
            report
                .at_item(function, record.id, format!("a bare tag offset turns the value of {name} into a memory location"))
                .focus("DW_OP_LLVM_tag_offset")
                .effect(format!("where {slot} is in a register, the debugger shows what it points to in place of {name}"))
                .help("remove the tag offset; if the variable lives in the slot, add `DW_OP_deref` or use a declare instead")
                .fix_expression(Safety::Safe, function, record, record.expression.without_tag_offset());
        }
    }
}
