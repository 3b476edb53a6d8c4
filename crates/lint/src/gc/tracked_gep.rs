//! `gc-tracked-gep`: its page and its check.

use dbgkeep_ir::Op;

use super::spaces::{TRACKED, instructions, pointer_in, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule =
    Rule::warning("gc-tracked-gep", Check::Function(check), PAGE).active(Activation::OptIn);

const PAGE: &str = r#"
A `getelementptr` yields a tracked pointer (Julia's invariant 6).

A tracked pointer must point to the start of its object. This holds for fresh front-end output only,
since the optimiser may break it harmlessly, so the rule is opt-in.

```diff
 target datalayout = "ni:10:11:12:13"
 define void @f(ptr addrspace(10) %object) {
-  %field = getelementptr i8, ptr addrspace(10) %object, i64 8
+  %derived = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
+  %field = getelementptr i8, ptr addrspace(11) %derived, i64 8
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for (inst, op, _) in instructions(function) {
        if matches!(op, Op::GetElementPtr { .. }) && space_of(function, inst) == Some(TRACKED) {
            report
                .breaks_gc(
                    function,
                    inst,
                    format!("indexes from {}", pointer_in(TRACKED)),
                )
                .help("cast the pointer to address space 11 first");
        }
    }
}
