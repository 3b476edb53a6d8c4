//! Input that clang 22's front end would not print.

use dbgkeep_ir::text;
use dbgkeep_passes::Pass;
use dbgkeep_testkit::Scratch;

use crate::build::{back_end, front_end, output_of, run_pass, scratch_with, split, verify};

const VALUES: &str = include_str!("inputs/values.ll");

#[test]
fn ssa_values_and_early_slots_survive_a_suspend() {
    let scratch = Scratch::new();
    let ir = split(&scratch, VALUES, Pass::CoroSplit);
    for level in ["-O0", "-O2"] {
        back_end(&scratch, &ir, &[level], "values");
        assert_eq!(output_of(&scratch, "values", &[]), "103\n123\n143\n");
    }
    assert_eq!(
        run_pass(&ir, Pass::CoroSplit),
        (ir, Vec::new()),
        "a second run changes nothing"
    );
}

#[test]
fn a_coroutine_that_cannot_be_split_is_named_and_left_untouched() {
    let asynchronous = "define void @count(ptr %context) {
          %id = call token @llvm.coro.id.async(i32 16, i32 8, i32 0, ptr null)
          ret void
        }
        declare token @llvm.coro.id.async(i32, i32, i32, ptr)";
    let continued = asynchronous.replace("id.async", "id.retcon");
    let with = |old, new| VALUES.replace(old, new);
    let cases = [
        (asynchronous.to_owned(), "async lowering"),
        (continued, "returned-continuation lowering"),
        (
            with(
                "%early = alloca [2 x i32]",
                "%early = alloca i32, i32 %first",
            ),
            "fixed size",
        ),
        (
            with("%early, i32 1", "%early, i32 %first"),
            "before `llvm.coro.begin`",
        ),
        (
            with(
                "call ptr @llvm.coro.begin(token %id, ptr %memory)",
                "freeze ptr %memory",
            ),
            "exactly one",
        ),
        (
            with("token none, i1 false)", "token none)"),
            "`llvm.coro.suspend`",
        ),
        (
            with("i1 @llvm.coro.end", "i32 @llvm.coro.end"),
            "`llvm.coro.end`",
        ),
        (with("@llvm.coro.free", "@release"), "`llvm.coro.id`"),
    ];
    for (ir, reason) in cases {
        let (output, warnings) = run_pass(&ir, Pass::CoroSplit);
        assert_eq!(
            output.as_bytes(),
            text::write(&text::read(ir.as_bytes()).unwrap())
        );
        assert!(
            matches!(&warnings[..], [only] if only.contains("`@count`") && only.contains(reason)),
            "{reason}: {warnings:?}"
        );
    }
}

/// After inlining there are variables of other functions, and after SROA value records.
#[test]
fn a_coroutine_that_was_optimised_first_stays_valid_and_right() {
    let scratch = scratch_with("programs");
    let ir = front_end(&scratch, "temporaries.cpp", &["-O2", "-g"]);
    back_end(&scratch, &ir, &["-O0"], "stock");
    for passes in [
        "cgscc(inline)",
        "module(declare-to-assign),cgscc(inline),function(sroa,instcombine,simplifycfg)",
    ] {
        let optimised = scratch
            .try_run("opt-22", &["-S", "-passes", passes], ir.as_bytes())
            .stdout;
        assert!(optimised.contains("inlinedAt") && optimised.contains("@llvm.coro.suspend"));
        let (output, warnings) = run_pass(&optimised, Pass::CoroSplit);
        assert_eq!(
            (verify(&scratch, &output), warnings),
            (String::new(), Vec::new())
        );
        back_end(&scratch, &output, &["-O0"], "ours");
        assert_eq!(
            output_of(&scratch, "ours", &[]),
            output_of(&scratch, "stock", &[]),
            "{passes}"
        );
    }
}

#[test]
fn more_suspend_points_than_a_byte_can_count() {
    let scratch = scratch_with("probes");
    let body = "sum++; co_await Pause{};\n".repeat(300);
    let source = format!(
        r#"#include "mini_coro.h"
        Job work(int &sum) {{ {body} }}
        int main() {{
          int sum = 0;
          void *frame = work(sum).frame;
          for (int i = 1; i < 280; i++) __builtin_coro_resume(frame);
          __builtin_coro_destroy(frame);
          __builtin_printf("%d", sum);
        }}"#
    );
    scratch.write("many.cpp", source);
    crate::build::build(&scratch, "many.cpp", Pass::CoroSplit, &["-O0"], "many");
    assert_eq!(output_of(&scratch, "many", &[]), "280");
}

/// LLVM 22 declares an intrinsic by itself.
#[test]
fn intrinsics_need_no_declaration() {
    let scratch = scratch_with("programs");
    let ir = front_end(&scratch, "temporaries.cpp", &["-O2", "-g"]);
    let is_declaration = |line: &&str| line.starts_with("declare") && line.contains("@llvm.");
    let bare: Vec<_> = ir.lines().filter(|line| !is_declaration(line)).collect();
    let output = split(&scratch, &bare.join("\n"), Pass::CoroSplit);
    assert!(output.contains(".resume("));
    assert_eq!(verify(&scratch, &output), "");
}
