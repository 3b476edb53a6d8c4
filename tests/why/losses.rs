//! `losses`.

use crate::{assert_refused, dbgkeep, json, scratch_with};

#[test]
fn saved_results_merge_and_their_examples_suit_why() {
    let scratch = scratch_with(&[
        "tests/programs/reassoc_sum.c",
        "tests/programs/peephole_cmp.c",
    ]);
    let first = json(
        &scratch,
        "losses --save a -- clang-22 -g -O2 -c reassoc_sum.c",
    );
    json(
        &scratch,
        "losses --save b -- clang-22 -g -O2 -c peephole_cmp.c",
    );
    assert_eq!(json(&scratch, "losses --merge a a"), first);
    let merged = json(&scratch, "losses --merge a b");
    let rows = merged["passes"].as_array().unwrap();
    assert!(rows.last().unwrap()["pass"].is_null());
    for pass in ["ReassociatePass", "peephole-opt"] {
        let row = rows
            .iter()
            .find(|row| row["pass"] == pass)
            .unwrap_or_else(|| panic!("{merged:#}"));
        let example = &row["examples"][0];
        let [file, variable] = ["file", "variable"]
            .map(|key| example[key].as_str().unwrap_or_else(|| panic!("{row:#}")));
        let answer = json(
            &scratch,
            &format!(
                "why {file}:{} {variable} -- clang-22 -g -O2 -c {file}",
                example["line"]
            ),
        );
        assert_eq!(answer["variables"][0]["pass"], pass);
    }
    scratch.write("newer", r#"{"version": 2}"#);
    assert_refused(&scratch, "losses --merge newer", "format version 2");
}

#[test]
fn a_project_is_ranked_although_one_file_fails() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c", "tests/programs/isel_sext.c"]);
    let entry = |file| {
        let command = format!("clang-22 -g -O2 -c {file}");
        serde_json::json!({"directory": ".", "file": file, "command": command})
    };
    let entries = ["reassoc_sum.c", "absent.c", "isel_sext.c"].map(entry);
    scratch.write(
        "compile_commands.json",
        serde_json::json!(entries).to_string(),
    );
    let finished = dbgkeep(&scratch, "losses -p .");
    assert!(
        finished.code == Some(2) && finished.stderr.contains("absent.c"),
        "{finished:?}"
    );
    for expected in ["ReassociatePass", "x86-isel", "in 2 files"] {
        assert!(finished.stdout.contains(expected), "{finished:?}");
    }
}

#[test]
fn a_question_is_quoted_for_a_shell() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c"]);
    scratch.write("a$b.c", scratch.read("reassoc_sum.c"));
    let finished = dbgkeep(&scratch, "losses -- clang-22 -g -O2 -c a$b.c");
    assert!(finished.stdout.contains(" 'a$b.c:"), "{finished:?}");
}

#[test]
fn every_uncovered_byte_is_in_some_row() {
    let scratch = scratch_with(&["tests/why/inputs/mixed.c"]);
    scratch.run(
        "clang-22",
        &["-g", "-O2", "-c", "-ffunction-sections", "mixed.c"],
    );
    let coverage = json(&scratch, "coverage mixed.o");
    let ranking = json(&scratch, "losses -- clang-22 -g -O2 -c mixed.c");
    let rows = ranking["passes"]
        .as_array()
        .unwrap()
        .iter()
        .chain([&ranking["unassigned"]]);
    let ranked: u64 = rows.map(|row| row["bytes"].as_u64().unwrap()).sum();
    let [scope, covered] =
        ["scope_bytes", "covered_bytes"].map(|key| coverage[key].as_u64().unwrap());
    assert_eq!(ranked, scope - covered);
}

/// A machine dump gives such a variable's number, as LLVM 16's does for every variable.
#[test]
fn a_parameter_without_a_name_hides_no_pass() {
    let scratch = scratch_with(&["tests/why/inputs/unnamed.cpp"]);
    for clang in ["clang++-16", "clang++-19", "clang++-22"] {
        let ranking = json(
            &scratch,
            &format!("losses -- {clang} -g -O2 -c unnamed.cpp"),
        );
        let rows = &ranking["passes"];
        assert!(
            rows[0]["pass"] == "livedebugvalues" && rows[1]["bytes"] == 0,
            "{ranking:#}"
        );
    }
}

#[test]
fn examples_from_the_users_files_come_before_the_standard_librarys() {
    let scratch = scratch_with(&[]);
    let source = "#include <vector>
        void note(long);
        void collect(std::vector<long> &all) {
          all.insert(all.begin(), 3, 7);
          long last = all.back();
          note(last);
          note(0);
          note(1);
        }";
    scratch.write("collect.cpp", source);
    let ranking = json(&scratch, "losses -- clang++-22 -g -O2 -c collect.cpp");
    let mut rows = ranking["passes"].as_array().unwrap().iter();
    let examples = &rows.find(|row| row["pass"] == "livedebugvalues").unwrap()["examples"];
    let file = |index: usize| examples[index]["file"].as_str().unwrap();
    assert!(file(0).ends_with("collect.cpp"), "{examples:#}");
    assert!(examples[0]["bytes"].as_u64() < examples[2]["bytes"].as_u64());
}

#[test]
fn a_call_that_never_returns_takes_no_function_out_of_a_slice() {
    let scratch = scratch_with(&["tests/why/inputs/fatal.c"]);
    let ranking = json(&scratch, "losses -- clang-22 -g -O2 -c fatal.c");
    let rows = ranking["passes"].as_array().unwrap();
    assert!(rows.iter().any(|row| row["pass"] == "LoopRotatePass"));
    assert_eq!(rows.last().unwrap()["bytes"], 0, "{ranking:#}");
}
