//! `missing-name`: its page and its check.

use dbgkeep_ir::debug::source::{DebugType, DebugVariable};
use dbgkeep_ir::debug::vocabulary::{DIFlagArtificial, DIFlagBitField, DW_TAG_member};
use dbgkeep_ir::{Field, Node, NodeKind};
use hashbrown::HashSet;

use crate::Rule;
use crate::context::{Context, Function, Typed};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::warning("missing-name", Check::Node(can_be_named, check), PAGE)
        .and(Check::Function(check_locals));

const PAGE: &str = r#"
A variable, a field, an enumerator or a function has no name.

The debugger leaves it out, or shows a value that nobody can ask for. What a language may leave unnamed is not
reported: parameters, bit-fields, structs and unions, string literals, caught exceptions, and whatever is marked artificial.

```diff
 define void @f() !dbg !5 {
   %x = alloca i32
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
-!7 = !DILocalVariable(scope: !5, file: !1, line: 2, type: !4)
+!7 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 2, type: !4)
```
"#;

fn can_be_named(kind: NodeKind) -> bool {
    use NodeKind::*;
    matches!(kind, GlobalVariable | Subprogram | DerivedType | Enumerator)
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    if !cx.emits_types() || has_text(node, Field::Name) || node.has_flag(DIFlagArtificial) {
        return;
    }
    let needs_name = match node.kind() {
        NodeKind::GlobalVariable => cx.typed(node).is_some_and(Typed::is_scalar),
        NodeKind::Subprogram => {
            node.line() != 0
                && !has_text(node, Field::LinkageName)
                && node.child(Field::Declaration).is_none()
        }
        NodeKind::DerivedType => {
            node.tag() == Some(DW_TAG_member)
                && !node.has_flag(DIFlagBitField)
                && Typed::new(node.child(Field::BaseType).and_then(DebugType::new))
                    .is_some_and(Typed::is_scalar)
        }
        _ => true,
    };
    if needs_name {
        report_node(cx, node, report);
    }
}

fn check_locals(function: &Function<'_>, report: &mut Report) {
    let can_catch = (function.module.global(function.id).as_function())
        .is_some_and(|it| it.personality.is_some());
    let mut reported = HashSet::new();
    for record in function
        .described
        .iter()
        .filter(|it| !can_catch && !it.is_named)
    {
        if let Some(variable) = DebugVariable::new(function.variable(record))
            && variable.parameter_number().is_none()
            && !variable.is_artificial()
            && record.location.inlined_at.is_none()
            && function
                .cx
                .typed(variable.node())
                .is_some_and(Typed::is_number)
            && reported.insert(record.record.variable)
        {
            report_node(function.cx, variable.node(), report);
        }
    }
}

fn has_text(node: Node<'_>, field: Field) -> bool {
    node.text(field).is_some_and(|text| !text.is_empty())
}

fn report_node(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    report
        .at_field(
            cx,
            node,
            Field::Name,
            format!("{} has no name", cx.subject(node)),
        )
        .effect("the debugger leaves it out, or cannot be asked for it")
        .help("add `name:` with its name in the source");
}
