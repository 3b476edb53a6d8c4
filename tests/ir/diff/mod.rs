//! What `diff` says of edits by hand, of LLVM's passes, and of ours.

mod pipeline;
mod stock;

use dbgkeep_testkit::{Scratch, repository_path};
use serde_json::Value;

use crate::dbgkeep;

const BASE: &str = include_str!("base.ll");

fn report(scratch: &Scratch, before: &str, after: &str) -> Value {
    scratch.write("before.ll", before);
    scratch.write("after.ll", after);
    let finished = dbgkeep(
        scratch,
        &["diff", "before.ll", "after.ll", "--format", "json"],
    );
    let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    assert_eq!(
        finished.code,
        Some(i32::from(report["changes"] != serde_json::json!([])))
    );
    report
}

/// Each change as `kind variable line`.
fn changes(report: &Value) -> Vec<String> {
    let describe = |change: &Value| {
        format!(
            "{} {} {}",
            change["kind"], change["variable"], change["line"]
        )
        .replace('"', "")
    };
    report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

fn edited(edits: &[(&str, &str)]) -> Value {
    let apply = |text: String, &(old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    };
    report(
        &Scratch::new(),
        BASE,
        &edits.iter().fold(BASE.to_owned(), apply),
    )
}

const DEAD_ADD: (&str, &str) = ("  %sum = add i32 %n, 7, !dbg !31\n", "");
const FIRST_RECORD: &str = "i32 %sum, !20, !DIExpression()";

#[test]
fn a_true_salvage_and_deleted_code_are_no_changes() {
    let salvaged = "i32 %n, !20, !DIExpression(DW_OP_plus_uconst, 7, DW_OP_stack_value)";
    let dead_block =
        "    #dbg_value(i32 1, !21, !DIExpression(), !34)\n  call void @note(i32 4), !dbg !34\n";
    let report = edited(&[DEAD_ADD, (FIRST_RECORD, salvaged), (dead_block, "")]);
    assert_eq!(changes(&report), [""; 0]);
    assert_eq!(report["deleted"][0]["variable"], "inner");
    assert_eq!(
        [&report["deleted"][1]["line"], &report["deleted"][2]["line"]],
        [1, 4]
    );
    assert!(report["values_compared"].as_u64().unwrap() > 0);
}

#[test]
fn modules_without_a_common_function_are_an_error() {
    let scratch = Scratch::new();
    scratch.write("before.ll", BASE);
    scratch.write("after.ll", BASE.replace("@scale", "@scale.2"));
    let finished = dbgkeep(&scratch, &["diff", "before.ll", "after.ll"]);
    assert_eq!(finished.code, Some(2));
    assert!(finished.stderr.contains("such as `scale`"), "{finished:?}");
}

#[test]
fn a_false_salvage_is_shown_with_its_input() {
    let report = edited(&[
        DEAD_ADD,
        (
            FIRST_RECORD,
            "i32 %n, !20, !DIExpression(DW_OP_plus_uconst, 8, DW_OP_stack_value)",
        ),
    ]);
    assert_eq!(changes(&report), ["wrong total 2"]);
    let [input, shown, expected] =
        ["input", "shown", "expected"].map(|key| report["changes"][0][key].as_str().unwrap());
    let n: i32 = input
        .strip_prefix("scale(n = ")
        .unwrap()
        .split(',')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!((shown.parse(), expected.parse()), (Ok(n + 8), Ok(n + 7)));
}

#[test]
fn a_wrong_value_between_two_calls_is_found() {
    assert_eq!(
        changes(&edited(&[("i32 %product, !20", "i32 %n, !20")])),
        ["wrong total 6"]
    );
}

#[test]
fn what_the_language_leaves_open_is_no_evidence() {
    let scratch = Scratch::new();
    let declarations = "declare void @llvm.memset.pattern.p0.i16.i64(ptr, i16, i64, i1)
        declare void @llvm.experimental.guard(i1, ...)\n";
    let changes_with = |code: &str| {
        let before = declarations.to_owned() + &BASE.replace("%sum = add i32 %n, 7", code);
        let after = before.replace(FIRST_RECORD, "i32 12345, !20, !DIExpression()");
        changes(&report(&scratch, &before, &after))
    };
    let negated = "%x = sitofp i32 %n to float\n%y = fneg float %x\n%sum = bitcast float %y to i32";
    assert_eq!(changes_with(negated), ["wrong total 2"]);
    for code in [
        &negated.replace("fneg", "fneg nsz"),
        "call void (i1, ...) @llvm.experimental.guard(i1 false)\n%sum = add i32 %n, 7",
        "%p = alloca i64\n\
         call void @llvm.memset.pattern.p0.i16.i64(ptr %p, i16 12345, i64 4, i1 false)\n\
         %sum = load i32, ptr %p",
    ] {
        assert_eq!(changes_with(code), [""; 0], "{code}");
    }
}

#[test]
fn a_declared_value_holds_for_the_whole_function() {
    let record = format!("    #dbg_value({FIRST_RECORD}, !31)\n");
    let later = "    #dbg_value(i32 %product, !20, !DIExpression(), !35)\n";
    let last = "    #dbg_value(i32 %mixed, !20, !DIExpression(), !36)\n";
    let base = BASE.replace(later, "").replace(last, "@LAST");
    let declare = record.replace("dbg_value", "dbg_declare_value");
    let before = base.replace(&record, &declare).replace("@LAST", "");
    let after = base.replace(&record, "").replace("@LAST", &declare);
    assert_eq!(changes(&report(&Scratch::new(), &before, &after)), [""; 0]);
}

#[test]
fn a_deleted_record_leaves_a_stale_value() {
    assert_eq!(
        changes(&edited(&[(
            "    #dbg_value(i32 %mixed, !20, !DIExpression(), !36)\n",
            ""
        )])),
        ["wrong total 7"]
    );
}

#[test]
fn a_variable_is_lost_in_part_or_wholly() {
    let kill = |old| (old, "i32 poison, !20");
    let partly = edited(&[kill("i32 %sum, !20")]);
    let wholly = edited(&[
        kill("i32 %sum, !20"),
        kill("i32 %product, !20"),
        kill("i32 %mixed, !20"),
    ]);
    for (report, extent) in [(partly, "here"), (wholly, "anywhere")] {
        assert_eq!(changes(&report), ["lost total 2"]);
        assert!(
            report["changes"][0]["message"]
                .as_str()
                .unwrap()
                .ends_with(extent)
        );
    }
}

#[test]
fn code_that_stays_without_its_location_loses_a_line() {
    assert_eq!(
        changes(&edited(&[("mul i32 %n, 3, !dbg !35", "mul i32 %n, 3")])),
        ["line null 5"]
    );
}

#[test]
fn a_line_rewritten_in_place_does_not_stand_for_one_that_was_deleted() {
    let salvaged = "i32 %n, !20, !DIExpression(DW_OP_plus_uconst, 7, DW_OP_stack_value)";
    let as_sums = "%twice = add i32 %n, %n, !dbg !35\n  %product = add i32 %twice, %n";
    let report = edited(&[
        DEAD_ADD,
        (FIRST_RECORD, salvaged),
        ("%product = mul i32 %n, 3", as_sums),
    ]);
    assert_eq!(changes(&report), [""; 0]);
}

#[test]
fn inputs_with_undefined_behaviour_accuse_nobody() {
    let guarded = BASE.replace(
        "  ret i32",
        "  %is_five = icmp eq i32 %n, 5\n  call void @llvm.assume(i1 %is_five)\n  ret i32",
    );
    let report = report(
        &Scratch::new(),
        &guarded,
        &guarded.replace("i32 %sum, !20", "i32 12, !20"),
    );
    assert_eq!(changes(&report), [""; 0]);
    assert!(report["values_compared"].as_u64().unwrap() > 0);
}

/// Each step of clang's pipeline that made a value wrong, as `pass variable`.
fn wrong_steps(program: &str) -> Vec<String> {
    let scratch = Scratch::new();
    let source = repository_path("tests/programs").join(program);
    let args = [
        "-g",
        "-O2",
        "-c",
        "-emit-llvm",
        "-mllvm",
        "-print-changed",
        "-mllvm",
        "-print-module-scope",
        source.to_str().unwrap(),
    ];
    let log = scratch.try_run("clang-22", &args, b"").stderr;
    let dumps: Vec<(&str, &str)> = log
        .split("*** IR ")
        .filter_map(|dump| dump.split_once('\n'))
        .filter(|dump| dump.1.contains("define "))
        .collect();
    assert!(dumps.len() > 5);
    let step = |pair: &[(&str, &str)]| {
        let pass = pair[1].0.split(' ').nth(2).unwrap().to_owned();
        let changes = changes(&report(&scratch, pair[0].1, pair[1].1)).into_iter();
        changes.filter_map(move |change| {
            Some(format!(
                "{pass} {}",
                change.strip_prefix("wrong ")?.split(' ').next()?
            ))
        })
    };
    dumps.windows(2).flat_map(step).collect()
}

#[test]
fn of_a_whole_pipeline_only_the_guilty_step_is_wrong() {
    assert_eq!(
        wrong_steps("cvp_ring.c"),
        ["CorrelatedValuePropagationPass slot"]
    );
    assert_eq!(
        wrong_steps("instcombine_pack.c"),
        ["InstCombinePass address"]
    );
    assert_eq!(
        wrong_steps("simplifycfg_branch.c"),
        ["SimplifyCFGPass stage"]
    );
    assert_eq!(wrong_steps("dse_byval.c"), ["DSEPass task"]);
    assert_eq!(wrong_steps("reassoc_sum.c"), [""; 0]);
}

#[test]
fn our_passes_make_nothing_wrong_in_csmith_programs() {
    let programs = std::env::var("DBGKEEP_PROGRAMS").map_or(1, |count| count.parse().unwrap());
    let scratch = Scratch::new();
    let mut compared = 0;
    for seed in 1..=programs {
        scratch.run(
            "csmith",
            &[
                "--seed",
                &seed.to_string(),
                "--max-funcs",
                "3",
                "--max-block-depth",
                "3",
                "-o",
                "p.c",
            ],
        );
        scratch.run(
            "clang-22",
            &[
                "-w",
                "-I/usr/include/csmith",
                "-g",
                "-O1",
                "-Xclang",
                "-disable-llvm-passes",
                "-S",
                "-emit-llvm",
                "p.c",
            ],
        );
        let finished = dbgkeep(
            &scratch,
            &[
                "opt",
                "--check-each",
                "--passes",
                "sroa,dce,merge-code,merge-blocks",
                "p.ll",
                "-o",
                "out.ll",
            ],
        );
        assert_eq!(finished.code, Some(0), "seed {seed}: {}", finished.stderr);
        let totals = finished
            .stderr
            .lines()
            .filter(|line| line.contains(": 0 wrong values"));
        let counts: Vec<usize> = totals
            .map(|line| {
                line.split(['(', ' '])
                    .skip_while(|word| !word.is_empty())
                    .nth(1)
                    .unwrap()
                    .parse()
                    .unwrap()
            })
            .collect();
        assert_eq!(counts.len(), 4);
        compared += counts.iter().sum::<usize>();
    }
    eprintln!("{compared} values compared in {programs} programs");
    assert!(compared > 0);
}
