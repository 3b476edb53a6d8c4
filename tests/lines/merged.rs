//! Calls that stand for several, and functions that were folded.

use dbgkeep_testkit::Scratch;
use serde_json::{Value, json};

use crate::{json, run, scratch_with};

const RUSTC: &str = "rustc -g -Copt-level=2 -Ccodegen-units=1 --edition=2021";

/// The line of each origin, and that of the one which ran.
fn origins(answer: &Value) -> Value {
    let all = answer["line"]["origins"].as_array().unwrap();
    let ran = all
        .iter()
        .find(|it| it["ran"] == true)
        .map(|it| &it["line"]);
    json!([
        Vec::from_iter(all.iter().map(|it| &it["line"])),
        ran,
        answer["line"]["pass"]
    ])
}

/// Builds `program`, with a compilation database beside it.
fn build(scratch: &Scratch, file: &str) {
    let command = format!("clang-22 -g -O2 {file} -o program");
    scratch.write(
        "compile_commands.json",
        json!([{"directory": ".", "file": file, "command": command}]).to_string(),
    );
    run(scratch, &command);
}

/// gdb's numbers for the frames of a function, in the core that it writes.
fn frames_in_core(scratch: &Scratch, program: &str, stop: &str, function: &str) -> Vec<u32> {
    let printed = scratch.gdb(program, &[stop, "run", "generate-core-file core", "bt"]);
    let frames = printed
        .lines()
        .filter(|it| it.starts_with('#') && it.contains(&format!("{function} (")));
    frames.map(|it| it[1..3].trim().parse().unwrap()).collect()
}

#[test]
fn a_merged_call_claims_no_line_and_can_be_stepped_over() {
    let scratch = scratch_with(&["lines/inputs/merged_call_line.c"]);
    run(&scratch, "clang-22 -g -O2 merged_call_line.c -o stock");
    run(
        &scratch,
        "dbgkeep cc --strict clang-22 -g -O2 merged_call_line.c -o repaired",
    );
    let frame = |program| {
        scratch
            .gdb(program, &["run", "bt"])
            .lines()
            .find(|it| it.contains("in pick"))
            .unwrap()
            .to_owned()
    };
    assert!(frame("stock").ends_with("merged_call_line.c:14"));
    assert!(frame("repaired").ends_with(')'), "{}", frame("repaired"));
    let stepped = scratch.gdb(
        "repaired",
        &[
            "break flow",
            "run",
            "finish",
            "set var *(int *)&sink = 0",
            "next",
            "bt",
        ],
    );
    assert!(
        !stepped.contains("no line number") && !stepped.contains(" in pick"),
        "{stepped}"
    );
    let borrowed = |program| {
        json(&scratch, &format!("coverage --lines {program}"))["line_table"]["calls_with_borrowed_line"].clone()
    };
    assert_eq!([borrowed("stock"), borrowed("repaired")], [1, 0]);
}

#[test]
fn each_line_of_a_merged_call_says_so() {
    let scratch = scratch_with(&["lines/inputs/merged_call_line.c"]);
    let ask = |line| {
        json(
            &scratch,
            &format!("why merged_call_line.c:{line} -- clang-22 -g -O2 -c merged_call_line.c"),
        )
    };
    for line in [11, 15] {
        assert_eq!(
            origins(&ask(line)),
            json!([[11, 15], null, "SimplifyCFGPass"])
        );
    }
    assert!(
        ask(14)["notes"]
            .to_string()
            .contains("really on line 11 or 15")
    );
}

#[test]
fn a_core_tells_which_call_ran() {
    let scratch = scratch_with(&["lines/inputs/cases.c"]);
    build(&scratch, "cases.c");
    run(&scratch, "dbgkeep repair program -o repaired");
    for program in ["program", "repaired"] {
        let frames = frames_in_core(&scratch, program, "echo", "step");
        for (frame, line) in frames[1..].iter().zip([19, 11, 15]) {
            let answer = json(
                &scratch,
                &format!("why --binary {program} --core core --frame {frame}"),
            );
            assert_eq!(
                origins(&answer),
                json!([[11, 15, 19], line, "SimplifyCFGPass"]),
                "{answer:#}"
            );
            assert_eq!(answer["line"]["number"], line);
        }
        assert_eq!(frames.len(), 4);
    }
}

