//! What `why` says, and what it refuses.

use serde_json::Value;

use crate::{assert_refused, dbgkeep, json, scratch_with};

const MIXED: &str = "tests/why/inputs/mixed.c";

fn named<'a>(answer: &'a Value, name: &str) -> &'a Value {
    let mut variables = answer["variables"].as_array().unwrap().iter();
    variables.find(|variable| variable["name"] == name).unwrap()
}

#[test]
fn the_bundled_example_needs_no_llvm_tools() {
    let scratch = scratch_with(&["samples/why/invoice.rs"]);
    let finished = dbgkeep(
        &scratch,
        "why invoice.rs:13 --llvm-bin none -- rustc -g -O invoice.rs",
    );
    for expected in [
        "`net` is missing",
        "pass    ReassociatePass",
        "`duty` is available",
        "codegen units",
    ] {
        assert!(finished.stdout.contains(expected), "{finished:?}");
    }
}

#[test]
fn no_pass_is_blamed_for_what_is_fine_unassigned_or_without_code() {
    let scratch = scratch_with(&[MIXED]);
    let answer = json(&scratch, "why mixed.c:13 -- clang-22 -g -O2 -c mixed.c");
    for (name, status) in [("kept", "available"), ("later", "unassigned")] {
        let variable = named(&answer, name);
        assert_eq!(
            (&variable["status"], &variable["pass"]),
            (&status.into(), &Value::Null)
        );
    }
    assert_eq!(answer["line"]["status"], "present");
    let line = &json(&scratch, "why mixed.c:12 -- clang-22 -g -O2 -c mixed.c")["line"];
    assert_eq!(
        (&line["status"], &line["pass"]),
        (&"no-code".into(), &Value::Null)
    );
}

#[test]
fn inlined_copies_are_told_apart_and_a_gone_value_is_traced() {
    let scratch = scratch_with(&[MIXED]);
    let answer = json(&scratch, "why mixed.c:6 code -- clang-22 -g -O2 -c mixed.c");
    let [faulty, fine] = &answer["variables"].as_array().unwrap()[..] else {
        panic!("{answer:#}");
    };
    assert_eq!(
        (&fine["status"], &fine["inlined_at"][0]["line"]),
        (&"available".into(), &10.into())
    );
    assert_eq!(
        (&faulty["pass"], &faulty["inlined_at"][0]["line"]),
        (&"livedebugvalues".into(), &11.into())
    );
    assert!(
        faulty["overwritten_by"]["instruction"]
            .as_str()
            .unwrap()
            .contains("@note"),
        "{faulty:#}"
    );
    assert_eq!(faulty["last_readable_line"], 5);
}

#[test]
fn no_line_is_advised_at_which_the_variable_has_an_older_value() {
    let scratch = scratch_with(&[]);
    let source = "void note(long); long next(void);
        long twice(long given, long duty) {
          long local = next(), kept = next();
          note(local + given + kept);
          local = next() + 15 + duty;
          given = next() + 16 + duty;
          note(0);
          note(1);
          return local + given + 4;
        }";
    scratch.write("twice.c", source);
    let answer = json(&scratch, "why twice.c:8:11 -- clang-22 -g -O2 -c twice.c");
    let variables = answer["variables"].as_array().unwrap();
    let advised = |name| {
        let variable = variables.iter().find(|it| it["name"] == name).unwrap();
        assert_eq!(variable["status"], "missing");
        variable["last_readable_line"].as_u64()
    };
    assert_eq!(["local", "kept"].map(advised), [None, Some(4)]);
}

#[test]
fn a_value_that_goes_wrong_on_a_later_hit_is_found() {
    let scratch = scratch_with(&["tests/why/inputs/late.c"]);
    let ask = |limit| {
        json(
            &scratch,
            &format!("why late.c:7 lane --run --arg {limit} -- clang-22 -g -O2 late.c"),
        )
    };
    assert_eq!(ask(8)["variables"][0]["status"], "available");
    let lane = &ask(11)["variables"][0];
    assert_eq!(
        (&lane["hit"], &lane["shown"], &lane["expected"]),
        (&4.into(), &"8".into(), &"0".into())
    );
    assert_eq!(lane["pass"], "CorrelatedValuePropagationPass");
}

#[test]
fn older_clangs_are_followed_too() {
    let scratch = scratch_with(&[
        "tests/programs/reassoc_sum.c",
        "tests/programs/peephole_cmp.c",
    ]);
    for clang in ["clang-16", "clang-19"] {
        for (file, question, pass) in [
            ("reassoc_sum.c", "7 net", "ReassociatePass"),
            ("peephole_cmp.c", "10 hops", "peephole-opt"),
        ] {
            let answer = json(
                &scratch,
                &format!("why {file}:{question} -- {clang} -g -O2 -c {file}"),
            );
            assert_eq!(answer["variables"][0]["pass"], pass, "{answer:#}");
        }
    }
}

#[test]
fn a_reproducer_shows_the_loss() {
    for (file, question, sign) in [
        ("reassoc_sum.c", "7 net", "#dbg_value(i32 poison"),
        ("isel_sext.c", "9 index", "DBG_VALUE $noreg"),
        ("peephole_cmp.c", "10 hops", "CMP64mr"),
        ("inline_entry.c", "7 code", "DW_OP_LLVM_entry_value"),
    ] {
        let scratch = scratch_with(&[&format!("tests/programs/{file}")]);
        let answer = json(
            &scratch,
            &format!("why {file}:{question} --reproducer . -- clang-22 -g -O2 -c {file}"),
        );
        let command = answer["variables"][0]["reproducer"]
            .as_str()
            .unwrap_or_else(|| panic!("{answer:#}"))
            .replace('\'', "");
        let words: Vec<_> = command.split(' ').collect();
        let input = words
            .iter()
            .find(|word| word.starts_with("before."))
            .unwrap();
        let test = crate::own_pipeline::assert_fails_as_a_test(&scratch, ".", input);
        let code = test.lines().skip(2);
        assert!(!String::from_iter(code).contains(sign), "{command}");
        assert!(
            scratch.run(words[0], &words[1..]).contains(sign),
            "{command}"
        );
    }
}

#[test]
fn mistakes_get_the_next_step() {
    let scratch = scratch_with(&[MIXED]);
    scratch.write("broken.c", "int f(void) { return }");
    for (arguments, message) in [
        (
            "mixed.c:13 kpet -- clang-22 -g -O2 mixed.c",
            "did you mean `kept`?",
        ),
        (
            "other.c:3 -- clang-22 -g -O2 mixed.c",
            "compiles nothing from other.c",
        ),
        ("mixed.c:99 -- clang-22 -g -O2 mixed.c", "only 16 lines"),
        ("mixed.c:13 -- clang-22 -O2 mixed.c", "add `-g`"),
        ("mixed.c:13 later", "-p <BUILD_DIR>"),
        ("mixed.c:13 -- clang-2 -g mixed.c", "`dbgkeep doctor`"),
        (
            "mixed.c:13 -- gcc -g -O2 mixed.c",
            "give the same flags to clang",
        ),
        (
            "mixed.c:13 --run -- clang-22 -g -O2 -c mixed.c",
            "leave out `-c`",
        ),
        ("mixed.c:13 -- make", "make V=1"),
        ("broken.c:1 -- clang-22 -g broken.c", "expected expression"),
    ] {
        assert_refused(&scratch, &format!("why {arguments}"), message);
    }
}
