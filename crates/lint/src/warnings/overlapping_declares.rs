//! `overlapping-declares`: its page, its check and its fix.

use super::declares::{declares_by_variable, is_same_variable};
use super::redeclare::to_value_record;
use super::stale_parameter::Handover;
use crate::context::{Described, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("overlapping-declares", Check::Function(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
Two declares give the same bits of a variable different addresses.

A declare on a fixed stack slot holds in the whole function, so the debugger always reads the first such slot
and never the other place. A front end does this when it reuses one `DILocalVariable` for two variables of the
same name. A variable that really moves needs value records with `DW_OP_deref`.

Where all the places are fixed slots, `--unsafe` takes the variable to move: each declare becomes such a record.

```diff
 define void @f() !dbg !5 {
   %x = alloca i32
   %x2 = alloca i32
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
-    #dbg_declare(ptr %x2, !7, !DIExpression(), !6)
+    #dbg_declare(ptr %x2, !10, !DIExpression(), !6)
   ret void, !dbg !6
 }
 !10 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 3, type: !4)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    if function.declares.len() < 2 {
        return;
    }
    for group in declares_by_variable(function).chunk_by(is_same_variable) {
        if group.len() > 1 && Handover::find(function, group).is_none() {
            check_variable(function, group, report);
        }
    }
}

fn check_variable(function: &Function<'_>, group: &[Described<'_>], report: &mut Report) {
    let bits = |it: &Described<'_>| {
        it.fragment
            .map_or(0..u64::MAX, |it| it.offset_bits..it.end_bits())
    };
    let is_fixed = |it: &Described<'_>| function.is_fixed_slot(it.storage());
    let mut group = group.to_vec();
    group.sort_by_key(|it| (bits(it).start, !is_fixed(it)));
    let can_move = group.iter().all(is_fixed);
    // The first finding's fix changes them all.
    let mut unfixed: Vec<_> = group.iter().map(|it| it.id).collect();
    // Of the declares so far, the one that reaches furthest.
    let mut widest = group[0];
    for declare in &group[1..] {
        if bits(declare).start < bits(&widest).end
            && (is_fixed(&widest) || is_fixed(declare))
            && !agree(function, &widest, declare)
        {
            let name = function.cx.name(declare.record.variable);
            let places = [declare, &widest].map(|it| function.value_name(it.storage()));
            let finding = report
                .at_item(function, declare.id, format!("{name} is declared on {}, but already lives in {}", places[0], places[1]))
                .see(widest.record.origin, "the other declare")
                .effect("the debugger reads only one of the two places, in the whole function")
                .help("give each variable a `DILocalVariable` of its own; for one that moves, use value records with `DW_OP_deref`");
            if can_move {
                let declares = std::mem::take(&mut unfixed);
                finding.fix_body(Safety::Unsafe, function.id, move |editor| {
                    (declares.into_iter()).for_each(|id| to_value_record(editor, id))
                });
            }
        }
        if bits(declare).end > bits(&widest).end {
            widest = *declare;
        }
    }
}

/// Whether both put the variable's first bit in the same place.
fn agree(function: &Function<'_>, a: &Described<'_>, b: &Described<'_>) -> bool {
    let origin = |it: &Described<'_>| {
        let (mut address, rest) = it.place(function);
        let rest = rest.with_fragment(None);
        let skipped_bytes = it
            .fragment
            .filter(|_| rest.is_empty())
            .map_or(0, |it| it.offset_bits / 8);
        address.offset_bytes = address.offset_bytes.wrapping_sub(skipped_bytes as i64);
        (address, rest)
    };
    origin(a) == origin(b)
}
