//! `shared-subprogram`: its page and its check.

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Place, Rule};

pub(super) static RULE: Rule = Rule::error("shared-subprogram", Check::Function(check), PAGE);

const PAGE: &str = r#"
Two functions have the same subprogram.

A subprogram describes one function's code. A copy of a function needs a copy of the subprogram, and
of the scopes, variables and locations in it.

```diff
-define void @g() !dbg !5 {
+define void @g() !dbg !8 {
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let cx = function.cx;
    let Some(subprogram) = function.subprogram else {
        return;
    };
    let first = cx.function_of(subprogram.id());
    if let Some(first) = first.filter(|&first| first != function.id) {
        let message = format!(
            "{} has {}, which already belongs to `@{}`",
            function.name(),
            cx.subject(subprogram),
            cx.global_name(first)
        );
        report
            .at_global(cx, function.id, message)
            .focus("!dbg")
            .see(
                Place::within(cx.module.global(first).origin, "!dbg"),
                "first attached here",
            )
            .help("give each function a `distinct !DISubprogram` of its own");
    }
}
