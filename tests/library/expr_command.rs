use dbgkeep_testkit::{Finished, Scratch};
use serde_json::{Value, json};

fn expr(args: &[&str], stdin: &str) -> Finished {
    let args = [&["expr"], args].concat();
    Scratch::new().try_run(env!("CARGO_BIN_EXE_dbgkeep"), &args, stdin.as_bytes())
}

fn explained(text: &str) -> Value {
    let finished = expr(&["--format", "json", "-"], text);
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    serde_json::from_str(&finished.stdout).unwrap()
}

#[test]
fn explains_step_by_step() {
    let expressions = [
        "!DIExpression()",
        "tag_offset 128 plus_uconst 8",
        "constu 3 mul stack_value fragment 0 32",
        "arg 0 arg 1 minus convert 32 signed stack_value",
        "extract_bits_sext 3 4",
        "entry_value 1",
        "tag_offset 0",
        "plus",
        "deref stack_value tag_offset 128",
    ];
    let outputs = expressions.map(|expression| expr(&[expression], "").stdout);
    insta::assert_snapshot!(outputs.join("\n----\n"));
}

#[test]
fn the_manual_shows_real_output() {
    let manual = include_str!("../../docs/expressions.md");
    let (_, example) = manual.split_once("$ dbgkeep expr '").unwrap();
    let (expression, rest) = example.split_once("'\n").unwrap();
    assert_eq!(
        expr(&[expression], "").stdout,
        rest.split("```").next().unwrap()
    );
}

#[test]
fn json_answers_the_three_questions() {
    let load = explained("plus_uconst 8 deref");
    assert_eq!(
        load["in_declare"],
        json!({"kind": "address", "result": "load(operand + 8)"})
    );
    assert_eq!(
        load["in_value"],
        json!({"kind": "address", "result": "operand + 8"})
    );
    assert_eq!([&load["valid"], &load["splittable"]], [true, true]);

    let product = explained("constu 3 mul stack_value");
    assert_eq!(product["in_value"]["kind"], "value");
    assert_eq!(product["splittable"], false);

    let invalid = explained("deref fragment 0 8 deref");
    assert_eq!(invalid["valid"], false);
    let message = "`DW_OP_LLVM_fragment` must come last";
    assert_eq!(invalid["error"], json!({"step": 1, "message": message}));
}

#[test]
fn reads_what_people_paste_and_type() {
    let expected =
        "!DIExpression(DW_OP_consts, -8, DW_OP_plus)".replace("-8", &(-8i64 as u64).to_string());
    for text in [
        "consts -8 plus",
        "\u{feff}DW_OP_consts, 0xfffffffffffffff8,\r\n DW_OP_plus\r\n",
        "DIExpression(17, 18446744073709551608, 34)",
        &format!("  #dbg_value(ptr %p, !12, {expected}, !20)"),
    ] {
        assert_eq!(explained(text)["expression"], *expected, "{text}");
    }
    assert!(
        expr(&["consts", "-8", "plus"], "")
            .stdout
            .starts_with(&expected)
    );
}

#[test]
fn unreadable_text_gets_a_position_and_exit_2() {
    for (text, complaint) in [
        ("deref\n é\u{1b}[2J", "line 2, column 2"),
        (
            "é !DIExpression(DW_OP_derf)",
            "line 1, column 17: `DW_OP_derf`",
        ),
        (
            "!DIExpression(DW_OP_deref",
            "column 26: expected `,` or `)`",
        ),
        ("!DIExpression(), !DIExpression()", "2 expressions"),
    ] {
        let finished = expr(&[text], "");
        assert_eq!(finished.code, Some(2));
        assert!(finished.stderr.contains(complaint), "{}", finished.stderr);
        assert!(!finished.stderr.contains('\u{1b}'));
    }
}

#[test]
fn output_grows_with_the_input_and_no_faster() {
    let text = "dup plus ".repeat(1000) + &"dup ".repeat(1000);
    assert!(expr(&["-"], &text).stdout.len() < 1000 * 3000);
}
