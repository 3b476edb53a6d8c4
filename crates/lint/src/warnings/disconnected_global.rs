//! `disconnected-global`: its page, its check and its fix.

use dbgkeep_ir::debug::source::DebugVariable;
use dbgkeep_ir::{Attachment, Field, GlobalId, Linkage, MdId, Module, Node, NodeKind, Symbol};
use hashbrown::HashSet;

use crate::context::{Context, is_full};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("disconnected-global", Check::Module(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A global variable is described, but the description is not listed in its compile unit or not attached to the global.

It takes both. LLVM writes only the variables in a unit's `globals:`, and gives an address only to those that a
global names in its `!dbg`.

Where the module has one compile unit, the safe fix lists the variable there. `--unsafe` attaches a listed one to the global of its name.

```diff
 @total = global i32 0, !dbg !10
-!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
+!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug, globals: !{!10})
 !10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
 !11 = distinct !DIGlobalVariable(name: "total", scope: !0, type: !4, isDefinition: true)
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    let module = cx.module;
    if !cx.emits_types() {
        return;
    }
    let listed: HashSet<MdId> = module.global_variables().map(|it| it.node().id()).collect();
    let mut unlisted = Vec::new();
    for (id, global) in module.globals().filter(|&(id, _)| is_defined(module, id)) {
        let pairs = global
            .attachments
            .iter()
            .filter(|it| it.kind == Symbol::DBG);
        unlisted.extend(pairs.filter_map(|attached| {
            let variable = DebugVariable::new(module.node(attached.node).child(Field::Var)?)?;
            (!listed.contains(&variable.node().id())).then_some((id, attached.node, variable))
        }));
    }
    // The first finding's fix lists them all.
    let mut unfixed: Vec<MdId> = unlisted.iter().map(|it| it.1).collect();
    for (id, pair, variable) in unlisted {
        let name = cx.name(variable.node().id());
        let finding = report
            .at_global(
                cx,
                id,
                format!("global variable {name} is in no compile unit's `globals:`"),
            )
            .focus("!dbg")
            .effect(format!(
                "the debugger does not know {name}, or not its type"
            ))
            .help(format!(
                "add `{}` to the `globals:` of the `DICompileUnit`",
                cx.reference(pair)
            ));
        if let &[unit] = &cx.reach.compile_units[..] {
            let pairs = std::mem::take(&mut unfixed);
            finding.fix_module(Safety::Safe, move |module| list(module, unit, pairs));
        }
    }
    let units = cx.reach.compile_units.iter().map(|&unit| module.node(unit));
    for pair in units
        .filter(|&unit| is_full(unit))
        .flat_map(|unit| unit.children(Field::Globals))
    {
        check_attached(cx, pair, report);
    }
}

fn is_defined(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global
        .as_variable()
        .is_some_and(|it| it.initializer.is_some())
        && global.linkage != Some(Linkage::AvailableExternally)
}

fn list(module: &mut Module, unit: MdId, pairs: Vec<MdId>) {
    if !pairs.is_empty() {
        let earlier = module.node(unit).children(Field::Globals).map(Node::id);
        let all: Vec<MdId> = earlier.chain(pairs).collect();
        let all = module.metadata.add_tuple(all);
        module.metadata.set_field(unit, Field::Globals, all);
    }
}

/// A variable without a global may have been optimised away, so a global of its name must be there.
fn check_attached(cx: &Context<'_>, pair: Node<'_>, report: &mut Report) -> Option<()> {
    let (module, variable) = (cx.module, pair.child(Field::Var)?);
    let is_at_top =
        |scope: Node<'_>| matches!(scope.kind(), NodeKind::CompileUnit | NodeKind::File);
    let plain_name = variable
        .name()
        .filter(|_| variable.scope().is_none_or(is_at_top));
    let global = module.find_global(variable.text(Field::LinkageName).or(plain_name)?)?;
    let is_loose = is_defined(module, global)
        && variable.is_definition()
        && pair.child(Field::Expr)?.as_expression()?.is_empty()
        && !(module.variables_in(global)).any(|(other, _)| other.name() == variable.name());
    is_loose.then(|| {
        let (name, node) = (cx.name(variable.id()), pair.id());
        let finding = report
            .at_global(
                cx,
                global,
                format!(
                    "`@{}` has no `!dbg` for global variable {name}",
                    cx.global_name(global)
                ),
            )
            .see(variable.origin(), "this describes it")
            .effect(format!(
                "the debugger says that {name} is optimized out, or reads another global"
            ))
            .help(format!(
                "end the global's line with `, !dbg {}`",
                cx.reference(node)
            ));
        if module.variables_in(global).next().is_none() {
            finding.fix_module(Safety::Unsafe, move |module| {
                let attachment = Attachment {
                    kind: Symbol::DBG,
                    node,
                };
                module.global_mut(global).attachments.push(attachment);
            });
        }
    })
}
