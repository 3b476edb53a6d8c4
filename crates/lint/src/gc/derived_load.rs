//! `gc-derived-load`: its page and its check.

use dbgkeep_ir::Op;

use super::spaces::{instructions, is_decayed, pointer_in, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule =
    Rule::warning("gc-derived-load", Check::Function(check), PAGE).active(Activation::JuliaLayout);

const PAGE: &str = r#"
A load yields a derived or callee-rooted pointer (Julia's invariant 3).

The collector cannot tell which object such a pointer keeps alive.

```diff
 target datalayout = "ni:10:11:12:13"
 define void @f(ptr %slot) {
-  %p = load ptr addrspace(11), ptr %slot
+  %p = load ptr addrspace(10), ptr %slot
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for (inst, op, _) in instructions(function) {
        if matches!(op, Op::Load(_))
            && let Some(space) = space_of(function, inst).filter(|&space| is_decayed(space))
        {
            report
                .breaks_gc(function, inst, format!("loads {}", pointer_in(space)))
                .help("load the tracked pointer to the object, and derive this one from it");
        }
    }
}
