//! `duplicate-argument-number`: its page and its check.

use dbgkeep_ir::{Field, MdId};
use hashbrown::{HashMap, HashSet};

use crate::Rule;
use crate::context::{Function, field_place};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::error("duplicate-argument-number", Check::Function(check), PAGE);

const PAGE: &str = r#"
Two parameters of one function have the same `arg:` number.

Parameters count from 1, and a local variable has no `arg:`.

```diff
 define void @f(i32 %x, i32 %y) !dbg !5 {
     #dbg_value(i32 %x, !7, !DIExpression(), !6)
     #dbg_value(i32 %y, !10, !DIExpression(), !6)
   ret void, !dbg !6
 }
 !7 = !DILocalVariable(name: "x", arg: 1, scope: !5, file: !1, line: 1, type: !4)
-!10 = !DILocalVariable(name: "y", arg: 1, scope: !5, file: !1, line: 1, type: !4)
+!10 = !DILocalVariable(name: "y", arg: 2, scope: !5, file: !1, line: 1, type: !4)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, metadata) = (function.cx, &function.module.metadata);
    if function.subprogram.is_none() {
        return;
    }
    let (mut by_number, mut reported) = (HashMap::<u64, MdId>::new(), HashSet::new());
    for record in function
        .described
        .iter()
        .filter(|it| it.location.inlined_at.is_none())
    {
        let variable = function.variable(record);
        let Some(number) = variable.unsigned(Field::Arg).filter(|&number| number != 0) else {
            continue;
        };
        let first = *by_number.entry(number).or_insert(variable.id());
        if !metadata.are_same(first, variable.id()) && reported.insert(variable.id()) {
            let message = format!(
                "{} and {} are both parameter {number} of {}",
                cx.name(first),
                cx.name(variable.id()),
                function.name()
            );
            report
                .at_item(function, record.id, message)
                .focus(cx.reference(variable.id()))
                .see(field_place(cx.module.node(first), Field::Arg), "the number is taken here")
                .see(field_place(variable, Field::Arg), "and again here")
                .help("number the parameters from 1, and give each one `DILocalVariable`; a local has no `arg:`");
        }
    }
}
