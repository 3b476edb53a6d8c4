//! `type-contradicts-storage`: its page and its check.

use dbgkeep_ir::debug::expression::{Expression, Op};
use dbgkeep_ir::{Field, MdId, Node, NodeKind, Type, TypeId};

use super::storage::{Contradiction, contradiction};
use crate::Finding;
use crate::Rule;
use crate::context::{Context, Described, Function, Sort, Typed, field_place, lossy};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::warning("type-contradicts-storage", Check::Function(check), PAGE)
        .and(Check::Module(check_globals));

const PAGE: &str = r#"
A variable's type says that other data is in its slot, its global or its value than the IR keeps there.

The debugger believes the type: it shows a float as an integer, half of a number, a pointer as the value that it points to, or
padding as a field. Structs and arrays are compared field by field. An array of bytes in the IR says nothing, and is not reported.

A global's expression is held against the global too: it may not lead outside it, or load a pointer where there is none.

```diff
 define void @f() !dbg !5 {
   %x = alloca float
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
-!4 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_signed)
+!4 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for declare in &function.declares {
        check_declare(function, declare, report);
    }
    for record in function
        .value_records()
        .filter(|it| it.expression.is_empty())
    {
        check_value(function, record, report);
    }
}

/// The optimiser may widen an integer, and give its bits for a float or the other way round.
#[inline]
fn check_value(function: &Function<'_>, record: &Described<'_>, report: &mut Report) -> Option<()> {
    let (cx, value) = (function.cx, record.record.single_value()?);
    let stored = function.body.type_of(function.module, value);
    let is_evident = match (stored, record.size_bits) {
        (TypeId::I16 | TypeId::I32 | TypeId::I64 | TypeId::FLOAT | TypeId::DOUBLE, None) => true,
        (TypeId::DOUBLE, Some(bits)) => bits < 64 || (bits > 64 && value.as_constant().is_some()),
        (TypeId::FLOAT, Some(bits)) => bits != 32 && value.as_constant().is_some(),
        _ => false,
    };
    if !is_evident || record.record.is_unavailable(function.module) {
        return None;
    }
    let variable = function.variable(record);
    let found = Contradiction {
        path: String::new(),
        typed: cx
            .typed(variable)
            .filter(|it| it.is_number() && it.ty.node().kind() == NodeKind::BasicType)?,
        stored: Some(stored),
    };
    let message = message(cx, variable, &found, "its value is");
    explain(report.at_item(function, record.id, message), cx, &found);
    Some(())
}

fn check_declare(
    function: &Function<'_>,
    declare: &Described<'_>,
    report: &mut Report,
) -> Option<()> {
    let (cx, slot) = (function.cx, declare.record.single_value()?);
    let (stored, bytes) = function.slot(slot)?;
    // An alloca with a count is an array in all but its type.
    if function.module.layout_of(stored)?.alloc_bytes != bytes || declare.expression.is_complex() {
        return None;
    }
    let (variable, bits) = (function.variable(declare), bytes.saturating_mul(8));
    let typed = cx.typed(variable).filter(|it| it.size_bits <= Some(bits))?;
    if declare.fragment.is_some() {
        return None;
    }
    // Few declares get past the first look, so few functions need to know which slots are shared.
    let found = match contradiction(function.module, typed, stored, true)? {
        _ if function.is_shared(slot) => contradiction(function.module, typed, stored, false)?,
        found => found,
    };
    let message = message(
        cx,
        variable,
        &found,
        &format!("{} holds", function.value_name(slot)),
    );
    explain(report.at_item(function, declare.id, message), cx, &found);
    Some(())
}

fn check_globals(cx: &Context<'_>, report: &mut Report) {
    let module = cx.module;
    let globals = module.globals().filter(|it| {
        cx.emits_types()
            && it
                .1
                .as_variable()
                .is_some_and(|it| it.initializer.is_some())
    });
    for (id, global) in globals {
        let is_whole = global.attachments.len() == 1 || module.variables_in(id).count() == 1;
        for (variable, expression) in module.variables_in(id) {
            let (variable, stored) = (variable.node(), global.value_type);
            let (Some(typed), Some(expression)) = (cx.typed(variable), valid(cx, expression))
            else {
                continue;
            };
            let holder = || format!("`@{}`", cx.global_name(id));
            if let Some((fault, help)) = fault_of_expression(cx, typed, expression, stored) {
                report
                    .at_global(
                        cx,
                        id,
                        format!("{} {fault} {}", cx.name(variable.id()), holder()),
                    )
                    .focus("!dbg")
                    .effect("the debugger shows garbage for the variable, or cannot access memory")
                    .help(help);
            } else if expression.is_empty()
                && let Some(found) = contradiction(module, typed, stored, is_whole)
            {
                let message = message(cx, variable, &found, &format!("{} holds", holder()));
                explain(report.at_global(cx, id, message).focus("!dbg"), cx, &found);
            }
        }
    }
}

fn valid<'m>(cx: &Context<'m>, expression: Option<MdId>) -> Option<&'m Expression> {
    (cx.module.metadata.expression(expression?)).filter(|it| it.is_empty() || it.is_valid())
}

fn fault_of_expression(
    cx: &Context<'_>,
    typed: Typed<'_>,
    expression: &Expression,
    stored: TypeId,
) -> Option<(&'static str, &'static str)> {
    let module = cx.module;
    let room_bits = module.layout_of(stored)?.alloc_bytes.checked_mul(8)?;
    let wanted_bits = expression
        .fragment()
        .map(|it| it.size_bits)
        .or(typed.size_bits)?;
    let first = std::iter::successors(Some(stored), |&ty| module.element_type(ty, 0))
        .take(16)
        .last()?;
    let begins_with_number =
        first != TypeId::I8 && matches!(module.ty(first), Type::Integer { .. } | Type::Float(_));
    if let Some(offset_bytes) = expression.as_offset_bytes() {
        let end = u64::try_from(offset_bytes)
            .ok()?
            .saturating_mul(8)
            .saturating_add(wanted_bits);
        (end > room_bits).then_some((
            "reaches past the end of",
            "make the variable's type and the global's type agree; `size:` counts bits",
        ))
    } else if expression.ops().eq([Op::StackValue]) {
        (typed.sort != Sort::Pointer).then_some((
            "has as its value the address of",
            "remove `DW_OP_stack_value`",
        ))
    } else {
        (expression.starts_with_deref()
            && !expression.is_implicit()
            && begins_with_number
            && wanted_bits == room_bits)
            .then_some((
                "is read through a pointer, but there is none in",
                "remove `DW_OP_deref`: the global's address already is the variable's",
            ))
    }
}

fn message(cx: &Context<'_>, variable: Node<'_>, found: &Contradiction<'_>, holds: &str) -> String {
    let name = variable
        .name()
        .map_or_else(|| cx.reference(variable.id()), lossy);
    let stored = found
        .stored
        .map_or("no value that starts".to_owned(), |ty| cx.type_name(ty));
    let place = if found.path.is_empty() { "" } else { " there" };
    format!(
        "`{name}{}` is {}, but {holds} {stored}{place}",
        found.path,
        found.typed.words()
    )
}

fn explain(finding: &mut Finding, cx: &Context<'_>, found: &Contradiction<'_>) {
    let is_pointer = found
        .stored
        .is_some_and(|ty| cx.module.ty(ty).address_space().is_some());
    let help = match found.stored {
        None => "give each member the `offset:` that its field has in the IR, in bits",
        Some(_) if is_pointer && found.path.is_empty() => {
            "if that is a pointer to the variable, add `DW_OP_deref`; if it is the variable, give it a pointer type"
        }
        Some(_) if found.typed.sort == Sort::Struct => {
            "list a `DW_TAG_member` for each field in `elements:`, and give the struct's `size:` in bits"
        }
        Some(_) => {
            "make the type's `size:` and `encoding:` say what the IR stores; `size:` counts bits, not bytes"
        }
    };
    finding
        .see(
            field_place(found.typed.ty.node(), Field::Size),
            "this is the type",
        )
        .effect("the debugger reads those bytes as the type says, and shows a wrong value")
        .help(help);
}
