//! `sroa`: cuts stack slots into the pieces that the code uses, and promotes those to SSA values.
//!
//! A slot is cut wherever an access begins or ends, so each access covers whole pieces. That is
//! finer than LLVM, which keeps overlapping fields in one wide integer, and it lets each field of a
//! variable stay readable on its own.

mod accesses;
mod aggregates;
mod bits;
mod initializer;
mod pieces;
mod records;
mod rewrite;

use std::collections::VecDeque;

use dbgkeep_ir::edit::{DebugUses, Editor, SlotRecords};
use dbgkeep_ir::{CastOp, InstId, Op, Value};
use hashbrown::HashSet;

use self::accesses::{Accesses, Kind};

/// Promoting a slot that held another's address frees that one for the next round. Each round
/// walks the function, so a longer chain of pointers to pointers stays in memory.
const MAX_ROUNDS: usize = 32;

pub(crate) fn run(editor: &mut Editor<'_>) {
    let mut memory_pieces = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let promotable = split_slots(editor, &mut memory_pieces);
        if promotable.is_empty() {
            break;
        }
        editor.promote_slots(&promotable);
    }
    records::unite_with_values(editor, &memory_pieces);
}

/// Returns the slots that can now be promoted.
fn split_slots(editor: &mut Editor<'_>, memory_pieces: &mut Vec<InstId>) -> Vec<InstId> {
    let entry = editor.entry_block().into_iter();
    let insts = entry.flat_map(|entry| editor.insts_in(entry));
    let mut queue: VecDeque<InstId> = insts.filter(|&it| editor.is_static_alloca(it)).collect();
    let (mut promotable, mut records) = (Vec::new(), SlotRecords::default());
    // Slots that a change to what they are copied from or to may yet free.
    let mut waiting = HashSet::new();
    while let Some(slot) = queue.pop_front() {
        if holds_scalar(editor, slot) && editor.is_promotable(slot) {
            promotable.push(slot);
            continue;
        }
        let Some(accesses) = find_scalar_accesses(editor, slot) else {
            continue;
        };
        let Some(mut pieces) = pieces::cut(editor, &accesses) else {
            waiting.insert(slot);
            continue;
        };
        let partners = (accesses.list.iter()).filter_map(|access| match access.kind {
            Kind::CopyIn { other } | Kind::CopyOut { other } => base_slot(editor, other),
            _ => None,
        });
        queue.extend(partners.filter(|partner| waiting.remove(partner)));
        records.turn_into_declares(editor, &accesses.pointers, &accesses.writers());
        rewrite::give_slots(editor, slot, &mut pieces);
        rewrite::redirect(editor, &accesses, &pieces);
        for &(pointer, _) in accesses.pointers[1..].iter().rev() {
            editor.erase(pointer, DebugUses::Salvage);
        }
        records::split_declares(editor, &accesses, &pieces);
        editor.erase(slot, DebugUses::MarkUnavailable);
        for piece in pieces {
            if piece.is_scalar {
                promotable.push(piece.slot);
            } else {
                memory_pieces.push(piece.slot);
                waiting.insert(piece.slot);
            }
        }
    }
    promotable
}

fn holds_scalar(editor: &Editor<'_>, slot: InstId) -> bool {
    let contents = editor.slot_contents(editor.module(), slot);
    contents.is_some_and(|(ty, _)| !aggregates::is_aggregate(editor.module(), ty))
}

fn find_scalar_accesses(editor: &mut Editor<'_>, slot: InstId) -> Option<Accesses> {
    let accesses = Accesses::find(editor, slot)?;
    match aggregates::lower(editor, &accesses) {
        true => Accesses::find(editor, slot),
        false => Some(accesses),
    }
}

/// The alloca that a pointer plainly points into.
fn base_slot(editor: &Editor<'_>, pointer: Value) -> Option<InstId> {
    let base = |&inst: &InstId| match editor[inst].op {
        Op::GetElementPtr { .. } | Op::Cast(CastOp::BitCast) => editor.operands(inst)[0].as_inst(),
        _ => None,
    };
    // In unreachable code a pointer can be derived from itself.
    let mut chain = std::iter::successors(pointer.as_inst(), base).take(16);
    chain.find(|&inst| editor.is_static_alloca(inst))
}
