//! `foreign-retained-node`: its page, its check and its fix.

use dbgkeep_ir::{Field, MdId, Module, Node, NodeKind};

use crate::context::{Context, field_place, lossy};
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
    let mut foreign = Vec::new();
    let retained = subprogram.children(Field::RetainedNodes);
    for node in retained.filter(|node| {
        matches!(
            node.kind(),
            NodeKind::LocalVariable | NodeKind::Label | NodeKind::ImportedEntity
        )
    }) {
        let scope = node.scope().filter(|scope| scope.kind().is_local_scope());
        let owner = scope.and_then(|scope| cx.chains.owner(scope.id()));
        if owner != Some(subprogram.id()) {
            foreign.push((node, owner));
        }
    }
    for (index, &(node, owner)) in foreign.iter().enumerate() {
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
        // The first finding's fix rebuilds the list for them all.
        let unwanted: Vec<MdId> = foreign
            .iter()
            .take(if index == 0 { usize::MAX } else { 0 })
            .map(|it| it.0.id())
            .collect();
        let id = subprogram.id();
        finding
            .see(
                field_place(node, Field::Scope),
                format!("its scope is not in `{}`", cx.reference(id)),
            )
            .help("take it out of the list, or correct its `scope:`")
            .fix_module(Safety::Safe, move |module| release(module, id, unwanted));
    }
}

fn release(module: &mut Module, subprogram: MdId, mut unwanted: Vec<MdId>) {
    let list = module.node(subprogram).child(Field::RetainedNodes);
    let Some(list) = list.filter(|_| !unwanted.is_empty()) else {
        return;
    };
    unwanted.sort_unstable();
    let is_unwanted = |id| unwanted.binary_search(&id).is_ok();
    let kept: Vec<_> = list
        .members()
        .filter(|member| !member.as_node().is_some_and(is_unwanted))
        .collect();
    let list = module.metadata.add_tuple(kept);
    module
        .metadata
        .set_field(subprogram, Field::RetainedNodes, list);
}
