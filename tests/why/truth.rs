//! Answers that must not mislead, and advice that must work when it is followed.

use dbgkeep_testkit::Scratch;
use serde_json::{Value, json};

use crate::{dbgkeep, json, scratch_with};

/// The first variable of the answer to `FILE:LINE VARIABLE [OPTIONS]`.
fn ask(question: &str, compiler: &str) -> Value {
    let file = question.split(':').next().unwrap();
    let scratch = scratch_with(&[&format!("tests/why/inputs/{file}")]);
    json(&scratch, &format!("why {question} -- {compiler} {file}"))["variables"][0].clone()
}

#[test]
fn unassigned_means_that_the_source_has_given_no_value() {
    let declared_below = ask("later_in_loop.c:9 got", "clang-22 -g -O2 -c");
    assert_eq!(declared_below["status"], "unassigned");
    let returned = ask("nrvo_unassigned.cc:12 out", "clang++-22 -g -O2 -c");
    assert_eq!(returned["status"], "available");
}

#[test]
fn a_spilled_value_that_is_still_needed_is_not_called_gone() {
    let count = ask("spilled_was_in_rsp.c:11 count", "clang-22 -g -O2 -c");
    let story = count["explanation"].to_string();
    assert!(
        story.contains("still needs") && story.contains("on the stack, at rsp+4"),
        "{count:#}"
    );
    assert_eq!(count["overwritten_by"], Value::Null);
}

#[test]
fn a_value_that_lives_on_in_memory_is_not_called_useless() {
    for (name, is_useless) in [("tries", true), ("size", false)] {
        let answer = ask(&format!("stored.c:11 {name}"), "clang-22 -g -O2 -c");
        assert_eq!(answer["pass"], "livedebugvalues");
        let story = answer["explanation"].to_string();
        assert_eq!(story.contains("no more use"), is_useless, "{story}");
    }
}

#[test]
fn a_variable_that_the_source_reads_again_is_not_called_useless() {
    let answer = ask("read_again.c:7 tries", "clang-22 -g -O2 -c");
    let story = answer["explanation"].to_string();
    assert!(story.contains("The source reads `tries` again"), "{story}");
}

#[test]
fn gdbs_own_words_and_the_pass_behind_them_are_given() {
    let rustc = "rustc -g -Copt-level=2 -Ccodegen-units=1";
    for (question, compiler, expected) in [
        (
            "narrow_shift.c:9 back",
            "clang-22 -g -O2",
            [
                "wrong",
                "Incompatible types on DWARF stack",
                "InstCombinePass",
            ],
        ),
        (
            "global_stale.c:10 sent --run",
            "clang-22 -g -O2",
            ["wrong", "0", "DSEPass"],
        ),
        (
            "rs_static.rs:12 rs_static::LIMITS.hard",
            rustc,
            ["missing", "<synthetic pointer>", "GlobalOptPass"],
        ),
        // Instruction selection only drops what has been wrong since.
        (
            "fcmp_flip.cpp:9 moved --run",
            "clang++-22 -g -O2",
            ["missing", "<optimized out>", "InstCombinePass"],
        ),
    ] {
        let found = ask(question, compiler);
        assert_eq!(
            json!([found["status"], found["shown"], found["pass"]]),
            json!(expected),
            "{found:#}"
        );
    }
}

#[test]
fn a_run_of_an_unoptimised_program_says_that_it_proves_nothing() {
    let scratch = scratch_with(&["tests/why/inputs/price.c"]);
    let answer = json(&scratch, "why price.c:7 net --run -- clang-22 -g price.c");
    assert!(
        answer["notes"].to_string().contains("proves nothing"),
        "{answer:#}"
    );
}

#[test]
fn equal_verdicts_are_told_once_under_short_names() {
    let scratch = scratch_with(&["tests/why/inputs/lambda_copies.cc"]);
    let question = "why lambda_copies.cc:8 bias -- clang++-22 -g -O2 -c lambda_copies.cc";
    let printed = dbgkeep(&scratch, question).stdout;
    assert!(
        printed.len() < 2000 && printed.contains("more of its copies"),
        "{printed}"
    );
    assert!(printed.contains("predefined_ops.h:"), "{printed}");
    let answer = json(&scratch, question);
    let mut copies = answer["variables"].as_array().unwrap().iter();
    assert!(copies.all(|it| it["pass"].is_string()), "{answer:#}");
}

fn advice_for_net(scratch: &Scratch, compiler: &str) -> String {
    let question = format!("why price.c:7 net -- {compiler} -g -O2 -c price.c");
    json(scratch, &question)["variables"][0]["advice"].to_string()
}

fn net_in_gdb(scratch: &Scratch, compile: &[&str], print: &str) -> String {
    scratch.run(
        compile[0],
        &[&compile[1..], &["-g", "-O2", "price.c"]].concat(),
    );
    scratch.gdb("a.out", &["break price.c:7", "run", print])
}

#[test]
fn the_expression_and_the_repair_that_are_advised_show_the_value() {
    let scratch = scratch_with(&["tests/why/inputs/price.c"]);
    let stock = advice_for_net(&scratch, "clang-22");
    let print = stock
        .split('`')
        .find(|it| it.starts_with("print "))
        .unwrap();
    assert!(net_in_gdb(&scratch, &["clang-22"], print).contains("$1 = 13"));
    assert!(stock.contains("Build through `dbgkeep cc`"), "{stock}");
    let launcher = env!("CARGO_BIN_EXE_dbgkeep");
    assert!(net_in_gdb(&scratch, &[launcher, "cc", "clang-22"], "print net").contains("$1 = 13"));
    // The repaired object is described as it is.
    assert_eq!(
        advice_for_net(&scratch, &format!("{launcher} cc clang-22")),
        "[]"
    );
}

#[test]
fn where_cc_refuses_a_remedy_that_changes_the_code_is_tried() {
    let scratch = scratch_with(&["tests/why/inputs/price.c"]);
    let with_flag = advice_for_net(&scratch, "clang-22 --target=aarch64-linux-gnu");
    assert!(
        with_flag.contains("-fextend-variable-liveness") && !with_flag.contains("dbgkeep cc"),
        "{with_flag}"
    );
    assert!(
        net_in_gdb(
            &scratch,
            &["clang-22", "-fextend-variable-liveness"],
            "print net"
        )
        .contains("$1 = 13")
    );
    let with_edit =
        advice_for_net(&scratch, "clang-19 --target=aarch64-linux-gnu").replace("\\\"", "\"");
    let statement = with_edit
        .split('`')
        .find(|it| it.starts_with("asm"))
        .unwrap();
    scratch.write(
        "price.c",
        scratch
            .read("price.c")
            .replace("  note(n);", &format!("{statement} note(n);")),
    );
    assert!(net_in_gdb(&scratch, &["clang-19"], "print net").contains("$1 = 13"));
}

/// An unrepaired reference has the parameter as it was passed, and so agrees with the fault.
#[test]
fn the_reference_of_a_coroutine_is_repaired() {
    let scratch = scratch_with(&["tests/binary/inputs/coroutine.cpp"]);
    let question = "why coroutine.cpp:17 step --run -- clang++-22 -std=c++20 -g -O2 coroutine.cpp";
    let answer = json(&scratch, question);
    assert_eq!(answer["variables"][0]["expected"], "6", "{answer:#}");
}
