//! Seeded expressions, and program states to run them in.

use dbgkeep_ir::debug::expression::{Environment, Expression, Fragment, Op};
use fastrand::Rng;

/// Often an operator's code (159, 6, 4096, ...), to catch a rewrite that works on elements.
pub fn constant(rng: &mut Rng) -> u64 {
    match rng.u8(..10) {
        0 => rng.u64(..),
        1 => rng.i64(-9..0) as u64,
        2 | 3 => rng.choice([159, 6, 0x1000, 0x1002, 0x1005]).unwrap(),
        _ => rng.u64(..9),
    }
}

/// Operators that turn the top of the stack into another value, using `operands` named operands.
pub fn steps(rng: &mut Rng, operands: u64) -> Vec<Op> {
    (0..rng.u8(..4)).flat_map(|_| step(rng, operands)).collect()
}

fn step(rng: &mut Rng, operands: u64) -> Vec<Op> {
    use Op::*;
    let binary = match rng.u8(..3) {
        0 => rng.choice([Minus, Div, Mod, Shl, Shr, Shra, Eq, Ne, Lt, Le, Gt, Ge]),
        1 => rng.choice([And, Or, Xor]),
        _ => rng.choice([Plus, Mul]),
    };
    let binary = binary.unwrap();
    match rng.u8(..15) {
        0 | 1 => vec![PlusUconst(constant(rng))],
        2 | 3 => vec![Deref],
        4 => vec![DerefSize(rng.u64(1..=8))],
        5 => vec![rng.choice([Not, Not, Neg, Abs]).unwrap()],
        6 if rng.bool() => Op::sign_extend(8, 32).into(),
        6 => Op::zero_extend(32, 64).into(),
        7 => vec![TagOffset(constant(rng))],
        8 => vec![Consts(constant(rng) as i64), Swap, binary],
        9 => {
            let inner = rng.choice([Plus, Minus, Mul, Div, Shl, Shr]).unwrap();
            vec![Constu(constant(rng)), Constu(constant(rng)), inner, binary]
        }
        10 => vec![rng.choice([Dup, Lit0]).unwrap(), binary],
        11..=13 if operands > 0 => vec![Arg(rng.u64(..operands)), binary],
        _ => vec![Constu(constant(rng)), binary],
    }
}

/// A valid expression over one implied operand.
pub fn single(rng: &mut Rng) -> Expression {
    let ops = steps(rng, 0);
    close(rng, ops)
}

/// A valid expression over one implied operand or up to three named ones.
pub fn any(rng: &mut Rng) -> Expression {
    if rng.bool() {
        return single(rng);
    }
    let ops = [vec![Op::Arg(rng.choice([0, 0, 1]).unwrap())], steps(rng, 3)].concat();
    close(rng, ops)
}

fn close(rng: &mut Rng, mut ops: Vec<Op>) -> Expression {
    let (offset_bits, size_bits) = (rng.u64(..32), rng.u64(1..9));
    match rng.u8(..16) {
        0 => ops.push(Op::ExtractBitsSext {
            offset_bits,
            size_bits,
        }),
        1 => ops.push(Op::ExtractBitsZext {
            offset_bits,
            size_bits,
        }),
        _ => {}
    }
    ops.extend(rng.bool().then_some(Op::StackValue));
    ops.extend((rng.u8(..4) == 0).then_some(Op::Fragment(Fragment::new(159, 64))));
    Expression::new(ops)
}

/// A program state in which all memory can be read.
#[derive(Clone, Debug)]
pub struct State {
    pub operands: Vec<u64>,
    pub entry_value: u64,
}

impl State {
    pub fn new(rng: &mut Rng) -> Self {
        let mut value = || {
            if rng.u8(..4) == 0 {
                rng.u64(..9)
            } else {
                rng.u64(..)
            }
        };
        Self {
            operands: (0..4).map(|_| value()).collect(),
            entry_value: value(),
        }
    }

    pub fn with_operand(&self, index: u64, value: u64) -> Self {
        let mut changed = self.clone();
        changed.operands[index as usize] = value;
        changed
    }
}

impl Environment for State {
    fn operand(&self, index: u64) -> Option<u64> {
        self.operands.get(index as usize).copied()
    }

    fn entry_value(&self) -> Option<u64> {
        Some(self.entry_value)
    }

    fn load(&self, address: u64, size_bytes: u64) -> Option<u64> {
        let byte = |index| u64::from(Rng::with_seed(address.wrapping_add(index)).u8(..));
        Some(
            (0..size_bytes)
                .map(|index| byte(index) << (8 * index))
                .sum(),
        )
    }
}
