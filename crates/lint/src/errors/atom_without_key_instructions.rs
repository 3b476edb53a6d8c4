//! `atom-without-key-instructions`: its page, its check and its fix.

use dbgkeep_ir::{Field, MdId, Module};
use hashbrown::HashSet;

use crate::context::Function;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule = Rule::error(
    "atom-without-key-instructions",
    Check::Function(check),
    PAGE,
)
.with_fix(Safety::Safe);

const PAGE: &str = r#"
A location has an `atomGroup:`, but its subprogram lacks `keyInstructions: true`.

Atom groups choose the instructions at which a debugger steps, and a subprogram must opt in to them.

The safe fix removes the atom, so that stepping is as the subprogram asks.

```diff
 !6 = !DILocation(line: 2, scope: !5, atomGroup: 1, atomRank: 1)
-!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
+!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0, keyInstructions: true)
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let (cx, module) = (function.cx, function.module);
    let (mut known_good, mut reported) = (None, HashSet::new());
    for &(inst, id) in &function.located {
        let location = module.metadata.location(id).filter(|it| it.atom_group != 0);
        let owner = location.and_then(|it| cx.chains.owner(it.scope));
        let Some(subprogram) = owner
            .filter(|_| owner != known_good)
            .map(|id| module.node(id))
        else {
            continue;
        };
        if subprogram.unsigned(Field::KeyInstructions) == Some(1) {
            known_good = owner;
        } else if reported.insert(id) {
            let message = format!(
                "location `{}` has an `atomGroup:`, but {} does not use key instructions",
                cx.reference(id),
                cx.subject(subprogram)
            );
            report
                .at_item(function, inst, message)
                .focus("!dbg")
                .help(format!(
                    "add `keyInstructions: true` to `{}`, or remove `atomGroup:` and `atomRank:`",
                    cx.reference(subprogram.id())
                ))
                .fix_module(Safety::Safe, move |module| remove_atom(module, id));
        }
    }
}

fn remove_atom(module: &mut Module, id: MdId) {
    if let Some(mut location) = module.metadata.location(id).copied() {
        (location.atom_group, location.atom_rank) = (0, 0);
        module.metadata.set_location(id, location);
    }
}
