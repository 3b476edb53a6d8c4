//! `declare-in-narrow-scope`: its page, its check and its fix.

use std::cell::LazyCell;

use dbgkeep_ir::debug::vocabulary::DISPFlagOptimized;
use dbgkeep_ir::edit::Position;
use dbgkeep_ir::{BlockId, Field, Location, MdId, Origin, RecordId};

use super::declares::{declares_by_variable, is_same_variable};
use super::redeclare::redeclare;
use super::scope_gaps::{Loss, ScopeGaps, scope_of};
use crate::context::{Described, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Finding, Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("declare-in-narrow-scope", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A declare's location has too narrow a scope to carry the variable to its code.

A declare on a fixed stack slot holds in the whole function. Any other is carried from block to block,
and at -O0 the back end drops it at the first block that has no code in the scope of the declare's
location. gdb and lldb then say that there is no such variable. Clang 16 does this to every local in a
coroutine's ramp function. The rule looks only at functions that are not optimised.

The safe fix gives the declare the location of its storage if that lies directly in the variable's
subprogram, and otherwise line 0 of that subprogram. For an inlined variable even that is too narrow, so the
declare is also repeated where the variable's code begins.

```diff
 define void @f(ptr %frame) !dbg !5 {
-    #dbg_declare(ptr %frame, !7, !DIExpression(), !11)
+    #dbg_declare(ptr %frame, !7, !DIExpression(), !6)
   br label %outside, !dbg !6
 outside:
   call void @use(), !dbg !6
   br label %inside, !dbg !6
 inside:
   call void @use(ptr %frame), !dbg !11
   ret void, !dbg !6
 }
 !7 = !DILocalVariable(name: "x", scope: !10, file: !1, line: 3, type: !4)
 !10 = distinct !DILexicalBlock(scope: !5, file: !1, line: 3)
 !11 = !DILocation(line: 3, scope: !10)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    if function.declares.is_empty() || is_optimised(function) {
        return;
    }
    let needs_carrying = |it: &Described<'_>| {
        !function.is_fixed_slot(it.storage())
            && it.storage().as_constant().is_none()
            && Some(scope_of(function, it.location))
                != function.subprogram.map(|own| (own.id(), None))
    };
    let gaps = LazyCell::new(|| ScopeGaps::new(function));
    let mut declares = declares_by_variable(function);
    declares.sort_by_key(|it| (it.instance(), it.fragment));
    for group in declares.chunk_by(|a, b| is_same_variable(a, b) && a.fragment == b.fragment) {
        let first = &group[0];
        let is_alike = |it: &Described<'_>| {
            it.storage() == first.storage() && it.expression == first.expression
        };
        if group.iter().all(|it| is_alike(it) && needs_carrying(it)) {
            check_variable(function, &gaps, group, report);
        }
    }
}

/// The optimising back end merges blocks first, so the IR does not tell where it will lose a variable.
fn is_optimised(function: &Function<'_>) -> bool {
    let Some(own) = function.subprogram else {
        return true;
    };
    let attributes = function
        .module
        .global(function.id)
        .as_function()
        .map(|it| it.attributes.function);
    let is_marked = own.unsigned(Field::SpFlags).unwrap_or(0) & DISPFlagOptimized != 0
        || own.unsigned(Field::IsOptimized) == Some(1);
    is_marked && !attributes.is_some_and(|set| function.module.has_attribute(set, "optnone"))
}

fn check_variable(
    function: &Function<'_>,
    gaps: &ScopeGaps<'_, '_>,
    group: &[Described<'_>],
    report: &mut Report,
) {
    let (cx, first) = (function.cx, &group[0]);
    let (variable, inlined_at) = (function.variable(first), first.location.inlined_at);
    let (Some(home), Some(subprogram)) = (variable.scope(), cx.chains.owner(variable.id())) else {
        return;
    };
    // A record in the wrong function is an error, which no wider scope mends.
    let chains = &cx.chains;
    if chains.owner(first.location.scope) != Some(subprogram)
        || first.record.location.and_then(|at| chains.owner(at))
            != function.subprogram.map(|own| own.id())
    {
        return;
    }
    let declared: Vec<BlockId> = group.iter().map(|it| function.block_of(it.id)).collect();
    let loss_in = |scope: MdId| gaps.loss(&declared, (home.id(), inlined_at), (scope, inlined_at));
    let Some(loss) = loss_in(first.location.scope) else {
        return;
    };
    let finding = report_loss(function, first, &loss, report);
    let repeat_in = inlined_at
        .and_then(|_| loss_in(subprogram))
        .map_or(Vec::new(), |loss| loss.blocks);
    if !repeat_in.is_empty() {
        finding.help("repeat the declare where the inlined code begins, or put it on an alloca that holds the address");
        if !function.is_used_across_blocks(first.storage()) {
            return;
        }
    }
    widen(function, group, subprogram, repeat_in, finding);
}

fn report_loss<'r>(
    function: &Function<'_>,
    declare: &Described<'_>,
    loss: &Loss,
    report: &'r mut Report,
) -> &'r mut Finding {
    let (name, gap) = (
        function.cx.name(declare.record.variable),
        function.value_name(loss.gap),
    );
    let first_code = function
        .body
        .insts_in(loss.gap)
        .find(|&inst| function.body[inst].location.is_some());
    let finding = report.at_item(
        function,
        declare.id,
        format!("{name} vanishes from the debugger at block {gap}, before its own code"),
    );
    if let Some(location) = declare.record.location {
        finding.focus(function.cx.reference(location));
    }
    finding
        .see(first_code.map_or(Origin::default(), |inst| function.origin(inst)), "this block lies outside the scope of that location")
        .effect(format!("at -O0 the back end drops the declare there, and the debugger says that there is no {name}, or that it is optimised out"))
        .help("give the declare a location in the whole function's scope, such as that of its storage")
}

fn widen(
    function: &Function<'_>,
    group: &[Described<'_>],
    subprogram: MdId,
    repeat_in: Vec<BlockId>,
    finding: &mut Finding,
) {
    let (first, metadata) = (&group[0], &function.module.metadata);
    let mut wide = Location::new(0, 0, subprogram);
    wide.inlined_at = first.location.inlined_at;
    // With a location in another subprogram, or in another inlined copy, the IR would be invalid.
    let is_wide = |&at: &MdId| {
        metadata
            .location(at)
            .is_some_and(|at| scope_of(function, at) == (subprogram, wide.inlined_at))
    };
    let of_storage = first
        .storage()
        .as_inst()
        .and_then(|inst| function.body[inst].location)
        .filter(is_wide);
    let declares: Vec<RecordId> = group.iter().map(|it| it.id).collect();
    finding.fix_body(Safety::Safe, function.id, move |editor| {
        let location =
            of_storage.unwrap_or_else(|| editor.module_mut().metadata.add_location(wide));
        for &id in &declares {
            editor.update_record(id, |record| record.location = Some(location));
        }
        for block in repeat_in {
            redeclare(editor, declares[0], Position::AfterPhis(block));
        }
    });
}
