//! `variables-not-emitted`: its page, its check and its fix.

use dbgkeep_ir::debug::vocabulary::DW_LANG_Julia;
use dbgkeep_ir::debug::vocabulary::emission_kind::{FullDebug, NoDebug};
use dbgkeep_ir::{Field, MdId, NodeKind, Origin};
use hashbrown::HashSet;

use crate::context::{Context, is_full};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("variables-not-emitted", Check::Module(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
The module describes variables, but their compile unit's `emissionKind:` tells LLVM not to write any.

Without the field it is `NoDebug`, and the object gets no debug info at all. With `LineTablesOnly` or
`DebugDirectivesOnly`, a record can crash LLVM. Julia's `code_llvm` prints `NoDebug` whatever its compiler uses, so that is not reported.

`--unsafe` makes it `FullDebug`.

```diff
-!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1)
+!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    let is_mute = |&id: &MdId| {
        let unit = cx.module.node(id);
        !is_full(unit) && unit.unsigned(Field::Language) != Some(DW_LANG_Julia)
    };
    let mut mute: HashSet<MdId> =
        (cx.reach.compile_units.iter().copied().filter(is_mute)).collect();
    if mute.is_empty() {
        return;
    }
    for (unit, origin) in described(cx).filter(|(unit, _)| mute.remove(unit)) {
        let node = cx.module.node(unit);
        let effect = match node.unsigned(Field::EmissionKind).unwrap_or(NoDebug) == NoDebug {
            true => "the object gets no debug info, so the debugger has no lines and no variables",
            false => "the debugger has no variables, and LLVM may crash",
        };
        report
            .at_field(
                cx,
                node,
                Field::EmissionKind,
                format!(
                    "{} has variables, but its `emissionKind:` is not `FullDebug`",
                    cx.subject(node)
                ),
            )
            .see(origin, "this describes one")
            .effect(effect)
            .help("set `emissionKind: FullDebug`, or write no variables when they are not wanted")
            .fix_module(Safety::Unsafe, move |module| {
                module
                    .metadata
                    .set_field(unit, Field::EmissionKind, FullDebug)
            });
    }
}

/// Each record and each listed global, with the unit of its variable.
fn described(cx: &Context<'_>) -> impl Iterator<Item = (MdId, Origin)> {
    let module = cx.module;
    let records = (module.definitions()).flat_map(|(_, body)| body.records().map(|id| &body[id]));
    let records = records.filter(|record| cx.is(record.variable, NodeKind::LocalVariable));
    let locals = records.filter_map(|record| {
        let subprogram = module.node(cx.chains.owner(record.variable)?);
        Some((subprogram.field(Field::Unit).as_node()?, record.origin))
    });
    let globals = cx.reach.compile_units.iter().filter_map(|&unit| {
        Some((
            unit,
            module.node(unit).children(Field::Globals).next()?.origin(),
        ))
    });
    locals.chain(globals)
}
