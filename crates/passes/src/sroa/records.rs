//! The records of a slot that is cut.

use dbgkeep_ir::debug::expression::{Fragment, Op};
use dbgkeep_ir::edit::{Editor, Placement, Position};
use dbgkeep_ir::{InstId, RecordId, RecordKind};
use hashbrown::HashSet;

use super::accesses::{Accesses, Bytes};
use super::pieces::{Piece, overlapping};

/// Gives each piece a declare for its fragment of each variable in the slot.
pub(super) fn split_declares(editor: &mut Editor<'_>, accesses: &Accesses, pieces: &[Piece]) {
    for declare in declares_of(editor, accesses.pointers[0].0) {
        let placement = Placement::of(editor.module(), &editor[declare], accesses.size_bytes * 8);
        if placement.is_some_and(|placement| declare_pieces(editor, declare, &placement, pieces)) {
            editor.erase_record(declare);
        } else {
            // It goes with the slot, as a value record, which keeps the variable's name known.
            editor.update_record(declare, |record| record.kind = RecordKind::Value);
        }
    }
}

/// Says whether any piece holds some of the variable.
fn declare_pieces(
    editor: &mut Editor<'_>,
    declare: RecordId,
    placement: &Placement,
    pieces: &[Piece],
) -> bool {
    let bits = placement.bits();
    let (start, end) = (bits.offset_bits / 8, bits.end_bits().div_ceil(8));
    let mut is_declared = false;
    for piece in &pieces[overlapping(pieces, Bytes { start, end })] {
        let bits = Fragment::new(piece.bytes.start * 8, piece.bytes.len() * 8);
        if let Some(expression) = placement.in_piece(editor.module(), bits) {
            let mut record = editor[declare].clone();
            record.set_value(piece.slot.into());
            record.expression = Some(editor.module_mut().metadata.add_expression(expression));
            editor.insert_record(Position::AtRecord(declare), record);
            is_declared = true;
        }
    }
    is_declared
}

/// Describes the pieces that stay in memory with value records, where other pieces have those.
///
/// The back end ignores the value records of a variable that has a declare on a slot, so LLVM's
/// SROA leaves only the pieces in memory readable.
pub(super) fn unite_with_values(editor: &mut Editor<'_>, memory_pieces: &[InstId]) {
    if memory_pieces.is_empty() {
        return;
    }
    let values = editor
        .records()
        .filter(|&it| editor[it].kind == RecordKind::Value);
    let has_values: HashSet<_> = values
        .map(|record| editor[record].variable_key(editor.module()))
        .collect();
    for &slot in memory_pieces {
        for declare in declares_of(editor, slot) {
            let record = &editor[declare];
            if has_values.contains(&record.variable_key(editor.module()))
                && let Some(address) = record.expression_in(editor.module())
            {
                let value = address.append(&[Op::Deref]);
                let value = editor.module_mut().metadata.add_expression(value);
                editor.update_record(declare, |record| {
                    (record.kind, record.expression) = (RecordKind::Value, Some(value));
                });
            }
        }
    }
}

fn declares_of(editor: &Editor<'_>, slot: InstId) -> Vec<RecordId> {
    let mut records = editor.debug_users(slot);
    records.retain(|&record| editor[record].kind == RecordKind::Declare);
    records
}
