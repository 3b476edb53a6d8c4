//! A salvaged record gives what the instruction gave, whatever lies in a register's high bits.

use dbgkeep_ir::debug::expression::{Evaluated, Expression, Usage};
use dbgkeep_ir::edit::{DebugUses, Editor, Position};
use dbgkeep_ir::{BinaryOp, Body, CastOp, Id, IntPredicate, Module, Op, Record, TypeId, Value};

/// A value of the program: what it is in the IR, its width, and its bits.
type Known = (Value, u32, u64);

fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

fn signed((_, bits, value): Known) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// `None` where the instruction is undefined.
fn binary(op: BinaryOp, left: Known, right: Known) -> Option<u64> {
    let (a, b, shift) = (
        left.2,
        right.2,
        (right.2 < left.1.into()).then_some(right.2),
    );
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << shift?,
        BinaryOp::LShr => a >> shift?,
        BinaryOp::AShr => (signed(left) >> shift?) as u64,
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SDiv => signed(left).checked_div(signed(right))? as u64,
        _ => signed(left).checked_rem(signed(right))? as u64,
    })
}

/// A random instruction on `left`, the width of its result, and the result.
fn step(random: &mut fastrand::Rng, left: Known, right: Known) -> Option<(Op, u32, u64)> {
    use {BinaryOp::*, IntPredicate::*};
    Some(match random.u8(..4) {
        0 => match random
            .choice([1, 8, 16, 32, 64])
            .filter(|&bits| bits != left.1)?
        {
            bits if bits < left.1 => (Op::Cast(CastOp::Trunc), bits, left.2),
            bits if random.bool() => (Op::Cast(CastOp::ZExt), bits, left.2),
            bits => (Op::Cast(CastOp::SExt), bits, signed(left) as u64),
        },
        1 => {
            let (u, s) = (left.2.cmp(&right.2), signed(left).cmp(&signed(right)));
            let unsigned = [
                (Ult, u.is_lt()),
                (Ule, u.is_le()),
                (Ugt, u.is_gt()),
                (Uge, u.is_ge()),
            ];
            let signed = [
                (Slt, s.is_lt()),
                (Sle, s.is_le()),
                (Sgt, s.is_gt()),
                (Sge, s.is_ge()),
            ];
            let all = [&unsigned[..], &signed, &[(Eq, u.is_eq()), (Ne, u.is_ne())]].concat();
            let (predicate, holds) = random.choice(all)?;
            (Op::ICmp(predicate), 1, holds.into())
        }
        _ => {
            let all = [
                Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, UDiv, URem, SDiv, SRem,
            ];
            let op = random.choice(all)?;
            (Op::Binary(op), left.1, binary(op, left, right)?)
        }
    })
}

fn interesting(random: &mut fastrand::Rng) -> u64 {
    let candidates = [
        random.u64(..),
        random.u64(..9),
        !random.u64(..9),
        1 << random.u32(..64),
    ];
    random.choice(candidates).unwrap()
}

/// Whether the record survived.
fn check_chain(random: &mut fastrand::Rng, module: &mut Module) -> bool {
    const WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];
    let mut body = Body::new(&WIDTHS.map(|bits| module.integer_type(bits)));
    let registers =
        WIDTHS.map(|bits| interesting(random) & mask(bits) | random.u64(..) & !mask(bits));
    let arguments: Vec<Known> = (body.arguments().zip(WIDTHS))
        .map(|(it, bits)| (it.into(), bits, registers[it.index()] & mask(bits)))
        .collect();
    let empty = module.metadata.add_expression(Expression::default());
    let mut editor = Editor::new(module, &mut body);
    let end = Position::End(editor.add_block(""));
    let mut last = *random.choice(&arguments).unwrap();
    for _ in 0..3 {
        let (ty, constant) = (editor.type_of(last.0), interesting(random) & mask(last.1));
        let argument = *arguments.iter().find(|it| it.1 == last.1).unwrap();
        let choices = [
            argument,
            (editor.integer(ty, constant.into()), last.1, constant),
        ];
        let right = random.choice(choices).unwrap();
        if let Some((op, bits, value)) = step(random, last, right) {
            let operands = &[last.0, right.0][..if matches!(op, Op::Cast(_)) { 1 } else { 2 }];
            let ty: TypeId = editor.module_mut().integer_type(bits);
            last = (
                editor.at(end, None).insert(op, ty, operands).into(),
                bits,
                value & mask(bits),
            );
        }
    }
    let record = editor.insert_record(end, Record::value(last.0, empty, empty, empty));
    let insts: Vec<_> = editor.insts().collect();
    insts
        .iter()
        .rev()
        .for_each(|&inst| editor.erase(inst, DebugUses::Salvage));
    if insts.is_empty() || editor[record].is_unavailable(editor.module()) {
        return false;
    }
    let mut operands = [0; 16];
    for (operand, value) in operands.iter_mut().zip(editor[record].values()) {
        *operand = registers[value.as_argument().unwrap().index()];
    }
    let expression = editor[record].expression_in(editor.module()).unwrap();
    let Ok(Evaluated::Value(shown)) = expression.evaluate(Usage::Value, &operands) else {
        panic!("{expression} gives no value");
    };
    assert_eq!(
        shown & mask(last.1.max(8)),
        last.2,
        "{expression} on {operands:x?}"
    );
    true
}

#[test]
fn chains_of_casts_arithmetic_and_comparisons_keep_their_value() {
    for is_old_dialect in [false, true] {
        let (mut random, mut module) = (fastrand::Rng::with_seed(7), Module::new());
        module.dialect.debug_intrinsics = is_old_dialect;
        let salvaged = (0..4_000).filter(|_| check_chain(&mut random, &mut module));
        assert!(salvaged.count() > 3_200);
    }
}
