//! Shows by evaluation that each rewrite keeps what the debugger sees.

use dbgkeep_ir::debug::expression::{Environment, Evaluated, Expression, Fragment, Op, Usage};
use fastrand::Rng;

use crate::random_expression::{self as random, State};

const USAGES: [Usage; 2] = [Usage::Declare, Usage::Value];

/// Runs `check` on seeded cases. It returns `None` for one that proves nothing; many must count.
fn for_all(check: impl Fn(&mut Rng, &State) -> Option<()>) {
    let mut rng = Rng::with_seed(3);
    let count = crate::case_count();
    let mut run = || {
        let state = State::new(&mut rng);
        check(&mut rng, &state)
    };
    let checked = (0..count).filter_map(|_| run()).count();
    assert!(
        checked > count / 10,
        "only {checked} of {count} cases apply"
    );
}

/// The word that a debugger would print.
fn shown(expression: &Expression, usage: Usage, state: &State) -> Option<u64> {
    match expression.evaluate(usage, state).ok()? {
        Evaluated::Address(address) => state.load(address, 8),
        Evaluated::Value(value) => Some(value),
        other => panic!("{other:?}"),
    }
}

/// What `ops` make of `value`, as a plain word.
fn computed(value: u64, ops: &[Op], state: &State) -> Option<u64> {
    let all = [&[Op::Constu(value)], ops, &[Op::StackValue]].concat();
    shown(&Expression::new(all), Usage::Value, state)
}

/// Steps that leave a value without a base type, which an operand could stand for.
fn untyped_steps(rng: &mut Rng, operands: u64) -> Vec<Op> {
    let mut ops = random::steps(rng, operands);
    ops.retain(|op| !matches!(op, Op::Convert { .. }));
    ops
}

fn is_typed(expression: &Expression) -> bool {
    expression.ops().any(|op| matches!(op, Op::Convert { .. }))
}

#[track_caller]
fn assert_same(before: &Expression, old: &State, after: &Expression, new: &State) {
    assert!(after.is_valid(), "{before:?} became {after:?}");
    assert_eq!(before.fragment(), after.fragment());
    for usage in USAGES {
        let [expected, actual] = [
            before.evaluate(usage, old).ok(),
            after.evaluate(usage, new).ok(),
        ];
        assert_eq!(actual, expected, "{before} became {after}, {usage:?}");
    }
}

#[test]
fn rewrites_of_form_change_nothing() {
    for_all(|rng, state| {
        let before = random::any(rng);
        // A tag offset behind the last `DW_OP_deref` makes llc keep the load, so there it has a meaning.
        let is_tag_free_to_move =
            before.ends_in_deref() == before.without_tag_offset().ends_in_deref();
        let rewritten = [
            Some(before.fold_constants()),
            Some(before.to_variadic()),
            before.to_non_variadic(),
            is_tag_free_to_move.then_some(before.with_tag_offset(0, random::constant(rng))),
            is_tag_free_to_move.then_some(before.without_tag_offset()),
            Some(before.to_string().parse().unwrap()),
        ];
        for after in rewritten.iter().flatten() {
            assert_same(&before, state, after, state);
        }
        shown(&before, Usage::Value, state).map(drop)
    });
}

#[test]
fn a_tag_offset_changes_no_predicate() {
    for_all(|rng, _| {
        let plain = random::any(rng).without_tag_offset();
        let tagged = plain.with_tag_offset(0, random::constant(rng));
        let facts = |e: &Expression| {
            let splits = e.check_splittable();
            (
                e.is_implicit(),
                e.is_complex(),
                e.starts_with_deref(),
                e.as_offset_bytes(),
                splits,
            )
        };
        assert_eq!(facts(&tagged), facts(&plain), "{tagged}");
        tagged.tag_offset().map(drop)
    });
}

