//! Decides which fields the optimiser must keep up to date, and where. `fresh` carries that out.

use std::ops::Range;

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{InstId, Op, TypeId, Value};
use hashbrown::HashSet;

use super::analysis::{Access, Callees};
use super::ir::block;
use super::policy::Policy;
use super::prepare::Coroutine;
use super::regions::Regions;
use super::slot::Slot;

#[derive(Default)]
pub(super) struct Upkeep {
    pub volatile_stores: Vec<InstId>,
    /// The other instructions that may write to a field.
    pub other_writes: Vec<InstId>,
    /// One for each tight loop.
    pub loops: Vec<LoopUpkeep>,
}

#[derive(Clone, Default)]
pub(super) struct LoopUpkeep {
    /// The slots that the loop may change, in order.
    pub written: Vec<usize>,
    /// Whether one of those is in the frame.
    pub writes_frame: bool,
    pub copies: Vec<Piece>,
}

/// Some bytes of a field that a loop only loads and stores, always as one type.
#[derive(Clone)]
pub(super) struct Piece {
    pub slot: usize,
    pub bytes: Range<u64>,
    pub ty: TypeId,
    pub accesses: Vec<InstId>,
    pub is_written: bool,
}

impl Upkeep {
    pub fn new(
        editor: &Editor<'_>,
        coroutine: &Coroutine,
        regions: &Regions,
        callees: &Callees,
        slots: &[Slot],
    ) -> Self {
        if coroutine.policy == Policy::Unoptimised {
            return Self::default();
        }
        let derived = slots.iter().flat_map(|slot| &slot.trace.derived);
        let known = derived
            .map(|&(pointer, _)| pointer.into())
            .chain(slots.iter().map(|it| it.root));
        let known: HashSet<Value> = known
            .chain([coroutine.frame(), coroutine.index.into()])
            .collect();
        let is_stray = |&inst: &InstId| callees.writes_elsewhere(editor, inst, &known);
        let stray: Vec<InstId> = editor.insts().filter(is_stray).collect();
        let mut upkeep = Self {
            loops: in_loops(editor, coroutine, slots, &stray),
            ..Self::default()
        };
        if coroutine.policy == Policy::Visible {
            let is_guarded = |&inst: &InstId| {
                let at = block(editor, inst);
                regions.is_started(at) && coroutine.loops.around(at).is_none()
            };
            let in_frame = slots.iter().filter(|slot| slot.is_in_frame());
            let direct = in_frame
                .flat_map(|slot| slot.trace.writes())
                .map(|access| access.inst);
            let is_store = |&inst: &InstId| matches!(editor[inst].op, Op::Store(_));
            (upkeep.volatile_stores, upkeep.other_writes) =
                direct.filter(is_guarded).partition(is_store);
            upkeep
                .other_writes
                .retain(|&inst| editor[inst].op.call_site().is_some());
            upkeep
                .other_writes
                .extend(stray.into_iter().filter(is_guarded));

            upkeep.other_writes.sort_unstable();
            upkeep.other_writes.dedup();
        }
        upkeep
    }
}

/// `stray` are the writes through pointers of unknown origin.
fn in_loops(
    editor: &Editor<'_>,
    coroutine: &Coroutine,
    slots: &[Slot],
    stray: &[InstId],
) -> Vec<LoopUpkeep> {
    let loop_of = |inst: InstId| coroutine.loops.around(block(editor, inst));
    let mut loops = vec![LoopUpkeep::default(); coroutine.loops.all.len()];
    let mut with_stray: Vec<usize> = stray.iter().filter_map(|&inst| loop_of(inst)).collect();
    with_stray.sort_unstable();
    with_stray.dedup();
    for (number, slot) in slots
        .iter()
        .enumerate()
        .filter(|(_, slot)| slot.spans_suspend())
    {
        let accesses = slot.trace.accesses.iter();
        let mut accesses: Vec<(usize, &Access)> = accesses
            .filter_map(|access| Some((loop_of(access.inst)?, access)))
            .collect();
        accesses
            .sort_by_key(|(within, access)| (*within, access.bytes.as_ref().map(|it| it.start)));
        let direct = accesses
            .iter()
            .filter(|(_, access)| access.writes)
            .map(|it| it.0);
        for within in direct.chain(
            with_stray
                .iter()
                .copied()
                .filter(|_| slot.trace.is_captured),
        ) {
            let upkeep = &mut loops[within];
            if upkeep.written.last() != Some(&number) {
                upkeep.written.push(number);
                upkeep.writes_frame |= slot.is_in_frame();
            }
        }
        for accesses in accesses.chunk_by(|a, b| a.0 == b.0) {
            let within = accesses[0].0;
            // A slot that is born in the loop may share its field with another that is.
            let is_steady = slot
                .trace
                .markers
                .iter()
                .all(|&it| loop_of(it) != Some(within));
            if slot.is_in_frame() && !slot.trace.is_captured && is_steady {
                let pieces = pieces(editor, number, accesses.iter().map(|it| it.1));
                loops[within].copies.extend(pieces.unwrap_or_default());
            }
        }
    }
    loops
}

/// `None` unless the accesses, which are sorted by offset, cut the slot into separate scalars.
fn pieces<'a>(
    editor: &Editor<'_>,
    slot: usize,
    accesses: impl Iterator<Item = &'a Access>,
) -> Option<Vec<Piece>> {
    let mut pieces: Vec<Piece> = Vec::new();
    for access in accesses {
        let bytes = access.bytes.clone()?;
        let ty = editor.type_of(moved_value(editor, access.inst)?);
        match pieces.last() {
            Some(last) if last.bytes == bytes && last.ty == ty => {}
            Some(last) if bytes.start < last.bytes.end => return None,
            _ => pieces.push(Piece {
                slot,
                bytes,
                ty,
                accesses: Vec::new(),
                is_written: false,
            }),
        }
        let piece = pieces.last_mut()?;
        piece.accesses.push(access.inst);
        piece.is_written |= access.writes;
    }
    Some(pieces)
}

/// What a load reads or a store writes.
pub(super) fn moved_value(editor: &Editor<'_>, access: InstId) -> Option<Value> {
    match editor[access].op {
        Op::Load(_) => Some(access.into()),
        Op::Store(_) => Some(editor.operands(access)[0]),
        _ => None,
    }
}
