//! Structs and arrays: their leaves, and the accesses that must become scalar before a cut.

use dbgkeep_ir::edit::{DebugUses, Editor};
use dbgkeep_ir::{Align, ConstantKind, InstId, Module, Op, Symbol, Type, TypeId, Value};
use hashbrown::{HashMap, HashSet};

use super::accesses::{Access, Accesses, Bytes, Kind, memory_intrinsic};

/// A larger aggregate is better left in memory.
const MAX_MEMBERS: usize = 256;

pub(super) fn is_aggregate(module: &Module, ty: TypeId) -> bool {
    matches!(module.ty(ty), Type::Array { .. }) || module.struct_body(ty).is_some()
}

/// Replaces loads and stores of aggregates, and small copies within the slot, with scalar ones.
/// Says whether it changed anything.
pub(super) fn lower(editor: &mut Editor<'_>, accesses: &Accesses) -> bool {
    let mut has_changed = false;
    let mut first_ends = HashMap::new();
    for access in &accesses.list {
        match access.ty() {
            Some(ty) if !access.is_fixed && is_aggregate(editor.module(), ty) => {
                if let Some(leaves) = leaves(editor.module(), ty) {
                    lower_access(editor, access, &leaves);
                    has_changed = true;
                }
            }
            None if access.is_fixed => {
                if let Some(first) = first_ends.insert(access.at.user, access.bytes) {
                    has_changed |= lower_copy(editor, accesses, access, first == access.bytes);
                }
            }
            _ => {}
        }
    }
    has_changed
}

/// The index, the offset and the type of the member that holds a byte of an aggregate.
pub(super) fn member_at(module: &Module, ty: TypeId, offset: u64) -> Option<(u64, u64, TypeId)> {
    if let Type::Array { length, element } = *module.ty(ty) {
        let stride = module.layout_of(element)?.alloc_bytes;
        let index = offset.checked_div(stride).filter(|&index| index < length)?;
        return Some((index, index * stride, element));
    }
    let offsets = module.field_offsets(ty)?;
    let index = offsets.partition_point(|&at| at <= offset).checked_sub(1)?;
    let field = module.element_type(ty, index as u64)?;
    Some((index as u64, offsets[index], field))
}

/// The innermost type that is exactly `bytes` of `ty`.
pub(super) fn type_at(module: &Module, mut ty: TypeId, bytes: Bytes) -> Option<TypeId> {
    let (mut offset, mut found) = (bytes.start, None);
    loop {
        if offset == 0 && module.layout_of(ty)?.store_bytes == bytes.len() {
            found = Some(ty);
        }
        let Some((_, start, member)) = member_at(module, ty, offset) else {
            return found;
        };
        (offset, ty) = (offset - start, member);
    }
}

/// Whether a collector may look for pointers in it, which must then not become plain bytes.
pub(super) fn has_managed_pointer(module: &Module, ty: TypeId) -> bool {
    let (mut pending, mut seen) = (vec![ty], HashSet::new());
    while let Some(ty) = pending.pop() {
        let space = module.ty(ty).address_space();
        if space.is_some_and(|space| module.data_layout().is_non_integral(space)) {
            return true;
        } else if seen.insert(ty) {
            match module.struct_body(ty) {
                Some(body) => pending.extend(&body.fields),
                None => pending.extend(module.element_type(ty, 0)),
            }
        }
    }
    false
}

struct Leaf {
    path: Vec<u64>,
    offset_bytes: u64,
    ty: TypeId,
}

fn leaves(module: &Module, ty: TypeId) -> Option<Vec<Leaf>> {
    let (path, offset_bytes) = (Vec::new(), 0);
    let mut pending = vec![Leaf {
        path,
        offset_bytes,
        ty,
    }];
    let (mut leaves, mut budget) = (Vec::new(), MAX_MEMBERS);
    while let Some(parent) = pending.pop() {
        let offsets = match *module.ty(parent.ty) {
            Type::Array { length, element } if length <= budget as u64 => {
                let stride = module.layout_of(element)?.alloc_bytes;
                (0..length).map(|index| index * stride).collect()
            }
            _ if module.element_type(parent.ty, budget as u64).is_some()
                && is_aggregate(module, parent.ty) =>
            {
                return None;
            }
            _ if is_aggregate(module, parent.ty) => module.field_offsets(parent.ty)?,
            _ => {
                leaves.push(parent);
                continue;
            }
        };
        budget = budget.checked_sub(offsets.len())?;
        for (index, offset) in offsets.into_iter().enumerate().rev() {
            pending.push(Leaf {
                path: [&parent.path[..], &[index as u64]].concat(),
                offset_bytes: parent.offset_bytes + offset,
                ty: module.element_type(parent.ty, index as u64)?,
            });
        }
    }
    Some(leaves)
}

