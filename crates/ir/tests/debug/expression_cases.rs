//! Expressions whose right answer is known.

use dbgkeep_ir::debug::expression::{
    CannotSplit, Environment, Evaluated, EvaluationError, Expression, Fragment, InvalidReason, Op,
    Usage,
};

/// Reads `plus_uconst 8 deref`.
pub fn short(words: &str) -> Expression {
    let full = |word: &str| match word.parse::<i64>() {
        Ok(number) => (number as u64).to_string(),
        Err(_) => format!("DW_OP_{word}"),
    };
    let elements: Vec<String> = words.split_whitespace().map(full).collect();
    format!("!DIExpression({})", elements.join(", "))
        .parse()
        .unwrap()
}

#[test]
fn reads_any_layout_and_stops_at_the_end() {
    let text = b"!DIExpression ( ; first\r\n DW_OP_LLVM_convert ,8,\n\t/* , */ DW_ATE_signed), !5";
    let (expression, len) = Expression::parse(text).unwrap();
    assert_eq!(
        expression.to_string(),
        "!DIExpression(DW_OP_LLVM_convert, 8, DW_ATE_signed)"
    );
    assert_eq!(&text[len..], b", !5");
    for cut in 0..len {
        assert!(Expression::parse(&text[..cut]).unwrap_err().offset_bytes <= cut);
    }
}

#[test]
fn bad_text_is_refused_at_its_fault() {
    let cases = [
        ("DW_OP_derf)", 0, "`DW_OP_derf` is neither"),
        ("DW_OP_consts, -1)", 14, "cannot be negative"),
        ("18446744073709551616)", 0, "does not fit"),
        ("DW_OP_deref,)", 12, "expected a `DW_OP_` name"),
        ("DW_OP_constu 1)", 13, "expected `,` or `)`"),
        (") x", 2, "after the expression"),
    ];
    for (rest, offset, message) in cases {
        let error = format!("!DIExpression({rest}")
            .parse::<Expression>()
            .unwrap_err();
        assert_eq!(
            error.offset_bytes,
            "!DIExpression(".len() + offset,
            "{rest}"
        );
        assert!(error.message.contains(message), "{error}");
    }
}

#[test]
fn each_fault_is_named() {
    use InvalidReason::*;
    let cases = [
        ("deref lit1", 1, UnsupportedOperator),
        ("LLVM_tag_offset", 0, MissingOperand),
        ("reg1 plus_uconst", 1, MissingOperand),
        ("LLVM_fragment 0 32 LLVM_tag_offset 128", 0, FragmentNotLast),
        ("stack_value LLVM_tag_offset 128", 0, StackValueNotLast),
        ("swap", 0, NothingToSwap),
        ("deref LLVM_entry_value 1", 1, EntryValueNotFirst),
        ("LLVM_arg 0 LLVM_entry_value 2", 1, EntryValueCount),
    ];
    for (words, op_index, reason) in cases {
        let fault = short(words).validate().unwrap_err();
        assert_eq!(
            (fault.op_index, fault.reason),
            (op_index, reason),
            "{words}"
        );
    }
}

#[test]
fn nothing_appended_becomes_a_missing_operand() {
    let cut_off = short("deref plus_uconst");
    assert_eq!(cut_off.with_stack_value(), cut_off);
    assert_eq!(cut_off.with_fragment(Some(Fragment::new(6, 6))), cut_off);
}

#[test]
fn combining_leaves_an_operand_of_159_alone() {
    let combined =
        short("plus_uconst 159 stack_value").combine(&short("constu 159 mul stack_value"));
    assert_eq!(
        combined,
        Some(short("plus_uconst 159 constu 159 mul stack_value"))
    );
    let tagged = short("LLVM_tag_offset 159").combine(&short("plus_uconst 1 stack_value"));
    assert_eq!(
        tagged,
        Some(short("LLVM_tag_offset 159 plus_uconst 1 stack_value"))
    );
}

