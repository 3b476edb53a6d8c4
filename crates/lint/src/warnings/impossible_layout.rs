//! `impossible-layout`: its page and its check.

use dbgkeep_ir::debug::source::{DebugType, Member, TypeKind};
use dbgkeep_ir::debug::vocabulary::{
    DIFlagArtificial, DIFlagVector, DW_LANG_D, DW_LANG_ObjC, DW_LANG_ObjC_plus_plus, DW_LANG_Rust,
};
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use crate::context::{Context, MOST_PER_LIST, Sort, Typed, count, field_place};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Finding, Rule};

pub(super) static RULE: Rule = Rule::warning(
    "impossible-layout",
    Check::Node(|kind| kind == NodeKind::CompositeType, check),
    PAGE,
);

const PAGE: &str = r#"
The sizes and offsets of a struct or an array contradict each other.

A member reaches past the end of its struct, overlaps another, starts inside a byte without being a bit-field, is narrower
than its type without being one, or is the struct itself. Or an array's elements do not add up to its size. The debugger shows the wrong
bytes for a field or an element. The usual causes are an `offset:` that was left out, and bytes in place of bits.

Some languages mean it: D's anonymous unions overlap, the last field of a Rust struct may have no fixed size, and
Objective-C places members at run time. In an artificial struct, such as a coroutine's frame, members may share a slot. Those are not reported.

```diff
 !4 = !DICompositeType(tag: DW_TAG_structure_type, name: "Size", size: 64, elements: !{!10, !11})
 !10 = !DIDerivedType(tag: DW_TAG_member, name: "width", baseType: !12, size: 32)
-!11 = !DIDerivedType(tag: DW_TAG_member, name: "height", baseType: !12, size: 32, offset: 4)
+!11 = !DIDerivedType(tag: DW_TAG_member, name: "height", baseType: !12, size: 32, offset: 32)
 !12 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
```
"#;

/// Any number of structs can share one long list, so only so many members of each are looked at.
const MOST_MEMBERS: usize = 4 * MOST_PER_LIST * MOST_PER_LIST;

const IN_BITS: &str = "`size:` and `offset:` count bits, not bytes";

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    let Some(typed) =
        Typed::new(DebugType::new(node)).filter(|it| cx.emits_types() && !it.ty.is_declaration())
    else {
        return;
    };
    match typed.ty.kind() {
        TypeKind::Struct | TypeKind::Union => check_members(cx, typed, report),
        TypeKind::Array(_) => check_array(cx, typed, report),
        TypeKind::Enumeration(Some(base)) if base == typed.ty => {
            report_type(
                cx,
                node,
                Field::BaseType,
                "is stored as itself".to_owned(),
                report,
            )
            .help("make `baseType:` an integer type");
        }
        _ => {}
    }
}

fn check_array(cx: &Context<'_>, array: Typed<'_>, report: &mut Report) {
    let (node, element) = (array.ty.node(), array.target());
    if element.is_some_and(|it| it.ty == array.ty) {
        report_type(
            cx,
            node,
            Field::BaseType,
            "is an array of itself".to_owned(),
            report,
        )
        .help("make `baseType:` the type of one element");
    } else if array.size_bits.is_some()
        && node
            .children(Field::Elements)
            .take(MOST_PER_LIST)
            .any(is_unbounded)
    {
        report_type(
            cx,
            node,
            Field::Elements,
            "has a size, but a dimension without a `count:`".to_owned(),
            report,
        )
        .help("give each `DISubrange` a `count:` or an `upperBound:`");
    } else if let Some((bits, each)) = array.size_bits.zip(element.and_then(|it| it.size_bits))
        && let Some(elements) = array.element_count()
        && let needed = each.saturating_mul(elements)
        // Zig counts a sentinel into the size, and a vector may be packed or padded.
        && (needed > bits || needed.saturating_add(each) < bits)
        && !node.has_flag(DIFlagVector)
    {
        let fault = format!(
            "has {}, but {} of {}",
            count(bits, "bit"),
            count(elements, "element"),
            count(each, "bit")
        );
        report_type(cx, node, Field::Size, fault, report).help(format!(
            "make `count:`, `baseType:` and `size:` agree; {IN_BITS}"
        ));
    }
}

fn is_unbounded(range: Node<'_>) -> bool {
    range.kind() == NodeKind::Subrange
        && [Field::Count, Field::UpperBound].map(|it| range.field(it)) == [Operand::Null; 2]
}

