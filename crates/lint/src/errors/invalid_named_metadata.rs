//! `invalid-named-metadata`: its page, its check and its fix.

use dbgkeep_ir::NodeKind;

use crate::context::{Context, lossy};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("invalid-named-metadata", Check::Module(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
`!llvm.dbg.cu` lists something other than a compile unit, or another `!llvm.dbg.*` list exists.

LLVM reserves the prefix `llvm.dbg.`, and `!llvm.dbg.cu` is the only list that it knows.

`--unsafe` removes the unknown list or the stray member.

```diff
-!llvm.dbg.cu = !{!0, !5}
+!llvm.dbg.cu = !{!0}
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    for list in &cx.module.named_metadata {
        let (symbol, name) = (list.name, cx.module.text(list.name));
        if name == b"llvm.dbg.cu" {
            for &id in list
                .nodes
                .iter()
                .filter(|&&id| !cx.is(id, NodeKind::CompileUnit))
            {
                report
                    .add(
                        list.origin,
                        format!(
                            "`!llvm.dbg.cu` lists {}, which is not a compile unit",
                            cx.describe(id)
                        ),
                    )
                    .help("list only `distinct !DICompileUnit(...)` nodes there")
                    .fix_module(Safety::Unsafe, move |module| {
                        let lists = module
                            .named_metadata
                            .iter_mut()
                            .filter(|list| list.name == symbol);
                        lists.for_each(|list| list.nodes.retain(|&node| node != id));
                    });
            }
        } else if name.starts_with(b"llvm.dbg.") {
            report
                .add(list.origin, format!("`!{}` is not a list that LLVM knows", lossy(name)))
                .help("remove or rename it: of the names that start with `llvm.dbg.`, only `!llvm.dbg.cu` is allowed")
                .fix_module(Safety::Unsafe, move |module| module.named_metadata.retain(|list| list.name != symbol));
        }
    }
}
