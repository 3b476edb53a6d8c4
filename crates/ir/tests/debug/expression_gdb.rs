//! The evaluator judges every rewrite, so LLVM's back end and gdb judge the evaluator.

use dbgkeep_ir::debug::expression::{Environment, Evaluated, Expression, Op, Usage};
use dbgkeep_testkit::Scratch;

use crate::expression_cases::short;
use crate::random_expression as random;

/// The words of `inputs/show.ll`, at an address that no case shows.
struct Words;

const BASE: u64 = 0x1000;

impl Environment for Words {
    fn operand(&self, _: u64) -> Option<u64> {
        Some(BASE)
    }

    fn load(&self, address: u64, size_bytes: u64) -> Option<u64> {
        let words = [0xfedc_ba98_7654_32f1, BASE + 16, 22, 33];
        let index = address.checked_sub(BASE).filter(|offset| offset % 8 == 0)? / 8;
        Some(words.get(index as usize)? & u64::MAX >> (64 - 8 * size_bytes))
    }
}

fn predicted(usage: Usage, expression: &Expression) -> Option<u64> {
    match expression.evaluate(usage, &Words).ok()? {
        Evaluated::Address(address) => Words.load(address, 8),
        Evaluated::Value(value) => Some(value),
        _ => None,
    }
}

fn assert_gdb_agrees(cases: &[(Usage, Expression)]) {
    let (mut records, mut variables) = (String::new(), String::new());
    for (id, (usage, expression)) in (10..).zip(cases) {
        let kind = if *usage == Usage::Declare {
            "declare"
        } else {
            "value"
        };
        records += &format!("#dbg_{kind}(ptr %words, !{id}, {expression}, !4)\n");
        variables += &format!("!{id} = !DILocalVariable(name: \"v{id}\", scope: !3, type: !5)\n");
    }
    let scratch = Scratch::new();
    scratch.write(
        "show.ll",
        include_str!("inputs/show.ll").replace("; RECORDS", &records) + &variables,
    );
    scratch.run(
        "clang-22",
        &[
            "-w",
            "-O1",
            "-Xclang",
            "-disable-llvm-passes",
            "show.ll",
            "-o",
            "show",
        ],
    );
    let output = scratch.gdb("./show", &["break *show", "run", "info locals"]);
    for (id, (usage, expression)) in (10..).zip(cases) {
        let line = format!("v{id} = {}", predicted(*usage, expression).unwrap());
        assert!(
            output.lines().any(|shown| shown == line),
            "{usage:?} {expression}: no `{line}` in\n{output}"
        );
    }
}

#[test]
fn addresses_and_values() {
    use Usage::*;
    let cases = [
        (Declare, ""),
        (Declare, "LLVM_tag_offset 3 plus_uconst 16"),
        (Declare, "plus_uconst 8 deref"),
        (Declare, "plus_uconst 8 deref plus_uconst 8"),
        (Declare, "LLVM_extract_bits_zext 4 8"),
        (Value, "deref"),
        (Value, "plus_uconst 16"),
        (Value, "plus_uconst 16 deref"),
        (Value, "plus_uconst 8 deref deref"),
        (Value, "plus_uconst 8 deref plus_uconst 8"),
        (Value, "plus_uconst 16 deref stack_value"),
        (Value, "deref LLVM_extract_bits_sext 4 4"),
    ];
    assert_gdb_agrees(&cases.map(|(usage, words)| (usage, short(words))));
}

#[test]
fn arithmetic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let cases = std::iter::repeat_with(|| arithmetic_on_first_word(&mut rng)).flatten();
    let cases = cases.filter(|expression| predicted(Usage::Value, expression).is_some());
    assert_gdb_agrees(
        &cases
            .map(|expression| (Usage::Value, expression))
            .take(200)
            .collect::<Vec<_>>(),
    );
}

fn arithmetic_on_first_word(rng: &mut fastrand::Rng) -> Option<Expression> {
    let mut ops = random::steps(rng, 0);
    // gdb refuses to mix base types, and shifts as its host does beyond 63 bits.
    ops.retain(|op| !matches!(op, Op::Convert { .. } | Op::Deref | Op::DerefSize(_)));
    let is_shift = |op| matches!(op, Op::Shl | Op::Shr | Op::Shra);
    if ops
        .windows(2)
        .any(|pair| is_shift(pair[1]) && !matches!(pair[0], Op::Constu(..64)))
    {
        return None;
    }
    match rng.u8(..8) {
        0 => ops.extend(Op::sign_extend(8, 64)),
        1 => ops.extend(Op::zero_extend(16, 64)),
        2 => ops.push(Op::ExtractBitsSext {
            offset_bits: 3,
            size_bits: 5,
        }),
        _ => {}
    }
    Some(
        Expression::new(ops)
            .prepend(&[Op::Deref])
            .with_stack_value(),
    )
}
