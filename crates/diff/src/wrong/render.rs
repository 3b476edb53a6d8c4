//! Names the part of a variable that is wrong, and prints its value as a debugger would.

use dbgkeep_ir::Node;
use dbgkeep_ir::debug::source::{DebugType, DebugVariable, TypeKind};
use dbgkeep_ir::debug::vocabulary::{DW_ATE_float, DW_ATE_signed, DW_ATE_signed_char};

use crate::interpret::Byte;
use crate::source::text;

/// A scalar inside a variable.
pub(super) struct Part {
    /// `.retries`, `[5]`, or nothing.
    pub path: String,
    offset_bits: u64,
    size_bits: u64,
    encoding: Option<u64>,
    is_pointer: bool,
}

pub(super) fn part_at(variable: Node<'_>, offset_bytes: usize) -> Part {
    const MOST_LEVELS: usize = 32;
    let wanted = offset_bytes as u64 * 8;
    let (mut path, mut offset_bits, mut size_bits) =
        (String::new(), 0, variable.size_bits().unwrap_or(0));
    let mut ty = DebugVariable::new(variable).and_then(|it| it.ty()?.underlying());
    for _ in 0..MOST_LEVELS {
        let Some((step, start, size, inner)) =
            ty.and_then(|ty| step_into(ty, wanted.saturating_sub(offset_bits)))
        else {
            break;
        };
        path += &step;
        (offset_bits, size_bits, ty) = (offset_bits + start, size, inner.underlying());
    }
    let kind = ty.map(|ty| match ty.kind() {
        TypeKind::Enumeration(Some(base)) => base.underlying().unwrap_or(ty).kind(),
        kind => kind,
    });
    Part {
        path,
        offset_bits,
        size_bits,
        encoding: match kind {
            Some(TypeKind::Basic(encoding)) => encoding,
            _ => None,
        },
        is_pointer: matches!(kind, Some(TypeKind::Pointer(_) | TypeKind::Reference(_))),
    }
}

impl Part {
    pub fn value(&self, bytes: &[Byte]) -> String {
        let size_bits = self.size_bits.clamp(1, 128) as u32;
        let bit = |index: u64| {
            bytes
                .get((index / 8) as usize)
                .map_or(0, |byte| u128::from(byte.bits >> (index % 8) & 1))
        };
        let bits = (0..size_bits).fold(0, |bits, index| {
            bits | bit(self.offset_bits + u64::from(index)) << index
        });
        let is_signed = [Some(DW_ATE_signed), Some(DW_ATE_signed_char)].contains(&self.encoding);
        match (self.encoding == Some(DW_ATE_float), size_bits) {
            _ if self.is_pointer => format!("{bits:#x}"),
            (true, 32) => f32::from_bits(bits as u32).to_string(),
            (true, 64) => f64::from_bits(bits as u64).to_string(),
            _ if is_signed => {
                ((bits << (128 - size_bits)) as i128 >> (128 - size_bits)).to_string()
            }
            _ => bits.to_string(),
        }
    }
}

/// The element or member at a bit: its path, its start, its size and its type.
fn step_into(ty: DebugType<'_>, bit: u64) -> Option<(String, u64, u64, DebugType<'_>)> {
    if let TypeKind::Array(element) = ty.kind() {
        let size_bits = element?.size_bits()?;
        return Some((
            format!("[{}]", bit / size_bits),
            bit - bit % size_bits,
            size_bits,
            element?,
        ));
    }
    ty.members().find_map(|member| {
        let (start, size_bits) = (member.offset_bits()?, member.size_bits()?);
        let step = member
            .name()
            .map_or(String::new(), |name| format!(".{}", text(name)));
        (bit.checked_sub(start)? < size_bits).then_some((step, start, size_bits, member.ty()?))
    })
}
