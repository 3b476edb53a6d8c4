//! `wrong-element`: its page and its check.

use dbgkeep_ir::debug::source::{DebugType, TypeKind};
use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use crate::Rule;
use crate::context::{Context, MOST_PER_LIST, field_place};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::warning("wrong-element", Check::Node(has_elements, check), PAGE);

const PAGE: &str = r#"
The `elements:` of a type are not what such a type is made of, or a member stands in place of a type.

A struct or a union lists a `DW_TAG_member` for each field, and not the field's type. An array lists a `DISubrange` for each
dimension, and an enumeration a `DIEnumerator` for each value. The debugger ignores anything else, and shows a value without fields or elements.
So it does where a type has members and is marked `DIFlagFwdDecl`.

```diff
 !4 = !DICompositeType(tag: DW_TAG_structure_type, name: "Box", size: 32, elements: !10)
-!10 = !{!12}
+!10 = !{!11}
 !11 = !DIDerivedType(tag: DW_TAG_member, name: "width", baseType: !12, size: 32)
 !12 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
```
"#;

fn has_elements(kind: NodeKind) -> bool {
    use NodeKind::*;
    matches!(
        kind,
        CompositeType | DerivedType | LocalVariable | GlobalVariable
    )
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    if !cx.emits_types() {
        return;
    }
    let field = if node.kind().is_type() {
        Field::BaseType
    } else {
        Field::Type
    };
    if let Some(member) = node.child(field).filter(|&it| is_member(it)) {
        report
            .at_field(
                cx,
                node,
                field,
                format!(
                    "the `{}:` of {} is a member, not a type",
                    field.keyword(),
                    cx.subject(node)
                ),
            )
            .see(field_place(member, Field::Tag), "this makes it a member")
            .effect("the debugger says that the value has an unknown type")
            .help("refer to the member's own `baseType:`, or correct its `tag:`");
    }
    if let Some(ty) = DebugType::new(node).filter(|_| node.kind() == NodeKind::CompositeType) {
        check_elements(cx, ty, report);
    }
}

fn is_member(node: Node<'_>) -> bool {
    node.kind() == NodeKind::DerivedType
        && matches!(node.tag(), Some(dw::DW_TAG_member | dw::DW_TAG_inheritance))
}

fn check_elements(cx: &Context<'_>, ty: DebugType<'_>, report: &mut Report) {
    let node = ty.node();
    let (belongs, wanted): (fn(Node<'_>, Node<'_>) -> bool, _) = match ty.kind() {
        TypeKind::Struct | TypeKind::Union => (
            belongs_in_struct,
            "a `DIDerivedType` with `tag: DW_TAG_member`, a name and an offset for each field",
        ),
        TypeKind::Array(_) => (
            belongs_in_array,
            "a `DISubrange` with a `count:` for each dimension",
        ),
        TypeKind::Enumeration(_) => (belongs_in_enumeration, "a `DIEnumerator` for each value"),
        _ => return,
    };
    let elements = || {
        node.child(Field::Elements)
            .into_iter()
            .flat_map(Node::members)
    };
    // `invalid-field` reports a `null`.
    let is_stray = |element: &Operand| match element.as_node() {
        Some(element) => !belongs(node, cx.module.node(element)),
        None => *element != Operand::Null,
    };
    // Any number of types can share one long list.
    let stray = elements()
        .take(MOST_PER_LIST * MOST_PER_LIST)
        .find(is_stray);
    let is_array = matches!(ty.kind(), TypeKind::Array(_));
    let (field, fault, help) = if let Some(stray) = stray {
        (
            Field::Elements,
            format!("lists {} among its `elements:`", cx.describe(stray)),
            format!("list {wanted}"),
        )
    } else if is_array && elements().next().is_none() && ty.size_bits().is_some() {
        (
            Field::Elements,
            "has no dimension".to_owned(),
            format!("list {wanted} in `elements:`"),
        )
    } else if ty.is_declaration()
        && node.text(Field::Identifier).is_none()
        && elements().next().is_some()
    {
        (
            Field::Flags,
            "has elements, but is marked as only declared".to_owned(),
            "take `DIFlagFwdDecl` off".to_owned(),
        )
    } else {
        return;
    };
    report
        .at_field(cx, node, field, format!("{} {fault}", cx.subject(node)))
        .effect(
            "the debugger shows a value of this type without some of its fields, elements or names",
        )
        .help(help);
}

fn belongs_in_struct(parent: Node<'_>, element: Node<'_>) -> bool {
    let is_nested = || element.scope() == Some(parent);
    match (element.kind(), element.tag()) {
        (NodeKind::Subprogram | NodeKind::ObjCProperty | NodeKind::GlobalVariable, _) => true,
        (
            _,
            Some(
                dw::DW_TAG_member
                | dw::DW_TAG_friend
                | dw::DW_TAG_variable
                | dw::DW_TAG_variant_part,
            ),
        ) => true,
        (_, Some(dw::DW_TAG_inheritance)) => {
            element.name().is_none_or(<[u8]>::is_empty) || element.unsigned(Field::Size).is_none()
        }
        // CodeView lists the nested types, and the shape of the table of virtual functions.
        (NodeKind::CompositeType, _) => is_nested(),
        (_, Some(dw::DW_TAG_typedef | dw::DW_TAG_template_alias)) => {
            element.unsigned(Field::Size).is_none()
        }
        (_, Some(dw::DW_TAG_pointer_type)) => element.name() == Some(b"__vtbl_ptr_type"),
        _ => false,
    }
}

fn belongs_in_array(_: Node<'_>, element: Node<'_>) -> bool {
    use NodeKind::*;
    // Ada and Pascal index arrays by enumerations.
    matches!(element.kind(), Subrange | GenericSubrange | SubrangeType)
        || element.tag() == Some(dw::DW_TAG_enumeration_type)
}

fn belongs_in_enumeration(_: Node<'_>, element: Node<'_>) -> bool {
    matches!(element.kind(), NodeKind::Enumerator | NodeKind::Subprogram)
}
