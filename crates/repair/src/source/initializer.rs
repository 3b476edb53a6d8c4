//! The bytes that a global starts with.

use std::ops::Range;

use dbgkeep_ir::{ConstId, ConstantKind, FloatNotation, Module, TypeId};

const MAX_DEPTH: u32 = 16;

#[derive(Clone, Copy)]
pub enum Byte {
    Known(u8),
    /// At this offset in a constant that is no number, such as an address.
    Of(ConstId, u64),
}

impl Byte {
    pub fn known(self) -> Option<u8> {
        match self {
            Self::Known(byte) => Some(byte),
            Self::Of(..) => None,
        }
    }
}

/// Some bytes of a constant. `None` if it does not have them.
pub fn contents(module: &Module, constant: ConstId, bytes: Range<u64>) -> Option<Vec<Byte>> {
    let size_bytes = module.layout_of(module.constant(constant).ty)?.alloc_bytes;
    (bytes.end <= size_bytes).then_some(())?;
    bytes
        .map(|offset| byte_at(module, constant, offset))
        .collect()
}

fn byte_at(module: &Module, mut id: ConstId, mut offset: u64) -> Option<Byte> {
    for _ in 0..MAX_DEPTH {
        let constant = module.constant(id);
        let from = |bytes: &[u8]| {
            Some(Byte::Known(
                bytes.get(offset as usize).copied().unwrap_or(0),
            ))
        };
        let elements = match constant.kind {
            // Padding, which rustc leaves undefined, is zeros in the file.
            _ if offset >= module.layout_of(constant.ty)?.store_bytes => return from(&[]),
            ConstantKind::Null | ConstantKind::Zero | ConstantKind::Undef => return from(&[]),
            ConstantKind::Integer(value) => return from(&value.to_le_bytes()),
            ConstantKind::Bytes(text) => return from(module.text(text)),
            ConstantKind::Float {
                notation: FloatNotation::Decimal | FloatNotation::Double,
                bits,
            } => match constant.ty {
                TypeId::FLOAT => return from(&(f64::from_bits(bits as u64) as f32).to_le_bytes()),
                TypeId::DOUBLE => return from(&bits.to_le_bytes()),
                _ => break,
            },
            ConstantKind::Aggregate(ref elements) => elements,
            _ => break,
        };
        let (index, start) = match module.struct_body(constant.ty) {
            Some(_) => {
                let offsets = module.field_offsets(constant.ty)?;
                let index = offsets.partition_point(|&it| it <= offset).checked_sub(1)?;
                (index, offsets[index])
            }
            None => {
                let stride = module
                    .layout_of(module.constant(*elements.first()?).ty)?
                    .alloc_bytes;
                (
                    offset.checked_div(stride)? as usize,
                    offset - offset % stride,
                )
            }
        };
        (id, offset) = (*elements.get(index)?, offset - start);
    }
    Some(Byte::Of(id, offset))
}
