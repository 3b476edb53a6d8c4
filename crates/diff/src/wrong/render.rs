//! Names the part of a variable that is wrong, and prints its value as a debugger would.

use dbgkeep_ir::debug::vocabulary::{
    DIFlagStaticMember, DW_ATE_float, DW_ATE_signed, DW_ATE_signed_char, DW_TAG_array_type,
    DW_TAG_inheritance, DW_TAG_member, DW_TAG_pointer_type,
};
use dbgkeep_ir::{Field, Node};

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
    let mut ty = underlying(variable.child(Field::Type));
    for _ in 0..MOST_LEVELS {
        let Some((step, start, size, inner)) =
            ty.and_then(|ty| step_into(ty, wanted.saturating_sub(offset_bits)))
        else {
            break;
        };
        path += &step;
        (offset_bits, size_bits, ty) = (offset_bits + start, size, underlying(inner));
    }
    let encoding = ty.and_then(|ty| {
        ty.unsigned(Field::Encoding)
            .or_else(|| underlying(ty.child(Field::BaseType))?.unsigned(Field::Encoding))
    });
    Part {
        path,
        offset_bits,
        size_bits,
        encoding,
        is_pointer: ty.is_some_and(|ty| ty.tag() == Some(DW_TAG_pointer_type)),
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

/// A type without its typedefs and qualifiers, which have no size of their own.
fn underlying(ty: Option<Node<'_>>) -> Option<Node<'_>> {
    ty?.base_types()
        .find(|ty| ty.unsigned(Field::Size).is_some_and(|size| size > 0))
}

/// The element or member at a bit: its path, its start, its size and its type.
fn step_into(ty: Node<'_>, bit: u64) -> Option<(String, u64, u64, Option<Node<'_>>)> {
    if ty.tag() == Some(DW_TAG_array_type) {
        let element = ty.child(Field::BaseType)?;
        let size_bits = element.size_bits()?;
        return Some((
            format!("[{}]", bit / size_bits),
            bit - bit % size_bits,
            size_bits,
            Some(element),
        ));
    }
    ty.children(Field::Elements).find_map(|member| {
        let is_static = member
            .unsigned(Field::Flags)
            .is_some_and(|flags| flags & DIFlagStaticMember != 0);
        let is_field =
            [Some(DW_TAG_member), Some(DW_TAG_inheritance)].contains(&member.tag()) && !is_static;
        let (start, size_bits) = (
            member.unsigned(Field::Offset).unwrap_or(0),
            member.size_bits()?,
        );
        let step = member
            .name()
            .map_or(String::new(), |name| format!(".{}", text(name)));
        (is_field && bit.checked_sub(start)? < size_bits)
            .then(|| (step, start, size_bits, member.child(Field::BaseType)))
    })
}
