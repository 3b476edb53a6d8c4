//! Inputs on which a walk that is recursive or quadratic would not finish.

use std::fmt::Write;

use dbgkeep_lint::{EXAMPLE_PRELUDE, Safety};

use crate::{check, fix, summaries};

const DEPTH: usize = 20_000;

/// The prelude with a function of `DEPTH` copies of `code`, and `DEPTH` copies of `nodes`.
/// In both, `N` is the copy's number and `M` the one before.
fn repeated(code: &str, nodes: &str, first_nodes: &str) -> String {
    let copies = |text: &str| {
        (101..101 + DEPTH).fold(String::new(), |mut all, number| {
            let copy = text
                .replace("{N}", &number.to_string())
                .replace("{M}", &(number - 1).to_string());
            writeln!(all, "{copy}").unwrap();
            all
        })
    };
    let shared = &EXAMPLE_PRELUDE[EXAMPLE_PRELUDE.find("declare void").unwrap()..];
    format!(
        "define void @f(ptr %p) !dbg !5 {{\n{}ret void, !dbg !6\n}}\n{shared}{first_nodes}\n{}",
        copies(code),
        copies(nodes)
    )
}

#[test]
fn deep_scopes_inlining_and_typedefs() {
    let ir = repeated(
        "#dbg_value(ptr %p, !4{N}000, !DIExpression(), !2{N}000)\ncall void @use(), !dbg !2{N}000",
        "!{N} = distinct !DILexicalBlock(scope: !{M})\n\
         !2{N}000 = !DILocation(line: 1, scope: !{N}, inlinedAt: !2{M}000)\n\
         !3{N}000 = !DIDerivedType(tag: DW_TAG_typedef, baseType: !3{M}000)\n\
         !4{N}000 = !DILocalVariable(scope: !{N}, type: !3{N}000)",
        "!100 = distinct !DILexicalBlock(scope: !5)\n!2100000 = !DILocation(line: 1, scope: !5)\n!3100000 = !DIBasicType(name: \"word\", size: 64, encoding: DW_ATE_address)",
    );
    assert_eq!(summaries(&check(&ir)), [""; 0]);
    let ring = ir.replace(
        "!100 = distinct !DILexicalBlock(scope: !5)",
        &format!("!100 = distinct !DILexicalBlock(scope: !{})", 100 + DEPTH),
    );
    assert_eq!(summaries(&check(&ring)), ["scope-cycle"]);
}

#[test]
fn many_declares_in_many_blocks() {
    let ir = repeated(
        "#dbg_declare(ptr %p, !2{N}000, !DIExpression(), !3{N}000)\nbr label %gap{N}\n\
         gap{N}:\ncall void @use(), !dbg !6\nbr label %use{N}\nuse{N}:\ncall void @use(), !dbg !3{N}000",
        "!{N} = distinct !DILexicalBlock(scope: !5)\n!2{N}000 = !DILocalVariable(name: \"v\", scope: !{N}, type: !4)\n!3{N}000 = !DILocation(line: 1, scope: !{N})",
        "",
    );
    assert_eq!(check(&ir).len(), DEPTH);
}

#[test]
fn a_whole_function_in_the_wrong_subprogram() {
    let ir = repeated(
        "call void @use(), !dbg !{N}",
        "!{N} = !DILocation(line: {N}, scope: !8)",
        "",
    );
    assert_eq!(check(&ir).len(), DEPTH);
    assert_eq!(summaries(&check(&fix(&ir, Safety::Unsafe))), [""; 0]);
}
