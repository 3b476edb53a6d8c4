//! `misplaced-location`: its page and its check.

use crate::Rule;
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::error("misplaced-location", Check::Module(check), PAGE);

const PAGE: &str = r#"
A `DILocation` is held by metadata other than `!dbg` or `!llvm.loop`.

Passes update locations only in those two places, so one kept elsewhere goes stale when code is inlined.

```diff
 define void @f() !dbg !5 {
   ret void, !dbg !6, !note !10
 }
-!10 = !{!6}
+!10 = !{i32 2}
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    for &(holder, location) in &cx.reach.misplaced_locations {
        let node = cx.module.node(holder);
        report
            .at_node(
                cx,
                node,
                format!(
                    "{} holds location `{}`, but is not reached from `!dbg` or `!llvm.loop`",
                    cx.subject(node),
                    cx.reference(location)
                ),
            )
            .focus(cx.reference(location))
            .help("keep the line and the column as plain numbers here");
    }
}
