//! `declare-in-inner-scope`: its page, its check and its fix.

use dbgkeep_ir::{Location, Node, NodeKind};

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("declare-in-inner-scope", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
The declare of a stack slot has its location in a block that is not the variable's scope or around it.

LLVM puts such a variable into the scope of the declare's location, whatever its own `scope:` says. Outside that
block the debugger does not know it, and a parameter is missing from backtraces.

The safe fix moves the declare's location to the variable's scope.

```diff
 define void @f() !dbg !5 {
   %x = alloca i32
-    #dbg_declare(ptr %x, !7, !DIExpression(), !11)
+    #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   store i32 42, ptr %x, !dbg !11
   ret void, !dbg !6
 }
 !10 = distinct !DILexicalBlock(scope: !5, file: !1, line: 3)
 !11 = !DILocation(line: 3, scope: !10)
```
"#;

/// Scopes that nest deeper are not compared, which keeps the work linear.
const MOST_LEVELS: usize = 64;

fn check(function: &Function<'_>, report: &mut Report) {
    let cx = function.cx;
    for declare in &function.declares {
        let (variable, location) = (function.variable(declare), *declare.location);
        let Some(own) = variable
            .scope()
            .map(Node::id)
            .filter(|&it| it != location.scope)
        else {
            continue;
        };
        let Some(actual) = blocks(function.module.node(location.scope)).next() else {
            continue;
        };
        let is_around = |scope: Node<'_>| scope == actual;
        if actual.kind() == NodeKind::Subprogram
            || cx.chains.owner(own) != cx.chains.owner(actual.id())
            || blocks(variable).any(is_around)
            || !blocks(variable).any(|scope| scope.kind() == NodeKind::Subprogram)
            || !declare
                .record
                .single_value()
                .is_some_and(|it| function.is_fixed_slot(it))
        {
            continue;
        }
        let (id, name) = (declare.id, cx.name(variable.id()));
        report
            .at_item(
                function,
                id,
                format!("{name} is declared with a location in another block than its own"),
            )
            .see(actual.origin(), "the debugger knows it only in this block")
            .effect(format!(
                "elsewhere in its scope, the debugger does not know {name}"
            ))
            .help(format!(
                "give the declare a location with `scope: {}`",
                cx.reference(own)
            ))
            .fix_body(Safety::Safe, function.id, move |editor| {
                let mut moved: Location = location;
                moved.scope = own;
                let moved = editor.module_mut().metadata.add_location(moved);
                editor.update_record(id, |record| record.location = Some(moved));
            });
    }
}

/// The scopes around a node, innermost first. A block-file is no scope of its own.
fn blocks(inner: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let scopes = inner.local_scopes().take(MOST_LEVELS);
    scopes.filter(|scope| scope.kind() != NodeKind::LexicalBlockFile)
}
