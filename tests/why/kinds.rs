//! Faults of other kinds than those in `tests/programs`.

use serde_json::Value;

use crate::{dbgkeep, json, scratch_with};

const KINDS: &str = "tests/why/inputs/kinds.c";

#[track_caller]
fn assert_blamed(found: &Value, status: &str, pass: &str) {
    assert!(
        found["status"] == status && found["pass"] == pass,
        "{found:#}"
    );
}

#[test]
fn a_value_that_goes_wrong_in_machine_code_gets_its_pass() {
    let scratch = scratch_with(&[KINDS]);
    // Before LLVM 22, `-opt-bisect-limit` gives the passes' long names.
    for clang in ["clang-19", "clang-22"] {
        let question = format!("why kinds.c:12 half --run -- {clang} -g -O2 kinds.c");
        let half = &json(&scratch, &question)["variables"][0];
        assert_blamed(half, "wrong", "x86-isel");
        assert!(half["shown"] == "9" && half["expected"] == "3", "{half:#}");
    }
}

/// block-placement makes the duplicate, in which InstCombine's record is first seen.
#[test]
fn the_pass_that_duplicates_a_stop_is_not_blamed_for_its_record() {
    let scratch = scratch_with(&[KINDS]);
    let answer = json(
        &scratch,
        "why kinds.c:27 scaled --run -- clang-22 -g -O2 kinds.c",
    );
    assert_blamed(&answer["variables"][0], "wrong", "InstCombinePass");
    assert!(
        answer["notes"].to_string().contains("duplicate"),
        "{answer:#}"
    );
}

/// InstCombine deletes the slot, after MemCpyOpt has sent its writes elsewhere.
#[test]
fn the_pass_that_deletes_an_unused_slot_is_not_blamed() {
    let scratch = scratch_with(&[KINDS]);
    let answer = json(
        &scratch,
        "why kinds.c:42 first -- clang-22 -g -O2 -c kinds.c",
    );
    assert_blamed(&answer["variables"][0], "missing", "MemCpyOptPass");
}

#[test]
fn a_jump_that_keeps_the_line_does_not_hide_a_merged_call() {
    let scratch = scratch_with(&[KINDS]);
    for question in [
        "kinds.c:49 -- clang-22 -g -O2",
        "kinds.c:49 -- clang-16 -g -O2",
    ] {
        let answer = json(&scratch, &format!("why {question} -c kinds.c"));
        assert_blamed(&answer["line"], "lost", "SimplifyCFGPass");
    }
}

#[test]
fn a_variable_is_judged_at_the_first_stop_of_the_line_that_has_it_in_scope() {
    let scratch = scratch_with(&[KINDS]);
    let answer = json(&scratch, "why kinds.c:56 -- clang-22 -g -O2 -c kinds.c");
    let variables = answer["variables"].as_array().unwrap().iter();
    let found: Vec<_> = variables
        .map(|it| format!("{} {}", it["name"], it["status"]))
        .collect();
    assert_eq!(found, [r#""base" "available""#, r#""inner" "unassigned""#]);
}

#[test]
fn a_bare_name_can_be_a_member_of_this() {
    let scratch = scratch_with(&["tests/why/inputs/members.cpp"]);
    let answer = json(
        &scratch,
        "why members.cpp:5 gain -- clang++-22 -g -O2 -c members.cpp",
    );
    assert_eq!(answer["variables"][0]["name"], "this->gain");
    assert_blamed(&answer["variables"][0], "missing", "SROAPass");
}

#[test]
fn what_rustc_removes_itself_is_the_front_ends() {
    let scratch = scratch_with(&["tests/why/inputs/borrowed.rs"]);
    let ask = |question: &str, flag: &str| {
        let rustc = "RUSTC_BOOTSTRAP=1 rustc -g -O --emit=obj borrowed.rs";
        json(
            &scratch,
            &format!("why borrowed.rs:{question} -- {rustc} {flag}"),
        )
    };
    let (flag, borrowed) = ("-Zmir-opt-level=0", &ask("11 borrowed", "")["variables"][0]);
    assert_blamed(borrowed, "missing", "front-end");
    assert!(borrowed["advice"].to_string().contains(flag));
    assert_blamed(
        &ask("11 borrowed", flag)["variables"][0],
        "missing",
        "SROAPass",
    );
    assert_blamed(&ask("9", "")["line"], "lost", "front-end");
    assert_eq!(ask("14", "")["line"]["status"], "no-code");
}

#[test]
fn the_clones_of_a_coroutine_are_told_apart_and_each_is_replayed() {
    let scratch = scratch_with(&["tests/programs/coro_ramp.cpp"]);
    let question = "why coro_ramp.cpp:20 chunks -- clang++-22 -g -O2 -std=c++20 -c coro_ramp.cpp";
    let printed = dbgkeep(&scratch, question).stdout;
    let (clone, first) = printed.split_once("In download:").unwrap();
    assert!(
        clone.contains("clone):") && clone.contains("CoroSplitPass"),
        "{printed}"
    );
    assert!(first.contains("`chunks` is available"), "{printed}");
}

#[test]
fn several_codegen_units_hide_no_pass() {
    for (file, question, status, pass) in [
        ("rs_async.rs", "18 id", "missing", "SROAPass"),
        ("rs_moved.rs", "15 batch[0] --run", "wrong", "front-end"),
    ] {
        let scratch = scratch_with(&[&format!("tests/programs/{file}")]);
        let question =
            format!("why {file}:{question} -- rustc -g -Copt-level=2 --edition=2021 {file}");
        assert_blamed(&json(&scratch, &question)["variables"][0], status, pass);
    }
}

#[test]
fn a_static_is_lost_to_the_pass_that_removes_its_global() {
    let scratch = scratch_with(&["tests/why/inputs/statics.c"]);
    for clang in ["clang-19", "clang-22"] {
        let answer = json(
            &scratch,
            &format!("why statics.c:11 -- {clang} -g -O2 -c statics.c"),
        );
        let named = |name: &str| {
            let mut variables = answer["variables"].as_array().unwrap().iter();
            variables.find(|it| it["name"] == name).unwrap()
        };
        for name in ["unread", "names"] {
            assert_blamed(named(name), "missing", "GlobalOptPass");
        }
        assert_eq!(named("total")["status"], "available");
    }
}

#[test]
fn a_static_is_wrong_once_its_store_is_removed() {
    let scratch = scratch_with(&["tests/why/inputs/stale_static.c"]);
    let answer = json(
        &scratch,
        "why stale_static.c:7 total --run -- clang-22 -g -O2 stale_static.c",
    );
    let total = &answer["variables"][0];
    assert_blamed(total, "wrong", "DSEPass");
    let has_store = |side: &str| total[side].to_string().contains("line 5");
    assert!(has_store("before") && !has_store("after"), "{total:#}");
}
