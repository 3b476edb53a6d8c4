//! Reads constant globals, from which clang copies the initial values of structs and arrays.
//!
//! A load from one would be dead whenever the program ignores the field, and take the field's
//! value with it. A constant stays in the record.

use dbgkeep_ir::{CastOp, ConstId, ConstantKind, Linkage, Module, Op, TypeId, Value};

use super::aggregates::member_at;

/// What a load of `ty` at `offset_bytes` past `pointer` gives, if that is certain.
pub(super) fn read(
    module: &mut Module,
    pointer: Value,
    offset_bytes: u64,
    ty: TypeId,
) -> Option<Value> {
    let initializer = initializer(module, pointer)?;
    let length = module.layout_of(ty)?.store_bytes;
    let size_bytes = module
        .layout_of(module.constant(initializer).ty)?
        .store_bytes;
    let end = Some(offset_bytes + length).filter(|&end| end <= size_bytes)?;
    if let Some((leaf, 0)) = leaf_at(module, initializer, offset_bytes)
        && module.constant(leaf).ty == ty
    {
        return Some(leaf.into());
    }
    let bytes = (offset_bytes..end).map(|offset| byte_at(module, initializer, offset));
    let mut bytes: Vec<u8> = bytes.collect::<Option<_>>()?;
    if bytes.iter().all(|&byte| byte == 0) {
        return Some(module.zero(ty).into());
    }
    module.ty(ty).integer_bits().filter(|&bits| bits <= 128)?;
    if !module.data_layout().is_big_endian() {
        bytes.reverse();
    }
    let value = bytes.iter().fold(0, |sum, &it| sum << 8 | i128::from(it));
    Some(module.integer(ty, value).into())
}

fn initializer(module: &Module, mut pointer: Value) -> Option<ConstId> {
    if let Some(ConstantKind::Expression(cast)) = module.constant_kind(pointer)
        && cast.op == Op::Cast(CastOp::BitCast)
    {
        pointer = (*cast.operands.first()?).into();
    }
    let global = module.global(module.as_global(pointer)?);
    let variable = global.as_variable()?;
    // The linker may replace any other definition.
    let is_final = matches!(global.linkage, Some(Linkage::Private | Linkage::Internal));
    (variable.initializer)
        .filter(|_| is_final && variable.is_constant && !variable.externally_initialized)
}

/// The innermost constant at an offset, and the offset within it. That may lie in its padding.
fn leaf_at(module: &Module, mut constant: ConstId, mut offset: u64) -> Option<(ConstId, u64)> {
    while let ConstantKind::Aggregate(members) = &module.constant(constant).kind {
        let (index, start, _) = member_at(module, module.constant(constant).ty, offset)?;
        (constant, offset) = (*members.get(index as usize)?, offset - start);
    }
    Some((constant, offset))
}

/// Padding and `undef` are zero in the object file, and so here.
fn byte_at(module: &Module, constant: ConstId, offset: u64) -> Option<u8> {
    let (leaf, offset) = leaf_at(module, constant, offset)?;
    let length = module.layout_of(module.constant(leaf).ty)?.store_bytes;
    match module.constant(leaf).kind {
        _ if offset >= length => Some(0),
        ConstantKind::Zero | ConstantKind::Null | ConstantKind::Undef => Some(0),
        ConstantKind::Bytes(text) => module.text(text).get(offset as usize).copied(),
        ConstantKind::Integer(value) => {
            let is_big_endian = module.data_layout().is_big_endian();
            let index = if is_big_endian {
                length - 1 - offset
            } else {
                offset
            };
            value.to_le_bytes().get(index as usize).copied()
        }
        _ => None,
    }
}
