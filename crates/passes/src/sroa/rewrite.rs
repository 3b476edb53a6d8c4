//! Makes each access of a slot use the slot's pieces.

use dbgkeep_ir::edit::{Cursor, DebugUses, Editor, Position, Use};
use dbgkeep_ir::{Align, Attribute, CastOp, InstId, Op, Symbol, Type, TypeId, Value};

use super::accesses::{Access, Accesses, Bytes, Kind};
use super::bits::Bits;
use super::initializer;
use super::pieces::{Piece, overlapping};

/// Gives each piece an alloca, in the place of the old one.
pub(super) fn give_slots(editor: &mut Editor<'_>, slot: InstId, pieces: &mut [Piece]) {
    let Op::Alloca { allocated, align } = editor[slot].op else {
        unreachable!("a slot is an alloca");
    };
    let natural = editor.module().layout_of(allocated).map(|it| it.align);
    let align = align.or(natural).unwrap_or(Align::ONE);
    let space = address_space(editor, slot.into());
    let name = editor.name(slot).map(<[u8]>::to_vec);
    for piece in pieces {
        piece.align = align.at_offset(piece.bytes.start);
        let (allocated, align) = (piece.ty, Some(piece.align));
        let ty = editor.module_mut().pointer_to(allocated, space);
        piece.slot = (editor.in_place_of(slot)).insert(Op::Alloca { allocated, align }, ty, &[]);
        if let Some(name) = &name {
            let suffix = format!(".at{}", piece.bytes.start);
            editor.set_name(piece.slot, [name, suffix.as_bytes()].concat());
        }
    }
}

pub(super) fn redirect(editor: &mut Editor<'_>, accesses: &Accesses, pieces: &[Piece]) {
    for access in &accesses.list {
        let inst = access.at.user;
        match (&pieces[overlapping(pieces, access.bytes)], access.kind) {
            ([piece], _) if !piece.is_scalar => {
                point_into(editor, access.at, piece, access.bytes.start);
                continue;
            }
            (covered, Kind::Load(ty)) => load(editor, access, covered, ty),
            (covered, Kind::Store(_)) => store(editor, access, covered),
            (covered, _) => (covered.iter()).for_each(|piece| transfer(editor, access, piece)),
        }
        editor.erase(inst, DebugUses::MarkUnavailable);
    }
    let is_whole = |at: &Use, editor: &Editor<'_>| {
        let operands = editor.operands(at.user);
        let size = (at.operand == 2).then(|| editor.module().as_signed(operands[1]));
        operands[at.operand] == accesses.pointers[0].0.into()
            && size.is_none_or(|size| size == Some(accesses.size_bytes.into()))
    };
    // A piece without markers lives throughout, which is always allowed.
    let keeps_markers = (accesses.lifetime_markers.iter()).all(|at| is_whole(at, editor));
    for &marker in &accesses.lifetime_markers {
        for piece in pieces.iter().filter(|it| keeps_markers && !it.is_scalar) {
            let user = copy_call(editor, marker.user);
            if marker.operand == 2 {
                set_length(editor, user, 1, piece.bytes.len());
            }
            point_into(editor, Use { user, ..marker }, piece, piece.bytes.start);
        }
        editor.erase(marker.user, DebugUses::MarkUnavailable);
    }
}

fn load(editor: &mut Editor<'_>, access: &Access, pieces: &[Piece], ty: TypeId) {
    let mut cursor = editor.in_place_of(access.at.user);
    let parts: Vec<(Value, Bytes)> = (pieces.iter())
        .map(|piece| {
            (
                cursor.load(piece.ty, piece.slot, piece.align).into(),
                piece.bytes,
            )
        })
        .collect();
    let value = Bits(&mut cursor).combine(&parts, access.bytes, ty);
    editor.replace_uses(access.at.user, value);
}

fn store(editor: &mut Editor<'_>, access: &Access, pieces: &[Piece]) {
    let value = editor.operands(access.at.user)[0];
    let mut cursor = editor.in_place_of(access.at.user);
    for piece in pieces {
        let part = Bits(&mut cursor).extract(value, access.bytes, piece.bytes, piece.ty);
        cursor.store(part, piece.slot, piece.align);
    }
}

