//! `unsplittable-fragment`: its page, its check and its fix.

use std::ops::Range;

use dbgkeep_ir::debug::expression::{CannotSplit, Expression, Fragment, Op};
use dbgkeep_ir::debug::vocabulary::{DW_ATE_complex_float, DW_TAG_pointer_type};
use dbgkeep_ir::{Field, NodeKind, Value};
use hashbrown::HashMap;

use super::declares::is_same_variable;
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
fragment of a struct is not reported, nor is arithmetic where the number's other pieces compute something else.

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
    let is_piece = |it: &&Described<'_>| {
        it.fragment.is_some_and(|fragment| fragment.size_bits > 0) && is_number(function, it)
    };
    let mut pieces: Vec<&Described<'_>> = function.value_records().filter(is_piece).collect();
    pieces.sort_by_key(|it| it.instance());
    for pieces in pieces.chunk_by(|a, b| is_same_variable(a, b)) {
        // For the variable and for each computation, the starts of its first and its last piece.
        let mut starts: HashMap<Option<Expression>, Range<u64>> = HashMap::new();
        for (piece, fragment) in with_fragments(pieces) {
            for key in [None, Some(piece.expression.with_fragment(None))] {
                let range = starts
                    .entry(key)
                    .or_insert(fragment.offset_bits..fragment.offset_bits);
                *range = range.start.min(fragment.offset_bits)..range.end.max(fragment.offset_bits);
            }
        }
        for (piece, fragment) in with_fragments(pieces) {
            // Where the other pieces compute something else, the arithmetic is this piece's own.
            let is_repeated = !starts[&Some(piece.expression.with_fragment(None))].is_empty();
            if is_repeated || starts[&None].is_empty() {
                check_piece(function, piece, fragment, report);
            }
        }
    }
}

fn with_fragments<'a, 'm>(
    pieces: &[&'a Described<'m>],
) -> impl Iterator<Item = (&'a Described<'m>, Fragment)> {
    pieces
        .iter()
        .filter_map(|&piece| Some((piece, piece.fragment?)))
}

fn check_piece(
    function: &Function<'_>,
    piece: &Described<'_>,
    fragment: Fragment,
    report: &mut Report,
) {
    let Err(CannotSplit::PiecesDepend(culprit)) = piece.expression.check_splittable() else {
        return;
    };
    // From a wider operand, a shift takes out the piece.
    let is_wider = |&value: &Value| {
        let layout = function
            .module
            .layout_of(function.body.type_of(function.module, value));
        layout.is_none_or(|layout| layout.size_bits > fragment.size_bits)
    };
    let is_extraction =
        matches!(culprit, Op::Shr | Op::Shra) && piece.record.values().iter().any(is_wider);
    if !piece.expression.is_implicit()
        || !carries(culprit)
        || is_extraction
        || piece.record.is_unavailable(function.module)
    {
        return;
    }
    let (id, name) = (piece.id, function.cx.name(piece.record.variable));
    report
        .at_item(function, id, format!("`{culprit}` is applied to bits {} to {} of {name} on their own", fragment.offset_bits, fragment.end_bits() - 1))
        .focus("!DIExpression")
        .effect(format!("what should carry from one piece to the next is lost, and the debugger shows a wrong value for {name}"))
        .help("describe the whole value in one record, or mark the pieces as unavailable with `poison`")
        .fix_as_unavailable(function, piece);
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

fn is_number(function: &Function<'_>, record: &Described<'_>) -> bool {
    function
        .cx
        .type_of(function.variable(record))
        .is_some_and(|ty| match ty.kind() {
            NodeKind::BasicType => ty.unsigned(Field::Encoding) != Some(DW_ATE_complex_float),
            _ => ty.tag() == Some(DW_TAG_pointer_type),
        })
}