fn lower_access(editor: &mut Editor<'_>, access: &Access, leaves: &[Leaf]) {
    let inst = access.at.user;
    let pointer = editor.operands(inst)[access.at.operand];
    let align = match editor[inst].op {
        Op::Load(access) | Op::Store(access) => access.align.unwrap_or(Align::ONE),
        _ => Align::ONE,
    };
    let mut whole = match access.kind {
        Kind::Load(ty) => editor.poison(ty),
        _ => editor.operands(inst)[0],
    };
    let assignment = editor.attachment(inst, Symbol::ASSIGN_ID);
    let mut loaded = HashMap::new();
    for leaf in leaves {
        let indices = leaf.path.iter();
        let path: Vec<Value> = indices
            .map(|&index| editor.integer(TypeId::I32, index.into()))
            .collect();
        let known = constant_leaf(editor.module_mut(), whole, leaf);
        let mut cursor = editor.in_place_of(inst);
        let address = cursor.offset_pointer(pointer, leaf.offset_bytes as i64, leaf.ty);
        let align = align.at_offset(leaf.offset_bytes);
        if let Kind::Load(ty) = access.kind {
            let value = cursor.load(leaf.ty, address, align).into();
            let operands = [&[whole, value], &path[..]].concat();
            whole = cursor.insert(Op::InsertValue, ty, &operands).into();
            loaded.insert(path, value);
        } else {
            let operands = [&[whole], &path[..]].concat();
            let extract = || cursor.insert(Op::ExtractValue, leaf.ty, &operands).into();
            let value = known.unwrap_or_else(extract);
            let store = cursor.store(value, address, align);
            editor.set_attachment(store, Symbol::ASSIGN_ID, assignment);
        }
    }
    forward_leaves(editor, inst, &loaded);
    editor.replace(inst, whole);
}

/// Gives each `extractvalue` of the load its leaf.
fn forward_leaves(editor: &mut Editor<'_>, load: InstId, leaves: &HashMap<Vec<Value>, Value>) {
    for found in editor.uses(load).collect::<Vec<_>>() {
        if editor[found.user].op == Op::ExtractValue
            && let Some(&leaf) = leaves.get(&editor.operands(found.user)[1..])
        {
            editor.replace(found.user, leaf);
        }
    }
}

fn constant_leaf(module: &mut Module, aggregate: Value, leaf: &Leaf) -> Option<Value> {
    let mut constant = aggregate.as_constant()?;
    for &index in &leaf.path {
        constant = match module.constant(constant).kind {
            ConstantKind::Aggregate(ref members) => *members.get(index as usize)?,
            ConstantKind::Zero => return Some(module.zero(leaf.ty).into()),
            _ => return None,
        };
    }
    Some(constant.into())
}

fn lower_copy(editor: &mut Editor<'_>, slot: &Accesses, copy: &Access, is_idle: bool) -> bool {
    let inst = copy.at.user;
    let Some((_, length, false)) = memory_intrinsic(editor, copy.at) else {
        return false;
    };
    if !is_idle && length > 0 {
        if length > 16 || has_managed_pointer(editor.module(), slot.ty) {
            return false;
        }
        let ty = editor.module_mut().integer_type(length as u32 * 8);
        let (destination, source) = (editor.operands(inst)[1], editor.operands(inst)[2]);
        let mut cursor = editor.in_place_of(inst);
        let [destination, source] =
            [destination, source].map(|it| cursor.offset_pointer(it, 0, ty));
        let value = cursor.load(ty, source, Align::ONE);
        cursor.store(value, destination, Align::ONE);
    }
    editor.erase(inst, DebugUses::MarkUnavailable);
    true
}
