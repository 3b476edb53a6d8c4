//! `conflicting-fields`: its page and its check.

use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use super::common::has;
use crate::Rule;
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::error("conflicting-fields", Check::Node(can_conflict, check), PAGE);

const PAGE: &str = r#"
A node has fields or flags that do not go together.

For instance, a subrange has either a `count:` or an `upperBound:`, only a subprogram definition has
a `unit:`, only a pointer or a reference has a `dwarfAddressSpace:`, and a vector has one subrange.

```diff
 !4 = !DICompositeType(tag: DW_TAG_array_type, baseType: !10, size: 128, elements: !{!11})
 !10 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
-!11 = !DISubrange(count: 4, upperBound: 3)
+!11 = !DISubrange(count: 4)
```
"#;

/// Takes the field at fault, what is wrong with the node, and how to mend it.
type Conflict<'a> = &'a mut dyn FnMut(Field, &str, &str);

fn can_conflict(kind: NodeKind) -> bool {
    kind.is_type()
        || matches!(
            kind,
            NodeKind::Subrange | NodeKind::GenericSubrange | NodeKind::Subprogram
        )
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    let conflict: Conflict<'_> = &mut |field, fault, help| {
        let message = format!("{} {fault}", cx.subject(node));
        report.at_field(cx, node, field, message).help(help);
    };
    match node.kind() {
        NodeKind::Subrange | NodeKind::GenericSubrange => subrange(node, conflict),
        NodeKind::Subprogram => subprogram(node, conflict),
        NodeKind::CompositeType => composite(node, conflict),
        NodeKind::SubroutineType => exclusive_flags(node, conflict),
        NodeKind::DerivedType => derived(node, conflict),
        NodeKind::FixedPointType => fixed_point(node, conflict),
        _ => {}
    }
}

fn has_flags(node: Node<'_>, flags: u64) -> bool {
    node.unsigned(Field::Flags).unwrap_or(0) & flags == flags
}

fn subrange(node: Node<'_>, conflict: Conflict<'_>) {
    if has(node, Field::Count) && has(node, Field::UpperBound) {
        conflict(
            Field::UpperBound,
            "has both a `count:` and an `upperBound:`",
            "keep one of them",
        );
    }
}

fn exclusive_flags(node: Node<'_>, conflict: Conflict<'_>) {
    if has_flags(node, dw::DIFlagLValueReference | dw::DIFlagRValueReference) {
        conflict(
            Field::Flags,
            "has both `DIFlagLValueReference` and `DIFlagRValueReference`",
            "keep one of them",
        );
    }
    if has_flags(
        node,
        dw::DIFlagTypePassByValue | dw::DIFlagTypePassByReference,
    ) {
        conflict(
            Field::Flags,
            "has both `DIFlagTypePassByValue` and `DIFlagTypePassByReference`",
            "keep one of them",
        );
    }
}

fn subprogram(node: Node<'_>, conflict: Conflict<'_>) {
    exclusive_flags(node, conflict);
    if node.is_definition() {
        return;
    }
    let help =
        "if the function has a body here, add `spFlags: DISPFlagDefinition`; otherwise remove this";
    for field in [Field::Unit, Field::Declaration]
        .into_iter()
        .filter(|&field| has(node, field))
    {
        conflict(
            field,
            &format!("is only a declaration, but has a `{}:`", field.keyword()),
            help,
        );
    }
    if has_flags(node, dw::DIFlagAllCallsDescribed) {
        conflict(
            Field::Flags,
            "is only a declaration, but has `DIFlagAllCallsDescribed`",
            help,
        );
    }
}

fn derived(node: Node<'_>, conflict: Conflict<'_>) {
    let pointers = [
        dw::DW_TAG_pointer_type,
        dw::DW_TAG_reference_type,
        dw::DW_TAG_rvalue_reference_type,
    ];
    // The largest number is LLVM's way of saying "none".
    let has_space = node
        .unsigned(Field::DwarfAddressSpace)
        .is_some_and(|space| space != u64::from(u32::MAX));
    if has_space && !node.tag().is_some_and(|tag| pointers.contains(&tag)) {
        conflict(
            Field::DwarfAddressSpace,
            "has a `dwarfAddressSpace:`, but is not a pointer or a reference",
            "move the field to the pointer type",
        );
    }
}

fn composite(node: Node<'_>, conflict: Conflict<'_>) {
    exclusive_flags(node, conflict);
    if has_flags(node, dw::DIFlagReservedBit4) {
        conflict(
            Field::Flags,
            "has flag bit 4, which LLVM has retired",
            "remove the flag",
        );
    }
    if has_flags(node, dw::DIFlagVector) && !has_one_subrange(node) {
        conflict(
            Field::Elements,
            "is a vector, but its `elements:` are not one subrange",
            "write `elements: !{!DISubrange(count: N)}`",
        );
    }
    for (field, _) in node.fields().filter(|entry| entry.1 != Operand::Null) {
        let (tag, name) = match field {
            Field::Discriminator => (dw::DW_TAG_variant_part, "`DW_TAG_variant_part`"),
            Field::DataLocation | Field::Associated | Field::Allocated | Field::Rank => {
                (dw::DW_TAG_array_type, "`DW_TAG_array_type`")
            }
            _ => continue,
        };
        if node.tag() != Some(tag) {
            conflict(
                field,
                &format!("has `{}:`, which only a {name} can have", field.keyword()),
                "remove the field, or change the tag",
            );
        }
    }
}

fn has_one_subrange(vector: Node<'_>) -> bool {
    let is_subrange = |node: Node<'_>| {
        matches!(node.kind(), NodeKind::Subrange | NodeKind::SubrangeType)
            || node.tag() == Some(dw::DW_TAG_subrange_type)
    };
    vector
        .child(Field::Elements)
        .is_some_and(|list| list.members().count() == 1)
        && vector.children(Field::Elements).any(is_subrange)
}

fn fixed_point(node: Node<'_>, conflict: Conflict<'_>) {
    let encoding = node.unsigned(Field::Encoding).unwrap_or(0);
    if ![dw::DW_ATE_signed_fixed, dw::DW_ATE_unsigned_fixed].contains(&encoding) {
        conflict(
            Field::Encoding,
            "is a fixed-point type with another kind of `encoding:`",
            "use `DW_ATE_signed_fixed` or `DW_ATE_unsigned_fixed`",
        );
    }
    let is_rational = node.unsigned(Field::Kind) == Some(dw::fixed_point_kind::Rational);
    let unused = if is_rational {
        &[Field::Factor][..]
    } else {
        &[Field::Numerator, Field::Denominator]
    };
    for &field in unused {
        if !matches!(node.field(field), Operand::Null | Operand::Unsigned(0)) {
            let help = "a `Rational` type has a `numerator:` and a `denominator:`, and the others a `factor:`";
            conflict(
                field,
                &format!("has a `{}:` that its `kind:` does not use", field.keyword()),
                help,
            );
        }
    }
}
