//! `unusable-scope`: its page and its check.

use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use crate::Rule;
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning("unusable-scope", Check::Node(has_scope, check), PAGE);

const PAGE: &str = r#"
A scope is one that LLVM's verifier accepts and its back end cannot write.

- A lexical block with a line needs a `DIFile` in `file:`. Without one, breakpoints on its lines do not resolve. Any other node there crashes LLVM.
- A global variable cannot lie in a lexical block. A static local has its subprogram as its scope.
- A subprogram cannot lie in itself, or in one of its own blocks.

```diff
 !6 = !DILocation(line: 2, scope: !10)
-!10 = distinct !DILexicalBlock(scope: !5, line: 2)
+!10 = distinct !DILexicalBlock(scope: !5, file: !1, line: 2)
```
"#;

fn has_scope(kind: NodeKind) -> bool {
    kind.is_local_scope() || kind == NodeKind::GlobalVariable
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    const CRASH: &str = "LLVM crashes on this module";
    let local_scope = || node.scope().filter(|scope| scope.kind().is_local_scope());
    let (field, fault, effect, help) = match node.kind() {
        NodeKind::Subprogram => {
            if local_scope().and_then(|it| cx.chains.owner(it.id())) != Some(node.id()) {
                return;
            }
            (
                Field::Scope,
                "lies in itself",
                CRASH,
                "make `scope:` the file, namespace, type or function around it",
            )
        }
        NodeKind::GlobalVariable => {
            if local_scope().is_none_or(|it| it.kind() == NodeKind::Subprogram) {
                return;
            }
            (
                Field::Scope,
                "lies in a lexical block",
                CRASH,
                "make `scope:` the block's subprogram",
            )
        }
        _ => {
            let (fault, effect) = match node.field(Field::File) {
                Operand::Node(file) if cx.is(file, NodeKind::File) => return,
                Operand::Null if node.line() == 0 => return,
                Operand::Null => (
                    "has no `file:`",
                    "the debugger cannot stop at the block's lines, or show their source",
                ),
                _ => ("has a `file:` that is no `DIFile`", CRASH),
            };
            (
                Field::File,
                fault,
                effect,
                "make `file:` the `DIFile` that its lines count in",
            )
        }
    };
    report
        .at_field(cx, node, field, format!("{} {fault}", cx.subject(node)))
        .effect(effect)
        .help(help);
}
