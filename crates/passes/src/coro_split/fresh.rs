//! Keeps the frame's fields up to date through optimisation, where that is cheap.
//!
//! A debugger reads a variable from its field, and the optimiser drops or delays a store that the
//! program does not need yet. So a store to a field is volatile, and whatever else may write to one
//! is followed by an empty `asm` that claims to read memory. Neither adds an instruction.
//!
//! In a tight loop both would cost dearly. There a variable is copied out of the frame before the
//! loop and back behind it, and the debugger is told not to trust the field in between.

use std::ops::Range;

use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{
    Attribute, AttributeArgument, BlockId, CallSite, ConstantKind, Flags, InlineAsm, InstId,
    Module, Op, TypeId, Value,
};
use hashbrown::HashSet;

use super::Policy;
use super::analysis::{Access, Callees, TightLoop};
use super::plan::{Plan, Regions};
use super::prepare::{Coroutine, add_slot, block, function_type, position_after};
use super::slot::Slot;

#[derive(Default)]
pub(super) struct Upkeep {
    volatile_stores: Vec<InstId>,
    /// The other instructions that may write to a field.
    other_writes: Vec<InstId>,
    /// One for each tight loop.
    pub loops: Vec<LoopUpkeep>,
}

#[derive(Clone, Default)]
pub(super) struct LoopUpkeep {
    /// The slots that the loop may change, in order.
    pub written: Vec<usize>,
    /// Whether one of those is in the frame.
    pub writes_frame: bool,
    copies: Vec<Piece>,
}

/// Some bytes of a field that a loop only loads and stores, always as one type.
#[derive(Clone)]
struct Piece {
    slot: usize,
    bytes: Range<u64>,
    ty: TypeId,
    accesses: Vec<InstId>,
    is_written: bool,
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

pub(super) fn keep_up(editor: &mut Editor<'_>, plan: &Plan) {
    let upkeep = &plan.upkeep;
    let is_visible = plan.coroutine.policy == Policy::Visible;
    for &store in &upkeep.volatile_stores {
        editor.inst_mut(store).flags |= Flags::VOLATILE;
    }
    let barrier = is_visible.then(|| Barrier::new(editor.module_mut()));
    for &write in &upkeep.other_writes {
        if let Some(barrier) = barrier.filter(|_| editor.block_of(write).is_some()) {
            let at = position_after(editor, write);
            barrier.insert(editor, at);
        }
    }
    for (tight, upkeep) in plan.coroutine.loops.all.iter().zip(&upkeep.loops) {
        if !editor.contains_block(tight.preheader) {
            continue;
        }
        for piece in &upkeep.copies {
            copy_around(editor, tight, &plan.slots[piece.slot], piece);
        }
        // These also keep the blocks from being empty, which would cost them their records.
        if let Some(barrier) = barrier.filter(|_| upkeep.writes_frame) {
            barrier.insert(editor, Position::BeforeTerminator(tight.preheader));
            for exit in exits(editor, tight) {
                barrier.insert(editor, Position::BeforeTerminator(exit));
                anchor(editor, Position::BeforeTerminator(exit));
            }
        }
    }
}

/// The loop's exits that this part has.
pub(super) fn exits(editor: &Editor<'_>, tight: &TightLoop) -> Vec<BlockId> {
    tight
        .exits
        .iter()
        .copied()
        .filter(|&exit| editor.contains_block(exit))
        .collect()
}

/// Makes the loop work on a stack slot, which SROA will turn into a register.
fn copy_around(editor: &mut Editor<'_>, tight: &TightLoop, slot: &Slot, piece: &Piece) {
    let align = slot.align.at_offset(piece.bytes.start);
    let copy = add_slot(editor, piece.ty, "coro.copy");
    editor.inst_mut(copy).op = Op::Alloca {
        allocated: piece.ty,
        align: Some(align),
    };
    for &access in &piece.accesses {
        editor.set_operand(access, editor.operands(access).len() - 1, copy);
    }
    let exits = if piece.is_written {
        exits(editor, tight)
    } else {
        Vec::new()
    };
    for at in [tight.preheader].into_iter().chain(exits) {
        let mut cursor = editor.at(Position::BeforeTerminator(at), None);
        let field = cursor.offset_pointer(slot.root, piece.bytes.start as i64, piece.ty);
        let (from, to) = if at == tight.preheader {
            (field, copy.into())
        } else {
            (copy.into(), field)
        };
        let value = cursor.load(piece.ty, from, align);
        cursor.store(value, to, align);
    }
}

/// Holds in place the records that will stand in front of `at`.
///
/// Instruction selection puts a record on a stack slot in front of whatever comes next in the IR,
/// be that an address or another record that it has emitted long before. What comes next must be a
/// barrier, and one that no record follows.
pub(super) fn anchor(editor: &mut Editor<'_>, at: Position) {
    let barrier = Barrier::new(editor.module_mut());
    barrier.insert(editor, at);
    barrier.insert(editor, at);
}

pub(super) fn is_barrier(editor: &Editor<'_>, inst: InstId) -> bool {
    let callee = editor
        .call(inst)
        .and_then(|call| editor.module().constant_kind(call.callee));
    matches!(callee, Some(ConstantKind::InlineAsm(asm)) if editor.module().text(asm.text).is_empty())
}

/// An empty `asm` that may read any memory. It writes none, so values stay in their registers.
#[derive(Clone, Copy)]
struct Barrier {
    op: Op,
    asm: Value,
}

impl Barrier {
    fn new(module: &mut Module) -> Self {
        let empty = module.add_symbol(b"");
        let asm = ConstantKind::InlineAsm(InlineAsm::new(empty, empty, Flags::SIDE_EFFECT));
        let mut site = CallSite::new(function_type(module, TypeId::VOID, &[]));
        let [
            memory,
            read,
            inaccessible,
            read_write,
            no_unwind,
            will_return,
        ] = [
            "memory",
            "read",
            "inaccessiblemem",
            "readwrite",
            "nounwind",
            "willreturn",
        ]
        .map(|word| module.add_symbol(word.as_bytes()));
        let effects = [(None, read), (Some(inaccessible), read_write)].map(|(label, word)| {
            AttributeArgument::Words {
                label,
                words: [word].into(),
            }
        });
        site.attributes.function = module.add_attribute_set([
            Attribute::Flag(no_unwind),
            Attribute::Flag(will_return),
            Attribute::Arguments(memory, effects.into()),
        ]);
        Self {
            op: Op::Call(module.add_call_site(site)),
            asm: module.add_constant(TypeId::PTR, asm).into(),
        }
    }

    fn insert(self, editor: &mut Editor<'_>, at: Position) {
        editor
            .at(at, None)
            .insert(self.op, TypeId::VOID, &[self.asm]);
    }
}
