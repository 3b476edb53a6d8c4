//! `bad-basic-type`: its page and its check.

use dbgkeep_ir::debug::source::{DebugType, TypeKind};
use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use crate::Rule;
use crate::context::{Context, count};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning(
    "bad-basic-type",
    Check::Node(|kind| kind == NodeKind::BasicType, check),
    PAGE,
);

const PAGE: &str = r#"
A basic type has no encoding, or a size that its encoding cannot have.

The debugger then says that the type is unknown, or reads the wrong number of bytes. `size:` counts bits, not bytes.
An integer without a size is how Rust and Zig describe an empty type. It is reported where a variable has a value or a slot, by `type-contradicts-storage`.

```diff
-!4 = !DIBasicType(name: "int", size: 32)
+!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
```
"#;

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    let Some(TypeKind::Basic(encoding)) = DebugType::new(node)
        .filter(|_| cx.emits_types())
        .map(DebugType::kind)
    else {
        return;
    };
    let bits = node.unsigned(Field::Size).unwrap_or(0);
    let is_float = |bits| matches!(bits, 8 | 16 | 32 | 64 | 80 | 96 | 128);
    let has_bad_size = match encoding {
        // `unknown-name` reports an encoding that LLVM does not know.
        None if bits != 0 && !matches!(node.field(Field::Encoding), Operand::Unknown(_)) => {
            report
                .at_node(cx, node, format!("{} has no `encoding:`", cx.subject(node)))
                .effect("the debugger says that a value of this type has an unknown type")
                .help("add `encoding:` with `DW_ATE_signed`, `DW_ATE_unsigned`, `DW_ATE_float` or `DW_ATE_boolean`");
            return;
        }
        Some(dw::DW_ATE_float) => !is_float(bits),
        Some(dw::DW_ATE_complex_float) => {
            !bits.is_multiple_of(2) || bits < 32 || !is_float(bits / 2)
        }
        // LLVM describes the slots of a coroutine's frame by their exact width.
        Some(dw::DW_ATE_signed) => matches!(bits, 2 | 4) && !node.has_flag(dw::DIFlagArtificial),
        _ => false,
    };
    if has_bad_size {
        report
            .at_field(
                cx,
                node,
                Field::Size,
                format!(
                    "{} has {}, which no number of its encoding has",
                    cx.subject(node),
                    count(bits, "bit")
                ),
            )
            .effect("the debugger shows 0, garbage or an error for a value of this type")
            .help("set `size:` to the size in bits, not in bytes");
    }
}