#[test]
fn salvaging_keeps_the_variable() {
    for_all(|rng, state| {
        let before = random::any(rng);
        let operand = rng.u64(..before.operand_count());
        let ops = untyped_steps(rng, 0);
        // A further operand, as when `add %a, %b` goes.
        let ops = if rng.bool() {
            ops
        } else {
            [ops, vec![Op::Arg(3), Op::Minus]].concat()
        };
        let old_value = computed(state.operand(operand)?, &ops, state)?;
        let old = state.with_operand(operand, old_value);

        let value = before.salvage_value(operand, &ops).unwrap();
        let expected = before.evaluate(Usage::Value, &old).ok()?;
        assert_eq!(
            value.evaluate(Usage::Value, state),
            Ok(expected),
            "{before} became {value}"
        );
        assert_eq!(value.fragment(), before.fragment());

        let declare = before.append_to_operand(operand, &ops);
        let expected = before.evaluate(Usage::Declare, &old).ok()?;
        assert_eq!(
            declare.evaluate(Usage::Declare, state),
            Ok(expected),
            "{declare}"
        );
        Some(())
    });
}

#[test]
fn appending_acts_on_the_result() {
    for_all(|rng, state| {
        let before = Some(random::any(rng)).filter(|before| !is_typed(before))?;
        let ops = random::steps(rng, 0);
        let value = before.append_to_value(&ops);
        let expected = computed(shown(&before, Usage::Value, state)?, &ops, state);
        assert_eq!(
            shown(&value, Usage::Value, state),
            expected,
            "{before} became {value}"
        );
        assert_eq!(value.fragment(), before.fragment());

        let expected = match before.evaluate(Usage::Declare, state).ok()? {
            Evaluated::Address(address) => Evaluated::Address(computed(address, &ops, state)?),
            Evaluated::Value(value) => Evaluated::Value(computed(value, &ops, state)?),
            other => panic!("{other:?}"),
        };
        assert_eq!(
            before.append(&ops).evaluate(Usage::Declare, state),
            Ok(expected)
        );
        Some(())
    });
}

#[test]
fn combining_feeds_one_result_to_the_other() {
    for_all(|rng, state| {
        let first = Some(random::any(rng)).filter(|first| !is_typed(first))?;
        let next = random::single(rng);
        let combined = first.combine(&next)?;
        let result =
            |e: &Expression, state: &State| shown(&e.with_stack_value(), Usage::Value, state);
        let expected = result(&next, &state.with_operand(0, result(&first, state)?));
        assert_eq!(result(&combined, state), expected, "{first} then {next}");
        let stack_values = combined.ops().filter(|&op| op == Op::StackValue).count();
        assert_eq!(
            stack_values,
            usize::from(first.is_implicit() || next.is_implicit())
        );
        assert!(combined.is_valid());
        Some(())
    });
}

#[test]
fn an_entry_value_reads_the_old_operand() {
    for_all(|rng, state| {
        let before = random::any(rng);
        let after = before.to_entry_value()?;
        assert!(after.is_entry_value());
        assert_same(
            &before,
            &state.with_operand(0, state.entry_value),
            &after,
            state,
        );
        Some(())
    });
}

#[test]
fn merging_equal_operands_changes_nothing() {
    for_all(|rng, state| {
        let before = random::any(rng).to_variadic();
        let (removed, kept) = Some((rng.u64(..3), rng.u64(..3))).filter(|(a, b)| a != b)?;
        let old = state.with_operand(removed, state.operand(kept)?);
        let mut new = old.clone();
        new.operands.remove(removed as usize);
        assert_same(&before, &old, &before.merge_operands(removed, kept), &new);
        Some(())
    });
}

#[test]
fn a_leading_offset_or_load_moves_into_the_operand() {
    for_all(|rng, state| {
        let before = random::single(rng).prepend(&Op::offset(random::constant(rng) as i64));
        let expected = before.evaluate(Usage::Declare, state);
        let (offset_bytes, rest) = before.split_leading_offset()?;
        let address = state.operands[0].wrapping_add_signed(offset_bytes);
        assert_eq!(
            rest.evaluate(Usage::Declare, &state.with_operand(0, address)),
            expected
        );
        assert_eq!(rest.tag_offset(), before.tag_offset());

        let loaded = state.with_operand(0, state.load(address, 8)?);
        assert_eq!(
            rest.without_leading_deref()?
                .evaluate(Usage::Declare, &loaded),
            expected
        );
        Some(())
    });
}

