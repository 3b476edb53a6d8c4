//! `dbgkeep doctor`, on machines that lack some tools.

use dbgkeep_testkit::Scratch;
use serde_json::{Value, json};

use crate::dbgkeep;

fn survey(scratch: &Scratch) -> Value {
    let mut command = dbgkeep(scratch, "doctor --format json");
    let output = command.env("PATH", scratch.path("bin")).output().unwrap();
    assert_eq!(output.status.code(), Some(0), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn verdict(survey: &Value, name: &str) -> Value {
    let tasks = survey["tasks"].as_array().unwrap();
    let task = tasks.iter().find(|task| task["name"] == name).unwrap();
    json!([task["works"], task["help"]])
}

#[test]
fn a_bare_machine_is_told_what_to_install() {
    let survey = survey(&Scratch::new());
    assert_eq!(survey["tools"], json!([]));
    assert_eq!(verdict(&survey, "text-and-binaries"), json!([true, null]));
    assert_eq!(verdict(&survey, "tracing"), json!([true, null]));
    let help = "install clang 22 (`apt install clang-22`)";
    assert_eq!(verdict(&survey, "c"), json!([false, help]));
}

#[test]
fn tools_must_match_the_compilers_release() {
    let scratch = Scratch::new();
    scratch.script("bin/rustc", "echo rustc; echo LLVM version: 21.1.0");
    scratch.script("bin/clang", "echo clang version 14.0.6");
    for name in ["clang-19", "opt-19", "llc-19", "opt-21", "clang-format"] {
        scratch.script(&format!("bin/{name}"), "");
    }
    let survey = survey(&scratch);
    assert_eq!(survey["tools"].as_array().unwrap().len(), 6, "{survey}");
    assert_eq!(
        survey["tasks"][2]["with"],
        json!([scratch.path("bin/clang-19")])
    );
    let help = "install clang 21 (`apt install clang-21`)";
    assert_eq!(verdict(&survey, "rust-replay"), json!([false, help]));
    let help = "install llvm 21 (`apt install llvm-21`)";
    assert_eq!(verdict(&survey, "reproducer"), json!([true, help]));
}

#[test]
fn the_test_machine_can_do_everything_for_c() {
    let scratch = Scratch::new();
    let text = scratch.run(crate::DBGKEEP, &["doctor"]);
    let line = |start: &str| text.lines().find(|line| line.starts_with(start)).unwrap();
    assert!(line("  yes  why, losses and cc for C").contains("clang-22"));
    assert!(line("  yes  seeing the result").contains("gdb"));
}
