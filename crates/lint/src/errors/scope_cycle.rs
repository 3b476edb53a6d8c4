//! `scope-cycle`: its page and its check.

use dbgkeep_ir::NodeKind;

use crate::Rule;
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::error("scope-cycle", Check::Module(check), PAGE);

const PAGE: &str = r#"
A chain of `scope:` or `inlinedAt:` fields leads back to where it began.

Scopes must lead outwards to a subprogram, and inlined calls to a location that is not inlined.
LLVM follows a cycle for ever, or until its stack overflows.

```diff
 !6 = !DILocation(line: 2, scope: !10)
 !10 = distinct !DILexicalBlock(scope: !11, file: !1, line: 2)
-!11 = distinct !DILexicalBlock(scope: !10, file: !1, line: 1)
+!11 = distinct !DILexicalBlock(scope: !5, file: !1, line: 1)
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    for &id in cx
        .chains
        .rings
        .iter()
        .filter(|&&id| cx.reach.is_verified(id))
    {
        let node = cx.module.node(id);
        let (field, end) = match node.kind() {
            NodeKind::Location => ("inlinedAt:", "a location that is not inlined"),
            kind if kind.is_local_scope() => ("scope:", "a subprogram"),
            _ => continue,
        };
        report
            .at_node(
                cx,
                node,
                format!("the `{field}` of {} leads back to itself", cx.subject(node)),
            )
            .focus(field)
            .effect("LLVM hangs or crashes on this module")
            .help(format!("make the chain end in {end}"));
    }
}
