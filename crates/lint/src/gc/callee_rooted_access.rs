//! `gc-callee-rooted-access`: its page and its check.

use dbgkeep_ir::Op;

use super::spaces::{CALLEE_ROOTED, instructions, pointer_in, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule =
    Rule::warning("gc-callee-rooted-access", Check::Function(check), PAGE)
        .active(Activation::JuliaLayout);

const PAGE: &str = r#"
Memory is accessed through a callee-rooted pointer (Julia's invariant 4).

Such a pointer is only for passing to a call. Nothing in this function keeps its object alive.

```diff
 target datalayout = "ni:10:11:12:13"
 define void @f(ptr addrspace(11) %derived, ptr addrspace(12) %rooted) {
-  %v = load i64, ptr addrspace(12) %rooted
+  %v = load i64, ptr addrspace(11) %derived
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for (inst, op, operands) in instructions(function) {
        let ((Op::Store(_), &[_, pointer])
        | (Op::Load(_) | Op::AtomicRmw { .. } | Op::CmpXchg { .. }, &[pointer, ..])) =
            (op, operands)
        else {
            continue;
        };
        if space_of(function, pointer) == Some(CALLEE_ROOTED) {
            report
                .breaks_gc(function, inst, format!("accesses memory through {}, {}", function.value_name(pointer), pointer_in(CALLEE_ROOTED)))
                .help("cast the tracked pointer to address space 11, and access the object through that");
        }
    }
}
