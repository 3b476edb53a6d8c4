//! Fragments: expressions that describe some bits of a variable.
//!
//! When the memory or the value behind a record is cut into pieces, each piece gets the same
//! operators and a fragment. That is true only if the operators, applied to a piece, give that
//! piece of the result. LLVM refuses only additions and shifts; we accept only what is safe.

use super::{Expression, InvalidExpression, Op};

/// A run of a variable's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fragment {
    /// The first bit.
    pub offset_bits: u64,
    /// How many bits.
    pub size_bits: u64,
}

impl Fragment {
    /// The arguments come in the order of `DW_OP_LLVM_fragment`'s operands.
    pub const fn new(offset_bits: u64, size_bits: u64) -> Self {
        Self {
            offset_bits,
            size_bits,
        }
    }

    /// The first bit after the fragment.
    pub const fn end_bits(self) -> u64 {
        self.offset_bits.saturating_add(self.size_bits)
    }

    /// Whether the two share a bit.
    pub fn overlaps(self, other: Self) -> bool {
        self.intersection(other).is_some()
    }

    /// Whether every bit of `other` is in this one.
    pub fn contains(self, other: Self) -> bool {
        self.offset_bits <= other.offset_bits && other.end_bits() <= self.end_bits()
    }

    /// The bits that are in both, if there are any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let start = self.offset_bits.max(other.offset_bits);
        let end = self.end_bits().min(other.end_bits());
        (start < end).then(|| Self::new(start, end - start))
    }
}

/// Why an expression cannot describe a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CannotSplit {
    /// LLVM rejects the expression.
    #[error("it is invalid: {0}")]
    Invalid(InvalidExpression),
    /// This operator, applied to a piece, does not give that piece of the result.
    #[error("`{0}` does not act on each piece on its own")]
    PiecesDepend(Op),
    /// The piece is empty, or reaches beyond the fragment that the expression has.
    #[error("the piece is empty, or lies outside the fragment that the expression describes")]
    OutsideFragment,
    /// The variable is a bit-field that is not wholly inside the piece.
    #[error("the bits that `{0}` takes are not all in the piece")]
    CutsBitField(Op),
}

impl Expression {
    /// The bits that the expression describes, if not the whole variable.
    pub fn fragment(&self) -> Option<Fragment> {
        self.ops().find_map(|op| match op {
            Op::Fragment(fragment) => Some(fragment),
            _ => None,
        })
    }

