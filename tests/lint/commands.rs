//! The three commands as a user runs them.

use dbgkeep_testkit::{Scratch, repository_path};
use serde_json::{Value, json};

use crate::{dbgkeep, input};

fn with_front_end_cases() -> Scratch {
    let scratch = Scratch::new();
    for name in [
        "call_without_loc",
        "extra_deref",
        "good",
        "mismatched_variable",
        "no_version_flag",
        "wrong_subprogram",
    ] {
        scratch.write(
            &format!("cases/{name}.ll"),
            input(&format!("front-end/{name}.ll")),
        );
    }
    scratch
}

fn json_of(scratch: &Scratch, args: &[&str]) -> Value {
    serde_json::from_str(&dbgkeep(scratch, args).stdout).unwrap()
}

#[test]
fn a_folder_of_a_front_ends_mistakes_is_explained() {
    let scratch = with_front_end_cases();
    let finished = dbgkeep(&scratch, &["check", "cases"]);
    assert_eq!(finished.code, Some(1));
    insta::assert_snapshot!(finished.stdout);
    assert_eq!(
        dbgkeep(&scratch, &["check", "cases", "--threads", "1"]).stdout,
        finished.stdout
    );
    assert_eq!(dbgkeep(&scratch, &["check", "cases/good.ll"]).code, Some(0));
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let scratch = Scratch::new();
    let text = input("front-end/extra_deref.ll").replace('\n', "\r");
    scratch.write("a.ll", text);
    let finding = &json_of(&scratch, &["check", "a.ll", "--format", "json"])["findings"][0];
    assert_eq!([&finding["line"], &finding["column"]], [10, 50]);
}

#[test]
fn json_has_the_fixed_keys_whatever_the_line_endings() {
    let scratch = Scratch::new();
    scratch.write(
        "a b.ll",
        format!(
            "\u{feff}{}",
            input("front-end/extra_deref.ll").replace('\n', "\r\n")
        ),
    );
    let finding = &json_of(&scratch, &["check", "a b.ll", "--format", "json"])["findings"][0];
    let expected = json!({
        "rule": "extra-deref", "severity": "warning", "file": "a b.ll", "line": 10, "column": 50,
        "function": "main", "variable": "amount", "fixable": true,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&finding[key], value, "{key}");
    }
    let run = &json_of(&scratch, &["check", "a b.ll", "--format", "sarif"])["runs"][0];
    let result = &run["results"][0];
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "extra-deref"
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({ "artifactLocation": { "uri": "a%20b.ll" }, "region": { "startLine": 10, "endLine": 10, "startColumn": 50, "endColumn": 61 } })
    );
}

#[test]
fn rules_can_be_selected_and_ignored() {
    let scratch = with_front_end_cases();
    let rules = |flags: &[&str]| {
        let report = json_of(
            &scratch,
            &[&["check", "cases", "--format", "json"], flags].concat(),
        );
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["rule"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        rules(&["--select", "bad-version-flag,extra-deref"]),
        "extra-deref bad-version-flag"
    );
    assert_eq!(rules(&["--ignore", "errors"]), "extra-deref");
    assert_eq!(
        rules(&["--select", "warnings", "--ignore", "extra-deref"]),
        ""
    );
    let misspelt = dbgkeep(&scratch, &["check", "cases", "--select", "extra-derefs"]);
    assert_eq!(misspelt.code, Some(2));
    assert!(misspelt.stderr.contains("did you mean `extra-deref`?"));
}

#[test]
fn a_flood_is_summarised_in_text_only() {
    let scratch = Scratch::new();
    let calls = "call i32 @twice(i32 1)\n".repeat(40);
    scratch.write(
        "a.ll",
        input("front-end/good.ll").replace("  ret i32 %z", &format!("{calls}  ret i32 %z")),
    );
    let text = dbgkeep(&scratch, &["check", "a.ll"]).stdout;
    assert_eq!(text.matches("-->").count(), 5);
    assert!(
        text.contains("35 more in a.ll (`@main`)") && text.contains("Found 40 errors"),
        "{text}"
    );
    assert_eq!(
        dbgkeep(&scratch, &["check", "a.ll", "--no-summary"])
            .stdout
            .matches("-->")
            .count(),
        40
    );
    assert_eq!(
        json_of(&scratch, &["check", "a.ll", "--format", "json"])["findings"]
            .as_array()
            .unwrap()
            .len(),
        40
    );
}

#[test]
fn an_unreadable_file_does_not_hide_the_others() {
    let scratch = with_front_end_cases();
    scratch.write("cases/broken.ll", "define void @f( {");
    let finished = dbgkeep(&scratch, &["check", "cases", "absent.ll"]);
    assert_eq!(finished.code, Some(2));
    assert!(finished.stderr.contains("broken.ll:1:") && finished.stderr.contains("absent.ll"));
    assert!(finished.stdout.contains("Found 4 errors and 1 warning"));
}

#[test]
fn a_source_or_a_binary_is_answered_with_how_to_get_ir() {
    let scratch = Scratch::new();
    scratch.write("a.c", "int a;");
    for input in ["a.c", env!("CARGO_BIN_EXE_dbgkeep")] {
        let finished = dbgkeep(&scratch, &["check", input]);
        assert_eq!(finished.code, Some(2));
        assert!(finished.stderr.contains("-emit-llvm"), "{finished:?}");
    }
}

#[test]
fn bitcode_is_checked_but_not_overwritten_with_text() {
    let scratch = with_front_end_cases();
    scratch.run("llvm-as-22", &["cases/extra_deref.ll", "-o", "a.bc"]);
    assert!(
        dbgkeep(&scratch, &["check", "a.bc"])
            .stdout
            .contains("extra-deref")
    );
    assert_eq!(
        dbgkeep(&scratch, &["fix", "a.bc", "--in-place"]).code,
        Some(2)
    );
}

#[test]
fn the_ir_in_a_mir_file_is_checked_in_its_place() {
    let scratch = Scratch::new();
    let ir: String = input("front-end/mismatched_variable.ll")
        .lines()
        .flat_map(|line| ["  ", line, "\n"])
        .collect();
    scratch.write("a.mir", format!("# A comment.\n--- |\n{ir}...\n"));
    let finding = &json_of(&scratch, &["check", "a.mir", "--format", "json"])["findings"][0];
    assert_eq!(finding["rule"], "variable-in-wrong-function");
    assert_eq!(
        (&finding["line"], &finding["column"]),
        (&json!(12), &json!(33))
    );
    assert_eq!(dbgkeep(&scratch, &["fix", "a.mir", "--diff"]).code, Some(2));
}

#[test]
fn a_name_from_the_input_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    scratch.write(
        "a.ll",
        input("front-end/extra_deref.ll").replace("\"amount\"", "\"a\\1B[2J\\07\""),
    );
    let finished = dbgkeep(&scratch, &["check", "a.ll"]);
    assert!(
        finished.stdout.contains("`a\\u{1b}[2J\\u{7}`"),
        "{}",
        finished.stdout
    );
}

