//! Moves a part's slots and values to the frame, as the plan says.

use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::edit::{Cursor, DebugUses, Editor, Position, Use};
use dbgkeep_ir::{Access, BlockId, CastOp, Flags, InstId, Module, Op, Ordering, TypeId, Value};
use hashbrown::HashMap;

use super::analysis::is_start;
use super::debug::Variables;
use super::fresh;
use super::ir::{block_of_use, declare, position_after};
use super::part::{Part, Role};
use super::pins::{Pins, opening};
use super::plan::{Plan, Source};
use super::policy::Policy;
use super::slot::Slot;

pub(super) fn lower(
    module: &mut Module,
    part: &mut Part,
    plan: &Plan,
    variables: Option<&Variables>,
) {
    if let Some(variables) = variables {
        variables.clear_old_records(module, part, plan);
    }
    let role = part.role;
    let editor = &mut Editor::new(module, &mut part.body);
    match role {
        Role::Ramp => redirect_uses(editor, plan, &plan.early_uses),
        _ => redirect_uses(editor, plan, &part.crossing_uses),
    }
    store_spills(editor, plan, role);
    if role == Role::Ramp {
        copy_early_slots(editor, plan);
    }
    let pins = Pins::new(editor, plan, role);
    fresh::keep_up(editor, plan);
    if let Some(variables) = variables {
        variables.describe(editor, plan, role, &pins);
    }
    replace_slots(editor, plan, role);
    let calls = &plan.coroutine.shape.calls;
    replace_with_number(editor, &calls.sizes, plan.frame.size_bytes);
    replace_with_number(editor, &calls.aligns, plan.frame.align.bytes());
}

/// Gives each use a reload or a new address.
fn redirect_uses(editor: &mut Editor<'_>, plan: &Plan, uses: &[Use]) {
    let loops = &plan.coroutine.loops;
    let uses = uses
        .iter()
        .filter(|found| editor.block_of(found.user).is_some());
    let mut at_ends = AtEnds::new();
    for &found in uses.collect::<Vec<_>>() {
        let source = plan.sources[&editor.operands(found.user)[found.operand]];
        // The optimiser could not hoist the reload: to it, any store may change the frame.
        let outside = loops
            .around(block_of_use(editor, found))
            .map(|it| loops.all[it].preheader);
        at_ends.replace(editor, found, outside, |cursor| fetch(cursor, plan, source));
    }
}

fn fetch(cursor: &mut Cursor<'_, '_>, plan: &Plan, source: Source) -> Value {
    match source {
        Source::Address { slot, offset_bytes } => {
            cursor.offset_pointer(plan.slots[slot].root, offset_bytes, TypeId::I8)
        }
        Source::Contents { slot } => {
            let slot = &plan.slots[slot];
            cursor.load(slot.ty, slot.root, slot.align).into()
        }
        Source::Spill(spill) => {
            let spill = &plan.spills[spill];
            let field = field_at(cursor, plan, spill.offset_bytes);
            cursor.load(spill.ty, field, spill.align).into()
        }
    }
}

/// What has been put at the end of a block, for each value that it stands for. A phi must have the
/// same operand for all its edges from one block.
struct AtEnds(HashMap<(BlockId, Value), Value>);

impl AtEnds {
    fn new() -> Self {
        Self(HashMap::new())
    }

    /// Replaces an operand with what `build` makes at the end of `end`, or else as late as can be.
    fn replace(
        &mut self,
        editor: &mut Editor<'_>,
        found: Use,
        end: Option<BlockId>,
        build: impl FnOnce(&mut Cursor<'_, '_>) -> Value,
    ) {
        let old = editor.operands(found.user)[found.operand];
        let of_phi = (editor[found.user].op == Op::Phi).then(|| block_of_use(editor, found));
        let new = match end.or(of_phi) {
            None => build(&mut editor.in_place_of(found.user)),
            Some(end) => *(self.0.entry((end, old)))
                .or_insert_with(|| build(&mut editor.at(Position::BeforeTerminator(end), None))),
        };
        editor.set_operand(found.user, found.operand, new);
    }
}

fn store_spills(editor: &mut Editor<'_>, plan: &Plan, role: Role) {
    for spill in &plan.spills {
        let (at, location) = match spill
            .value
            .as_inst()
            .map(|inst| (inst, editor.block_of(inst)))
        {
            Some((_, None)) => continue,
            Some((inst, Some(at))) if plan.regions.is_started(at) => {
                (position_after(editor, inst), editor[inst].location)
            }
            _ if role == Role::Ramp => opening(editor, plan),
            _ => continue,
        };
        let mut cursor = editor.at(at, location);
        let field = field_at(&mut cursor, plan, spill.offset_bytes);
        cursor.store(spill.value, field, spill.align);
    }
}

