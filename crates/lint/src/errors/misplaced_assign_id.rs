//! `misplaced-assign-id`: its page, its check and its fix.

use dbgkeep_ir::{InstId, Op, Symbol};

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("misplaced-assign-id", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A `DIAssignID` is on an instruction that assigns nothing, or links two functions.

The id ties an assign record to the alloca, store or memory intrinsic that makes the assignment, within
one function. A copy of a function needs ids of its own.

The safe fix removes the id from an instruction that cannot have one.

```diff
 define void @f(ptr %p) !dbg !5 {
-  %v = load i32, ptr %p, !DIAssignID !10
+  %v = load i32, ptr %p
   ret void, !dbg !6
 }
 !10 = distinct !DIAssignID()
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, body) = (function.cx, function.body);
    let has_id = |&inst: &InstId| body.attachment(inst, Symbol::ASSIGN_ID).is_some();
    for inst in function.annotated.iter().copied().filter(has_id) {
        if can_assign(function, inst) {
            continue;
        }
        let message = format!(
            "this `{}` has a `!DIAssignID`, but assigns no variable",
            body[inst].op.keyword()
        );
        report
            .at_item(function, inst, message)
            .focus("!DIAssignID")
            .help("put a `distinct !DIAssignID()` on allocas, stores and memory intrinsics only")
            .fix_body(Safety::Safe, function.id, move |editor| {
                editor.set_attachment(inst, Symbol::ASSIGN_ID, None)
            });
    }
    for (id, record) in function.records() {
        let Some(assignment) = &record.assignment else {
            continue;
        };
        let assigners = cx
            .assigning_functions
            .get(&assignment.id)
            .into_iter()
            .flatten();
        if let Some(other) = assigners.copied().find(|&other| other != function.id) {
            let message = format!(
                "the assign of {} in {} is linked to an instruction in `@{}`",
                cx.name(record.variable),
                function.name(),
                cx.global_name(other)
            );
            report
                .at_item(function, id, message)
                .focus(cx.reference(assignment.id))
                .help("give each function `DIAssignID`s of its own")
                .fix_by_erasing(function, id);
        }
    }
}

fn can_assign(function: &Function<'_>, inst: InstId) -> bool {
    matches!(function.body[inst].op, Op::Alloca { .. } | Op::Store(_))
        || function
            .body
            .call(function.module, inst)
            .is_some_and(|call| call.name.starts_with(b"llvm."))
}
