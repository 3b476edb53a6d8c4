//! `bad-checksum`: its page, its check and its fix.

use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

use crate::context::{Context, count};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule = Rule::error(
    "bad-checksum",
    Check::Node(|kind| kind == NodeKind::File, check),
    PAGE,
)
.with_fix(Safety::Safe);

const PAGE: &str = r#"
A file's checksum is not the right number of hexadecimal digits.

MD5 has 32 digits, SHA-1 has 40 and SHA-256 has 64.

The safe fix removes the checksum. A debugger then cannot tell that the source has changed.

```diff
-!1 = !DIFile(filename: "a.c", directory: ".", checksumkind: CSK_MD5, checksum: "9100ddda")
+!1 = !DIFile(filename: "a.c", directory: ".", checksumkind: CSK_MD5, checksum: "9100ddda7edc698a5dc0b7825316add9")
```
"#;

fn check(cx: &Context<'_>, file: Node<'_>, report: &mut Report) {
    let (kind, digits) = match file.unsigned(Field::ChecksumKind) {
        Some(dw::CSK_MD5) => ("an MD5", 32),
        Some(dw::CSK_SHA1) => ("a SHA-1", 40),
        Some(dw::CSK_SHA256) => ("a SHA-256", 64),
        _ => return,
    };
    let checksum = file.text(Field::Checksum).unwrap_or_default();
    let fault = if checksum.len() != digits {
        format!("has {}", count(checksum.len(), "digit"))
    } else if !checksum.iter().all(u8::is_ascii_hexdigit) {
        "is not hexadecimal".to_owned()
    } else {
        return;
    };
    let id = file.id();
    report
        .at_field(cx, file, Field::Checksum, format!("the checksum of {} {fault}", cx.subject(file)))
        .help(format!("write {kind} sum as {digits} hexadecimal digits, or leave out `checksumkind:` and `checksum:`"))
        .fix_module(Safety::Safe, move |module| {
            module.metadata.set_field(id, Field::ChecksumKind, Operand::Null);
            module.metadata.set_field(id, Field::Checksum, Operand::Null);
        });
}
