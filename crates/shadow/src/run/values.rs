//! Values of any type, to and from bytes.

use dbgkeep_diff::compute::{Val, member_count};
use dbgkeep_ir::{Module, Type, TypeId};

use super::arena::Byte;
use super::state::{Pause, Run};
use super::world::World;

/// Of a scalar, even one that nothing can be computed with.
fn scalar_bits(module: &Module, ty: TypeId) -> Option<u32> {
    match *module.ty(ty) {
        Type::Integer {
            bits: bits @ ..=128,
        } => Some(bits),
        Type::Pointer { .. } => Some(64),
        Type::Float(kind) => Some(kind.bits()),
        _ => None,
    }
}

pub fn size_of_type(module: &Module, ty: TypeId) -> usize {
    match scalar_bits(module, ty) {
        Some(bits) => bits.div_ceil(8) as usize,
        None => module.layout_of(ty).map_or(0, |it| it.store_bytes as usize),
    }
}

/// Each member's type and offset. `None` for a vector of bits, whose lanes have no addresses.
pub fn members(module: &Module, ty: TypeId) -> Option<Vec<(TypeId, usize)>> {
    let offsets = module
        .struct_body(ty)
        .and_then(|_| module.field_offsets(ty));
    let member = |index: usize| {
        let member = module.element_type(ty, index as u64)?;
        let layout = module.layout_of(member)?;
        let offset = match &offsets {
            Some(offsets) => offsets[index],
            None if layout.size_bits < 8 && matches!(module.ty(ty), Type::Vector { .. }) => {
                return None;
            }
            None => layout.alloc_bytes * index as u64,
        };
        Some((member, offset as usize))
    };
    (0..member_count(module, ty)?).map(member).collect()
}

/// A scalar of all of at most 16 bytes.
pub fn scalar_of(bytes: &[Byte], bits: u32) -> Val {
    let (mut value, mut missing) = ([0; 16], [0; 16]);
    for (index, byte) in bytes.iter().enumerate() {
        (value[index], missing[index]) = (byte.value, byte.missing);
    }
    Val::masked(
        u128::from_le_bytes(value),
        u128::from_le_bytes(missing),
        bits,
    )
}

pub fn decode(module: &Module, ty: TypeId, bytes: &[Byte]) -> Val {
    if let Some(bits) = scalar_bits(module, ty) {
        return scalar_of(&bytes[..bits.div_ceil(8) as usize], bits);
    }
    let each = |(member, offset): (TypeId, usize)| decode(module, member, &bytes[offset..]);
    members(module, ty).map_or(Val::Unknown, |all| {
        Val::Members(all.into_iter().map(each).collect())
    })
}

/// `into` has the type's size, and starts as unknown.
pub fn encode(module: &Module, ty: TypeId, value: &Val, into: &mut [Byte]) {
    match value {
        &Val::Bits { bits, undefined } => {
            let pairs = bits.to_le_bytes().into_iter().zip(undefined.to_le_bytes());
            for (byte, (value, missing)) in into.iter_mut().zip(pairs) {
                *byte = Byte { value, missing };
            }
        }
        Val::Members(values) => {
            for ((member, offset), value) in
                members(module, ty).into_iter().flatten().zip(&**values)
            {
                encode(
                    module,
                    member,
                    value,
                    &mut into[offset..][..size_of_type(module, member)],
                );
            }
        }
        Val::Unknown => {}
    }
}

impl Run {
    pub(super) fn load(
        &mut self,
        world: &World,
        module: &Module,
        address: u64,
        ty: TypeId,
    ) -> Result<Val, Pause> {
        with_bytes(size_of_type(module, ty), |bytes| {
            self.memory.read(world, address, bytes)?;
            Ok(decode(module, ty, bytes))
        })
    }

    pub fn store(
        &mut self,
        world: &World,
        module: &Module,
        address: u64,
        ty: TypeId,
        value: &Val,
    ) -> Result<(), Pause> {
        with_bytes(size_of_type(module, ty), |bytes| {
            encode(module, ty, value, bytes);
            Ok(self.memory.write(world, address, bytes)?)
        })
    }
}

fn with_bytes<T>(count: usize, action: impl FnOnce(&mut [Byte]) -> T) -> T {
    match count {
        ..=16 => action(&mut [Byte::UNKNOWN; 16][..count]),
        _ => action(&mut vec![Byte::UNKNOWN; count]),
    }
}
