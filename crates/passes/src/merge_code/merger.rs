//! Says whether instructions are twins, and makes one of them.

use dbgkeep_ir::debug::LocationMerger;
use dbgkeep_ir::edit::{DebugLocation, Editor, Position};
use dbgkeep_ir::{AttrSetId, Flags, InstId, MdId, Op, Symbol, TypeId};
use hashbrown::HashMap;

pub(super) struct Merger<'a> {
    pub locations: &'a mut LocationMerger,
    /// The `DIAssignID` of each store that is gone, and that of the store that does its work.
    pub assignments: HashMap<MdId, MdId>,
}

impl Merger<'_> {
    /// The location of the one instruction that will stand for all `twins`.
    pub(super) fn location(&mut self, editor: &mut Editor<'_>, twins: &[InstId]) -> Option<MdId> {
        let all: Vec<Option<MdId>> = twins.iter().map(|&twin| editor[twin].location).collect();
        self.locations.merge_all(editor.module_mut(), all)
    }

    /// Moves the first of `twins` to `to`, where it stands for all, with only what is true of all.
    pub(super) fn merge(
        &mut self,
        editor: &mut Editor<'_>,
        twins: &[InstId],
        to: Position,
        at: Option<MdId>,
    ) {
        let (kept, id) = (twins[0], Symbol::ASSIGN_ID);
        let assignment = twins.iter().find_map(|&twin| editor.attachment(twin, id));
        for attached in editor.attachments(kept).to_vec() {
            if !(twins.iter()).all(|&twin| editor.attachments(twin).contains(&attached)) {
                editor.set_attachment(kept, attached.kind, None);
            }
        }
        editor.set_attachment(kept, id, assignment);
        for &twin in &twins[1..] {
            self.unite(editor.attachment(twin, id), assignment);
            editor.inst_mut(kept).flags = editor[kept].flags & editor[twin].flags;
            editor.replace(twin, kept);
        }
        editor.move_to(kept, to, DebugLocation::Keep);
        editor.inst_mut(kept).location = at;
    }

    /// Notes that two assignments have become one.
    pub(super) fn unite(&mut self, old: Option<MdId>, new: Option<MdId>) {
        if let Some((old, new)) = old.zip(new) {
            let (old, new) = (self.assignment(old), self.assignment(new));
            self.assignments.extend((old != new).then_some((old, new)));
        }
    }

    fn assignment(&self, id: MdId) -> MdId {
        let chain = std::iter::successors(Some(id), |id| self.assignments.get(id).copied());
        chain.last().unwrap_or(id)
    }

    pub(super) fn unite_assignments(&self, editor: &mut Editor<'_>) {
        if self.assignments.is_empty() {
            return;
        }
        for inst in editor.insts().collect::<Vec<_>>() {
            if let Some(id) = editor.attachment(inst, Symbol::ASSIGN_ID) {
                editor.set_attachment(inst, Symbol::ASSIGN_ID, Some(self.assignment(id)));
            }
        }
        for record in editor.records().collect::<Vec<_>>() {
            editor.update_record(record, |record| {
                if let Some(assignment) = &mut record.assignment {
                    assignment.id = self.assignment(assignment.id);
                }
            });
        }
    }
}

/// Whether the instructions do the same to operands of the same types, and may become one.
pub(super) fn do_the_same(editor: &Editor<'_>, twins: &[InstId]) -> bool {
    // The other flags only promise something, and can be dropped.
    let binding = Flags::VOLATILE | Flags::WEAK | Flags::NO_TAIL;
    let shape = |inst: InstId| {
        (
            editor[inst].op,
            editor[inst].ty,
            editor[inst].flags & binding,
        )
    };
    let types = |inst| editor.operands(inst).iter().map(|&it| editor.type_of(it));
    (twins.iter()).all(|&twin| {
        shape(twin) == shape(twins[0]) && types(twin).eq(types(twins[0])) && can_move(editor, twin)
    })
}

fn can_move(editor: &Editor<'_>, inst: InstId) -> bool {
    let op = editor[inst].op;
    let is_anchored = op.is_terminator()
        || op.is_exception_pad()
        || matches!(op, Op::Phi | Op::Alloca { .. })
        || editor[inst].ty == TypeId::TOKEN
        || editor[inst].flags.contains(Flags::MUST_TAIL);
    let module = editor.module();
    let call_can_move = editor.call(inst).is_none_or(|call| {
        let callee = call.function.and_then(|it| module.global(it).as_function());
        let declared = callee.map_or(AttrSetId::EMPTY, |callee| callee.attributes.function);
        let forbids = |name| {
            module.has_attribute(declared, name)
                || module.has_attribute(call.site.attributes.function, name)
        };
        // These must stay next to what follows them, or are debug info themselves.
        let families = [
            "llvm.experimental",
            "llvm.coro",
            "llvm.dbg",
            "llvm.pseudoprobe",
        ];
        !["convergent", "nomerge", "returns_twice"]
            .into_iter()
            .any(forbids)
            && !families.into_iter().any(|family| call.is_intrinsic(family))
    });
    !is_anchored && call_can_move
}

/// Whether a debugger can stop at the merged instruction, or show it as a calling frame.
pub(super) fn is_visible(editor: &Editor<'_>, inst: InstId, location: Option<MdId>) -> bool {
    let is_call = editor
        .call(inst)
        .is_some_and(|call| !call.name.starts_with(b"llvm."));
    is_call || location.is_some_and(|at| editor.module().node(at).line() != 0)
}
