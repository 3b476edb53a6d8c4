//! `wrong-tag-offset`: its page, its check and its fix.

use dbgkeep_ir::RecordKind;
use dbgkeep_ir::debug::slot_tags::{StoredInSlot, TaggedSlots, Tagging};

use crate::context::{Described, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("wrong-tag-offset", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A variable's tag offset is missing, differs from the tag that the code gives its slot, or stands in the wrong place.

HWASan and memory tagging give each stack slot a tag at an offset from the frame's. A report on a bad access finds the
variable by its `DW_OP_LLVM_tag_offset`; with none or another, it names no variable or the wrong one.
In a value record, a tag offset after the last `DW_OP_deref` also makes the debugger load once more.

The safe fix takes the offset from the code that tags the slot. `--unsafe` moves one that follows a `DW_OP_deref` to the front.

```diff
 define void @f(i64 %frame_tag) sanitize_hwaddress !dbg !5 {
   %x = alloca i32, align 16
-    #dbg_declare(ptr %x, !7, !DIExpression(), !6)
+    #dbg_declare(ptr %x, !7, !DIExpression(DW_OP_LLVM_tag_offset, 128), !6)
   %tag = xor i64 %frame_tag, 128
   %top = shl i64 %tag, 56
   %address = ptrtoint ptr %x to i64
   %tagged = or i64 %address, %top
   %x.hwasan = inttoptr i64 %tagged to ptr
   call void @use(ptr %x.hwasan), !dbg !6
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let mut has_tags = false;
    for record in function.described.iter().filter(|it| it.has_operators) {
        if let Some(tag_offset) = record.expression.tag_offset() {
            has_tags = true;
            check_place(function, record, tag_offset, report);
        }
    }
    if !has_tags
        && !function.has_attribute("sanitize_hwaddress")
        && !function.has_attribute("sanitize_memtag")
    {
        return;
    }
    let tagged = TaggedSlots::new(function.module, function.body);
    for record in &function.described {
        if let Some(stored) = StoredInSlot::of(function.module, function.body, record.id)
            && let Some(Tagging {
                inst,
                offset: wanted,
            }) = tagged.contradiction(&stored)
        {
            let (slot, expression) = (stored.slot, stored.expression);
            let found = expression.tag_offset();
            let (name, slot_name) = (
                function.cx.name(record.record.variable),
                function.value_name(slot),
            );
            let has = found.map_or("no tag offset".to_owned(), |it| format!("tag offset {it}"));
            let gets = wanted.map_or("is tagged".to_owned(), |it| {
                format!("is tagged with offset {it}")
            });
            let finding = report
                .at_item(function, record.id, format!("{name} has {has}, but its slot {slot_name} {gets}"))
                .see(function.origin(inst), "this tags it")
                .effect(format!("a report on a bad access to {name} names no variable, or another one"))
                .help("start the expression of the slot's address with `DW_OP_LLVM_tag_offset` and the slot's offset");
            if let Some(wanted) = wanted {
                let (id, tagged) = (record.id, expression.with_tag_offset(0, wanted));
                finding.fix_body(Safety::Safe, function.id, move |editor| {
                    let tagged = editor.module_mut().metadata.add_expression(tagged);
                    editor.update_record(id, |record| match &mut record.assignment {
                        Some(assignment) => assignment.address_expression = tagged,
                        None => record.expression = Some(tagged),
                    });
                });
            }
        }
    }
}

fn check_place(
    function: &Function<'_>,
    record: &Described<'_>,
    tag_offset: u64,
    report: &mut Report,
) {
    let untagged = record.expression.without_tag_offset();
    if record.record.kind == RecordKind::Value
        && untagged.ends_in_deref()
        && !record.expression.ends_in_deref()
    {
        let name = function.cx.name(record.record.variable);
        report
            .at_item(function, record.id, format!("the tag offset of {name} follows its last `DW_OP_deref`"))
            .focus("DW_OP_LLVM_tag_offset")
            .effect(format!("the debugger loads once more than without the tag offset, and takes the value of {name} for its address"))
            .help("put the tag offset first")
            .fix_expression(Safety::Unsafe, function, record, untagged.with_tag_offset(0, tag_offset));
    }
}
