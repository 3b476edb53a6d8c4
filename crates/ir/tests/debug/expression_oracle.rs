//! Compares expressions with libLLVM. Each difference that a test allows is on the page
//! `docs/llvm.md`.

use dbgkeep_ir::debug::expression::{CannotSplit, Expression, Fragment, Meaning, Op, Usage};
use dbgkeep_ir::debug::vocabulary::*;
use dbgkeep_testkit::Scratch;
use fastrand::Rng;

use crate::random_expression as random;

/// An expression, the further arguments of a query, and our answer.
type Case = (Expression, Vec<u64>, String);

/// The cases that libLLVM answers differently, each with its answer.
fn differences(query: &str, make: impl Fn(&mut Rng) -> Case) -> Vec<(Case, String)> {
    let mut rng = Rng::with_seed(5);
    let cases: Vec<Case> = (0..crate::case_count()).map(|_| make(&mut rng)).collect();
    let mut questions = String::new();
    for (expression, arguments, _) in &cases {
        let numbers = expression.elements().iter().chain(arguments);
        let numbers: String = numbers.map(|number| format!(" {number}")).collect();
        questions += &format!("{query} {}{numbers}\n", expression.elements().len());
    }
    let oracle = crate::oracle::build(include_str!("inputs/expression-oracle.cpp"));
    let answers = Scratch::new()
        .try_run(oracle, &[], questions.as_bytes())
        .stdout;
    assert_eq!(answers.lines().count(), cases.len());
    let answered = cases.into_iter().zip(answers.lines().map(str::to_owned));
    let differences: Vec<_> = answered
        .filter(|(case, answer)| case.2 != *answer)
        .collect();
    assert!(
        differences.len() < crate::case_count() / 2,
        "{:?}",
        differences[0]
    );
    differences
}

#[track_caller]
fn assert_agrees(query: &str, make: impl Fn(&mut Rng) -> Case) {
    assert_eq!(differences(query, make).first(), None, "{query}");
}

fn or_refused(answer: Option<Expression>) -> String {
    answer.map_or("refused".into(), |expression| expression.to_string())
}

fn elements(ops: &[Op]) -> Vec<u64> {
    Expression::new(ops.iter().copied()).elements().to_vec()
}

/// Operators in any order, at times with a stray or missing element.
fn jumbled(rng: &mut Rng) -> Expression {
    let mut ops: Vec<Op> = random::any(rng).ops().collect();
    let extra = [
        Op::EntryValue(1),
        Op::EntryValue(2),
        Op::Swap,
        Op::StackValue,
        Op::Reg(3),
        Op::Regx(40),
        Op::ImplicitPointer,
    ];
    if rng.bool() {
        ops.insert(rng.usize(..=ops.len()), rng.choice(extra).unwrap());
    }
    if rng.u8(..4) == 0 {
        rng.shuffle(&mut ops);
    }
    let mut all = elements(&ops);
    // After these, LLVM checks nothing and would print from beyond the expression's end.
    if !ops
        .iter()
        .any(|op| matches!(op, Op::Reg(_) | Op::EntryValue(_)))
    {
        match rng.u8(..8) {
            0 => drop(all.pop()),
            1 => all.push(rng.u64(..0x100)),
            _ => {}
        }
    }
    Expression::from_elements(all)
}

#[test]
fn predicates_and_text() {
    assert_agrees("predicates", |rng| {
        let e = jumbled(rng);
        let [valid, implicit, complex, single, entry] = [
            e.is_valid(),
            e.is_implicit(),
            e.is_complex(),
            e.is_single_location(),
            e.is_entry_value(),
        ]
        .map(u8::from);
        let answer = format!(
            "valid={valid} implicit={implicit} complex={complex} single={single} entry={entry} {e}"
        );
        (e, vec![], answer)
    });
}

#[test]
fn changes_of_form() {
    type Rewrite = fn(&Expression) -> Option<Expression>;
    let rewrites: [(&str, Rewrite); 3] = [
        ("variadic", |e| Some(e.to_variadic())),
        ("non-variadic", Expression::to_non_variadic),
        ("unavailable", |e| Some(e.to_unavailable())),
    ];
    for (query, rewrite) in rewrites {
        assert_agrees(query, |rng| {
            let e = random::any(rng);
            (e.clone(), vec![], or_refused(rewrite(&e)))
        });
    }
    assert_agrees("entry-value", |rng| {
        let e = random::single(rng);
        (e.clone(), vec![], or_refused(e.to_entry_value()))
    });
    assert_agrees("merge-operands", |rng| {
        let (e, removed) = (random::any(rng), rng.u64(1..3));
        let kept = rng.u64(..removed);
        (
            e.clone(),
            vec![removed, kept],
            e.merge_operands(removed, kept).to_string(),
        )
    });
}

