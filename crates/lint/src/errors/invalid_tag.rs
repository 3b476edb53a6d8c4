//! `invalid-tag`: its page and its check.

use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Node, NodeKind};

use crate::Rule;
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::error("invalid-tag", Check::Node(has_tag, check), PAGE);

const PAGE: &str = r#"
A node's `tag:` does not go with its kind.

A pointer, a typedef, a qualifier or a member is a `DIDerivedType`. A struct, a union, an array or an
enumeration is a `DICompositeType`. The message names the kind that takes the tag.

```diff
-!4 = !DIBasicType(tag: DW_TAG_pointer_type, size: 64)
+!4 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
```
"#;

const TAGS: &[(NodeKind, &[u64])] = &[
    (
        NodeKind::DerivedType,
        &[
            dw::DW_TAG_member,
            dw::DW_TAG_pointer_type,
            dw::DW_TAG_typedef,
            dw::DW_TAG_const_type,
            dw::DW_TAG_reference_type,
            dw::DW_TAG_rvalue_reference_type,
            dw::DW_TAG_ptr_to_member_type,
            dw::DW_TAG_volatile_type,
            dw::DW_TAG_restrict_type,
            dw::DW_TAG_atomic_type,
            dw::DW_TAG_immutable_type,
            dw::DW_TAG_LLVM_ptrauth_type,
            dw::DW_TAG_inheritance,
            dw::DW_TAG_friend,
            dw::DW_TAG_set_type,
            dw::DW_TAG_template_alias,
            dw::DW_TAG_variable,
        ],
    ),
    (
        NodeKind::CompositeType,
        &[
            dw::DW_TAG_structure_type,
            dw::DW_TAG_class_type,
            dw::DW_TAG_union_type,
            dw::DW_TAG_array_type,
            dw::DW_TAG_enumeration_type,
            dw::DW_TAG_variant_part,
            dw::DW_TAG_variant,
            dw::DW_TAG_namelist,
        ],
    ),
    (NodeKind::StringType, &[dw::DW_TAG_string_type]),
    (
        NodeKind::BasicType,
        &[
            dw::DW_TAG_base_type,
            dw::DW_TAG_unspecified_type,
            dw::DW_TAG_string_type,
        ],
    ),
    (NodeKind::FixedPointType, &[dw::DW_TAG_base_type]),
    (
        NodeKind::TemplateValueParameter,
        &[
            dw::DW_TAG_template_value_parameter,
            dw::DW_TAG_GNU_template_template_param,
            dw::DW_TAG_GNU_template_parameter_pack,
        ],
    ),
    (
        NodeKind::ImportedEntity,
        &[dw::DW_TAG_imported_module, dw::DW_TAG_imported_declaration],
    ),
];

fn has_tag(kind: NodeKind) -> bool {
    matches!(
        kind,
        NodeKind::Generic | NodeKind::Macro | NodeKind::MacroFile
    ) || TAGS.iter().any(|entry| entry.0 == kind)
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    if matches!(node.kind(), NodeKind::Macro | NodeKind::MacroFile) {
        return check_macro(cx, node, report);
    }
    let Some(tag) = node.tag() else { return };
    let allowed = TAGS.iter().find(|entry| entry.0 == node.kind());
    let is_static = || node.unsigned(Field::Flags).unwrap_or(0) & dw::DIFlagStaticMember != 0;
    let help = match allowed {
        None if tag != 0 => return,
        None => "give it a tag other than 0".to_owned(),
        Some((_, tags)) if !tags.contains(&tag) => {
            match TAGS.iter().find(|entry| entry.1.contains(&tag)) {
                Some((kind, _)) => format!("that tag belongs to a `{}`", kind.keyword()),
                None => format!(
                    "use one of {}",
                    tags.iter()
                        .map(|&tag| cx.tag_name(tag))
                        .collect::<Vec<_>>()
                        .join(", ")
                ),
            }
        }
        Some(_) if tag == dw::DW_TAG_variable && !is_static() => {
            "use `DW_TAG_member`, or add `DIFlagStaticMember` if it is a static member".to_owned()
        }
        Some(_) => return,
    };
    let message = format!(
        "{} is a `{}`, which cannot have the tag {}",
        cx.subject(node),
        node.kind().keyword(),
        cx.tag_name(tag)
    );
    report.at_field(cx, node, Field::Tag, message).help(help);
}

fn check_macro(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    let (allowed, names) = match node.kind() {
        NodeKind::Macro => (
            &[dw::DW_MACINFO_define, dw::DW_MACINFO_undef][..],
            "`DW_MACINFO_define` or `DW_MACINFO_undef`",
        ),
        _ => (&[dw::DW_MACINFO_start_file][..], "`DW_MACINFO_start_file`"),
    };
    if node
        .unsigned(Field::Type)
        .is_some_and(|it| !allowed.contains(&it))
    {
        let message = format!(
            "{} has a `type:` that no `{}` can have",
            cx.subject(node),
            node.kind().keyword()
        );
        report
            .at_field(cx, node, Field::Type, message)
            .help(format!("use {names}"));
    }
}
