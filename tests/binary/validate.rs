//! What `validate` reports, and what it must not.

use dbgkeep_testkit::Scratch;
use serde_json::json;

use crate::{
    DBGKEEP, assert_refused, build_pair, confirm_in_gdb, dbgkeep, finding, json, run, scratch_with,
    validate, words,
};

const VALIDATE: &str = "validate fast --against slow --format json";

#[test]
fn finds_floats_enums_and_inlined_variables_given_input_and_arguments() {
    let scratch = scratch_with(&["guilty.c"]);
    build_pair(&scratch, "clang-22", "guilty.c");
    let command = format!("{VALIDATE} -- 7");
    let result = json(&scratch.try_run(DBGKEEP, &words(&command), b"30\n"));
    scratch.write("input", "30\n");
    let expectations = [
        ("slot", "pick", 9, "37", "5"),
        ("job.cost", "start", 19, "2.5", "0.10000000000000001"),
        ("job.mode", "start", 19, "IDLE", "BUSY"),
    ];
    for (variable, function, line, shown, expected) in expectations {
        let mut findings = result["wrong"].as_array().unwrap().iter();
        let finding = findings.find(|at| at["variable"] == variable && at["line"] == line);
        let mut finding = finding
            .unwrap_or_else(|| panic!("{variable}: {result:#}"))
            .clone();
        let actual = ["function", "shown", "expected"].map(|key| &finding[key]);
        assert_eq!(actual, [function, shown, expected]);
        assert_eq!(finding["gdb"][1], "run 7");
        finding["gdb"][1] = "run 7 < input".into();
        confirm_in_gdb(&scratch, "fast", &finding);
    }
    // The loop runs a million times.
    assert!(result["matched_stops"].as_u64() < Some(1000), "{result:#}");

    let text = scratch.try_run(
        DBGKEEP,
        &words("validate fast --against slow -- 7"),
        b"30\n",
    );
    for expected in [
        "`slot` shows 37, expected 5",
        "guilty.c:9 in pick",
        "gdb -batch",
        "dbgkeep why",
    ] {
        assert!(text.stdout.contains(expected), "{text:?}");
    }
}

#[test]
fn leaves_out_what_is_no_fault_of_the_debug_info() {
    let scratch = scratch_with(&["innocent.c"]);
    for compiler in ["clang-22", "clang-16 -no-pie", "gcc"] {
        build_pair(&scratch, compiler, "innocent.c");
        for binary in ["fast", "slow"] {
            let command = format!("validate {binary} --against slow --format json");
            let result = json(&dbgkeep(&scratch, &command));
            assert_eq!(
                result["wrong"],
                json!([]),
                "{compiler} {binary}: {result:#}"
            );
            assert_eq!(result["warnings"], json!([]), "{compiler} {binary}");
            assert!(result["compared"].as_u64() > Some(50), "{result:#}");
            for reason in ["uninitialized", "addresses", "unstable"] {
                assert!(result["left_out"][reason].as_u64() > Some(0), "{result:#}");
            }
        }
    }
}

#[test]
fn compares_rust_enums_and_tuples() {
    let scratch = scratch_with(&["shapes.rs"]);
    run(&scratch, "rustc -g shapes.rs -o slow");
    run(&scratch, "rustc -g -O shapes.rs -o fast");
    let result = json(&dbgkeep(&scratch, VALIDATE));
    for finding in result["wrong"].as_array().unwrap() {
        confirm_in_gdb(&scratch, "fast", finding);
    }
    assert!(result["compared"].as_u64() > Some(10), "{result:#}");

    // A build of other constants stands in for one whose debug info is wrong.
    let changed = (scratch.read("shapes.rs").replace("Some(2)", "None"))
        .replace("height: 4", "height: 5")
        .replace("(-1,", "(-2,");
    scratch.write("shapes.rs", changed);
    run(&scratch, "rustc -g shapes.rs -o fast");
    let result = json(&dbgkeep(&scratch, VALIDATE));
    let findings = result["wrong"].as_array().unwrap().iter();
    let found: Vec<_> = (findings.filter(|at| at["line"] == 17))
        .map(|at| ["variable", "shown", "expected"].map(|key| at[key].as_str().unwrap()))
        .collect();
    let expected = [
        ["pair.0", "-2", "-1"],
        ["scale", "None", "Some"],
        ["shape.height", "5", "4"],
        ["size", "15", "12"],
    ];
    assert_eq!(found, expected);
}

/// `DBGKEEP_CSMITH_PROGRAMS=100` makes this the large run.
#[test]
fn gdb_prints_what_is_reported_for_generated_programs() {
    let count = std::env::var("DBGKEEP_CSMITH_PROGRAMS").map_or(1, |text| text.parse().unwrap());
    let mut confirmed = 0;
    for seed in 1..=count {
        let scratch = Scratch::new();
        run(&scratch, &format!("csmith --seed {seed} -o generated.c"));
        build_pair(&scratch, "clang-22 -I/usr/include/csmith", "generated.c");
        let own = dbgkeep(&scratch, "validate slow --against slow --timeout 2");
        assert_eq!(own.code, Some(0), "seed {seed}: {own:?}");
        let result = json(&dbgkeep(&scratch, &format!("{VALIDATE} --timeout 2")));
        for finding in result["wrong"].as_array().unwrap().iter().take(3) {
            confirm_in_gdb(&scratch, "fast", finding);
            confirmed += 1;
        }
    }
    assert!(confirmed > 0);
}

#[test]
fn explains_unsuitable_programs() {
    let scratch = scratch_with(&["kinds.c"]);
    build_pair(&scratch, "clang-22", "kinds.c");
    scratch.write("other.c", "int main(int argc) { return argc - 1; }");
    run(&scratch, "gcc -g other.c -o other");
    run(&scratch, "clang-22 -g -c kinds.c");
    run(&scratch, "clang-22 kinds.c -o plain");
    run(&scratch, "clang-22 -gline-tables-only kinds.c -o lines");
    for (arguments, message) in [
        ("kinds.o --against slow", "cannot be run"),
        ("fast --against plain", "plain: no debug info"),
        ("fast --against lines", "no variables"),
        ("fast --against other", "no line in common"),
    ] {
        assert_refused(
            &dbgkeep(&scratch, &format!("validate {arguments}")),
            message,
        );
    }
    let swapped = dbgkeep(&scratch, "validate slow --against fast");
    assert!(
        swapped.stderr.contains("fast looks optimised"),
        "{swapped:?}"
    );
}

#[test]
fn the_work_grows_linearly_with_the_number_of_variables() {
    let scratch = Scratch::new();
    let samples = |count: usize| {
        for (name, plant) in [("slow", 0), ("fast", 1)] {
            let line = |index| {
                let offset = index + plant * usize::from(index == count / 2);
                format!("long v{index} = seen + {offset};\n")
            };
            let lines: String = (0..count).map(line).collect();
            scratch.write(
                "many.c",
                format!("volatile long seen;\nint main() {{\n{lines}}}"),
            );
            run(&scratch, &format!("clang-22 -g many.c -o {name}"));
        }
        let result = validate(&scratch, "");
        // A variable is seen to be wrong on the next line, however many there are.
        finding(&result, &format!("v{}", count / 2), count as u32 / 2 + 4);
        assert!(result["left_out"]["crowded_stops"].as_u64() > Some(0));
        let counts = [&result["compared"], &result["left_out"]["uninitialized"]];
        counts.iter().map(|it| it.as_u64().unwrap()).sum::<u64>()
    };
    let (few, many) = (samples(250), samples(1000));
    assert!(many < 6 * few, "{few} and {many}");
}
