//! `call-without-location`: its page, its check and its fix.

use dbgkeep_ir::{GlobalId, Linkage, Location, Module, Operand, Preemption, Visibility};

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("call-without-location", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A call has no `!dbg`, though both the caller and the callee have debug info.

The call could be inlined, and the callee's code would then have no place to be inlined at.

The safe fix gives the call line 0, which means "no particular line". The call's real line is better.

```diff
 define void @g() !dbg !8 {
   ret void
 }
 define void @f() !dbg !5 {
-  call void @g()
+  call void @g(), !dbg !6
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, module) = (function.cx, function.module);
    let Some(own) = function.subprogram.map(|node| node.id()) else {
        return;
    };
    for &inst in &function.unlocated_calls {
        let Some(call) = function.body.call(module, inst) else {
            continue;
        };
        let has_its_type =
            |&callee: &GlobalId| module.global(callee).value_type == call.site.function_type;
        let Some(callee) = call
            .function
            .filter(has_its_type)
            .filter(|&callee| can_be_inlined(module, callee))
        else {
            continue;
        };
        report
            .at_item(function, inst, format!("the call of `@{}` in {} has no `!dbg` location", cx.global_name(callee), function.name()))
            .help(format!(
                "end the call with `, !dbg !DILocation(line: N, scope: {})`; every call between two functions with debug info needs one, and line 0 will do",
                cx.reference(own)
            ))
            .fix_body(Safety::Safe, function.id, move |editor| {
                let location = editor.module_mut().metadata.add_location(Location::new(0, 0, own));
                editor.inst_mut(inst).location = Some(location);
            });
    }
}

fn can_be_inlined(module: &Module, callee: GlobalId) -> bool {
    module.body(callee).is_some()
        && module.subprogram_of(callee).is_some()
        && !can_be_replaced(module, callee)
}

/// Whether the linker may put another definition in its place.
fn can_be_replaced(module: &Module, callee: GlobalId) -> bool {
    let global = module.global(callee);
    let is_hidden = global
        .visibility
        .is_some_and(|it| it != Visibility::Default);
    match global.linkage {
        Some(Linkage::Weak | Linkage::LinkOnce | Linkage::Common | Linkage::ExternWeak) => true,
        Some(Linkage::Private | Linkage::Internal) => false,
        _ if is_hidden || global.preemption == Some(Preemption::DsoLocal) => false,
        _ => {
            matches!(module.module_flag("SemanticInterposition"), Some(Operand::Constant(on)) if module.as_unsigned(on) != Some(0))
        }
    }
}