#[test]
fn a_source_that_is_a_pipe_is_not_read() {
    let scratch = with_front_end_cases();
    scratch.run("mkfifo", &["cases/toy.src"]);
    let args = [
        "60",
        env!("CARGO_BIN_EXE_dbgkeep"),
        "check",
        "cases/good.ll",
    ];
    assert_eq!(scratch.try_run("timeout", &args, b"").code, Some(0));
}

#[test]
fn the_sample_is_repaired_with_a_short_diff() {
    let scratch = Scratch::new();
    scratch.write(
        "coroutine.ll",
        std::fs::read(repository_path("samples/coroutine.ll")).unwrap(),
    );
    let finished = dbgkeep(&scratch, &["fix", "coroutine.ll", "--diff"]);
    assert_eq!(finished.code, Some(0));
    insta::assert_snapshot!(finished.stdout + &finished.stderr);
}

#[test]
fn in_place_changes_only_what_needs_repair_and_only_once() {
    let scratch = with_front_end_cases();
    let first = dbgkeep(&scratch, &["fix", "cases", "--in-place"]);
    assert_eq!(first.code, Some(0));
    assert!(
        first
            .stderr
            .contains("wrong_subprogram.ll still has 1 fault"),
        "{}",
        first.stderr
    );
    assert_eq!(scratch.read("cases/good.ll"), input("front-end/good.ll"));
    assert_eq!(dbgkeep(&scratch, &["fix", "cases", "--diff"]).stdout, "");
    dbgkeep(&scratch, &["fix", "cases", "--in-place", "--unsafe"]);
    assert_eq!(dbgkeep(&scratch, &["check", "cases"]).code, Some(0));
}

#[test]
fn fix_needs_one_clear_destination() {
    let scratch = with_front_end_cases();
    for args in [
        &["cases/good.ll"][..],
        &["cases", "-o", "a.ll"],
        &["-", "--in-place"],
        &["cases/good.ll", "-o", "-", "--diff"],
    ] {
        assert_eq!(
            dbgkeep(&scratch, &[&["fix"], args].concat()).code,
            Some(2),
            "{args:?}"
        );
    }
    let piped = scratch.try_run(
        env!("CARGO_BIN_EXE_dbgkeep"),
        &["fix", "-", "-o", "-"],
        input("front-end/extra_deref.ll").as_bytes(),
    );
    assert!(
        piped
            .stdout
            .contains("#dbg_declare(ptr %amount, !21, !DIExpression(), !22)")
    );
}

#[test]
fn rules_lists_them_and_shows_a_page() {
    let scratch = Scratch::new();
    let list = dbgkeep(&scratch, &["rules"]).stdout;
    assert!(dbgkeep_lint::rules().all(|rule| list.contains(rule.name())));
    insta::assert_snapshot!(dbgkeep(&scratch, &["rules", "extra-deref"]).stdout);
    assert_eq!(
        json_of(&scratch, &["rules", "gc-tracked-gep", "--format", "json"])["rules"][0]["default"],
        "off"
    );
    assert_eq!(dbgkeep(&scratch, &["rules", "nonesuch"]).code, Some(2));
}
