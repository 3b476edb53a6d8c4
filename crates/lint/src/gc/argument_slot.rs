//! `gc-argument-slot`: its page, its check and its fix.

use dbgkeep_ir::Value;

use super::spaces::{is_decayed, pointer_in, space_of};
use crate::context::{Function, lossy};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule, Safety};

pub(super) static RULE: Rule = Rule::warning("gc-argument-slot", Check::Function(check), PAGE)
    .active(Activation::JuliaLayout)
    .with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A pointer argument is copied to a slot only so that a declare can name it, and that store breaks a GC rule.

A derived or callee-rooted pointer may not be stored, and a declare needs no slot: it can name the
argument. It then needs one `DW_OP_deref` fewer, since the argument already is the address.

`--unsafe` removes the slot and its store, and moves the declare to the argument.

```diff
 target datalayout = "ni:10:11:12:13"
 define void @f(ptr addrspace(11) %p) !dbg !5 {
-  %slot = alloca ptr addrspace(11)
-  store ptr addrspace(11) %p, ptr %slot
-    #dbg_declare(ptr %slot, !7, !DIExpression(DW_OP_deref), !6)
+    #dbg_declare(ptr addrspace(11) %p, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    if function.declares.is_empty() {
        return;
    }
    for slot in function.body.argument_slots(function.module) {
        let Some(space) = space_of(function, slot.argument).filter(|&space| is_decayed(space))
        else {
            continue;
        };
        let mut declares = function.declares.iter();
        let Some(declare) =
            declares.find(|it| it.record.single_value() == Some(Value::Inst(slot.slot)))
        else {
            continue;
        };
        let (variable, argument) = (
            function.variable(declare),
            function.value_name(slot.argument),
        );
        let fault = format!(
            "stores {argument}, {}, only to describe {}",
            pointer_in(space),
            function.cx.name(variable.id())
        );
        let finding = report.breaks_gc(function, slot.store, fault);
        finding.variable = variable.name().map(lossy);
        finding
            .see(declare.record.origin, "the slot is for this declare")
            .help(format!("remove the slot, and declare the variable on {argument} with one `DW_OP_deref` fewer"))
            .fix_body(Safety::Unsafe, function.id, move |editor| editor.remove_argument_slots(&[slot]));
    }
}
