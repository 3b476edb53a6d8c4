//! `fragment-outside-variable`: its page, its check and its fix.

use dbgkeep_ir::debug::expression::Fragment;
use dbgkeep_ir::debug::vocabulary::DIFlagArtificial;
use dbgkeep_ir::{Field, Node, NodeKind};

use crate::Finding;
use crate::context::{Context, Function, count};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("fragment-outside-variable", Check::Function(check), PAGE)
        .and(Check::Node(
            |kind| kind == NodeKind::GlobalVariableExpression,
            check_global,
        ))
        .with_fix(Safety::Safe);

const PAGE: &str = r#"
A fragment reaches beyond its variable, or covers all of it.

`DW_OP_LLVM_fragment` takes an offset and a size, both in bits, as the `size:` of a type is.

The safe fix removes a record's fragment that covers the whole variable. For any other, `--unsafe` makes
the record say that the variable is unavailable.

```diff
 define void @f(i32 %a) !dbg !5 {
-    #dbg_value(i32 %a, !7, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !6)
+    #dbg_value(i32 %a, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for record in &function.described {
        let Some(fragment) = record.fragment else {
            continue;
        };
        let variable = function.variable(record);
        // LLVM exempts the variables that stand for members of an anonymous union.
        let is_artificial = || variable.unsigned(Field::Flags).unwrap_or(0) & DIFlagArtificial != 0;
        let Some(size_bits) = misfit(function.cx, variable, fragment).filter(|_| !is_artificial())
        else {
            continue;
        };
        let finding = report.at_item(function, record.id, "");
        explain(function.cx, finding, variable, fragment, size_bits);
        if fragment == Fragment::new(0, size_bits) {
            finding.fix_expression(
                Safety::Safe,
                function,
                record,
                record.expression.with_fragment(None),
            );
        } else {
            finding.fix_by_giving_up(function, record.id);
        }
    }
}

fn check_global(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    let expression = node.child(Field::Expr).and_then(Node::as_expression);
    if let (Some(variable), Some(fragment)) = (
        node.child(Field::Var),
        expression.and_then(|it| it.fragment()),
    ) && let Some(size_bits) = misfit(cx, variable, fragment)
    {
        let finding = report.at_node(cx, variable, "");
        finding.place = node.origin().into();
        explain(cx, finding, variable, fragment, size_bits);
    }
}

/// The size of the variable, if the fragment is not a proper part of it.
fn misfit(cx: &Context<'_>, variable: Node<'_>, fragment: Fragment) -> Option<u64> {
    // To LLVM, a pointer without a `size:` is as large as its target.
    let sizeless = || {
        cx.type_of(variable)?
            .base_types()
            .take(64)
            .find_map(|ty| ty.unsigned(Field::Size).filter(|&bits| bits != 0))
    };
    let size_bits = cx.size_bits(variable).or_else(sizeless)?;
    (fragment.end_bits() > size_bits || fragment.size_bits == size_bits).then_some(size_bits)
}

fn explain(
    cx: &Context<'_>,
    finding: &mut Finding,
    variable: Node<'_>,
    fragment: Fragment,
    size_bits: u64,
) {
    let (name, size) = (cx.name(variable.id()), count(size_bits, "bit"));
    finding.focus("DW_OP_LLVM_fragment");
    if fragment.end_bits() > size_bits {
        finding.message = format!(
            "the fragment of {name} ends at bit {}, but the variable has {size}",
            fragment.end_bits()
        );
        finding.help("check the fragment and the `size:` of the type: offsets and sizes count bits, not bytes");
    } else {
        finding.message = format!("the fragment of {name} covers all {size} of it");
        finding.help("leave the fragment out");
    }
}