fn check_members(cx: &Context<'_>, parent: Typed<'_>, report: &mut Report) {
    // The bits of each number and pointer. A struct's may hold padding, in which another member can lie.
    let mut scalars = Vec::new();
    for member in parent.ty.members().take(MOST_MEMBERS) {
        let (Some(start), Some(typed)) = (member.offset_bits(), Typed::new(member.ty())) else {
            continue;
        };
        if let Some((field, fault, help)) = fault_of(parent, member, typed, start) {
            let is_last = || parent.ty.members().take(MOST_MEMBERS).last() == Some(member);
            if is_objective_c(cx)
                || (field == Field::Offset
                    && start % 8 == 0
                    && cx.has_language(DW_LANG_Rust)
                    && is_last())
            {
                return;
            }
            let message = format!(
                "member {} of {} {fault}",
                cx.name(member.node().id()),
                cx.name(parent.ty.node().id())
            );
            report
                .at_field(cx, member.node(), field, message)
                .see(
                    field_place(parent.ty.node(), Field::Size),
                    "this is its struct",
                )
                .effect("the debugger shows the wrong bytes for this member, or an error")
                .help(help);
            return;
        }
        if let Some(bits) = member
            .size_bits()
            .filter(|_| typed.is_scalar() && parent.sort == Sort::Struct)
        {
            scalars.push((start..start.saturating_add(bits), member));
        }
    }
    // rustc lists a coroutine's captured variable twice.
    scalars.sort_by_key(|it| it.0.start);
    if let Some([(_, first), (bits, second)]) = scalars
        .array_windows()
        .find(|[a, b]| b.0.start < a.0.end && a.1.name() != b.1.name())
        && !parent.ty.node().has_flag(DIFlagArtificial)
        && !cx.has_language(DW_LANG_D)
        && !is_objective_c(cx)
    {
        let [name, other, of] =
            [second.node(), first.node(), parent.ty.node()].map(|it| cx.name(it.id()));
        report
            .at_field(
                cx,
                second.node(),
                Field::Offset,
                format!(
                    "member {name} of {of} starts at bit {}, inside member {other}",
                    bits.start
                ),
            )
            .see(first.node().origin(), "this is the other member")
            .effect("the debugger shows the same bytes for both")
            .help(format!(
                "give each member the `offset:` that it has in the IR's struct; {IN_BITS}"
            ));
    }
}

fn is_objective_c(cx: &Context<'_>) -> bool {
    cx.has_language(DW_LANG_ObjC) || cx.has_language(DW_LANG_ObjC_plus_plus)
}

fn fault_of(
    parent: Typed<'_>,
    member: Member<'_>,
    typed: Typed<'_>,
    start: u64,
) -> Option<(Field, String, String)> {
    let own_bits = member
        .node()
        .unsigned(Field::Size)
        .filter(|&bits| bits != 0);
    let room_bits = parent.size_bits.unwrap_or(0);
    // An empty class has a byte, which it does not take up as a base.
    let end = member
        .size_bits()
        .filter(|&bits| typed.is_scalar() || bits > 8)
        .map(|bits| bits.saturating_add(start));
    let has_fixed_size = parent.ty.node().child(Field::Size).is_none();
    Some(if typed.ty == parent.ty {
        (
            Field::BaseType,
            "is that struct itself".to_owned(),
            "refer to it through a pointer type".to_owned(),
        )
    } else if member.is_bit_field() {
        match (own_bits, typed.size_bits) {
            _ if !typed.is_integer() && typed.sort != Sort::Other => (
                Field::BaseType,
                format!("is a bit-field, but its type is {}", typed.words()),
                "give it an integer type".to_owned(),
            ),
            (None, _) if member.name().is_some() && member.node().child(Field::Size).is_none() => (
                Field::Size,
                "is a bit-field without a width".to_owned(),
                "add `size:` with its width in bits".to_owned(),
            ),
            _ if has_fixed_size && end > Some(room_bits) => past_the_end(end?, room_bits),
            _ => return None,
        }
    } else if typed.is_scalar()
        && own_bits
            .zip(typed.size_bits)
            .is_some_and(|(own, of_type)| own < of_type && own % 8 != 0)
        && !member.node().has_flag(DIFlagArtificial)
    {
        (
            Field::Size,
            format!(
                "has {}, but its type is {}",
                count(own_bits?, "bit"),
                typed.words()
            ),
            format!("make the two agree, or mark a bit-field with `DIFlagBitField`; {IN_BITS}"),
        )
    } else if !start.is_multiple_of(8) {
        (
            Field::Offset,
            format!("starts at bit {start}, inside a byte"),
            format!("{IN_BITS}; a bit-field needs `DIFlagBitField`"),
        )
    } else if has_fixed_size && end > Some(room_bits) && !member.is_base_class() {
        past_the_end(end?, room_bits)
    } else {
        return None;
    })
}

fn past_the_end(end: u64, room_bits: u64) -> (Field, String, String) {
    (
        Field::Offset,
        format!(
            "ends at bit {end}, but the struct has {}",
            count(room_bits, "bit")
        ),
        format!("make the struct's `size:` cover all members; {IN_BITS}"),
    )
}

fn report_type<'r>(
    cx: &Context<'_>,
    node: Node<'_>,
    field: Field,
    fault: String,
    report: &'r mut Report,
) -> &'r mut Finding {
    report
        .at_field(cx, node, field, format!("{} {fault}", cx.subject(node)))
        .effect("the debugger shows too few elements or too many, the wrong bytes, or an error")
}
