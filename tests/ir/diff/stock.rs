//! LLVM's own passes, where a change looks like a fault and is none.

use dbgkeep_testkit::{Scratch, repository_path};

use super::{changes, report};
use crate::dbgkeep;

/// Writes `a.ll`, which is what clang hands to its passes.
pub(super) fn front_end(scratch: &Scratch, source: &str, flags: &[&str]) {
    let source = repository_path(source);
    let own = "-g -O2 -Xclang -disable-llvm-passes -S -emit-llvm -o a.ll".split(' ');
    let arguments = own.chain(source.to_str()).chain(flags.iter().copied());
    scratch.run("clang-22", &Vec::from_iter(arguments));
}

fn changes_by(name: &str, earlier: &str, pass: &str) -> Vec<String> {
    let scratch = Scratch::new();
    front_end(&scratch, &format!("tests/ir/diff/inputs/{name}.c"), &[]);
    let after = |passes: String| scratch.run("opt-22", &["-S", &passes, "a.ll"]);
    let before = after(format!("-passes={earlier}"));
    let after = after(format!("-passes={earlier},{pass}"));
    assert_ne!(before, after);
    changes(&report(&scratch, &before, &after))
}

#[test]
fn a_loop_for_a_tail_call_stands_for_the_innermost_frame() {
    let changes = changes_by("tailcall", "sroa,simplifycfg", "tailcallelim");
    assert!(!changes.concat().contains("wrong"), "{changes:?}");
}

#[test]
fn a_phi_at_a_loops_exit_loses_nothing() {
    let earlier = "sroa,loop(loop-rotate),instcombine<no-verify-fixpoint>";
    assert_eq!(changes_by("lcssa", earlier, "lcssa"), [""; 0]);
}

#[test]
fn a_function_that_the_inliner_emptied_is_deleted() {
    let scratch = Scratch::new();
    front_end(&scratch, "tests/ir/diff/inputs/inlined.c", &[]);
    let finished = dbgkeep(&scratch, &["diff", "--", "opt-22", "-O2", "a.ll"]);
    assert_eq!(finished.code, Some(0), "{finished:?}");
}

#[test]
fn a_tag_offset_that_is_lost_or_changed_is_found_by_diff_and_by_check() {
    let scratch = Scratch::new();
    let flags = ["--target=aarch64-linux-gnu", "-fsanitize=hwaddress"];
    front_end(&scratch, "tests/ir/diff/inputs/tagged.c", &flags);
    let tagged = scratch.run("opt-22", &["-S", "-passes=hwasan", "a.ll"]);
    let own = "DW_OP_LLVM_tag_offset, 128";
    for (new, expected) in [
        (own, &[][..]),
        ("", &["tag y 2"]),
        ("DW_OP_LLVM_tag_offset, 64", &["tag y 2"]),
    ] {
        let report = report(&scratch, &tagged, &tagged.replace(own, new));
        assert_eq!(changes(&report), expected);
        let found = dbgkeep(&scratch, &["check", "after.ll"]).stdout;
        assert_eq!(
            found.matches("[wrong-tag-offset]").count(),
            expected.len(),
            "{found}"
        );
    }
}
