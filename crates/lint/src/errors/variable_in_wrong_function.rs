//! `variable-in-wrong-function`: its page, its check and its fix.

use dbgkeep_ir::{Field, MdId, NodeKind, RecordId, Uniquing};

use crate::context::{Function, field_place};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("variable-in-wrong-function", Check::Function(check), PAGE)
        .with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A record's variable or label lies in one subprogram, and the record's location in another.

The two must agree. For an inlined variable, both lie in the inlined function, and the location's
`inlinedAt:` leads to the caller.

`--unsafe` gives the record a copy of the variable that lies in the location's scope.

```diff
 define void @f() !dbg !5 {
   %x = alloca i32
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
-!7 = !DILocalVariable(name: "x", scope: !8, file: !1, line: 2, type: !4)
+!7 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 2, type: !4)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, metadata) = (function.cx, &function.module.metadata);
    for (id, record) in function.records() {
        let Some(location) = record.location.and_then(|at| metadata.location(at)) else {
            continue;
        };
        if let (Some(of_variable), Some(of_location)) = (
            cx.chains.owner(record.variable),
            cx.chains.owner(location.scope),
        ) && of_variable != of_location
            && matches!(
                metadata.kind(record.variable),
                NodeKind::LocalVariable | NodeKind::Label
            )
            && metadata.kind(location.scope).is_local_scope()
        {
            report_mismatch(
                function,
                id,
                location.scope,
                (of_variable, of_location),
                report,
            );
        }
    }
}

#[cold]
fn report_mismatch(
    function: &Function<'_>,
    id: RecordId,
    scope: MdId,
    (of_variable, of_location): (MdId, MdId),
    report: &mut Report,
) {
    let (cx, record) = (function.cx, &function.body[id]);
    let variable = cx.module.node(record.variable);
    let message = format!(
        "{} belongs to {}, but its record has a location in {}",
        cx.subject(variable),
        cx.name(of_variable),
        cx.name(of_location)
    );
    let finding = report.at_item(function, id, message);
    finding.focus(cx.reference(variable.id()));
    finding.see(
        field_place(variable, Field::Scope),
        format!("this scope belongs to {}", cx.name(of_variable)),
    );
    if function
        .subprogram
        .is_some_and(|own| own.id() == of_variable)
    {
        finding.help(format!(
            "give the record a location in {}, such as one with `scope: {}`",
            cx.name(of_variable),
            cx.reference(of_variable)
        ));
        return;
    }
    finding.help(format!(
        "set the `scope:` of {} to `{}`; if it comes from an inlined call, give the record a location in {} with an `inlinedAt:` instead",
        cx.name(variable.id()), cx.reference(scope), cx.name(of_variable),
    ));
    // A parameter cannot lie in a block. Every record of a local gets the same copy.
    let (old, moved) = (variable.id(), [(Field::Scope, of_location.into())]);
    finding.fix_body(Safety::Unsafe, function.id, move |editor| {
        let copy = editor
            .module_mut()
            .metadata
            .copy_with_fields(old, Uniquing::Uniqued, &moved);
        editor.update_record(id, |record| record.variable = copy);
    });
}
