//! `unknown-name`: its page and its check.

use dbgkeep_ir::{Field, Node, Operand};

use super::common::has_fields;
use crate::Rule;
use crate::context::{Context, lossy};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::error("unknown-name", Check::Node(has_fields, check), PAGE);

const PAGE: &str = r#"
A field holds a `DW_*` name or a flag that LLVM 22 does not know.

LLVM refuses to read the module. A value that has no name can be written as a number.

```diff
-!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_integer)
+!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
```
"#;

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    for (field, operand) in node.fields() {
        let Operand::Unknown(text) = operand else {
            continue;
        };
        // These take numbers of any width.
        if matches!(field, Field::Value | Field::Numerator | Field::Denominator) {
            continue;
        }
        let (text, name) = (lossy(cx.module.text(text)), field.keyword());
        report
            .at_field(
                cx,
                node,
                field,
                format!(
                    "the `{name}:` of {} is `{text}`, which LLVM 22 does not know",
                    cx.subject(node)
                ),
            )
            .effect("LLVM refuses to read the module")
            .help("check the spelling, or write the value as a number");
    }
}
