//! Where in its slot a declare puts its variable, and what follows when the slot is cut or goes.

use crate::debug::expression::{Expression, Fragment, Op};
use crate::{Module, Record, TypeId};

/// A declare's expression, taken apart.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The bits of the slot that the expression reads.
    bits: Fragment,
    /// The expression without its leading offset.
    rest: Expression,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// The bits are the variable, or the fragment.
    Direct,
    /// The bits are a pointer that leads to the variable.
    Pointer,
    /// The variable is a bit-field among the bits.
    BitField,
}

impl Placement {
    /// `None` if the expression does anything else.
    pub fn of(module: &Module, declare: &Record, slot_bits: u64) -> Option<Self> {
        let (offset_bytes, rest) = declare.expression_in(module)?.split_leading_offset()?;
        let offset_bits = u64::try_from(offset_bytes).ok()?.checked_mul(8)?;
        let is_note = |op: &Op| matches!(op, Op::TagOffset(_) | Op::Fragment(_));
        let first = rest.ops().find(|op| !is_note(op));
        let (kind, size_bits) = match first {
            None => {
                let of_fragment = rest.fragment().map(|fragment| fragment.size_bits);
                let known = of_fragment.or_else(|| module.node(declare.variable).size_bits());
                let to_the_end = slot_bits.checked_sub(offset_bits)?;
                (Kind::Direct, known.unwrap_or(to_the_end))
            }
            Some(Op::Deref) if !rest.is_implicit() => (Kind::Pointer, 8),
            Some(Op::ExtractBitsSext { .. } | Op::ExtractBitsZext { .. }) => {
                (Kind::BitField, slot_bits.checked_sub(offset_bits)?)
            }
            Some(_) => return None,
        };
        let bits = Fragment::new(offset_bits, size_bits);
        Some(Self { bits, rest, kind })
    }

    /// The bits of the slot that can matter.
    pub fn bits(&self) -> Fragment {
        self.bits
    }

    /// The expression of a declare on a new slot that holds `piece` of the old one. `None` if the
    /// piece tells nothing about the variable.
    pub fn in_piece(&self, module: &Module, piece: Fragment) -> Option<Expression> {
        let part = self.narrowed(module, piece)?;
        let offset_bytes = (part.bits.offset_bits / 8).try_into().ok()?;
        Some(part.rest.prepend(&Op::offset(offset_bytes)))
    }

    /// The expression of a value record whose operand is what the slot holds, as type `ty`.
    ///
    /// The tag offset goes: a value has no address to tag.
    pub(super) fn in_value(&self, module: &Module, ty: TypeId) -> Option<Expression> {
        let Some(layout) = module.layout_of(ty) else {
            let is_whole = self.kind == Kind::Direct && self.bits.offset_bits == 0;
            return is_whole.then(|| self.rest.without_tag_offset());
        };
        let whole = Fragment::new(0, layout.alloc_bytes.checked_mul(8)?);
        let Self { bits, rest, kind } = self.narrowed(module, whole)?;
        let rest = rest.without_tag_offset();
        let is_big_endian = module.data_layout().is_big_endian();
        let shift = match kind {
            Kind::Direct if is_big_endian => {
                (layout.store_bytes * 8).saturating_sub(bits.end_bits())
            }
            Kind::BitField if is_big_endian => return None,
            _ => bits.offset_bits,
        };
        let is_word = module.ty(ty).integer_bits().is_some()
            && layout.size_bits <= module.data_layout().pointer_bits(0).min(64);
        match kind {
            Kind::Pointer if shift == 0 => Some(rest.without_leading_deref()?.append(&[Op::Deref])),
            Kind::BitField if shift == 0 && is_word => Some(rest),
            Kind::Direct if is_word => {
                // The bits of a register above an `i1` are arbitrary.
                let mask = (layout.size_bits % 8 != 0).then(|| (1 << layout.size_bits) - 1);
                let mask = mask.map(|mask| [Op::Constu(mask), Op::And]);
                let shift = (shift != 0).then_some([Op::Constu(shift), Op::Shr]);
                let ops: Vec<Op> = mask.into_iter().chain(shift).flatten().collect();
                Some(match ops.is_empty() {
                    true => rest,
                    false => rest.append_to_value(&ops),
                })
            }
            Kind::Direct if shift == 0 => Some(rest),
            _ => None,
        }
    }

    /// The placement within `piece`.
    fn narrowed(&self, module: &Module, piece: Fragment) -> Option<Self> {
        let common = self.bits.intersection(piece)?;
        let rest = if self.kind == Kind::Pointer {
            let pointer =
                Fragment::new(self.bits.offset_bits, module.data_layout().pointer_bits(0));
            piece.contains(pointer).then(|| self.rest.clone())?
        } else if common == self.bits {
            self.rest.clone()
        } else {
            let offset_bits = common.offset_bits - self.bits.offset_bits;
            let part = Fragment::new(offset_bits, common.size_bits);
            self.rest.split(part).ok()?
        };
        Some(Self {
            bits: Fragment::new(common.offset_bits - piece.offset_bits, common.size_bits),
            rest,
            kind: self.kind,
        })
    }
}
