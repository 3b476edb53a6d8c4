//! `coverage`, `validate` and the libraries under them, against LLVM's tools and gdb.

mod cases;
mod cores;
mod coverage;
mod debugger;
mod frames;
mod libraries;
mod memory;
mod processes;
mod validate;
mod views;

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

/// The JSON for `fast` against `slow`.
#[track_caller]
fn validate(scratch: &Scratch, options: &str) -> Value {
    let command = format!("validate fast --against slow --format json {options}");
    json(&dbgkeep(scratch, &command))
}

#[track_caller]
fn finding<'a>(result: &'a Value, variable: &str, line: u32) -> &'a Value {
    let mut findings = result["wrong"].as_array().unwrap().iter();
    let found = findings.find(|it| it["variable"] == variable && it["line"] == line);
    found.unwrap_or_else(|| panic!("no `{variable}` on line {line}: {result:#}"))
}

/// The line of a file that ends with a marker.
fn marked_line(scratch: &Scratch, file: &str, marker: &str) -> u32 {
    let source = scratch.read(file);
    source.lines().position(|at| at.ends_with(marker)).unwrap() as u32 + 1
}

fn commands<'a>(finding: &'a Value, debugger: &str) -> Vec<&'a str> {
    let commands = finding[debugger].as_array().unwrap().iter();
    commands.map(|command| command.as_str().unwrap()).collect()
}

/// Runs a finding's gdb commands, which must end with the value that it reports.
#[track_caller]
fn confirm_in_gdb(scratch: &Scratch, program: &str, finding: &Value) {
    let output = scratch.gdb(program, &commands(finding, "gdb"));
    let shown = finding["shown"].as_str().unwrap();
    // gdb changes the environment, and with it the addresses on the stack.
    let is_on_stack = |text: &str| {
        let low_half = |number: i64| (-0x10000..-0x400).contains(&(number as i32));
        text.starts_with("0x7fffff") || text.parse().is_ok_and(low_half)
    };
    let is_value = |value: &str| {
        // gdb puts a pointer's type, and an enum's path, before the value.
        let mut words = value.split([' ', ':']);
        value == shown || words.any(|word| word == shown || is_on_stack(word) && is_on_stack(shown))
    };
    let is_shown = |line: &str| match shown.split_once(" line ") {
        Some((function, number)) => {
            line.starts_with('#')
                && line.contains(function)
                && line.ends_with(&format!(":{number}"))
        }
        None => line == shown || line.strip_prefix("$1 = ").is_some_and(is_value),
    };
    assert!(output.lines().any(is_shown), "{finding:#}\n{output}");
}

#[track_caller]
fn confirm_in_lldb(scratch: &Scratch, program: &str, finding: &Value) {
    let output = scratch.lldb(program, &commands(finding, "lldb"));
    let [variable, shown] = ["variable", "shown"].map(|key| finding[key].as_str().unwrap());
    let ending = format!("{variable} = {shown}");
    assert!(
        output.lines().any(|it| it.ends_with(&ending)),
        "{finding:#}\n{output}"
    );
}
