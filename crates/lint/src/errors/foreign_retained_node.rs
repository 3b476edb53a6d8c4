//! `foreign-retained-node`: its page, its check and its fix.

use dbgkeep_ir::{Field, MdId, Module, Node, NodeKind};

use crate::context::{Context, MOST_PER_LIST, field_place, lossy};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule = Rule::error(
    "foreign-retained-node",
    Check::Node(|kind| kind == NodeKind::Subprogram, check),
    PAGE,
)
.with_fix(Safety::Safe);

const PAGE: &str = r#"
A subprogram's `retainedNodes:` lists a variable, a label or an import that does not lie in it.

The list keeps a function's own locals alive when their code is optimised away. LLVM 21 and older let
this fault pass.

The safe fix takes the node out of the list.

```diff
-!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !{!7, !10})
+!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !{!7})
 !10 = !DILocalVariable(name: "y", scope: !8, file: !1, line: 6, type: !4)
```
"#;

fn check(cx: &Context<'_>, subprogram: Node<'_>, report: &mut Report) {
    let owner = |scope: Node<'_>| cx.chains.owner(scope.id());
    let foreign = (subprogram.children(Field::RetainedNodes))
        .filter(|&node| is_foreign(node, subprogram.id(), owner));
    for (index, node) in foreign.take(MOST_PER_LIST).enumerate() {
        let owner = local_scope(node).and_then(owner);
        let home = owner.map_or("no function".to_owned(), |owner| {
            cx.subject(cx.module.node(owner))
        });
        let message = format!(
            "{} retains {}, which belongs to {home}",
            cx.subject(subprogram),
            cx.subject(node)
        );
        let finding = report.at_field(cx, subprogram, Field::RetainedNodes, message);
        finding.variable = node
            .name()
            .filter(|_| node.kind() == NodeKind::LocalVariable)
            .map(lossy);
        let id = subprogram.id();
        finding
            .see(
                field_place(node, Field::Scope),
                format!("its scope is not in `{}`", cx.reference(id)),
            )
            .help("take it out of the list, or correct its `scope:`")
            .fix_module(Safety::Safe, move |module| {
                // The first finding's fix rebuilds the list for them all.
                if index == 0 {
                    release(module, id);
                }
            });
    }
}

fn local_scope(node: Node<'_>) -> Option<Node<'_>> {
    node.scope().filter(|scope| scope.kind().is_local_scope())
}

fn is_foreign(node: Node<'_>, subprogram: MdId, owner: impl Fn(Node<'_>) -> Option<MdId>) -> bool {
    let is_local = matches!(
        node.kind(),
        NodeKind::LocalVariable | NodeKind::Label | NodeKind::ImportedEntity
    );
    is_local && local_scope(node).and_then(owner) != Some(subprogram)
}

fn release(module: &mut Module, subprogram: MdId) {
    let Some(list) = module.node(subprogram).child(Field::RetainedNodes) else {
        return;
    };
    let owner = |scope: Node<'_>| Some(scope.subprogram()?.id());
    let is_unwanted = |id| is_foreign(module.node(id), subprogram, owner);
    let kept: Vec<_> = list
        .members()
        .filter(|member| !member.as_node().is_some_and(is_unwanted))
        .collect();
    let list = module.metadata.add_tuple(kept);
    module
        .metadata
        .set_field(subprogram, Field::RetainedNodes, list);
}
