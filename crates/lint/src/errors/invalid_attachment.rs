//! `invalid-attachment`: its page and its check.

use dbgkeep_ir::{Global, GlobalId, GlobalKind, MdId, NodeKind, Symbol};

use crate::Rule;
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::error("invalid-attachment", Check::Module(check), PAGE);

const PAGE: &str = r#"
The `!dbg` of a function or a global variable is not what LLVM expects there.

A function with a body has one `distinct !DISubprogram`. A function without one may have a subprogram
that is not `distinct`. A global variable has `DIGlobalVariableExpression`s, which wrap its `DIGlobalVariable`.

```diff
-@n = global i32 0, !dbg !10
+@n = global i32 0, !dbg !11
-!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
+!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, globals: !{!11})
 !10 = distinct !DIGlobalVariable(name: "n", scope: !0, file: !1, line: 1, type: !4)
+!11 = !DIGlobalVariableExpression(var: !10, expr: !DIExpression())
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    for (id, global) in cx.module.globals() {
        let attached = global
            .attachments
            .iter()
            .filter(|it| it.kind == Symbol::DBG);
        for (index, attached) in attached.enumerate() {
            if let Some((fault, help)) = fault_of(cx, (id, global), attached.node, index) {
                let message = format!("the `!dbg` of `@{}` {fault}", cx.global_name(id));
                report.at_global(cx, id, message).focus("!dbg").help(help);
            }
        }
    }
}

fn fault_of(
    cx: &Context<'_>,
    (id, global): (GlobalId, &Global),
    node: MdId,
    index: usize,
) -> Option<(String, &'static str)> {
    let is_what = || format!("is {}", cx.describe(node));
    let (has_body, is_distinct) = (
        cx.module.body(id).is_some(),
        cx.module.node(node).is_distinct(),
    );
    Some(match global.kind {
        GlobalKind::Variable(_) if cx.is(node, NodeKind::GlobalVariableExpression) => return None,
        GlobalKind::Variable(_) => (
            is_what(),
            "attach a `!DIGlobalVariableExpression(var: ..., expr: !DIExpression())`",
        ),
        GlobalKind::Function(_) if !cx.is(node, NodeKind::Subprogram) => {
            (is_what(), "attach the function's `DISubprogram`")
        }
        GlobalKind::Function(_) if has_body && index > 0 => (
            "is given more than once".to_owned(),
            "keep one: a function has one subprogram",
        ),
        // `missing-distinct` reports a definition.
        GlobalKind::Function(_)
            if has_body && !is_distinct && !cx.module.node(node).is_definition() =>
        {
            (
                "is only a declaration, but the function has a body".to_owned(),
                "attach a `distinct !DISubprogram` with `spFlags: DISPFlagDefinition` and a `unit:`",
            )
        }
        GlobalKind::Function(_) if !has_body && is_distinct => (
            "is `distinct`, but the function has no body".to_owned(),
            "remove the `!dbg`, or attach a subprogram that is neither `distinct` nor a definition",
        ),
        GlobalKind::Function(_) => return None,
        _ => (
            "is not allowed".to_owned(),
            "remove it: only functions and global variables have debug info",
        ),
    })
}
