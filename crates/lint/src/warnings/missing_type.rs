//! `missing-type`: its page and its check.

use dbgkeep_ir::debug::source::{DebugType, TypeKind};
use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use crate::Rule;
use crate::context::{Context, is_full};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::warning("missing-type", Check::Node(can_lack_type, check), PAGE);

const PAGE: &str = r#"
A variable, a member or a function has no type, or a value has the type `void`.

LLVM's verifier accepts a local variable or a subprogram without a `type:`, and its back end then crashes. A variable
whose typedefs lead to nothing, or back to themselves, cannot be shown.

```diff
-!7 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 2)
+!7 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 2, type: !4)
```
"#;

fn can_lack_type(kind: NodeKind) -> bool {
    use NodeKind::*;
    matches!(
        kind,
        LocalVariable | GlobalVariable | Subprogram | DerivedType
    )
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    if !cx.emits_types() {
        return;
    }
    if node.kind() == NodeKind::DerivedType {
        check_ring(cx, node, report);
    }
    let field = match (
        node.kind(),
        node.kind().is_type().then(|| node.tag()).flatten(),
    ) {
        (NodeKind::Subprogram, _) => return check_subprogram(cx, node, report),
        (
            NodeKind::DerivedType,
            Some(dw::DW_TAG_member | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type),
        ) => Field::BaseType,
        (NodeKind::DerivedType, _) => return,
        (NodeKind::GlobalVariable, _) if !node.is_definition() => return,
        _ => Field::Type,
    };
    let is_absent = match node.field(field) {
        // `missing-field` reports a global.
        Operand::Null if node.kind() != NodeKind::GlobalVariable => true,
        Operand::Node(ty)
            if cx.module.metadata.kind(ty).is_type()
                && cx.chains.underlying_type(cx.module, ty).is_none() =>
        {
            false
        }
        _ => return,
    };
    let keyword = field.keyword();
    let fault = match is_absent {
        true => format!("has no `{keyword}:`"),
        false => format!("has a `{keyword}:` that stands for `void`"),
    };
    let effect = match is_absent && node.kind() == NodeKind::LocalVariable {
        true => "LLVM crashes, or the debugger cannot show the variable",
        false => "the debugger cannot show such a value",
    };
    report
        .at_field(cx, node, field, format!("{} {fault}", cx.subject(node)))
        .effect(effect)
        .help("name the value's type; for one that takes no room, use a struct without members");
}

fn check_subprogram(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    if node.field(Field::Type) == Operand::Null
        && node.is_definition()
        && node.child(Field::Unit).is_some_and(is_full)
        && cx.function_of(node.id()).is_some()
    {
        report
            .at_node(cx, node, format!("{} has no `type:`", cx.subject(node)))
            .effect("LLVM crashes on this module")
            .help("add `type:` with a `DISubroutineType`; `!DISubroutineType(types: !{})` will do");
    }
}

/// A pointer that leads to itself with no struct in between has no name, and no end.
fn check_ring(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    const MOST_LEVELS: usize = 16;
    let base = |ty: &DebugType<'_>| {
        matches!(
            ty.kind(),
            TypeKind::Pointer(_) | TypeKind::Reference(_) | TypeKind::Alias(_)
        )
    };
    let mut chain = node
        .base_types()
        .take(MOST_LEVELS)
        .map_while(DebugType::new)
        .take_while(base);
    if chain.any(|ty| ty.node().child(Field::BaseType) == Some(node)) {
        report
            .at_field(cx, node, Field::BaseType, format!("the `baseType:` of {} leads back to itself", cx.subject(node)))
            .effect("the debugger cannot show a value of this type, and may crash")
            .help("make the chain end in a basic type or a struct; a recursive type needs a struct in it");
    }
}
