//! The coroutine's stack slots, and whether each must move to the frame.

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{Align, Attribute, Flags, InstId, Op, TypeId, Value};
use hashbrown::HashSet;

use super::analysis::{Callees, Lifetime, Liveness, Trace};
use super::ir::block;
use super::part::Part;
use super::policy::Policy;
use super::prepare::Coroutine;
use super::regions::Regions;

/// An alloca, or an argument that is passed `byval`.
pub(super) struct Slot {
    pub root: Value,
    pub ty: TypeId,
    /// `None` for a slot that cannot move.
    pub size_bytes: Option<u64>,
    pub align: Align,
    pub trace: Trace,
    pub lifetime: Option<Lifetime>,
    pub first_write: Option<InstId>,
    /// It holds something by the time that the frame is made.
    pub is_written_early: bool,
    pub need: Need,
    /// Its place in the frame.
    pub offset_bytes: Option<u64>,
    /// Its field is also another slot's, in a way that alias analysis may miss.
    pub needs_fence: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Stack,
    /// The program is done with it at the next suspend, but a debugger is not.
    Wanted,
    Required,
}

impl Slot {
    pub fn is_required(&self) -> bool {
        self.need == Need::Required
    }

    pub fn is_in_frame(&self) -> bool {
        self.offset_bytes.is_some()
    }

    /// Whether it may be in scope on both sides of a suspend.
    pub fn spans_suspend(&self) -> bool {
        self.lifetime.is_none_or(|lifetime| lifetime.spans_suspend)
    }

    /// The slot's own address and those at a known distance from it.
    pub fn addresses(&self) -> impl Iterator<Item = (Value, i64)> {
        let derived = self.trace.derived.iter();
        let known = derived.filter_map(|&(pointer, offset)| Some((pointer.into(), offset?)));
        [(self.root, 0)].into_iter().chain(known)
    }

    /// The loads of a slot that is assigned an argument on entry and never again, as `this` is.
    pub fn constant_loads(&self, editor: &Editor<'_>) -> impl Iterator<Item = InstId> {
        let holds_argument = |store: InstId| {
            matches!(editor.operands(store), [Value::Argument(_), _])
                && editor.block_of(store) == editor.entry_block()
        };
        let is_constant = self.is_written_early
            && self.trace.writes().count() == 1
            && self.first_write.is_some_and(holds_argument)
            && self
                .root
                .as_inst()
                .is_some_and(|slot| editor.is_promotable(slot));
        let accesses = self.trace.accesses.iter().take_while(move |_| is_constant);
        accesses
            .filter(|access| access.reads)
            .map(|access| access.inst)
    }
}

pub(super) fn find_slots(
    editor: &Editor<'_>,
    cfg: &Cfg,
    coroutine: &Coroutine,
    regions: &Regions,
    callees: &Callees,
    clones: [&Part; 2],
    crossing: &HashSet<Value>,
) -> Vec<Slot> {
    let liveness = Liveness::new(editor, cfg, coroutine);
    let mut judge = Judge {
        editor,
        coroutine,
        regions,
        clones,
        crossing,
        liveness,
    };
    let arguments = editor.arguments().map(Value::from);
    let roots = arguments.chain(
        editor
            .insts()
            .filter(|&it| it != coroutine.index)
            .map(Value::from),
    );
    roots.filter_map(|root| judge.slot(root, callees)).collect()
}

struct Judge<'j, 'e> {
    editor: &'j Editor<'e>,
    coroutine: &'j Coroutine,
    regions: &'j Regions,
    clones: [&'j Part; 2],
    crossing: &'j HashSet<Value>,
    liveness: Liveness<'j, 'e>,
}

impl Judge<'_, '_> {
    fn slot(&mut self, root: Value, callees: &Callees) -> Option<Slot> {
        let (ty, count, align) = self.storage(root)?;
        let layout = self.editor.module().layout_of(ty);
        let mut trace = Trace::new(self.editor, callees, root);
        // Any handle leads to the promise.
        trace.is_captured |= trace.is_returned || self.is_promise(root);
        let writes = || trace.writes().map(|access| access.inst);
        let is_early = |inst| !self.regions.is_started(block(self.editor, inst));
        let mut slot = Slot {
            root,
            ty,
            size_bytes: layout.and_then(|layout| layout.alloc_bytes.checked_mul(count?)),
            align: align
                .or(layout.map(|layout| layout.align))
                .unwrap_or(Align::ONE),
            first_write: writes().min_by_key(|&inst| self.liveness.place_of(inst)),
            is_written_early: root.as_argument().is_some() || writes().any(is_early),
            lifetime: self.liveness.lifetime(&trace),
            trace,
            need: Need::Stack,
            offset_bytes: None,
            needs_fence: false,
        };
        slot.need = self.need(&slot);
        Some(slot)
    }

