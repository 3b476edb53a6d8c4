//! `function-without-locations`: its page and its check.

use dbgkeep_ir::Op;
use dbgkeep_ir::debug::availability::is_code;

use crate::Rule;
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::warning("function-without-locations", Check::Function(check), PAGE);

const PAGE: &str = r#"
A function has variables, but none of its instructions has a location.

LLVM finds a function's scopes from the locations of its code. With none there is no scope, and so no variable.

```diff
 define void @f() !dbg !5 {
   %x = alloca i32
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
-  store i32 42, ptr %x
-  ret void
+  store i32 42, ptr %x, !dbg !6
+  ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (module, body) = (function.module, function.body);
    // An optimiser can leave records and no code to speak of.
    if let Some(record) = function.described.first()
        && function.is_unoptimized()
        && (function.located.iter()).all(|it| matches!(body[it.0].op, Op::Alloca { .. }))
        && body.insts().any(|inst| is_code(module, body, inst))
    {
        report
            .at_global(function.cx, function.id, format!("{} has variables, but no instruction with a `!dbg` location", function.name()))
            .see(record.record.origin, "this describes one")
            .effect("the debugger knows none of the function's variables, and cannot stop at its lines")
            .help("give each instruction after the prologue the location of the source that it comes from");
    }
}
