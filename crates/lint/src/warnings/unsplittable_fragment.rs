//! `unsplittable-fragment`: its page, its check and its fix.

use dbgkeep_ir::debug::expression::{CannotSplit, Fragment, Op};
use dbgkeep_ir::debug::vocabulary::{DW_ATE_complex_float, DW_TAG_pointer_type};
use dbgkeep_ir::{Field, NodeKind};

use crate::context::{Described, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("unsplittable-fragment", Check::Function(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
The pieces of one number each repeat arithmetic that only works on the whole.

Adding, shifting or multiplying each half of a number does not give the halves of the result, because bits carry from one
to the other. LLVM refuses to split an addition or a shift, but splits a multiplication or a division. Arithmetic on a
fragment that is a whole member of a struct is fine, and so is arithmetic that is the piece's own.

`--unsafe` marks the pieces as unavailable.

```diff
 define void @f(i16 %low, i16 %high) !dbg !5 {
-    #dbg_value(i16 %low, !7, !DIExpression(DW_OP_constu, 3, DW_OP_mul, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 16), !6)
-    #dbg_value(i16 %high, !7, !DIExpression(DW_OP_constu, 3, DW_OP_mul, DW_OP_stack_value, DW_OP_LLVM_fragment, 16, 16), !6)
+    #dbg_value(i32 poison, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for record in function.value_records() {
        let Some(fragment) = record.fragment else {
            continue;
        };
        if !record.expression.is_implicit()
            || !cuts_a_number(function, record, fragment)
            || record.record.is_unavailable(function.module)
        {
            continue;
        }
        let Err(CannotSplit::PiecesDepend(culprit)) = record.expression.check_splittable() else {
            continue;
        };
        if !carries(culprit) {
            continue;
        }
        let (id, name) = (record.id, function.cx.name(record.record.variable));
        report
            .at_item(function, id, format!("`{culprit}` is applied to bits {} to {} of {name} on their own", fragment.offset_bits, fragment.end_bits() - 1))
            .focus("!DIExpression")
            .effect(format!("what should carry from one piece to the next is lost, and the debugger shows a wrong value for {name}"))
            .help("describe the whole value in one record, or mark the pieces as unavailable with `poison`")
            .fix_body(Safety::Unsafe, function.id, move |editor| editor.mark_unavailable(id));
    }
}

fn carries(op: Op) -> bool {
    matches!(
        op,
        Op::Plus
            | Op::PlusUconst(_)
            | Op::Minus
            | Op::Neg
            | Op::Mul
            | Op::Div
            | Op::Mod
            | Op::Shl
            | Op::Shr
            | Op::Shra
    )
}

fn cuts_a_number(function: &Function<'_>, record: &Described<'_>, fragment: Fragment) -> bool {
    let is_number = function
        .cx
        .type_of(function.variable(record))
        .is_some_and(|ty| match ty.kind() {
            NodeKind::BasicType => ty.unsigned(Field::Encoding) != Some(DW_ATE_complex_float),
            _ => ty.tag() == Some(DW_TAG_pointer_type),
        });
    is_number && fragment.size_bits > 0
}
