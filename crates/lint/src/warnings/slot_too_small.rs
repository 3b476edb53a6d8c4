//! `slot-too-small`: its page and its check.

use dbgkeep_ir::Field;

use crate::Rule;
use crate::context::{Function, count, field_place};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning("slot-too-small", Check::Function(check), PAGE);

const PAGE: &str = r#"
A declare's stack slot is smaller than its variable.

The debugger reads past the end of the slot, and shows a neighbour's bytes as part of the variable. Assigning to the
variable in the debugger overwrites that neighbour.

```diff
 define void @f() !dbg !5 {
-  %x = alloca i16
+  %x = alloca i32
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let cx = function.cx;
    for declare in &function.declares {
        let Some(address) = declare.record.single_value().map(|it| function.address(it)) else {
            continue;
        };
        let (Some((_, slot_bytes)), Some(wanted_bits)) = (
            function.slot(address.base),
            function.described_bits(declare),
        ) else {
            continue;
        };
        let offset_bytes = if declare.expression.is_empty() {
            Some(0)
        } else {
            declare.expression.as_offset_bytes()
        };
        let Some(Ok(offset_bytes)) =
            offset_bytes.map(|it| u64::try_from(it.wrapping_add(address.offset_bytes)))
        else {
            continue;
        };
        let room_bits = slot_bytes.saturating_sub(offset_bytes).saturating_mul(8);
        if room_bits >= wanted_bits {
            continue;
        }
        let (name, slot) = (
            cx.name(declare.record.variable),
            function.value_name(address.base),
        );
        let part = if declare.fragment.is_some() {
            format!("this fragment of {name}")
        } else {
            name.clone()
        };
        let finding = report.at_item(
            function,
            declare.id,
            format!(
                "{part} has {}, but its slot {slot} has room for {room_bits}",
                count(wanted_bits, "bit")
            ),
        );
        finding
            .effect(format!("the debugger reads past the slot, and shows other data as part of {name}"))
            .help("make the alloca's type and the variable's type agree; if the slot holds a pointer to the variable, add `DW_OP_deref`");
        if let Some(ty) = cx
            .type_of(function.variable(declare))
            .filter(|_| declare.fragment.is_none())
        {
            finding.see(
                field_place(ty, Field::Size),
                "the size of its type, in bits",
            );
        }
    }
}
