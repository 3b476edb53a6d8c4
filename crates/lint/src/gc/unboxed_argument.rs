//! `gc-unboxed-argument`: its page and its check.

use dbgkeep_ir::{Call, CallingConvention, Module};

use super::spaces::{TRACKED, space_of};
use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Activation, Rule};

pub(super) static RULE: Rule = Rule::warning("gc-unboxed-argument", Check::Function(check), PAGE)
    .active(Activation::JuliaLayout);

const PAGE: &str = r#"
A call in the boxed convention has an argument that is not a tracked pointer (Julia's invariant 7).

These are the variadic arguments of `julia.call`, `julia.call2` and `julia.call3`, and in older Julia all arguments of
a call with convention 36, 37 or 38. The fixed ones may be anything: `julia.call3` takes a derived pointer.

```diff
 target datalayout = "ni:10:11:12:13"
 declare ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
 define void @f(ptr addrspace(10) %callee, ptr addrspace(10) %box) {
-  call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr @use, ptr addrspace(10) %callee, i64 1)
+  call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr @use, ptr addrspace(10) %callee, ptr addrspace(10) %box)
   ret void
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for inst in function.body.insts() {
        let Some(call) = function.body.call(function.module, inst) else {
            continue;
        };
        let Some(first_boxed) = first_boxed_argument(function.module, &call) else {
            continue;
        };
        for (index, &argument) in call.arguments.iter().enumerate().skip(first_boxed) {
            if space_of(function, argument) != Some(TRACKED) {
                let fault = format!(
                    "passes {}, which is not a tracked pointer, as argument {} of a boxed call",
                    function.value_name(argument),
                    index + 1
                );
                report
                    .breaks_gc(function, inst, fault)
                    .help("box the value, and pass the box in address space 10");
            }
        }
    }
}

fn first_boxed_argument(module: &Module, call: &Call<'_>) -> Option<usize> {
    match (call.name, call.site.convention) {
        (b"julia.call" | b"julia.call2" | b"julia.call3", _) => {
            let signature = module.ty(call.site.function_type).as_function()?;
            Some(signature.parameters().len())
        }
        (_, CallingConvention::Numbered(36..=38)) => Some(0),
        _ => None,
    }
}