#[test]
fn both_debuggers_show_which_call_ran() {
    let scratch = scratch_with(&["lines/inputs/cases.c"]);
    build(&scratch, "cases.c");
    let in_gdb = "-- -nx -batch -ex run -ex bt";
    let in_lldb = "--lldb -- -x -b -O settings~set~target.disable-aslr~false -o run -k bt -o bt";
    for options in [in_gdb, in_lldb] {
        let printed = run(&scratch, &format!("dbgkeep debug program {options}"));
        let frames = printed
            .lines()
            .filter(|it| it.contains("step (") || it.contains("`step("));
        let lines: Vec<_> = frames
            .filter_map(|it| it.rsplit_once("cases.c:"))
            .map(|it| it.1.trim_end_matches(']'))
            .collect();
        assert_eq!(lines[1..4], ["19", "11", "15"], "{printed}");
    }
}

#[test]
fn where_nothing_tells_the_backtrace_names_all() {
    let scratch = scratch_with(&["lines/inputs/merged_call_line.c"]);
    build(&scratch, "merged_call_line.c");
    let printed = run(
        &scratch,
        "dbgkeep debug program -- -nx -batch -ex run -ex bt",
    );
    assert!(
        printed.contains("at merged_call_line.c:11 or 15"),
        "{printed}"
    );
}

#[test]
fn merged_inlined_calls_have_their_origins() {
    let scratch = scratch_with(&["lines/inputs/twin_fail.rs"]);
    let compile = format!("{RUSTC} twin_fail.rs -o program");
    run(&scratch, &compile);
    let frame = frames_in_core(&scratch, "program", "break twin_fail.rs:7", "assemble")[0];
    let answer = json(
        &scratch,
        &format!("why --binary program --core core --frame {frame} -- {compile}"),
    );
    let found = origins(&answer);
    assert!(
        found[0] == json!([14, 16]) && found[1] != 14 && found[2] == "branch-folder",
        "{answer:#}"
    );
    let at_line = json(&scratch, &format!("why twin_fail.rs:16 -- {compile}"));
    assert_eq!(origins(&at_line), json!([[14, 16], null, "branch-folder"]));
}

#[test]
fn a_folded_function_stands_for_each_and_its_caller_tells_which() {
    let scratch = scratch_with(&["programs/rs_mergefn.rs"]);
    let compile = format!("{RUSTC} rs_mergefn.rs -o program");
    run(&scratch, &compile);
    for (skipped, line) in [(0, 14), (1, 9)] {
        let ignore = format!("ignore 1 {skipped}");
        scratch.gdb(
            "program",
            &[
                "break rs_mergefn.rs:5",
                &ignore,
                "run",
                "generate-core-file core",
            ],
        );
        let answer = json(
            &scratch,
            &format!("why --binary program --core core --frame 1 -- {compile}"),
        );
        assert_eq!(
            origins(&answer),
            json!([[9, 14], line, "MergeFunctionsPass"]),
            "{answer:#}"
        );
    }
}

#[test]
fn gdb_takes_no_line_of_another_file_for_a_merged_call() {
    let scratch = scratch_with(&["lines/inputs/many_files.rs"]);
    run(
        &scratch,
        "dbgkeep cc --strict rustc -g -O --edition=2021 many_files.rs",
    );
    let table = run(&scratch, "llvm-dwarfdump-22 --debug-line many_files");
    let rows: Vec<Vec<_>> = table
        .lines()
        .map(|it| it.split_whitespace().collect())
        .collect();
    // A sequence ends, and the next begins, in front of such a call's last byte.
    let is_cut = |pair: &&[Vec<&str>]| {
        pair[0].last() == Some(&"end_sequence")
            && pair[0].get(..2) == pair[1].get(..2)
            && pair[0][1] == "0"
    };
    let cuts = rows.windows(2).filter(is_cut);
    let commands = Vec::from_iter(cuts.map(|it| format!("info line *{}", it[0][0])));
    let printed = scratch.gdb(
        "many_files",
        &Vec::from_iter(commands.iter().map(String::as_str)),
    );
    assert!(!commands.is_empty());
    assert_eq!(
        printed.matches("No line number information").count(),
        commands.len(),
        "{printed}"
    );
}
