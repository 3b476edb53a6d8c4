//! Puts a variable's location together from those of its parts.

use std::ops::Range;

use dbgkeep_dwarf::edit::Expression;

use crate::expression::Piece;

/// A new location for some bytes; an empty one takes theirs away.
pub struct Patch {
    pub offset: i64,
    pub bytes: i64,
    pub location: Expression,
}

impl Patch {
    /// Bytes that lie `skipped` bytes after an address.
    pub fn in_memory(mut address: Expression, skipped: i64, bytes: Range<i64>) -> Self {
        if skipped > 0 {
            address
                .op(gimli::DW_OP_plus_uconst)
                .unsigned(skipped as u64);
        }
        Self {
            offset: bytes.start,
            bytes: bytes.end - bytes.start,
            location: address,
        }
    }
}

/// What is left of some ranges.
pub fn without(ranges: &[Range<i64>], mut taken: Vec<Range<i64>>) -> Vec<Range<i64>> {
    taken.sort_by_key(|it| it.start);
    let mut rest = Vec::new();
    for range in ranges {
        let mut start = range.start;
        for cut in taken.iter().take_while(|it| it.start < range.end) {
            rest.extend((start < cut.start).then_some(start..cut.start));
            start = start.max(cut.end);
        }
        rest.extend((start < range.end).then_some(start..range.end));
    }
    rest
}

/// Lays patches over the compiler's pieces. Only a piece in memory is ever cut.
pub fn compose(mut patches: Vec<Patch>, pieces: &[Piece], size_bytes: i64) -> Expression {
    patches.sort_by_key(|it| it.offset);
    let ours: Vec<_> = patches
        .iter()
        .map(|it| it.offset..it.offset + it.bytes)
        .collect();
    let is_replaced = |piece: &Piece| {
        ours.iter()
            .any(|it| piece.is_within(it.start, it.end - it.start))
    };
    for piece in pieces.iter().filter(|it| !is_replaced(it)) {
        let (mut start, end) = (piece.offset, piece.offset.saturating_add(piece.bytes));
        for cut in ours
            .iter()
            .filter(|it| piece.offset <= it.start && it.start < end)
            .cloned()
            .chain(std::iter::once(end..end))
        {
            if start < cut.start {
                let address = Expression::from_bytes(piece.location);
                patches.push(Patch::in_memory(
                    address,
                    start - piece.offset,
                    start..cut.start,
                ));
            }
            start = cut.end;
        }
    }
    patches.retain(|it| !it.location.bytes.is_empty());
    patches.sort_by_key(|it| it.offset);
    match patches.as_slice() {
        [] => return Expression::default(),
        [whole] if whole.bytes == size_bytes => return whole.location.clone(),
        _ => {}
    }
    let (mut out, mut done) = (Expression::default(), 0);
    // Without a last, empty piece, gdb shows the missing tail as a synthetic pointer.
    for patch in patches.iter().chain([&Patch {
        offset: size_bytes,
        bytes: 0,
        location: Expression::default(),
    }]) {
        if done < patch.offset {
            out.op(gimli::DW_OP_piece)
                .unsigned((patch.offset - done) as u64);
        }
        if patch.bytes > 0 {
            out.append(&patch.location)
                .op(gimli::DW_OP_piece)
                .unsigned(patch.bytes as u64);
        }
        done = patch.offset + patch.bytes;
    }
    out
}