    /// The type of what `root` points to, how many there are, and their alignment.
    fn storage(&self, root: Value) -> Option<(TypeId, Option<u64>, Option<Align>)> {
        let (editor, module) = (self.editor, self.editor.module());
        if let Some(argument) = root.as_argument() {
            let function = module.global(self.coroutine.function).as_function()?;
            let set = function
                .attributes
                .parameter(dbgkeep_ir::Id::index(argument));
            let align = match module.find_attribute(set, "align") {
                Some(&Attribute::Integer(_, bytes)) => Align::from_bytes(bytes),
                _ => None,
            };
            return match module.find_attribute(set, "byval")? {
                Attribute::Type(_, ty) => Some((*ty, Some(1), align)),
                _ => None,
            };
        }
        let alloca = root.as_inst()?;
        let Op::Alloca { allocated, align } = editor[alloca].op else {
            return None;
        };
        let count = match editor.operands(alloca).first() {
            _ if !(editor[alloca].flags & (Flags::INALLOCA | Flags::SWIFT_ERROR)).is_empty() => {
                None
            }
            Some(&count) => module
                .as_unsigned(count)
                .and_then(|count| count.try_into().ok()),
            None => Some(1),
        };
        Some((allocated, count, align))
    }

    fn need(&mut self, slot: &Slot) -> Need {
        if self.is_promise(slot.root) {
            return Need::Required;
        } else if self.is_marked_outside(slot.root) {
            return Need::Stack;
        } else if self.is_used_across(slot) {
            return Need::Required;
        }
        let accesses = || slot.trace.accesses.iter().map(|access| access.inst);
        let is_late = accesses().any(|inst| self.regions.is_released(block(self.editor, inst)));
        let is_in_clone = |inst| self.clones.iter().any(|clone| clone.contains(inst));
        // What the ramp reads after `coro.end`, such as its result, must outlive the frame.
        let is_ramps_own = is_late && !accesses().any(is_in_clone);
        let may_escape = slot.trace.is_captured && slot.root.as_inst().is_some();
        let is_alive = match slot.lifetime {
            Some(lifetime) => lifetime.spans_suspend,
            None => self.liveness.is_used_before_suspend(&slot.trace),
        };
        let is_variable = slot.lifetime.is_some() && !is_late && slot.size_bytes.is_some();
        let is_this = slot.constant_loads(self.editor).next().is_some();
        match self.coroutine.policy {
            _ if !is_alive || is_ramps_own => Need::Stack,
            _ if may_escape => Need::Required,
            Policy::Fast => Need::Stack,
            _ if is_this => Need::Required,
            Policy::Unoptimised if is_variable => Need::Required,
            Policy::Visible if is_variable && slot.first_write.is_some() => Need::Wanted,
            _ => Need::Stack,
        }
    }

    fn is_used_across(&mut self, slot: &Slot) -> bool {
        let derived = slot.trace.derived.iter().map(|&(pointer, _)| pointer);
        let mut values = derived
            .chain(slot.constant_loads(self.editor))
            .map(Value::from);
        let is_argument = slot.root.as_argument().is_some();
        let carries_data = |clone| self.liveness.carries_data(&slot.trace, is_argument, clone);
        self.crossing.contains(&slot.root)
            || values.any(|value| self.crossing.contains(&value))
            || self.clones.into_iter().any(carries_data)
    }

    fn is_promise(&self, root: Value) -> bool {
        self.coroutine.shape.promise.map(Value::from) == Some(root)
    }

    fn is_marked_outside(&self, root: Value) -> bool {
        let kind = self.editor.module().find_symbol(b"coro.outside.frame");
        let marked = root.as_inst().zip(kind);
        marked.is_some_and(|(slot, kind)| self.editor.attachment(slot, kind).is_some())
    }
}