#[test]
fn prepending_and_appending() {
    assert_agrees("offset", |rng| {
        let (e, offset) = (random::single(rng), random::constant(rng));
        (
            e.clone(),
            vec![offset],
            e.prepend(&Op::offset(offset as i64)).to_string(),
        )
    });
    assert_agrees("append-to-operand", |rng| {
        let (e, ops) = (random::any(rng), random::steps(rng, 0));
        let operand = rng.u64(..e.operand_count());
        let ours = e.append_to_operand(operand, &ops);
        (
            e,
            [vec![operand], elements(&ops)].concat(),
            ours.to_string(),
        )
    });
    // LLVM folds what it appends.
    let appended = differences("append", |rng| {
        let (e, ops) = (random::any(rng), random::steps(rng, 0));
        (
            e.clone(),
            elements(&ops),
            e.append(&ops).fold_constants().to_string(),
        )
    });
    for ((e, ops, _), llvms) in appended {
        let ops: Vec<Op> = Expression::from_elements(ops).ops().collect();
        assert_folding_is_explained(&e.append(&ops), &llvms);
    }
}

#[test]
fn appending_to_a_value() {
    let differences = differences("append-to-value", |rng| {
        let (e, ops) = (random::any(rng), Op::sign_extend(8, 64));
        (
            e.clone(),
            elements(&ops),
            e.append_to_value(&ops).fold_constants().to_string(),
        )
    });
    for ((e, ops, _), llvms) in differences {
        // LLVM takes a last operand of 159 for `DW_OP_stack_value`.
        if !e.is_implicit() && e.with_fragment(None).elements().last() == Some(&DW_OP_stack_value) {
            continue;
        }
        // LLVM loads from any result without `DW_OP_stack_value`, even if it is the value already.
        let is_value = e.ends_in_deref() || e.meaning(Usage::Value) == Meaning::Value;
        let extra_load = is_value && !e.is_implicit() && e != e.to_unavailable();
        let added = Expression::from_elements(ops);
        let ops: Vec<Op> = extra_load
            .then_some(Op::Deref)
            .into_iter()
            .chain(added.ops())
            .collect();
        let like_llvm = e.append_to_value(&ops);
        if like_llvm.fold_constants().to_string() != llvms {
            assert_folding_is_explained(&like_llvm, &llvms);
        }
    }
}

#[track_caller]
fn assert_folding_is_explained(e: &Expression, llvms: &str) {
    let llvms: Expression = llvms.parse().unwrap();
    let keeps_an_address = e.fold_constants() == llvms.append(&[Op::PlusUconst(0)]);
    let is_negative = |op| matches!(op, Op::Constu(constant) if (constant as i64) < 0);
    let has_signed_division = e.ops().any(|op| op == Op::Div) && e.ops().any(is_negative);
    assert!(
        keeps_an_address || has_signed_division,
        "{e}: we give {}, LLVM {llvms}",
        e.fold_constants()
    );
}

#[test]
fn folding() {
    let differences = differences("fold", |rng| {
        let e = random::any(rng);
        (e.clone(), vec![], e.fold_constants().to_string())
    });
    for ((e, ..), llvms) in differences {
        assert_folding_is_explained(&e, &llvms);
    }
    assert_agrees("fold-operand", |rng| {
        let [from_bits, to_bits] = [(); 2].map(|()| rng.u64(1..=64));
        let extend = if rng.bool() {
            Op::sign_extend
        } else {
            Op::zero_extend
        };
        let e = Expression::new(extend(from_bits, to_bits)).with_stack_value();
        let operand = rng.u64(..);
        let (value, _) = e.fold_constant_operand(operand).unwrap();
        (
            e,
            vec![operand],
            (value & u64::MAX >> (64 - to_bits)).to_string(),
        )
    });
}

#[test]
fn splitting() {
    let differences = differences("split", |rng| {
        let (e, offset_bits) = (random::any(rng), rng.u64(..24));
        let ours = e.split(Fragment::new(offset_bits, 16)).ok();
        (e, vec![offset_bits, 16], or_refused(ours))
    });
    for ((e, _, ours), llvms) in differences {
        let bit_field = [DW_OP_LLVM_extract_bits_sext, DW_OP_LLVM_extract_bits_zext];
        let takes_bit_field = e.ops().any(|op| bit_field.contains(&op.code()));
        let is_explained = match e.check_splittable() {
            Err(CannotSplit::PiecesDepend(_)) => e.is_implicit() || takes_bit_field,
            _ => llvms == "refused" && takes_bit_field && e.fragment().is_some(),
        };
        assert!(is_explained, "{e}: we give {ours}, LLVM {llvms}");
    }
}
