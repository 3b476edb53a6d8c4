//! `missing-distinct`: its page, its check and its fix.

use dbgkeep_ir::{Node, NodeKind, Uniquing};

use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("missing-distinct", Check::Node(can_need_it, check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A compile unit, a subprogram definition or a `DIAssignID` is not `distinct`.

These nodes stand for one thing each. Without `distinct`, LLVM could merge two that look alike.

The safe fix adds the word.

```diff
-!5 = !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
+!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
```
"#;

fn can_need_it(kind: NodeKind) -> bool {
    matches!(
        kind,
        NodeKind::CompileUnit | NodeKind::Subprogram | NodeKind::AssignId
    )
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    if node.is_distinct() || (node.kind() == NodeKind::Subprogram && !node.is_definition()) {
        return;
    }
    let id = node.id();
    report
        .at_node(cx, node, format!("{} must be `distinct`", cx.subject(node)))
        .help(format!("write `distinct !{}(...)`", node.kind().keyword()))
        .fix_module(Safety::Safe, move |module| {
            module.metadata.set_uniquing(id, Uniquing::Distinct)
        });
}
