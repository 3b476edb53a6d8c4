//! `invalid-expression`: its page, its check and its fix.

use std::collections::BTreeMap;

use dbgkeep_ir::debug::expression::InvalidExpression;
use dbgkeep_ir::{Field, MdId};

use crate::context::{Context, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Place, Rule, Safety};

pub(super) static RULE: Rule = Rule::error("invalid-expression", Check::Function(check), PAGE)
    .and(Check::Module(check_nodes))
    .with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A `DIExpression` is not one that LLVM accepts.

It has an operator that LLVM does not allow, lacks an operand, or has something after `DW_OP_stack_value`
or `DW_OP_LLVM_fragment`. `dbgkeep expr` explains an expression step by step.

`--unsafe` makes the record say that the variable is unavailable.

```diff
 define void @f(i32 %a) !dbg !5 {
-    #dbg_value(i32 %a, !7, !DIExpression(DW_OP_stack_value, DW_OP_plus_uconst, 1), !6)
+    #dbg_value(i32 %a, !7, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !6)
   ret void, !dbg !6
 }
```
"#;

const HELP: &str = "`dbgkeep expr` explains an expression step by step";

fn check(function: &Function<'_>, report: &mut Report) {
    let broken = function
        .other_records
        .iter()
        .map(|&id| (id, function.body[id].expression));
    let addresses = function.records().filter_map(|(id, record)| {
        Some((id, Some(record.assignment.as_ref()?.address_expression)))
    });
    for (id, expression) in broken.chain(addresses) {
        if let Some(fault) = expression.and_then(|it| fault_of(function.cx, it)) {
            let name = function.cx.name(function.body[id].variable);
            report
                .at_item(
                    function,
                    id,
                    format!("the expression for {name} is invalid: {fault}"),
                )
                .focus("!DIExpression")
                .help(HELP)
                .fix_by_giving_up(function, id);
        }
    }
}

/// The expressions of global variables, types and lists.
fn check_nodes(cx: &Context<'_>, report: &mut Report) {
    let metadata = &cx.module.metadata;
    let mut unreported: BTreeMap<_, _> = cx
        .reach
        .expressions
        .iter()
        .filter_map(|&id| Some((id, fault_of(cx, id)?)))
        .collect();
    if unreported.is_empty() {
        return;
    }
    // Equal expressions are one node, so only what holds it can say where it is.
    for holder in metadata
        .ids()
        .filter(|&id| cx.reach.is_verified(id))
        .map(|id| cx.module.node(id))
    {
        for (id, fault) in metadata
            .references(holder.id())
            .filter_map(|id| Some((id, fault_of(cx, id)?)))
        {
            let subject = holder.child(Field::Var).unwrap_or(holder);
            let message = format!(
                "an expression of {} is invalid: {fault}",
                cx.subject(subject)
            );
            report.at_node(cx, subject, message).help(HELP).place =
                Place::within(holder.origin(), "!DIExpression");
            unreported.remove(&id);
        }
    }
    for (id, fault) in unreported {
        report
            .at_node(
                cx,
                cx.module.node(id),
                format!("this expression is invalid: {fault}"),
            )
            .help(HELP);
    }
}

fn fault_of(cx: &Context<'_>, id: MdId) -> Option<InvalidExpression> {
    let expression = cx.module.metadata.expression(id);
    expression.filter(|it| !it.is_empty())?.validate().err()
}
