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
    #[error("with `{0}`, a piece of the operand does not give that piece of the result")]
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
        if self.is_cut_off() {
            return self.clone();
        }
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
        Ok(self.with_fragment(Some(fragment)))
    }

    /// Whether the operators allow [`Self::split`], whatever the piece.
    pub fn check_splittable(&self) -> Result<(), CannotSplit> {
        self.validate().map_err(CannotSplit::Invalid)?;
        let mut ops: Vec<Op> = self.body().filter(|op| !op.is_annotation()).collect();
        let takes_bit_field = ops.pop_if(|op| bit_field(*op).is_some()).is_some();
        let is_value = takes_bit_field || self.is_implicit();
        // What comes before the last load computes an address, which leads to the piece.
        let address_len = match ops.iter().rposition(|&op| op == Op::Deref) {
            _ if !is_value => ops.len(),
            Some(load) => load + 1,
            None => 0,
        };
        let (address, value) = ops.split_at(address_len);
        let ends_address = |op: &&Op| bit_field(**op).is_some() || **op == Op::ImplicitPointer;
        let mixes_bits = |op: &&Op| match op {
            Op::Not => false,
            // Beside a loaded value, the stack may hold addresses, which are not cut.
            _ if !address.is_empty() => true,
            _ => !acts_on_each_bit(**op),
        };
        // The last culprit is the most telling: an operator, not the constant that it takes.
        let culprit = (value.iter().rfind(mixes_bits)).or(address.iter().find(ends_address));
        culprit.map_or(Ok(()), |&op| Err(CannotSplit::PiecesDepend(op)))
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

/// Whether every bit of the operator's result depends only on that bit of the operands.
///
/// A constant other than zero fails: each piece would meet its low bits.
fn acts_on_each_bit(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        And | Or | Xor | Dup | Over | Swap | Rot | Lit0 | Arg(_) | EntryValue(_)
    )
}

pub(super) fn bit_field(op: Op) -> Option<Fragment> {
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
