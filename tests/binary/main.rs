//! `coverage`, `validate` and the libraries under them, against LLVM's tools and gdb.

mod cases;
mod coverage;
mod debugger;
mod processes;
mod validate;

use dbgkeep_testkit::{Finished, Scratch};
use serde_json::Value;

const DBGKEEP: &str = env!("CARGO_BIN_EXE_dbgkeep");

/// A scratch folder that holds some of the files in `inputs`.
fn scratch_with(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for name in names {
        let path = format!("{}/tests/binary/inputs/{name}", env!("CARGO_MANIFEST_DIR"));
        scratch.write(name, std::fs::read(path).unwrap());
    }
    scratch
}

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

#[track_caller]
fn run(scratch: &Scratch, command: &str) -> String {
    let words = words(command);
    scratch.run(words[0], &words[1..])
}

fn dbgkeep(scratch: &Scratch, arguments: &str) -> Finished {
    scratch.try_run(DBGKEEP, &words(arguments), b"")
}

#[track_caller]
fn json(finished: &Finished) -> Value {
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
}

#[track_caller]
fn assert_refused(finished: &Finished, message: &str) {
    assert_eq!(finished.code, Some(2), "{finished:?}");
    assert!(finished.stderr.contains(message), "{finished:?}");
}

/// Builds `fast` and `slow` from one source file.
fn build_pair(scratch: &Scratch, compiler: &str, source: &str) {
    run(scratch, &format!("{compiler} -g -w -O2 {source} -o fast"));
    run(scratch, &format!("{compiler} -g -w -O0 {source} -o slow"));
}

/// Runs a finding's gdb commands, which must end with the value that it reports.
#[track_caller]
fn confirm_in_gdb(scratch: &Scratch, program: &str, finding: &Value) {
    let commands = finding["gdb"].as_array().unwrap().iter();
    let commands: Vec<&str> = commands.map(|command| command.as_str().unwrap()).collect();
    let output = scratch.gdb(program, &commands);
    let shown = finding["shown"].as_str().unwrap();
    let is_shown = |line: &str| match shown.split_once(" line ") {
        Some((function, number)) => {
            line.starts_with('#')
                && line.contains(function)
                && line.ends_with(&format!(":{number}"))
        }
        None => {
            line == shown
                || line
                    .strip_prefix("$1 = ")
                    .is_some_and(|value| value == shown)
        }
    };
    assert!(output.lines().any(is_shown), "{finding:#}\n{output}");
}
