//! `declaration-as-scope`: its page and its check.

use dbgkeep_ir::{Field, Node, NodeKind};

use crate::Rule;
use crate::context::{Context, field_place};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::error(
    "declaration-as-scope",
    Check::Node(lies_in_code, check),
    PAGE,
);

const PAGE: &str = r#"
A location or a lexical block lies in a subprogram that is only a declaration.

Code belongs to a definition: a `distinct !DISubprogram` with `DISPFlagDefinition` and a `unit:`.
Note that writing any `spFlags:` without `DISPFlagDefinition` makes a declaration.

```diff
-!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: 0)
+!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
```
"#;

fn lies_in_code(kind: NodeKind) -> bool {
    matches!(
        kind,
        NodeKind::Location | NodeKind::LexicalBlock | NodeKind::LexicalBlockFile
    )
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    let Some(scope) = node.scope() else { return };
    if scope.kind() != NodeKind::Subprogram || scope.is_definition() {
        return;
    }
    let message = format!(
        "{} lies in {}, which is only a declaration",
        cx.subject(node),
        cx.subject(scope)
    );
    report
        .at_field(cx, node, Field::Scope, message)
        .see(field_place(scope, Field::SpFlags), "this lacks `DISPFlagDefinition`")
        .help("make the subprogram a definition, with `spFlags: DISPFlagDefinition` and a `unit:`, or refer to its definition");
}
