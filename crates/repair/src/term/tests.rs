use super::Operator::*;
use super::*;

fn input(leaf: Leaf, seed: u64) -> u64 {
    let Leaf::Argument(number) = leaf else {
        unreachable!()
    };
    let mut random = fastrand::Rng::with_seed(seed * 7 + u64::from(number));
    [
        random.u64(..),
        random.u64(..4),
        random.u64(..4).wrapping_neg(),
    ][random.usize(..3)]
}

/// A random term, with the value that its operators give when nothing is simplified.
fn random(
    terms: &mut Terms,
    rng: &mut fastrand::Rng,
    seed: u64,
    bits: u8,
    depth: u32,
) -> Option<(Term, u64)> {
    let choice = if depth == 0 {
        rng.u32(..2)
    } else {
        rng.u32(..9)
    };
    let other_bits = [1, 8, 16, 32, 64][rng.usize(..5)];
    let number = [rng.u64(..34), 255, 1 << rng.u32(..64), u64::MAX][rng.usize(..4)];
    let leaf = Leaf::Argument(rng.u32(..3));
    let operator = [Mul, And, Or, Xor, Shl, LShr, AShr, UDiv, SDiv, URem, SRem][rng.usize(..11)];
    let (comparison, extension) = ([ULess, SLess][rng.usize(..2)], [ZExt, SExt][rng.usize(..2)]);
    let mut operand = |terms: &mut Terms, bits| random(terms, rng, seed, bits, depth - 1);
    let (operator, widths) = match choice {
        0 => return Some((terms.constant(number, bits), number & mask(bits))),
        1 => return Some((terms.leaf_in(leaf, bits, 0), input(leaf, seed) & mask(bits))),
        2 => {
            let (a, b) = (operand(terms, bits)?, operand(terms, bits)?);
            let value = a.1.wrapping_add(b.1.wrapping_mul(number)) & mask(bits);
            return Some((terms.add_scaled(a.0, b.0, number), value));
        }
        3 if bits == 1 => (comparison, vec![other_bits; 2]),
        4 if bits == 1 => (IsZero, vec![other_bits]),
        3 | 5 => (extension, vec![other_bits]),
        6 => (Select, vec![1, bits, bits]),
        _ => (operator, vec![bits; 2]),
    };
    let operands: Option<Vec<_>> = widths.iter().map(|&bits| operand(terms, bits)).collect();
    let (operands, values): (Vec<_>, Vec<_>) = operands?.into_iter().unzip();
    let value = fold::fold(operator, &values, widths[0], bits)? & mask(bits);
    Some((terms.apply(operator, &operands, bits), value))
}

#[test]
fn the_normal_form_keeps_every_value() {
    let mut checked = 0;
    for seed in 0..30_000 {
        let (mut terms, mut rng) = (Terms::default(), fastrand::Rng::with_seed(seed));
        let bits = [1, 8, 32, 64][rng.usize(..4)];
        if let Some((term, expected)) = random(&mut terms, &mut rng, seed, bits, 4)
            && let Some(value) = terms.evaluate(term, &|leaf| input(leaf, seed))
        {
            assert_eq!(value, expected, "seed {seed}");
            checked += 1;
        }
    }
    assert!(checked > 15_000, "only {checked} terms had a value");
}

#[test]
fn a_remainder_and_a_mask_of_a_wider_register_are_one_term() {
    let mut terms = Terms::default();
    let register = terms.leaf(Leaf::Entry(5));
    let (low, sixteen, fifteen) = (
        terms.resize(register, 32),
        terms.constant(16, 32),
        terms.constant(15, 64),
    );
    let masked = terms.binary(And, register, fifteen);
    assert_eq!(terms.binary(URem, low, sixteen), terms.resize(masked, 32));
}

#[test]
fn nothing_is_proved_that_some_numbers_refute() {
    let mut proved = 0;
    for seed in 0..4_000 {
        let (mut terms, mut rng) = (Terms::default(), fastrand::Rng::with_seed(seed));
        let [Some(claim), Some(given)] = [(); 2].map(|()| random(&mut terms, &mut rng, seed, 1, 3))
        else {
            continue;
        };
        // Without the trials that come first, so that the diagrams alone answer.
        if terms.as_constant(claim.0).is_none() && terms.diagrams_prove(claim.0, &[given.0]) {
            proved += 1;
            for trial in 0..200 {
                let [claim, given] =
                    [claim, given].map(|it| terms.evaluate(it.0, &|leaf| input(leaf, trial)));
                assert_ne!((given, claim), (Some(1), Some(0)), "seed {seed}");
            }
        }
    }
    assert!(proved > 200, "only {proved} claims were proved");
}

#[test]
fn a_range_check_decides_the_comparisons_that_it_was_made_of() {
    let mut terms = Terms::default();
    let x = terms.leaf_in(Leaf::Argument(0), 32, 0);
    let [five, ten, twelve] = [5, 10, 12].map(|it| terms.constant(it, 32));
    let moved = terms.sub(x, five);
    let is_in_range = [terms.apply(ULess, &[moved, ten], 1)];
    let mut is_below = |bound| {
        let condition = terms.apply(SLess, &[x, bound], 1);
        terms.decide(condition, &is_in_range)
    };
    assert_eq!((is_below(five), is_below(twelve)), (Some(false), None));
}

#[test]
fn only_an_exact_reciprocal_is_a_division() {
    let mut terms = Terms::default();
    let x = terms.leaf_in(Leaf::Argument(0), 32, 0);
    let (wide, three) = (terms.resize(x, 64), terms.constant(3, 32));
    let third = terms.binary(UDiv, x, three);
    let mut by_reciprocal = |factor, shift| {
        let product = terms.scale(wide, factor);
        terms.extract(product, shift, 32)
    };
    assert_eq!(by_reciprocal(0xaaaa_aaab, 33), third);
    assert_ne!(by_reciprocal(0x5555_5556, 32), third);
}
