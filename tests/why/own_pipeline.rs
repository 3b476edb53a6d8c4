//! The commands of those who write front ends and passes: `opt`, `llc`, flang, and plugins.

use dbgkeep_testkit::Scratch;
use serde_json::Value;

use crate::{assert_refused, dbgkeep, json, scratch_with};

const FRONT_END: &str = "-g -O2 -Xclang -disable-llvm-passes -S -emit-llvm -o a.ll";

fn shell(scratch: &Scratch, line: &str) -> Option<i32> {
    scratch.try_run("bash", &["-c", line], b"").code
}

fn with_ir(source: &str) -> Scratch {
    let scratch = scratch_with(&[source]);
    assert_eq!(
        shell(&scratch, &format!("clang-22 {FRONT_END} *.c")),
        Some(0)
    );
    scratch
}

fn pass_of(scratch: &Scratch, arguments: &str) -> Value {
    json(scratch, arguments)["variables"][0]["pass"].take()
}

/// Runs the `RUN:` line as lit would. The tool must succeed, and FileCheck must object.
#[track_caller]
pub fn assert_fails_as_a_test(scratch: &Scratch, folder: &str, file: &str) -> String {
    let path = format!("{folder}/{file}");
    let test = scratch.read(&path);
    let run = test.lines().next().unwrap().split_once("RUN: ").unwrap().1;
    let run = run.replace("%s", &path).replace("%S", folder);
    let line = format!(
        "PATH=$(llvm-config-22 --bindir); {run}; exit ${{PIPESTATUS[0]}}${{PIPESTATUS[1]}}"
    );
    assert_eq!(shell(scratch, &line), Some(1), "{test}");
    let private = scratch.path("").canonicalize().unwrap();
    assert!(!test.contains(private.to_str().unwrap()), "{test}");
    test
}

#[test]
fn ir_is_followed_through_opt_and_through_clang() {
    let scratch = with_ir("tests/programs/reassoc_sum.c");
    for command in [
        "opt-22 -O2 a.ll -S -o out.ll",
        "opt-22 -passes=sroa,reassociate a.ll",
        "clang-22 -g -O2 -c a.ll",
    ] {
        let question = format!("why reassoc_sum.c:7 net -- {command}");
        assert_eq!(pass_of(&scratch, &question), "ReassociatePass", "{command}");
        let losses = json(&scratch, &format!("losses -- {command}"));
        assert!(losses.to_string().contains("ReassociatePass"), "{losses:#}");
    }
    assert!(!scratch.path("out.ll").exists());
    let question = "why reassoc_sum.c:7 net --run -- opt-22 -O2 a.ll";
    assert_refused(&scratch, question, "give the IR to clang");
}

#[test]
fn ir_is_followed_through_llc() {
    let scratch = with_ir("tests/programs/isel_sext.c");
    scratch.run("opt-22", &["-O2", "a.ll", "-o", "b.bc"]);
    let question = "why isel_sext.c:9 index -- llc-22 -O2 b.bc";
    assert_eq!(pass_of(&scratch, question), "x86-isel");
    let losses = json(&scratch, "losses -- llc-22 -O2 b.bc");
    assert!(losses.to_string().contains("x86-isel"), "{losses:#}");
}

#[test]
fn flang_works_as_clang_does() {
    let scratch = scratch_with(&["tests/why/inputs/sum.f90"]);
    let command = "flang-22 -g -O2 -c sum.f90";
    let pass = pass_of(&scratch, &format!("why sum.f90:8 net -- {command}"));
    assert!(
        pass.as_str().is_some_and(|it| it.ends_with("Pass")),
        "{pass}"
    );
    let losses = json(&scratch, &format!("losses -- {command}"));
    assert!(losses.to_string().contains("Pass"), "{losses:#}");
}

#[test]
fn a_reproducer_is_a_short_test() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c"]);
    json(
        &scratch,
        "why reassoc_sum.c:7 net --reproducer r -- clang-22 -g -O2 -c reassoc_sum.c",
    );
    let test = assert_fails_as_a_test(&scratch, "r", "before.ll");
    assert!(test.lines().count() < 60, "{test}");
    // A pass that does nothing would pass it.
    let unchanged = "opt-22 -S r/before.ll | FileCheck-22 r/before.ll";
    assert_eq!(shell(&scratch, unchanged), Some(0), "{test}");
}

#[test]
fn a_plugins_passes_are_named_and_reproduced() {
    let scratch = with_ir("tests/why/inputs/planted.c");
    scratch.write("plugin.cpp", include_str!("inputs/plugin.cpp"));
    let build = "clang++-22 -shared -fPIC $(llvm-config-22 --cxxflags) -O0 plugin.cpp -o plugin.so";
    assert_eq!(shell(&scratch, build), Some(0));
    let clang = "clang-22 -g -O2 -fpass-plugin=./plugin.so -c planted.c";
    let opt =
        "opt-22 -load-pass-plugin ./plugin.so -passes=function(sroa,bad-rauw,no-salvage) a.ll";
    for (folder, command) in [("c", clang), ("o", opt)] {
        let question = format!("why planted.c:9 mask --reproducer {folder} -- {command}");
        assert_eq!(pass_of(&scratch, &question), "NoSalvagePass", "{command}");
        let test = assert_fails_as_a_test(&scratch, folder, "before.ll");
        assert!(test.lines().count() < 60, "{test}");
    }
    let answer = dbgkeep(&scratch, &format!("why planted.c:7 -- {clang}")).stdout;
    assert!(
        answer.contains("`sdiv` of this line is still there"),
        "{answer}"
    );
    let changes = dbgkeep(&scratch, &format!("diff -- {opt}")).stdout;
    assert!(
        changes.contains("BadRauwPass    1 wrong value"),
        "{changes}"
    );
}
