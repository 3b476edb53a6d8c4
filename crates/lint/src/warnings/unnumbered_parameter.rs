//! `unnumbered-parameter`: its page and its check.

use dbgkeep_ir::debug::vocabulary::DW_LANG_Rust;
use dbgkeep_ir::{Field, Id};

use super::prologue::argument_stores;
use crate::Rule;
use crate::context::{Function, count};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning("unnumbered-parameter", Check::Function(check), PAGE);

const PAGE: &str = r#"
A variable receives an argument in the prologue, but has no `arg:`.

It is then a local variable. Backtraces and `info args` leave it out, and the debugger cannot call the function.
The rule fires where the subprogram's type has more parameters than there are variables with an `arg:`.

```diff
 define void @f(i32 %a) !dbg !5 {
   %x = alloca i32
   store i32 %a, ptr %x
     #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
 !3 = !DISubroutineType(types: !{null, !4})
 !5 = distinct !DISubprogram(name: "f", file: !1, line: 1, scopeLine: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
-!7 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 1, type: !4)
+!7 = !DILocalVariable(name: "x", arg: 1, scope: !5, file: !1, line: 1, type: !4)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, module) = (function.cx, function.module);
    let mut stores = argument_stores(function);
    stores.retain(|it| {
        it.first_line.is_none()
            && it.variable.parameter_number().is_none()
            && !it.variable.is_artificial()
            && it.variable.node().scope() == function.subprogram
    });
    let signature = function
        .subprogram
        .and_then(|it| it.child(Field::Type)?.child(Field::Types));
    let Some(signature) = signature.filter(|_| !stores.is_empty()) else {
        return;
    };
    // rustc leaves the hidden parameter of an `async` block unnumbered on purpose.
    if cx.has_language(DW_LANG_Rust) {
        return;
    }
    let parameters = signature
        .members()
        .skip(1)
        .filter_map(|it| it.as_node())
        .count();
    let own =
        (module.local_variables(function.id)).filter(|it| it.node().scope() == function.subprogram);
    let numbered = own.filter(|it| it.parameter_number().is_some()).count();
    // A closure's captured variable lies in the argument that holds them all, which has another type.
    stores.retain(|it| {
        signature.members().nth(it.argument.index() + 1)
            == Some(it.variable.node().field(Field::Type))
    });
    for store in stores.iter().take(parameters.saturating_sub(numbered)) {
        let (node, name) = (store.variable.node(), cx.name(store.variable.node().id()));
        report
            .at_node(
                cx,
                node,
                format!(
                    "{name} receives an argument, but has no `arg:`; {} has {}",
                    function.name(),
                    count(parameters, "parameter")
                ),
            )
            .see(function.origin(store.store), "this stores the argument")
            .effect(format!(
                "the debugger leaves {name} out of backtraces and of the function's arguments"
            ))
            .help("add `arg:` with the parameter's position, counted from 1");
    }
}
