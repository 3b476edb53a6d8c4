//! `gc-illegal-cast`: its page and its check.

use dbgkeep_ir::{CastOp, Op};

use super::spaces::{LOADED, TRACKED, instructions, is_decayed, pointer_in, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule =
    Rule::warning("gc-illegal-cast", Check::Function(check), PAGE).active(Activation::JuliaLayout);

const PAGE: &str = r#"
An `addrspacecast` hides a pointer from the collector (Julia's invariant 1).

A cast from address space 0 is always allowed. Otherwise a tracked pointer (10) may become only a
derived (11) or a callee-rooted (12) one, those two may not be cast, and 13 may be neither source nor target.

```diff
 target datalayout = "ni:10:11:12:13"
 define void @f(ptr addrspace(10) %p) {
-  %q = addrspacecast ptr addrspace(10) %p to ptr
+  %q = addrspacecast ptr addrspace(10) %p to ptr addrspace(11)
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for (inst, op, operands) in instructions(function) {
        if op == Op::Cast(CastOp::AddrSpaceCast)
            && let (Some(from), Some(to)) =
                (space_of(function, operands[0]), space_of(function, inst))
            && !is_allowed(from, to)
        {
            report
                .breaks_gc(function, inst, format!("casts {} to {}", pointer_in(from), pointer_in(to)))
                .help("cast only from 0, or from 10 to 11 or 12; `julia.pointer_from_objref` gives a raw pointer");
        }
    }
}

fn is_allowed(from: u32, to: u32) -> bool {
    match from {
        0 => true,
        TRACKED => is_decayed(to),
        _ => !is_decayed(from) && from != LOADED && to != LOADED,
    }
}
