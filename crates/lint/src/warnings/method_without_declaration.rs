//! `method-without-declaration`: its page, its check and its fix.

use dbgkeep_ir::debug::vocabulary::{DIFlagAllCallsDescribed, DISPFlagDefinition};
use dbgkeep_ir::{Field, MdId, Module, Node, NodeKind, Operand, Uniquing};

use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule = Rule::warning(
    "method-without-declaration",
    Check::Node(|kind| kind == NodeKind::Subprogram, check),
    PAGE,
)
.with_fix(Safety::Safe);

const PAGE: &str = r#"
A subprogram is defined inside a type that has an `identifier:`, but has no `declaration:`.

`llc` and `llvm-as` accept this. `opt` and link-time optimisation merge the types that have one identifier, and then
reject it: they strip all debug info of the module.

The safe fix adds a declaration with the definition's name and type.

```diff
-!5 = distinct !DISubprogram(name: "f", scope: !10, file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
+!5 = distinct !DISubprogram(name: "f", scope: !10, file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0, declaration: !11)
 !10 = !DICompositeType(tag: DW_TAG_structure_type, name: "S", file: !1, size: 8, identifier: "S")
+!11 = !DISubprogram(name: "f", scope: !10, file: !1, line: 1, type: !3, spFlags: 0)
```
"#;

fn check(cx: &Context<'_>, subprogram: Node<'_>, report: &mut Report) {
    let is_shared_type = |ty: &Node<'_>| {
        ty.kind() == NodeKind::CompositeType
            && ty.text(Field::Identifier).is_some_and(|it| !it.is_empty())
    };
    let Some(ty) = subprogram.scope().filter(is_shared_type) else {
        return;
    };
    if !subprogram.is_definition() || subprogram.field(Field::Declaration) != Operand::Null {
        return;
    }
    let id = subprogram.id();
    report
        .at_field(cx, subprogram, Field::Scope, format!("{} is defined in {}, but has no `declaration:`", cx.subject(subprogram), cx.subject(ty)))
        .effect("`opt` and link-time optimisation strip all debug info of this module")
        .help("add a `DISubprogram` that is not a definition to the type, and name it in `declaration:`")
        .fix_module(Safety::Safe, move |module| declare(module, id));
}

fn declare(module: &mut Module, definition: MdId) {
    let node = module.node(definition);
    let without = |field, bits: u64| {
        node.unsigned(field)
            .map_or(Operand::Null, |flags| (flags & !bits).into())
    };
    let spelling = match without(Field::SpFlags, DISPFlagDefinition) {
        Operand::Null => (Field::IsDefinition, false.into()),
        flags => (Field::SpFlags, flags),
    };
    let flags = (Field::Flags, without(Field::Flags, DIFlagAllCallsDescribed));
    let removed = [Field::Unit, Field::RetainedNodes, Field::KeyInstructions]
        .map(|field| (field, Operand::Null));
    let fields = [&[spelling, flags][..], &removed].concat();
    let declaration = module
        .metadata
        .copy_with_fields(definition, Uniquing::Uniqued, &fields);
    module
        .metadata
        .set_field(definition, Field::Declaration, declaration);
}
