//! How far a `getelementptr` moves its pointer.

use smallvec::SmallVec;

use super::Editor;
use crate::{Body, InstId, Module, Op, Value};

/// A distance in bytes: the constant, plus each index times its stride.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GepOffset {
    pub constant_bytes: i64,
    pub scaled: SmallVec<[(Value, u64); 2]>,
}

impl Editor<'_> {
    #[doc(hidden)]
    pub fn gep_offset(&self, gep: InstId) -> Option<GepOffset> {
        self.body().gep_offset(self.module(), gep)
    }
}

impl Body {
    /// `None` for anything but a scalar `getelementptr` over types of fixed size, or on overflow.
    #[doc(hidden)]
    pub fn gep_offset(&self, module: &Module, gep: InstId) -> Option<GepOffset> {
        let Op::GetElementPtr { source: mut ty } = self[gep].op else {
            return None;
        };
        let space = module.ty(self[gep].ty).address_space()?;
        let mut offset = GepOffset::default();
        for (position, &index) in self.operands(gep).iter().skip(1).enumerate() {
            let constant = module.as_signed(index);
            let bytes = if position > 0 && module.struct_body(ty).is_some() {
                let field = usize::try_from(constant?).ok()?;
                let bytes = module.field_offset(ty, field)?;
                ty = module.element_type(ty, field as u64)?;
                i128::from(bytes)
            } else {
                if position > 0 {
                    ty = module.element_type(ty, 0)?;
                }
                let stride_bytes = module.layout_of(ty)?.alloc_bytes;
                if constant.is_none() {
                    offset.scaled.push((index, stride_bytes));
                }
                constant.unwrap_or(0).checked_mul(stride_bytes.into())?
            };
            offset.constant_bytes = offset.constant_bytes.checked_add(bytes.try_into().ok()?)?;
        }
        let unused_bits = 64 - module.data_layout().index_bits(space).clamp(1, 64);
        offset.constant_bytes = offset.constant_bytes << unused_bits >> unused_bits;
        Some(offset)
    }
}
