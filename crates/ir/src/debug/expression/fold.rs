//! Constant folding, which keeps expressions short when a value is salvaged again and again.

use super::{Evaluated, Expression, Op, Usage};

impl Expression {
    /// The expression with its arithmetic on constants done, like LLVM's `foldConstantMath`.
    ///
    /// It means the same in any record, so the `DW_OP_plus_uconst, 0` that alone makes a value
    /// record's result an address stays.
    #[must_use]
    pub fn fold_constants(&self) -> Self {
        if !self.is_valid() {
            return self.clone();
        }
        let mut ops = Vec::new();
        for op in self.ops() {
            match op {
                Op::Lit0 => ops.push(Op::Constu(0)),
                Op::PlusUconst(addend) => ops.extend([Op::Constu(addend), Op::Plus]),
                _ => ops.push(op),
            }
            while fold_end(&mut ops).is_some() {}
        }
        let folded = with_short_forms(ops);
        let kind = |e: &Self| (e.meaning(Usage::Value), e.ends_in_deref());
        if kind(&folded) != kind(self) {
            folded.append(&[Op::PlusUconst(0)])
        } else if folded.is_valid() {
            folded
        } else {
            self.clone()
        }
    }

    /// For a value record whose only operand is a constant: the variable's value, and the
    /// expression to use with that value as the operand.
    ///
    /// `None` if the result is an address, or needs more than the constant.
    pub fn fold_constant_operand(&self, operand: u64) -> Option<(u64, Self)> {
        match self.evaluate(Usage::Value, &[operand]) {
            Ok(Evaluated::Value(value)) => {
                Some((value, Self::default().with_fragment(self.fragment())))
            }
            _ => None,
        }
    }
}

/// Shortens the end of `ops` by one step, if it can.
fn fold_end(ops: &mut Vec<Op>) -> Option<()> {
    use Op::{Arg, Constu, Div, Minus, Mul, Plus, Shl, Shr};
    let (len, replacement): (usize, &[Op]) = match **ops {
        [.., Constu(0), Plus | Minus | Shl | Shr] | [.., Constu(1), Mul | Div] => (2, &[]),
        [.., Constu(a), Constu(b), op] => (3, &[Constu(exactly(a, op, b)?)]),
        [.., Constu(a), first, Constu(b), op @ (Plus | Mul)] if first == op => {
            let merged = exactly(a, op, b)?;
            (4, &[Constu(merged), op])
        }
        [
            ..,
            Constu(a),
            first,
            Arg(index),
            second,
            Constu(b),
            op @ (Plus | Mul),
        ] if first == op && second == op => (6, &[Constu(exactly(a, op, b)?), op, Arg(index), op]),
        _ => return None,
    };
    ops.truncate(ops.len() - len);
    ops.extend(replacement);
    Some(())
}

/// The result, unless a bit is lost on the way.
fn exactly(a: u64, op: Op, b: u64) -> Option<u64> {
    let distance = u32::try_from(b).ok();
    match op {
        Op::Plus => a.checked_add(b),
        Op::Minus => a.checked_sub(b),
        Op::Mul => a.checked_mul(b),
        // DWARF divides with a sign, which LLVM's folding forgets.
        Op::Div => (a as i64)
            .checked_div(b as i64)
            .and_then(|q| u64::try_from(q).ok()),
        Op::Shl => a.checked_shl(distance.filter(|&n| n <= a.leading_zeros())?),
        Op::Shr => a.checked_shr(distance.filter(|&n| n <= a.trailing_zeros())?),
        _ => None,
    }
}

fn with_short_forms(ops: Vec<Op>) -> Expression {
    let mut ops = ops.into_iter().peekable();
    Expression::new(std::iter::from_fn(|| {
        Some(match ops.next()? {
            Op::Constu(0) => Op::Lit0,
            Op::Constu(addend) if ops.next_if_eq(&Op::Plus).is_some() => Op::PlusUconst(addend),
            op => op,
        })
    }))
}
