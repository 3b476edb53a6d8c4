//! Programs that do not simply run and exit.

use std::process::{Command, Stdio};

use dbgkeep_testkit::Scratch;

use crate::{DBGKEEP, build_pair, dbgkeep, json, scratch_with, words};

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
        ("fork", "forked"),
        ("thread", "started a thread"),
        ("spin", "timed out"),
    ] {
        let timeout = if behaviour == "spin" { 1 } else { 60 };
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
