//! `bad-version-flag`: its page, its check and its fix.

use dbgkeep_ir::{MdId, Module, Node, Operand, TypeId};

use crate::context::Context;
use crate::context::version::{self, CURRENT, KEY};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("bad-version-flag", Check::Module(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
The module has debug info, but its "Debug Info Version" flag is missing or is not 3.

LLVM strips all debug info from such a module as it reads it, and goes on with only a warning.
The debugger then has no lines and no variables.

The safe fix adds a missing flag. `--unsafe` also changes another version to 3.

```diff
-!llvm.module.flags = !{}
+!llvm.module.flags = !{!2}
 !2 = !{i32 2, !"Debug Info Version", i32 3}
```
"#;

const FLAGS: &str = "llvm.module.flags";

fn check(cx: &Context<'_>, report: &mut Report) {
    let module = cx.module;
    let flag = module
        .named_nodes(FLAGS)
        .map(|id| module.node(id))
        .find(|&flag| is_version_flag(module, flag));
    let version = version::of(module);
    if version == Some(CURRENT) {
        return;
    }
    let Some(origin) = version::first_debug_info(module) else {
        return;
    };
    let effect = "LLVM strips all debug info as it reads the module: \
                  the debugger will have no lines and no variables";
    let Some(flag) = flag else {
        report
            .add(
                origin,
                format!("the module has debug info, but no \"{KEY}\" flag"),
            )
            .effect(effect)
            .help(format!(
                "list `!{{i32 2, !\"{KEY}\", i32 3}}` in `!{FLAGS}`"
            ))
            .fix_module(Safety::Safe, |module| {
                let flag = new_flag(module);
                module.add_named_node(FLAGS, flag);
            });
        return;
    };
    let (old, version) = (
        flag.id(),
        version.map_or("not a number".to_owned(), |it| it.to_string()),
    );
    report
        .at_node(cx, flag, format!("the \"{KEY}\" flag is {version}, and LLVM only reads version 3"))
        .effect(effect)
        .help("make it `i32 3`: it is the version of LLVM's metadata, not of DWARF, which has a \"Dwarf Version\" flag of its own")
        .fix_module(Safety::Unsafe, move |module| replace_flag(module, old));
}

fn is_version_flag(module: &Module, flag: Node<'_>) -> bool {
    matches!(flag.members().nth(1), Some(Operand::Text(key)) if module.text(key) == KEY.as_bytes())
}

fn new_flag(module: &mut Module) -> MdId {
    let warn_on_mismatch = module.integer(TypeId::I32, 2);
    let key = module.add_symbol(KEY.as_bytes());
    let version = module.integer(TypeId::I32, CURRENT as i128);
    let members: [Operand; 3] = [warn_on_mismatch.into(), key.into(), version.into()];
    module.metadata.add_tuple(members)
}

fn replace_flag(module: &mut Module, old: MdId) {
    let new = new_flag(module);
    let listed = module
        .named_metadata
        .iter_mut()
        .flat_map(|list| &mut list.nodes);
    listed
        .filter(|node| **node == old)
        .for_each(|node| *node = new);
}