#[test]
fn a_constant_operand_folds_to_the_same_value() {
    for_all(|rng, state| {
        let before = random::any(rng);
        let (value, after) = before.fold_constant_operand(state.operands[0])?;
        let new = state.with_operand(0, value);
        assert_eq!(
            after.evaluate(Usage::Value, &new),
            before.evaluate(Usage::Value, state)
        );
        assert_eq!(after.fragment(), before.fragment());
        Some(())
    });
}

/// Whether `split`, given the piece of what `whole` reads, shows that piece of the variable.
fn piece_is_true(
    whole: &Expression,
    split: &Expression,
    piece: Fragment,
    state: &State,
) -> Option<bool> {
    let cut = |word: u64| word >> piece.offset_bits & ((1 << piece.size_bits) - 1);
    let expected = shown(whole, Usage::Value, state)?;
    let actual = if whole.ops().any(|op| op == Op::Deref) {
        // The last load has to find the piece: move its address along.
        let mut ops: Vec<Op> = split.ops().collect();
        let load = ops.iter().rposition(|&op| op == Op::Deref)?;
        let before_load = Expression::new(ops[..load].iter().copied());
        Some(()).filter(|()| !is_typed(&before_load))?;
        ops.insert(load, Op::PlusUconst(piece.offset_bits / 8));
        shown(&Expression::new(ops), Usage::Value, state)?
    } else {
        let operands = state.operands.iter().map(|&operand| cut(operand)).collect();
        shown(
            split,
            Usage::Value,
            &State {
                operands,
                ..state.clone()
            },
        )?
    };
    Some(if split.fragment() == whole.fragment() {
        actual == expected
    } else {
        actual & ((1 << piece.size_bits) - 1) == cut(expected)
    })
}

#[test]
fn a_piece_of_a_value_is_that_piece() {
    for_all(|rng, state| {
        let whole = random::any(rng).with_stack_value();
        let piece = Fragment::new(8 * rng.u64(..4), 8 * rng.u64(1..5));
        let split = whole.split(piece).ok()?;
        assert!(
            piece_is_true(&whole, &split, piece, state)?,
            "{whole} became {split}"
        );
        Some(())
    });
}

#[test]
fn the_pieces_that_only_llvm_allows_are_false() {
    let state = State {
        operands: vec![0x1234_56f8],
        entry_value: 0,
    };
    let piece = Fragment::new(8, 16);
    for (constant, op) in [(3, Op::Mul), (7, Op::Div), (255, Op::And)] {
        let whole = Expression::new([Op::Constu(constant), op, Op::StackValue]);
        let llvms = whole.with_fragment(Some(piece));
        assert_eq!(
            piece_is_true(&whole, &llvms, piece, &state),
            Some(false),
            "{whole}"
        );
        assert!(whole.split(piece).is_err());
    }
}

#[test]
fn a_piece_of_an_address_keeps_its_offset_and_tag() {
    for_all(|rng, state| {
        let offset = Op::offset(random::constant(rng) as i64);
        let whole = Expression::new(offset).with_tag_offset(0, random::constant(rng));
        let piece = Fragment::new(8 * rng.u64(..8), 8);
        let split = whole.split(piece).unwrap();
        assert_eq!(
            (split.fragment(), split.tag_offset()),
            (Some(piece), whole.tag_offset())
        );
        let moved = state.with_operand(0, state.operands[0].wrapping_add(piece.offset_bits / 8));
        let expected = shown(&whole, Usage::Declare, state)? >> piece.offset_bits;
        assert_eq!(shown(&split, Usage::Declare, &moved)? as u8, expected as u8);
        Some(())
    });
}
