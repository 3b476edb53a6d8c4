//! Keeps the frame's fields up to date through optimisation, where that is cheap.
//!
//! A debugger reads a variable from its field, and the optimiser drops or delays a store that the
//! program does not need yet. So a store to a field is volatile, and whatever else may write to one
//! is followed by an empty `asm` that claims to read memory. Neither adds an instruction.
//!
//! In a tight loop both would cost dearly. There a variable is copied out of the frame before the
//! loop and back behind it, and the debugger is told not to trust the field in between.

use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{
    Attribute, AttributeArgument, BlockId, CallSite, ConstantKind, Flags, InlineAsm, InstId,
    Module, Op, TypeId, Value,
};

use super::analysis::TightLoop;
use super::ir::{add_slot, function_type, position_after};
use super::plan::Plan;
use super::policy::Policy;
use super::slot::Slot;
use super::upkeep::Piece;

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