#[test]
fn zero_is_a_tag_and_a_new_tag_replaces_the_old() {
    let tagged = short("plus_uconst 8").with_tag_offset(0, 0);
    assert_eq!(
        (tagged.tag_offset(), &tagged),
        (Some(0), &short("LLVM_tag_offset 0 plus_uconst 8"))
    );
    assert_eq!(
        tagged.with_tag_offset(0, 64),
        short("LLVM_tag_offset 64 plus_uconst 8")
    );
    let pair = short("LLVM_arg 0 LLVM_tag_offset 1 LLVM_arg 1 minus stack_value");
    let both = short("LLVM_arg 0 LLVM_tag_offset 1 LLVM_arg 1 LLVM_tag_offset 2 minus stack_value");
    assert_eq!(pair.with_tag_offset(1, 2), both);
}

#[test]
fn splits_only_where_pieces_are_independent() {
    let depends = |op| Err(CannotSplit::PiecesDepend(op));
    let cases = [
        (
            "LLVM_tag_offset 128 plus_uconst 8 LLVM_fragment 32 32",
            Ok("LLVM_tag_offset 128 plus_uconst 8 LLVM_fragment 40 16"),
        ),
        (
            "plus_uconst 8 deref stack_value",
            Ok("plus_uconst 8 deref stack_value LLVM_fragment 8 16"),
        ),
        (
            "LLVM_arg 0 LLVM_arg 1 xor stack_value",
            Ok("LLVM_arg 0 LLVM_arg 1 xor stack_value LLVM_fragment 8 16"),
        ),
        (
            "LLVM_extract_bits_zext 12 4",
            Ok("LLVM_extract_bits_zext 4 4"),
        ),
        (
            "deref plus_uconst 8 stack_value",
            depends(Op::PlusUconst(8)),
        ),
        ("constu 3 mul stack_value", depends(Op::Mul)),
        ("constu 255 and stack_value", depends(Op::Constu(255))),
        ("deref_size 1 stack_value", depends(Op::DerefSize(1))),
        (
            "LLVM_convert 8 5 LLVM_convert 32 5 stack_value",
            depends(Op::sign_extend(8, 32)[1]),
        ),
        ("LLVM_fragment 32 16", Err(CannotSplit::OutsideFragment)),
    ];
    for (words, expected) in cases {
        assert_eq!(
            short(words).split(Fragment::new(8, 16)),
            expected.map(short),
            "{words}"
        );
    }
}

#[test]
fn folding_keeps_signs_and_addresses() {
    let cases = [
        (
            "plus_uconst 1 plus_uconst 2 stack_value",
            "plus_uconst 3 stack_value",
        ),
        (
            "constu -8 constu 2 div stack_value",
            "constu -8 constu 2 div stack_value",
        ),
        ("deref plus_uconst 0", "deref plus_uconst 0"),
        ("plus_uconst 0 stack_value", "stack_value"),
    ];
    for (before, after) in cases {
        assert_eq!(short(before).fold_constants(), short(after));
    }
}

#[test]
fn evaluation_says_why_it_fails() {
    use EvaluationError::*;
    let cases = [
        ("deref stack_value", Unavailable(Op::Deref)),
        ("LLVM_arg 1 stack_value", Unavailable(Op::Arg(1))),
        ("plus stack_value", StackUnderflow(Op::Plus)),
        ("lit0 div stack_value", DivisionByZero),
        ("deref_size 9", Unsupported(Op::DerefSize(9))),
    ];
    for (words, error) in cases {
        assert_eq!(
            short(words).evaluate(Usage::Value, &[7]),
            Err(error),
            "{words}"
        );
    }
    assert_eq!(
        short("constu 5 stack_value").evaluate(Usage::Value, &[]),
        Ok(Evaluated::Value(5))
    );
    assert_eq!(
        short("").evaluate(Usage::Value, &[]),
        Err(Unavailable(Op::Arg(0)))
    );
}

/// The example in LLVM's manual of source-level debugging.
#[test]
fn an_entry_value_replaces_only_the_operand_before_it() {
    struct Stopped;
    impl Environment for Stopped {
        fn operand(&self, index: u64) -> Option<u64> {
            (index == 1).then_some(2)
        }
        fn entry_value(&self) -> Option<u64> {
            Some(40)
        }
    }
    let sum = short("LLVM_arg 0 LLVM_entry_value 1 LLVM_arg 1 plus stack_value");
    assert_eq!(
        sum.evaluate(Usage::Value, &Stopped),
        Ok(Evaluated::Value(42))
    );
}
