//! `missing-field`: its page, its check and its fix.

use dbgkeep_ir::debug::vocabulary::DW_TAG_array_type;
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use super::common::{has, has_fields};
use crate::context::Context;
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("missing-field", Check::Node(has_fields, check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A node lacks a field that LLVM needs.

For instance, a subprogram definition needs a `unit:`, a subprogram with a `line:` needs a `file:`,
a local variable needs a `scope:`, and an array type needs a `baseType:`.

Where the module has one compile unit, the safe fix gives it to a subprogram that has none.

```diff
-!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition)
+!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
```
"#;

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    use {Field as F, NodeKind as K};
    let mut need = |field: Field, content: &str| {
        let is_absent = match node.field(field) {
            Operand::Text(text) => {
                matches!(field, F::Name | F::Filename) && cx.module.text(text).is_empty()
            }
            Operand::Unsigned(0) => field == F::Line,
            operand => operand == Operand::Null,
        };
        if is_absent {
            report_missing(cx, node, field, content, report);
        }
    };
    let is_set = |field| node.unsigned(field).is_some_and(|number| number != 0);
    match node.kind() {
        K::CompileUnit => {
            need(F::File, "the `DIFile` of the main source file");
            if !has(node, F::SourceLanguageName) {
                need(F::Language, "the source language, such as `DW_LANG_C11`");
            }
            check_file_name(cx, node, report);
        }
        K::Subprogram => {
            if node.is_definition() {
                need(F::Unit, "its `DICompileUnit`, which every definition names");
            }
            if is_set(F::Line) {
                need(F::File, "the `DIFile` that its `line:` counts in");
            }
        }
        K::LocalVariable | K::Label | K::LexicalBlock | K::LexicalBlockFile => {
            need(F::Scope, "the subprogram or lexical block that it lies in");
            if node.kind() == K::LexicalBlock && is_set(F::Column) {
                need(F::Line, "the line that its `column:` counts in");
            }
        }
        K::GlobalVariable => {
            if node.is_definition() {
                need(F::Type, "its type");
            }
            if has(node, F::Name) {
                need(F::Name, "a name that is not empty, or leave the field out");
            }
        }
        K::GlobalVariableExpression => need(F::Var, "a `DIGlobalVariable`"),
        K::CompositeType if node.tag() == Some(DW_TAG_array_type) => {
            need(F::BaseType, "the type of the array's elements")
        }
        K::GenericSubrange => {
            need(F::LowerBound, "the first index");
            need(F::Stride, "the distance between two elements");
        }
        K::Macro | K::Module => need(F::Name, "a name that is not empty"),
        _ => {}
    }
}

fn report_missing(
    cx: &Context<'_>,
    node: Node<'_>,
    field: Field,
    content: &str,
    report: &mut Report,
) {
    let name = field.keyword();
    let finding = report.at_node(cx, node, format!("{} has no `{name}:`", cx.subject(node)));
    finding.help(format!("add `{name}:` with {content}"));
    if let (Field::Unit, &[unit]) = (field, &cx.reach.compile_units[..]) {
        let id = node.id();
        finding.fix_module(Safety::Safe, move |module| {
            module.metadata.set_field(id, field, unit)
        });
    }
}

/// Other files may be nameless.
fn check_file_name(cx: &Context<'_>, unit: Node<'_>, report: &mut Report) {
    let file = unit
        .child(Field::File)
        .filter(|file| file.kind() == NodeKind::File);
    if let Some(file) = file
        && (!has(file, Field::Filename) || file.text(Field::Filename) == Some(b""))
    {
        report
            .at_field(
                cx,
                file,
                Field::Filename,
                format!("the file of {} has an empty name", cx.subject(unit)),
            )
            .help("give it the name of the main source file, or a stand-in such as \"<stdin>\"");
    }
}
