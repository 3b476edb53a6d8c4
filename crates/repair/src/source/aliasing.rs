//! What C's rules on types say about whether two accesses can touch the same memory.

use std::rc::Rc;

use dbgkeep_ir::{Body, InstId, MdId, Module, Name, Op, Operand, Type, TypeId, Value};

/// Types nest no deeper in real programs; a deeper one may alias anything.
const MAX_NESTING: usize = 32;

/// The default may alias anything.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct AccessType {
    /// From the `!tbaa` tag: each type that the access is part of, outermost first, with its offset there.
    path: Rc<[(MdId, u64)]>,
    /// It names a scalar member of a struct.
    is_member: bool,
    /// It stays in an array or a union that is a member of a struct, which the tag does not say.
    is_in_storage: bool,
}

impl AccessType {
    pub fn of(module: &Module, body: &Body, inst: InstId, pointer: Value) -> Self {
        let read = || {
            let tag = body.attachment(inst, module.find_symbol(b"tbaa")?)?;
            let mut members = module.node(tag).members();
            let (outer, scalar) = (members.next()?.as_node()?, members.next()?.as_node()?);
            Some(Self {
                path: path(module, outer, number(module, members.next()?)?)?.into(),
                is_member: outer != scalar,
                is_in_storage: is_in_storage(module, body, pointer).unwrap_or(false),
            })
        };
        read().unwrap_or_default()
    }

    pub fn may_alias(&self, other: &Self) -> bool {
        let root = |it: &Self| it.path.last().map(|step| step.0);
        if root(self).is_none() || root(self) != root(other) {
            return true;
        }
        let reaches = |from: &Self, to: &Self| from.path.contains(&to.path[0]);
        let is_apart = |storage: &Self, member: &Self| storage.is_in_storage && member.is_member;
        (reaches(self, other) || reaches(other, self))
            && !is_apart(self, other)
            && !is_apart(other, self)
    }
}

fn number(module: &Module, operand: Operand) -> Option<u64> {
    match operand {
        Operand::Constant(id) => module.as_unsigned(id)?.try_into().ok(),
        _ => None,
    }
}

/// A type lists its members with their offsets. A scalar has its more general type as its one member.
fn path(module: &Module, outer: MdId, offset: u64) -> Option<Vec<(MdId, u64)>> {
    let mut path = vec![(outer, offset)];
    while path.len() < MAX_NESTING {
        let (ty, offset) = *path.last()?;
        let operands: Vec<_> = module.node(ty).members().collect();
        let [Operand::Text(_), members @ ..] = operands.as_slice() else {
            return None;
        };
        if members.is_empty() {
            return Some(path);
        }
        let inner = |&[ty, start]: &[Operand; 2]| {
            Some((ty.as_node()?, offset.checked_sub(number(module, start)?)?))
        };
        path.push(members.as_chunks().0.iter().rev().find_map(inner)?);
    }
    None
}

/// An array at the end of a struct does not count: it may run on into other things.
fn is_in_storage(module: &Module, body: &Body, mut pointer: Value) -> Option<bool> {
    let is_array = |ty: TypeId| matches!(module.ty(ty), Type::Array { .. });
    for _ in 0..MAX_NESTING {
        let inst = pointer.as_inst()?;
        let (Op::GetElementPtr { source }, &[base, _, index]) =
            (body[inst].op, body.operands(inst))
        else {
            return None;
        };
        if !is_array(source) {
            let members = &module.struct_body(source)?.fields;
            let (&member, later) = members
                .get(module.as_unsigned(index)? as usize..)?
                .split_first()?;
            let is_union = matches!(module.ty(member), Type::Named(Name::Text(name)) if module.text(*name).starts_with(b"union."));
            return Some(is_union || is_array(member) && !later.is_empty());
        }
        pointer = base;
    }
    None
}