    /// Whether the two describe a common bit of their variable.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.fragment()
            .zip(other.fragment())
            .is_none_or(|(a, b)| a.overlaps(b))
    }

    /// The expression with its fragment replaced or removed. To cut out a piece, use [`Self::split`].
    #[must_use]
    pub fn with_fragment(&self, fragment: Option<Fragment>) -> Self {
        let others = self.ops().filter(|op| !matches!(op, Op::Fragment(_)));
        others.chain(fragment.map(Op::Fragment)).collect()
    }

    /// The expression for one `piece` of what this one describes, counted from its own first bit.
    ///
    /// The caller supplies the matching operand: the same piece of each value, or an address that
    /// leads to the piece. Arithmetic on an address is kept, and so is a tag offset.
    pub fn split(&self, piece: Fragment) -> Result<Self, CannotSplit> {
        self.check_splittable()?;
        if piece.size_bits == 0 {
            return Err(CannotSplit::OutsideFragment);
        }
        if self.ops().any(|op| bit_field(op).is_some()) {
            return self.rebase_bit_field(piece);
        }
        let whole = self.fragment().unwrap_or(Fragment::new(0, u64::MAX));
        let offset_bits = whole.offset_bits.saturating_add(piece.offset_bits);
        let fragment = Fragment::new(offset_bits, piece.size_bits);
        if !whole.contains(fragment) || fragment.end_bits() == u64::MAX {
            return Err(CannotSplit::OutsideFragment);
        }
        let split = self.with_fragment(Some(fragment));
        Ok(if self.is_implicit() {
            split.narrow_constants(piece)
        } else {
            split
        })
    }

    /// Whether the operators allow [`Self::split`], whatever the piece.
    pub fn check_splittable(&self) -> Result<(), CannotSplit> {
        self.validate().map_err(CannotSplit::Invalid)?;
        let ops: Vec<Op> = self.body().filter(|op| !op.is_annotation()).collect();
        let (ops, takes_bit_field) = match ops.split_last() {
            Some((&last, rest)) if bit_field(last).is_some() => (rest, true),
            _ => (&ops[..], false),
        };
        let is_value = self.is_implicit();
        let culprit = if !is_value {
            ops.iter()
                .find(|op| bit_field(**op).is_some() || **op == Op::ImplicitPointer)
        } else if takes_bit_field {
            // A constant could not be lined up with the moved bit-field.
            let is_constant = |op: &Op| matches!(op, Op::Constu(_) | Op::Consts(_));
            self.mixer_of_bits(ops)
                .or_else(|| ops.iter().find(|op| is_constant(op)))
        } else {
            self.mixer_of_bits(ops)
        };
        culprit.map_or(Ok(()), |&op| Err(CannotSplit::PiecesDepend(op)))
    }

    /// The first operator of a computed value that lets one bit depend on another.
    fn mixer_of_bits<'a>(&self, ops: &'a [Op]) -> Option<&'a Op> {
        // What comes before a final load computes an address, which leads to the piece.
        if let [address @ .., Op::Deref] = ops {
            let is_culprit = |op: &&Op| bit_field(**op).is_some() || **op == Op::ImplicitPointer;
            return address.iter().find(is_culprit);
        }
        let loaded = ops.iter().rposition(|&op| op == Op::Deref);
        let on_value = &ops[loaded.map_or(0, |index| index + 1)..];
        on_value.iter().find(|op| match op {
            Op::Not | Op::Lit0 | Op::Constu(_) | Op::Consts(_) => false,
            // After a load, the rest of the stack holds addresses, which are not cut.
            Op::Arg(_) | Op::EntryValue(_) | Op::Swap | Op::Over | Op::Rot | Op::Dup => {
                loaded.is_some()
            }
            Op::And | Op::Or | Op::Xor => loaded.is_some() && !follows_constant(on_value, op),
            _ => true,
        })
    }

    /// Replaces each constant that meets the value with its own `piece`.
    fn narrow_constants(&self, piece: Fragment) -> Self {
        let loaded = self
            .ops()
            .enumerate()
            .filter(|&(_, op)| op == Op::Deref)
            .last();
        let narrow = |(index, op)| {
            let wide = match op {
                _ if loaded.is_some_and(|(load, _)| index < load) => return op,
                Op::Constu(constant) => i128::from(constant),
                Op::Consts(constant) => i128::from(constant),
                _ => return op,
            };
            let bits = (wide >> piece.offset_bits.min(127)) as u64;
            Op::Constu(bits & (u64::MAX >> 64u64.saturating_sub(piece.size_bits)))
        };
        self.ops().enumerate().map(narrow).collect()
    }

    /// A piece that holds a whole bit-field still describes all of it, so no fragment is added.
    fn rebase_bit_field(&self, piece: Fragment) -> Result<Self, CannotSplit> {
        let rebase = |mut op| {
            if bit_field(op).is_some_and(|field| !piece.contains(field)) {
                return Err(CannotSplit::CutsBitField(op));
            }
            if let Op::ExtractBitsSext { offset_bits, .. }
            | Op::ExtractBitsZext { offset_bits, .. } = &mut op
            {
                *offset_bits -= piece.offset_bits;
            }
            Ok(op)
        };
        self.ops().map(rebase).collect()
    }
}

fn follows_constant(ops: &[Op], op: &Op) -> bool {
    ops.windows(2).any(|pair| {
        std::ptr::eq(&pair[1], op) && matches!(pair[0], Op::Lit0 | Op::Constu(_) | Op::Consts(_))
    })
}

fn bit_field(op: Op) -> Option<Fragment> {
    match op {
        Op::ExtractBitsSext {
            offset_bits,
            size_bits,
        }
        | Op::ExtractBitsZext {
            offset_bits,
            size_bits,
        } => Some(Fragment::new(offset_bits, size_bits)),
        _ => None,
    }
}
