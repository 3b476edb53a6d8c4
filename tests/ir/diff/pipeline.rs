//! `dbgkeep diff -- opt ...`

use dbgkeep_testkit::Scratch;
use serde_json::Value;

use super::stock::front_end;
use crate::dbgkeep;

fn run(scratch: &Scratch, flags: &str) -> (Option<i32>, Value) {
    let arguments = ["diff", "--format", "json"].into_iter();
    let finished = dbgkeep(scratch, &Vec::from_iter(arguments.chain(flags.split(' '))));
    let report = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    (finished.code, report)
}

/// `pass variable` for each.
fn wrong_values(report: &Value) -> Vec<String> {
    let changes = report["changes"].as_array().unwrap().iter();
    let wrong = changes.filter(|it| it["kind"] == "wrong");
    (wrong.map(|it| format!("{} {}", it["pass"], it["variable"]).replace('"', ""))).collect()
}

#[test]
fn both_schedules_name_the_guilty_pass() {
    let scratch = Scratch::new();
    front_end(&scratch, "tests/programs/cvp_ring.c", &[]);
    let padding = format!(";{}\n", " ".repeat(30_000));
    scratch.write("large.ll", scratch.read("a.ll") + &padding);
    for (flags, schedule) in [
        ("-- opt-22 -O2 a.ll -S -o out.ll", "exact"),
        ("-- opt-22 -passes=default<O2> large.ll", "sweeps"),
        ("--exact -- opt-22 -O2 large.ll", "exact"),
    ] {
        let (code, report) = run(&scratch, flags);
        assert_eq!(
            (code, report["schedule"].as_str()),
            (Some(1), Some(schedule))
        );
        let guilty = ["CorrelatedValuePropagationPass slot"];
        assert_eq!(wrong_values(&report), guilty, "{flags}");
    }
    assert!(!scratch.path("out.ll").exists());
}

#[test]
fn rotation_leaves_a_counter_one_too_high() {
    let scratch = Scratch::new();
    front_end(&scratch, "tests/ir/diff/inputs/rotate.c", &[]);
    let report = run(&scratch, "-- opt-22 -O2 a.ll").1;
    assert_eq!(wrong_values(&report), ["LoopRotatePass i"]);
}

#[test]
fn a_flag_makes_only_wrong_values_fail() {
    let scratch = Scratch::new();
    front_end(&scratch, "tests/ir/diff/inputs/lcssa.c", &[]);
    let (code, report) = run(&scratch, "-- opt-22 -O2 a.ll");
    assert_eq!((code, wrong_values(&report)), (Some(1), Vec::new()));
    assert_eq!(
        run(&scratch, "--fail-on wrong -- opt-22 -O2 a.ll").0,
        Some(0)
    );
}

#[test]
fn what_cannot_be_checked_is_no_success() {
    let scratch = Scratch::new();
    front_end(&scratch, "tests/ir/diff/inputs/lcssa.c", &["-g0"]);
    for (command, reason) in [
        ("opt-22 -O2 a.ll", "debug info"),
        ("opt-22 -passes=no-such-pass a.ll", "no-such-pass"),
        ("opt-22 -O2 missing.ll", "missing.ll"),
        ("clang-22 -c a.ll", "opt"),
    ] {
        let arguments = ["diff", "--"].into_iter().chain(command.split(' '));
        let finished = dbgkeep(&scratch, &Vec::from_iter(arguments));
        assert_eq!(finished.code, Some(2), "{finished:?}");
        assert!(finished.stderr.contains(reason), "{finished:?}");
    }
}