/// Does for one piece what a `memset`, a `memcpy` or a `memmove` does.
fn transfer(editor: &mut Editor<'_>, access: &Access, piece: &Piece) {
    let inst = access.at.user;
    let start = piece.bytes.start.max(access.bytes.start);
    let offset_bytes = start - access.bytes.start;
    // The byte of a `memset`, or the other end of a copy. Another rewrite may have replaced it.
    let far_end = 3 - access.at.operand;
    let other = editor.operands(inst)[far_end];
    let align = declared_align(editor, inst, far_end).at_offset(offset_bytes);
    if !piece.is_scalar {
        let user = copy_call(editor, inst);
        set_length(
            editor,
            user,
            3,
            piece.bytes.end.min(access.bytes.end) - start,
        );
        point_into(editor, Use { user, ..access.at }, piece, start);
        if !matches!(access.kind, Kind::Set { .. }) {
            let operand = far_end;
            repoint(editor, Use { user, operand }, other, offset_bytes, align);
        }
        return;
    }
    let assignment = editor.attachment(inst, Symbol::ASSIGN_ID);
    let mut cursor = editor.in_place_of(inst);
    let address = |at: &mut Cursor| at.offset_pointer(other, offset_bytes as i64, piece.ty);
    let value = match access.kind {
        Kind::Set { .. } => Bits(&mut cursor).splat(other, piece.ty),
        Kind::CopyIn { .. } => {
            let module = cursor.editor().module_mut();
            initializer::read(module, other, offset_bytes, piece.ty).unwrap_or_else(|| {
                let source = address(&mut cursor);
                cursor.load(piece.ty, source, align).into()
            })
        }
        _ => {
            let value = cursor.load(piece.ty, piece.slot, piece.align);
            let destination = address(&mut cursor);
            let store = cursor.store(value, destination, align);
            // The assigns of the variable at the other end must still find their store.
            return editor.set_attachment(store, Symbol::ASSIGN_ID, assignment);
        }
    };
    cursor.store(value, piece.slot, piece.align);
}

/// Makes a pointer operand lead to the byte of `piece` that was at `offset_bytes` in the old slot.
fn point_into(editor: &mut Editor<'_>, at: Use, piece: &Piece, offset_bytes: u64) {
    let within = offset_bytes - piece.bytes.start;
    repoint(
        editor,
        at,
        piece.slot.into(),
        within,
        piece.align.at_offset(within),
    );
}

/// The operand keeps its type, and claims no more than `align`.
fn repoint(editor: &mut Editor<'_>, at: Use, base: Value, offset_bytes: u64, align: Align) {
    let old = editor.operands(at.user)[at.operand];
    let ty = editor.type_of(old);
    let pointee = match *editor.module().ty(ty) {
        Type::Pointer { pointee, .. } => pointee.unwrap_or(TypeId::I8),
        _ => TypeId::I8,
    };
    let is_cast = address_space(editor, base) != address_space(editor, old);
    let mut cursor = editor.in_place_of(at.user);
    let mut pointer = cursor.offset_pointer(base, offset_bytes as i64, pointee);
    if is_cast {
        pointer = cursor.cast(CastOp::AddrSpaceCast, pointer, ty).into();
    }
    editor.set_operand(at.user, at.operand, pointer);
    match &mut editor.inst_mut(at.user).op {
        Op::Load(access) | Op::Store(access) => access.align = Some(align),
        _ => set_parameter_align(editor, at, align),
    }
}

fn address_space(editor: &Editor<'_>, pointer: Value) -> u32 {
    let ty = editor.module().ty(editor.type_of(pointer));
    ty.address_space().unwrap_or(0)
}

/// Of the attachments only the assignment stays true of a part.
fn copy_call(editor: &mut Editor<'_>, call: InstId) -> InstId {
    let (op, operands) = (editor[call].op, editor.operands(call).to_vec());
    let mut cursor = editor.at(Position::AfterRecords(call), editor[call].location);
    let copy = cursor.insert(op, TypeId::VOID, &operands);
    let assignment = editor.attachment(call, Symbol::ASSIGN_ID);
    editor.set_attachment(copy, Symbol::ASSIGN_ID, assignment);
    copy
}

fn set_length(editor: &mut Editor<'_>, call: InstId, operand: usize, length: u64) {
    let ty = editor.type_of(editor.operands(call)[operand]);
    let length = editor.integer(ty, length.into());
    editor.set_operand(call, operand, length);
}

fn declared_align(editor: &Editor<'_>, call: InstId, operand: usize) -> Align {
    let set = (editor.call(call)).map(|call| call.site.attributes.parameter(operand - 1));
    match set.and_then(|set| editor.module().find_attribute(set, "align")) {
        Some(&Attribute::Integer(_, bytes)) => Align::from_bytes(bytes).unwrap_or(Align::ONE),
        _ => Align::ONE,
    }
}

/// The parameter's other attributes, such as `dereferenceable`, were about the old pointer.
fn set_parameter_align(editor: &mut Editor<'_>, at: Use, align: Align) {
    let Op::Call(site) = editor[at.user].op else {
        return;
    };
    let is_marker = editor.is_lifetime_marker(editor.module(), at.user);
    let module = editor.module_mut();
    let attribute = Attribute::Integer(module.add_symbol(b"align"), align.bytes());
    let set = module.add_attribute_set((!is_marker).then_some(attribute));
    let mut site = module.call_site(site).clone();
    site.attributes.set_parameter(at.operand - 1, set);
    editor.inst_mut(at.user).op = Op::Call(module.add_call_site(site));
}
