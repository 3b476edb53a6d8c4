//! `gc-integer-cast`: its page and its check.

use dbgkeep_ir::{CastOp, Op};

use super::spaces::{instructions, is_special, pointer_in, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule =
    Rule::warning("gc-integer-cast", Check::Function(check), PAGE).active(Activation::JuliaLayout);

const PAGE: &str = r#"
One of the collector's pointers is made from an integer, or into one (Julia's invariant 8).

An integer does not keep an object alive.

```diff
 target datalayout = "ni:10:11:12:13"
 define void @f(i64 %address) {
-  %p = inttoptr i64 %address to ptr addrspace(10)
+  %raw = inttoptr i64 %address to ptr
+  %p = addrspacecast ptr %raw to ptr addrspace(10)
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for (inst, op, operands) in instructions(function) {
        let (pointer, direction, help) = match op {
            Op::Cast(CastOp::IntToPtr) => (
                inst.into(),
                "from",
                "convert to a pointer in address space 0, and cast that",
            ),
            Op::Cast(CastOp::PtrToInt) => (
                operands[0],
                "to",
                "get a raw pointer with `julia.pointer_from_objref`, and convert that",
            ),
            _ => continue,
        };
        if let Some(space) = space_of(function, pointer).filter(|&space| is_special(space)) {
            report
                .breaks_gc(
                    function,
                    inst,
                    format!("converts {} {direction} an integer", pointer_in(space)),
                )
                .help(help);
        }
    }
}
