//! `bad-dwarf-version`: its page and its check.

use dbgkeep_ir::Operand;

use crate::Rule;
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning("bad-dwarf-version", Check::Module(check), PAGE);

const PAGE: &str = r#"
The module asks for a version of DWARF that debuggers do not read.

The "Dwarf Version" flag must be 2, 3, 4 or 5. LLVM writes any other number into the object, and the debugger then
ignores all of its debug info.

```diff
 !llvm.module.flags = !{!2, !10}
-!10 = !{i32 7, !"Dwarf Version", i32 1}
+!10 = !{i32 7, !"Dwarf Version", i32 5}
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    let module = cx.module;
    for flag in module
        .named_nodes("llvm.module.flags")
        .map(|id| module.node(id))
    {
        let mut members = flag.members().skip(1);
        if let (Some(Operand::Text(key)), Some(Operand::Constant(value))) = (members.next(), members.next())
            && module.text(key) == b"Dwarf Version"
            // Zero stands for the target's default.
            && let Some(version @ (1 | 6..)) = module.as_unsigned(value)
        {
            report
                .at_node(
                    cx,
                    flag,
                    format!("the module asks for DWARF version {version}"),
                )
                .effect("the debugger has no lines and no variables")
                .help("use version 4 or 5");
        }
    }
}
