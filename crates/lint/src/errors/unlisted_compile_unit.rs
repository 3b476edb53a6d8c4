//! `unlisted-compile-unit`: its page, its check and its fix.

use hashbrown::HashSet;

use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("unlisted-compile-unit", Check::Module(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A compile unit that is in use is not in `!llvm.dbg.cu`.

The back end writes DWARF only for the units in that list.

The safe fix adds the unit to it.

```diff
-!llvm.dbg.cu = !{}
+!llvm.dbg.cu = !{!0}
```
"#;

const UNITS: &str = "llvm.dbg.cu";

fn check(cx: &Context<'_>, report: &mut Report) {
    let listed: HashSet<_> = cx.module.named_nodes(UNITS).collect();
    for &id in cx
        .reach
        .compile_units
        .iter()
        .filter(|id| !listed.contains(*id))
    {
        let unit = cx.module.node(id);
        report
            .at_node(
                cx,
                unit,
                format!("{} is not listed in `!{UNITS}`", cx.subject(unit)),
            )
            .help(format!(
                "add it to that list: `!{UNITS} = !{{{}}}`",
                cx.reference(id)
            ))
            .fix_module(Safety::Safe, move |module| module.add_named_node(UNITS, id));
    }
}
