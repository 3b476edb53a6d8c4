//! `gc-illegal-return`: its page and its check.

use dbgkeep_ir::Op;

use super::spaces::{TRACKED, instructions, is_special, pointer_in, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule = Rule::warning("gc-illegal-return", Check::Function(check), PAGE)
    .active(Activation::JuliaLayout);

const PAGE: &str = r#"
A function returns a derived, callee-rooted or loaded pointer (Julia's invariant 5).

The caller could not keep the object alive. Of the collector's pointers, only a tracked one may be returned.

```diff
 target datalayout = "ni:10:11:12:13"
-define ptr addrspace(11) @f(ptr addrspace(11) %p) {
-  ret ptr addrspace(11) %p
+define ptr addrspace(10) @f(ptr addrspace(10) %p) {
+  ret ptr addrspace(10) %p
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for (inst, op, operands) in instructions(function) {
        if let (Op::Ret, &[value]) = (op, operands)
            && let Some(space) =
                space_of(function, value).filter(|&space| is_special(space) && space != TRACKED)
        {
            report
                .breaks_gc(function, inst, format!("returns {}", pointer_in(space)))
                .help(
                    "return the tracked pointer to the object, and let the caller derive this one",
                );
        }
    }
}
