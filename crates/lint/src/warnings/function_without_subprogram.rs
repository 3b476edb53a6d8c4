//! `function-without-subprogram`: its page, its check and its fix.

use dbgkeep_ir::{Attachment, Field, NodeKind, Symbol};

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("function-without-subprogram", Check::Function(check), PAGE)
        .with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A function has locations, but no `!dbg` that names its subprogram.

LLVM then writes nothing for the function: the debugger knows neither its lines nor its variables. Code that was
inlined into a function without debug info is not reported.

`--unsafe` attaches the subprogram that the locations lie in.

```diff
-define void @f() {
+define void @f() !dbg !5 {
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, module, id) = (function.cx, function.module, function.id);
    if module.subprogram_of(id).is_some() {
        return;
    }
    let of_records = function
        .described
        .iter()
        .filter_map(|it| it.record.location);
    let mut locations = function.located.iter().map(|it| it.1).chain(of_records);
    let owner = locations.next().and_then(|first| cx.chains.owner(first));
    let Some(subprogram) = owner.filter(|&it| cx.is(it, NodeKind::Subprogram)) else {
        return;
    };
    let (node, symbol) = (module.node(subprogram), module.global_name(id));
    // A front end may mangle a name and give no `linkageName:`.
    let is_its_own = match (node.text(Field::LinkageName), node.name()) {
        (Some(linkage_name), _) => symbol == linkage_name,
        (None, Some(name)) if function.has_attribute("optnone") => {
            memchr::memmem::find(symbol, name).is_some()
        }
        (None, name) => Some(symbol) == name,
    };
    if !is_its_own || cx.function_of(subprogram).is_some() {
        return;
    }
    report
        .at_global(
            cx,
            id,
            format!(
                "{} has locations, but no `!dbg` of its own",
                function.name()
            ),
        )
        .see(node.origin(), "its locations lie in this subprogram")
        .effect("the debugger knows neither the lines nor the variables of this function")
        .help(format!(
            "put `!dbg {}` in front of the function's `{{`",
            cx.reference(subprogram)
        ))
        .fix_module(Safety::Unsafe, move |module| {
            let attachment = Attachment {
                kind: Symbol::DBG,
                node: subprogram,
            };
            module.global_mut(id).attachments.push(attachment);
        });
}
