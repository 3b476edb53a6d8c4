//! `gc-derived-store`: its page and its check.

use dbgkeep_ir::Op;

use super::spaces::{instructions, is_decayed, pointer_in, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule =
    Rule::warning("gc-derived-store", Check::Function(check), PAGE).active(Activation::JuliaLayout);

const PAGE: &str = r#"
A derived or callee-rooted pointer is stored to memory (Julia's invariant 2).

The collector finds the object behind such a pointer by following the instructions that made it, and
cannot follow it through memory. Arguments are no exception: inlining turns them into other values.

```diff
 target datalayout = "ni:10:11:12:13"
 define void @f(ptr addrspace(10) %object, ptr addrspace(11) %field, ptr %slot) {
-  store ptr addrspace(11) %field, ptr %slot
+  store ptr addrspace(10) %object, ptr %slot
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for (inst, op, operands) in instructions(function) {
        let ((Op::Store(_), &[value, _])
        | (Op::AtomicRmw { .. }, &[_, value])
        | (Op::CmpXchg { .. }, &[_, _, value])) = (op, operands)
        else {
            continue;
        };
        if let Some(space) = space_of(function, value).filter(|&space| is_decayed(space)) {
            report
                .breaks_gc(function, inst, format!("stores {}, {}", function.value_name(value), pointer_in(space)))
                .help("store the tracked pointer to the object, and derive this one again where it is needed");
        }
    }
}
