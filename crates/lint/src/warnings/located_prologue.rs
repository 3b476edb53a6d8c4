//! `located-prologue`: its page, its check and its fix.

use dbgkeep_ir::debug::vocabulary::DIFlagArtificial;
use dbgkeep_ir::{Field, InstId, Op};

use super::prologue::{ArgumentStore, argument_stores};
use crate::context::{Function, lossy};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("located-prologue", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A breakpoint on the function stops before its arguments are in their slots.

LLVM ends the prologue at the first instruction that has a line, and that is where `break f` stops. The stores
that fill the parameters' slots must come before it, so they must have no location. The prologue takes its line from the
subprogram's `scopeLine:`; without one, gdb does not skip it. Either way the debugger shows garbage for the arguments.

The safe fix takes the locations off the stores, where nothing else lies between them, and sets `scopeLine:` to `line:`.

```diff
 define void @f(i32 %a) !dbg !5 {
   %x = alloca i32
-  store i32 %a, ptr %x, !dbg !6
+  store i32 %a, ptr %x
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
 !5 = distinct !DISubprogram(name: "f", file: !1, line: 1, scopeLine: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
 !7 = !DILocalVariable(name: "x", arg: 1, scope: !5, file: !1, line: 1, type: !4)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let mut stores = argument_stores(function);
    stores.retain(|it| it.variable.parameter_number().is_some() && it.variable.name().is_some());
    check_stores(function, &stores, report);
    check_scope_line(function, &stores, report);
}

/// One finding stands for all of a function's parameters.
fn check_stores(
    function: &Function<'_>,
    stores: &[ArgumentStore<'_>],
    report: &mut Report,
) -> Option<()> {
    let (body, last) = (function.body, stores.last()?.store);
    let (late, first_line) = stores.iter().find_map(|it| Some((it, it.first_line?)))?;
    let name = function.cx.name(late.variable.node().id());
    let finding = report
        .at_item(function, late.store, format!("the prologue of {} ends before parameter {name} is stored", function.name()))
        .effect(format!("at a breakpoint on the function, the debugger shows garbage for {name} and for each parameter that is stored later"))
        .help("store all arguments first, and give those stores and what leads to them no `!dbg`");
    finding.variable = late.variable.name().map(lossy);
    if first_line != late.store {
        finding.see(
            function.origin(first_line),
            "it ends here, at the first instruction with a line",
        );
    }
    let insts = body.insts().skip_while(|&inst| inst != first_line);
    let prologue: Vec<InstId> = insts
        .take_while(|&inst| inst != last)
        .chain([last])
        .collect();
    let cannot_fail = |&inst: &InstId| match (body[inst].op, body.operands(inst)) {
        (Op::Store(_), &[_, pointer]) => function.is_fixed_slot(pointer),
        (op, _) => matches!(
            op,
            Op::Alloca { .. }
                | Op::Cast(_)
                | Op::GetElementPtr { .. }
                | Op::InsertValue
                | Op::ExtractValue
        ),
    };
    let keeps_a_line = body
        .insts()
        .skip_while(|&inst| inst != last)
        .skip(1)
        .any(|inst| body[inst].location.is_some());
    (prologue.iter().all(cannot_fail) && keeps_a_line).then(|| {
        finding.fix_body(Safety::Safe, function.id, move |editor| {
            prologue
                .into_iter()
                .for_each(|inst| editor.inst_mut(inst).location = None)
        })
    })
}

fn check_scope_line(function: &Function<'_>, stores: &[ArgumentStore<'_>], report: &mut Report) {
    let cx = function.cx;
    if let Some(subprogram) = function.subprogram.filter(|_| !stores.is_empty())
        && subprogram.unsigned(Field::ScopeLine).unwrap_or(0) == 0
        && let (id, line @ 1..) = (subprogram.id(), u64::from(subprogram.line()))
        && !subprogram.has_flag(DIFlagArtificial)
    {
        report
            .at_node(cx, subprogram, format!("{} has parameters, but no `scopeLine:`", cx.subject(subprogram)))
            .effect("gdb stops at a breakpoint on the function before the arguments are stored, and shows garbage for them")
            .help("add `scopeLine:` with the line on which the function's body starts")
            .fix_module(Safety::Safe, move |module| module.metadata.set_field(id, Field::ScopeLine, line));
    }
}