/// A volatile copy stays in front of the pin, from which on a debugger reads the field.
fn copy_early_slots(editor: &mut Editor<'_>, plan: &Plan) {
    let is_volatile = plan.coroutine.policy == Policy::Visible;
    for slot in plan.slots.iter().filter(|slot| slot.is_written_early) {
        let (Some(offset_bytes), Some(size_bytes)) = (slot.offset_bytes, slot.size_bytes) else {
            continue;
        };
        let (at, location) = opening(editor, plan);
        let is_scalar = slot
            .root
            .as_inst()
            .is_some_and(|root| editor.is_promotable(root));
        let mut cursor = editor.at(at, location);
        let field = field_at(&mut cursor, plan, offset_bytes);
        if is_scalar {
            let contents = cursor.load(slot.ty, slot.root, slot.align);
            let store = cursor.store(contents, field, slot.align);
            if is_volatile {
                editor.inst_mut(store).flags |= Flags::VOLATILE;
            }
            continue;
        }
        let from = cast_pointer(&mut cursor, slot.root, TypeId::PTR);
        let editor = cursor.editor();
        let parameters = [TypeId::PTR, TypeId::PTR, TypeId::I64, TypeId::I1];
        let copy = declare(
            editor.module_mut(),
            "llvm.memcpy.p0.p0.i64",
            TypeId::VOID,
            &parameters,
        );
        let size = editor.integer(TypeId::I64, size_bytes.into());
        let is_volatile = editor.integer(TypeId::I1, is_volatile.into());
        cursor.call(copy, &[field, from, size, is_volatile]);
    }
}

fn replace_slots(editor: &mut Editor<'_>, plan: &Plan, role: Role) {
    let dominators = (role == Role::Ramp).then(|| Dominators::new(&Cfg::new(editor)));
    let is_started = |at| {
        dominators
            .as_ref()
            .is_none_or(|it| it.dominates(plan.coroutine.started, at))
    };
    let mut at_ends = AtEnds::new();
    let mut replace = |editor: &mut Editor<'_>, root: Value, offset_bytes: u64| {
        let ty = editor.type_of(root);
        let uses = editor
            .uses(root)
            .filter(|&found| is_started(block_of_use(editor, found)));
        for found in uses.collect::<Vec<_>>() {
            at_ends.replace(editor, found, None, |cursor| {
                let field = field_at(cursor, plan, offset_bytes);
                cast_pointer(cursor, field, ty)
            });
        }
    };
    if role == Role::Ramp {
        let null = editor.module_mut().zero(TypeId::PTR);
        editor.set_operand(plan.coroutine.shape.id, 2, null);
    }
    replace(
        editor,
        plan.coroutine.index.into(),
        plan.frame.index_offset_bytes,
    );
    editor.erase(plan.coroutine.index, DebugUses::MarkUnavailable);
    for slot in &plan.slots {
        // A clone may enter a lifetime past its start, and the slot would count as dead there.
        if slot.is_in_frame() || (role != Role::Ramp && slot.spans_suspend()) {
            remove_markers(editor, slot);
        }
        if let Some(offset_bytes) = slot.offset_bytes {
            replace(editor, slot.root, offset_bytes);
        }
        let is_spent = slot.is_in_frame() || role != Role::Ramp;
        if let Some(alloca) = slot
            .root
            .as_inst()
            .filter(|&it| is_spent && !editor.is_used(it))
        {
            editor.erase(alloca, DebugUses::MarkUnavailable);
        }
    }
}

fn remove_markers(editor: &mut Editor<'_>, slot: &Slot) {
    for &marker in &slot.trace.markers {
        if slot.needs_fence && editor.block_of(marker).is_some() && is_start(editor, marker) {
            let mut access = Access::default();
            access.ordering = Some(Ordering::SequentiallyConsistent);
            access.sync_scope = Some(editor.module_mut().add_symbol(b"singlethread"));
            editor
                .in_place_of(marker)
                .insert(Op::Fence(access), TypeId::VOID, &[]);
        }
        editor.erase(marker, DebugUses::MarkUnavailable);
    }
}

fn replace_with_number(editor: &mut Editor<'_>, calls: &[InstId], number: u64) {
    for &call in calls {
        let constant = editor.integer(editor[call].ty, number.into());
        editor.replace(call, constant);
    }
}

fn field_at(cursor: &mut Cursor<'_, '_>, plan: &Plan, offset_bytes: u64) -> Value {
    cursor.offset_pointer(plan.coroutine.frame(), offset_bytes as i64, TypeId::I8)
}

fn cast_pointer(cursor: &mut Cursor<'_, '_>, pointer: Value, ty: TypeId) -> Value {
    match cursor.editor().type_of(pointer) == ty {
        true => pointer,
        false => cursor.cast(CastOp::AddrSpaceCast, pointer, ty).into(),
    }
}
