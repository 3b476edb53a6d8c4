//! Programs that do not simply run and exit.

use std::process::{Command, Stdio};

use dbgkeep_testkit::Scratch;

use crate::{
    DBGKEEP, build_pair, dbgkeep, finding, json, marked_line, run, scratch_with, validate, words,
};

fn unruly() -> Scratch {
    let scratch = scratch_with(&["unruly.c"]);
    build_pair(&scratch, "clang-22 -pthread", "unruly.c");
    scratch
}

fn is_running(scratch: &Scratch) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut programs = processes.flat_map(|process| process.path().join("exe").read_link());
    programs.any(|program| program.starts_with(scratch.path("")))
}

#[test]
fn a_run_that_is_cut_short_gives_a_partial_result_and_leaves_no_process() {
    let scratch = unruly();
    for (behaviour, message) in [
        ("crash", "SIGSEGV"),
        ("fork", "1 forked child"),
        ("spin", "timed out"),
    ] {
        let timeout = if behaviour == "crash" { 60 } else { 1 };
        let command = format!(
            "validate fast --against slow --timeout {timeout} --format json -- {behaviour}"
        );
        let finished = dbgkeep(&scratch, &command);
        let result = json(&finished);
        assert_eq!(finished.code, Some(0), "{finished:?}");
        assert!(finished.stderr.contains(message), "{finished:?}");
        assert_eq!(result["partial"], true);
        assert!(result["compared"].as_u64() > Some(0), "{result:#}");
        assert!(!is_running(&scratch), "{behaviour}");
    }
}

#[test]
fn input_that_is_never_closed_holds_nothing_up() {
    let scratch = unruly();
    let (reader, _open_writer) = std::io::pipe().unwrap();
    let status = Command::new(DBGKEEP)
        .args(words("validate fast --against slow -- behave"))
        .current_dir(scratch.path(""))
        .stdin(reader)
        .stdout(Stdio::null())
        .status();
    assert!(status.unwrap().success());
}

#[test]
fn says_when_tracing_is_forbidden() {
    // A process can have only one tracer, and gdb gets to the child first.
    let scratch = unruly();
    let commands = [
        "set follow-fork-mode child",
        "run validate fast --against slow -- behave",
    ];
    let mut arguments = words("-q -nx -batch -readnever");
    arguments.extend(commands.iter().flat_map(|command| ["-ex", command]));
    arguments.push(DBGKEEP);
    let finished = scratch.try_run("gdb", &arguments, b"");
    assert!(
        finished.stderr.contains("tracing is forbidden"),
        "{finished:?}"
    );
}

#[test]
fn children_signals_and_traps_work_as_without_a_tracer() {
    let scratch = scratch_with(&["family.c"]);
    run(&scratch, "clang-22 -g -O1 -DPLANT=8 family.c -o fast");
    run(&scratch, "clang-22 -g -O0 -DPLANT=7 family.c -o slow");
    let result = validate(&scratch, "");
    // The last thread starts only if all has gone well, and outlives the first.
    finding(
        &result,
        "planted",
        marked_line(&scratch, "family.c", "LAST"),
    );
    assert_eq!(result["not_followed"][0]["code"], "1 forked child");
    assert_eq!(result["partial"], false);
    assert!(!is_running(&scratch));
}

#[test]
fn a_program_ends_with_its_threads_still_running() {
    let scratch = unruly();
    let result = validate(&scratch, "-- thread");
    assert_eq!(result["warnings"], serde_json::json!([]));
    assert!(!is_running(&scratch));
}

#[test]
fn the_tests_of_a_rust_crate_are_followed_to_their_end() {
    let scratch = Scratch::new();
    let source = "
        fn triple(n: u32) -> u32 {
            let result = n * 3;
            std::hint::black_box(result)
        }
        #[test] fn first() { assert_eq!(triple(1), 3); }
        #[test] #[should_panic] fn second() { assert_eq!(triple(2), 0); }
        #[test] fn third() { triple(3); }";
    scratch.write("lib.rs", source);
    run(&scratch, "rustc -g --test lib.rs -o slow");
    scratch.write("lib.rs", source.replace("triple(3)", "triple(4)"));
    run(&scratch, "rustc -g --test lib.rs -o fast");
    let result = validate(&scratch, "");
    assert_eq!(result["partial"], false, "{result:#}");
    let wrong = finding(&result, "result", 4);
    assert_eq!([&wrong["shown"], &wrong["expected"]], ["12", "9"]);
    assert_eq!(wrong["stops"], 1);
}
