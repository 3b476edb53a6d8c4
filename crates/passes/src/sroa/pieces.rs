//! Decides where a slot is cut, and what type each piece gets.

use std::ops::Range;

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{Align, InstId, Module, Type, TypeId};

use super::accesses::{Access, Accesses, Bytes, Kind};
use super::{aggregates, bits};

/// Bytes that are only ever copied become an integer up to this size, and otherwise stay in memory.
const MAX_COPIED_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub bytes: Bytes,
    pub ty: TypeId,
    /// It is only loaded and stored whole, and so will be promoted.
    pub is_scalar: bool,
    /// The old slot, until the piece has its own.
    pub slot: InstId,
    pub align: Align,
}

/// The indices of the pieces that share a byte with `bytes`.
pub(super) fn overlapping(pieces: &[Piece], bytes: Bytes) -> Range<usize> {
    let first = pieces.partition_point(|piece| piece.bytes.end <= bytes.start);
    let count = pieces[first..].partition_point(|piece| piece.bytes.start < bytes.end);
    first..first + if bytes.len() == 0 { 0 } else { count }
}

/// What is known of the bytes between two cuts.
#[derive(Clone, Copy, Default)]
struct Evidence {
    is_touched: bool,
    is_in_scalar: bool,
    is_pinned: bool,
    /// The best type of the accesses that cover exactly these bytes.
    exact: Option<TypeId>,
}

/// The pieces in order, without the bytes that nothing touches. `None` if cutting gains nothing.
pub(super) fn cut(editor: &mut Editor<'_>, accesses: &Accesses) -> Option<Vec<Piece>> {
    let has_no_piece = |it: &Access| it.bytes.len() == 0 && (it.is_fixed || it.ty().is_some());
    if accesses.list.iter().any(has_no_piece) {
        return None;
    }
    let module = editor.module_mut();
    let ends = accesses
        .list
        .iter()
        .flat_map(|it| [it.bytes.start, it.bytes.end]);
    let mut cuts: Vec<u64> = ends.collect();
    cuts.sort_unstable();
    cuts.dedup();
    let pinned = pinned_runs(module, &accesses.list, &cuts);
    cuts.retain(|&cut| {
        let next = pinned.get(pinned.partition_point(|run| run.end <= cut));
        next.is_none_or(|run| cut <= run.start)
    });
    let evidence = gather(module, &accesses.list, &cuts, &pinned)?;
    let mut pieces = Vec::new();
    for (ends, evidence) in cuts.windows(2).zip(evidence).filter(|it| it.1.is_touched) {
        let (start, end) = (ends[0], ends[1]);
        let bytes = Bytes { start, end };
        let (ty, is_scalar) = choose_type(module, accesses.ty, bytes, evidence)?;
        pieces.push(Piece {
            bytes,
            ty,
            is_scalar,
            slot: accesses.pointers[0].0,
            align: Align::ONE,
        });
    }
    (pieces.is_empty() || pieces.iter().any(|piece| piece.is_scalar)).then_some(pieces)
}

/// The runs that must stay in memory, in one piece each: groups of overlapping accesses of which
/// one is volatile, or has a type that cannot be put together from parts.
fn pinned_runs(module: &Module, accesses: &[Access], cuts: &[u64]) -> Vec<Bytes> {
    let fills = |access: &Access| match access.kind {
        Kind::Set { byte } => module.as_unsigned(byte) != Some(0),
        _ => false,
    };
    let is_filled = accesses.iter().any(fills);
    let is_cut = |bytes: Bytes| cuts[cuts.partition_point(|&cut| cut <= bytes.start)] < bytes.end;
    let mut rigid = (accesses.iter())
        .filter(|it| (it.is_fixed || it.ty().is_some()) && it.bytes.len() > 0)
        .peekable();
    let mut pinned = Vec::new();
    while let Some(first) = rigid.next() {
        let (mut run, mut group) = (first.bytes, vec![first]);
        while let Some(next) = rigid.next_if(|next| next.bytes.start < run.end) {
            run.end = run.end.max(next.bytes.end);
            group.push(next);
        }
        let is_uniform = !is_filled && !is_cut(run) && group.iter().all(|it| it.ty() == first.ty());
        let can_leave = |ty| {
            !aggregates::is_aggregate(module, ty) && (is_uniform || bits::has_bits(module, ty))
        };
        if !(group.iter()).all(|it| !it.is_fixed && it.ty().is_some_and(can_leave)) {
            pinned.push(run);
        }
    }
    pinned
}

/// `None` if wide accesses over many pieces would make the code grow out of proportion.
fn gather(
    module: &Module,
    accesses: &[Access],
    cuts: &[u64],
    pinned: &[Bytes],
) -> Option<Vec<Evidence>> {
    let mut evidence = vec![Evidence::default(); cuts.len()];
    let index_of = |offset| cuts.partition_point(|&cut| cut <= offset).saturating_sub(1);
    let mut budget = 4096 + 16 * accesses.len();
    for access in accesses.iter().filter(|access| access.bytes.len() > 0) {
        let covered = &mut evidence[index_of(access.bytes.start)..=index_of(access.bytes.end - 1)];
        budget = budget.checked_sub(covered.len())?;
        if let ([only], Some(ty)) = (&mut *covered, access.ty()) {
            let candidates = only.exact.into_iter().chain([ty]);
            only.exact = candidates.min_by_key(|&ty| preference(module, ty));
        }
        for piece in covered {
            piece.is_touched = true;
            piece.is_in_scalar |= access.ty().is_some();
        }
    }
    for run in pinned {
        evidence[index_of(run.start)].is_pinned = true;
    }
    Some(evidence)
}

/// A pointer would lose its provenance in an integer, and an integer its bits in an x87 register.
fn preference(module: &Module, ty: TypeId) -> u8 {
    match module.ty(ty) {
        Type::Pointer { .. } => 0,
        Type::Integer { .. } => 1,
        _ => 2,
    }
}

/// The type, and whether the piece is scalar.
fn choose_type(
    module: &mut Module,
    slot_type: TypeId,
    bytes: Bytes,
    evidence: Evidence,
) -> Option<(TypeId, bool)> {
    let integer = |module: &mut Module| module.integer_type(bytes.len() as u32 * 8);
    // Copying through an `i1` would lose the byte's other bits.
    let keeps_bits = |ty: &TypeId| module.ty(*ty).integer_bits().is_none_or(|it| it % 8 == 0);
    if evidence.is_in_scalar && !evidence.is_pinned {
        let exact = evidence.exact.filter(keeps_bits);
        return Some((exact.unwrap_or_else(|| integer(module)), true));
    }
    let declared = aggregates::type_at(module, slot_type, bytes).filter(keeps_bits);
    let is_small = !evidence.is_pinned && bytes.len() <= MAX_COPIED_BYTES;
    match declared {
        Some(ty) if is_small && bits::has_bits(module, ty) => Some((ty, true)),
        Some(ty) if !is_small || aggregates::has_managed_pointer(module, ty) => Some((ty, false)),
        None if aggregates::has_managed_pointer(module, slot_type) => None,
        _ if is_small => Some((integer(module), true)),
        _ => {
            let (length, element) = (bytes.len(), TypeId::I8);
            Some((module.add_type(Type::Array { length, element }), false))
        }
    }
}
