//! The flags of every command and the keys of its JSON, against the committed listings.

use std::collections::BTreeSet;
use std::fmt::Write;

use dbgkeep_testkit::Scratch;
use serde_json::Value;

use crate::{DBGKEEP, assert_as_listed, commands, copy_in, dbgkeep};

#[test]
fn the_flags_are_as_listed() {
    let scratch = Scratch::new();
    let mut listing = String::new();
    for name in commands(&scratch) {
        let help = scratch.run(DBGKEEP, &[&name, "-h"]);
        let usage = help.lines().find_map(|line| line.strip_prefix("Usage: "));
        writeln!(listing, "{}", usage.unwrap()).unwrap();
        let flags: BTreeSet<&str> = (help.lines())
            .filter(|line| line.starts_with("  -") || line.starts_with("      --"))
            .filter_map(|line| line.trim_start().split("  ").next())
            .collect();
        for flag in flags {
            writeln!(listing, "    {flag}").unwrap();
        }
    }
    assert_as_listed("flags.txt", &listing);
}

/// Notes the path and the type of each leaf. A null says only that the key is there.
pub fn add_keys(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(fields) => {
            let add = |(key, field)| add_keys(&format!("{path}.{key}"), field, keys);
            return fields.iter().for_each(add);
        }
        Value::Array(items) => {
            let add = |item| add_keys(&format!("{path}[]"), item, keys);
            items.iter().for_each(add);
            "array"
        }
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    keys.insert(format!("{path}: {kind}"));
}

/// Between them, these runs fill each command's optional parts.
const RUNS: [&str; 15] = [
    "check coroutine.ll",
    "coverage fast --function pick_slot",
    "coverage fast --baseline plain --fail-under 99",
    "diff promoted.ll propagated.ll",
    "diff promoted.ll emptied.ll",
    "doctor",
    "expr LLVM_tag_offset 1 plus_uconst 8 LLVM_fragment 0 32",
    "expr constu 3 mul stack_value",
    "expr stack_value deref",
    "losses -- clang-22 -g -O2 -c lsr_scan.c",
    "rules",
    "validate fast --against plain",
    "why cvp_ring.c:7 slot --run -- clang-22 -g -O2 cvp_ring.c",
    "why inline_entry.c:5 --reproducer case -- clang-22 -g -O2 -c inline_entry.c",
    "why line_sinkcall.c:10 -- clang-22 -g -O2 -c line_sinkcall.c",
];

#[test]
fn the_json_keys_are_as_listed() {
    let scratch = Scratch::new();
    copy_in(&scratch, "samples/coroutine.ll");
    for name in ["cvp_ring", "lsr_scan", "inline_entry", "line_sinkcall"] {
        copy_in(&scratch, &format!("tests/programs/{name}.c"));
    }
    for command in [
        "clang-22 -g -O2 cvp_ring.c -o fast",
        "clang-22 -g cvp_ring.c -o plain",
        "clang-22 -g -O2 -Xclang -disable-llvm-passes -S -emit-llvm cvp_ring.c",
        "opt-22 -S -passes=sroa,instcombine cvp_ring.ll -o promoted.ll",
        "opt-22 -S -O2 promoted.ll -o propagated.ll",
        "llvm-extract-22 -S --func=main promoted.ll -o emptied.ll",
    ] {
        let words: Vec<_> = command.split(' ').collect();
        scratch.run(words[0], &words[1..]);
    }
    let mut keys = BTreeSet::new();
    for run in RUNS {
        let (name, rest) = run.split_once(' ').unwrap_or((run, ""));
        let mut command = dbgkeep(&scratch, &format!("{name} --format json {rest}"));
        let output = command.output().unwrap();
        let json = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        add_keys(&format!("{name} "), &json, &mut keys);
    }
    // Whether there is advice depends on the machine.
    keys.remove("doctor .tasks[].help: string");
    let listing: String = keys.iter().map(|key| format!("{key}\n")).collect();
    assert_as_listed("json.txt", &listing);
}
