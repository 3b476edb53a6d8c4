//! Follows an address through a function, to all that reads, writes or keeps it.

use std::ops::Range;

use dbgkeep_ir::edit::{Editor, Use};
use dbgkeep_ir::{CastOp, InstId, Op, TypeId, Value};
use hashbrown::HashSet;

use super::Callees;

/// What a function does with one object.
#[derive(Debug, Default)]
pub struct Trace {
    pub accesses: Vec<Access>,
    /// The calls of `llvm.lifetime.*`.
    pub markers: Vec<InstId>,
    /// The pointers that may lead into the object, each with its offset if that is certain.
    pub derived: Vec<(InstId, Option<i64>)>,
    /// The address went where it was not followed, so any code may use the object from then on.
    pub is_captured: bool,
    pub is_returned: bool,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub inst: InstId,
    /// Exactly these bytes of the object; `None` for any of them.
    pub bytes: Option<Range<u64>>,
    pub reads: bool,
    pub writes: bool,
}

impl Trace {
    /// The uses of `root`. An address that is stored counts as captured.
    pub fn new(editor: &Editor<'_>, callees: &Callees, root: Value) -> Self {
        Tracer::run(editor, callees, root, false)
    }

    /// Follows the address through the local variables that are assigned once, too. Clang puts
    /// every parameter into one. That is sound only where locals end with the call.
    pub fn through_locals(editor: &Editor<'_>, callees: &Callees, root: Value) -> Self {
        Tracer::run(editor, callees, root, true)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.writes)
    }
}

struct Tracer<'t, 'e> {
    editor: &'t Editor<'e>,
    callees: &'t Callees,
    follows_locals: bool,
    trace: Trace,
    seen: HashSet<InstId>,
}

impl<'t, 'e> Tracer<'t, 'e> {
    fn run(editor: &'t Editor<'e>, callees: &'t Callees, root: Value, locals: bool) -> Trace {
        let (trace, seen) = Default::default();
        let mut tracer = Self {
            editor,
            callees,
            follows_locals: locals,
            trace,
            seen,
        };
        editor
            .uses(root)
            .for_each(|found| tracer.visit(found, Some(0)));
        let mut done = 0;
        while let Some(&(pointer, offset)) = tracer.trace.derived.get(done) {
            editor
                .uses(pointer)
                .for_each(|found| tracer.visit(found, offset));
            done += 1;
        }
        tracer.trace
    }

    fn visit(&mut self, found: Use, offset: Option<i64>) {
        let (editor, inst) = (self.editor, found.user);
        match (editor[inst].op, found.operand) {
            (Op::Load(_), _) => self.access(inst, self.bytes(offset, editor[inst].ty), true, false),
            (Op::Store(_), 1) => {
                let ty = editor.type_of(editor.operands(inst)[0]);
                self.access(inst, self.bytes(offset, ty), false, true);
            }
            (Op::Store(_), _) => self.follow_store(inst, offset),
            (Op::AtomicRmw { .. } | Op::CmpXchg { .. }, 0) => self.access(inst, None, true, true),
            (Op::GetElementPtr { .. }, 0) => {
                let step = editor
                    .gep_offset(inst)
                    .filter(|step| step.scaled.is_empty());
                self.derive(
                    inst,
                    step.and_then(|step| offset?.checked_add(step.constant_bytes)),
                );
            }
            (Op::Cast(CastOp::BitCast), _) => self.derive(inst, offset),
            (Op::Cast(CastOp::AddrSpaceCast) | Op::Phi | Op::Select | Op::Freeze, _) => {
                self.derive(inst, None);
            }
            (Op::ICmp(_), _) => {}
            (Op::Ret, _) => self.trace.is_returned = true,
            (Op::Call(_), _) if editor.is_lifetime_marker(editor.module(), inst) => {
                self.trace.markers.push(inst);
            }
            (Op::Call(_) | Op::Invoke(_), 1..) => self.pass(inst, found.operand - 1, offset),
            _ => self.capture(inst),
        }
    }

    fn pass(&mut self, call: InstId, argument: usize, offset: Option<i64>) {
        let effect = self.callees.effect_on(self.editor, call, argument);
        if effect.captures {
            self.capture(call);
        } else if effect.reads || effect.writes {
            self.access(
                call,
                range(offset, effect.size_bytes),
                effect.reads,
                effect.writes,
            );
        }
        if effect.returns {
            self.derive(call, None);
        }
    }

    fn follow_store(&mut self, store: InstId, offset: Option<i64>) {
        let editor = self.editor;
        let local = editor.operands(store)[1].as_inst();
        let Some(local) = local.filter(|&it| self.follows_locals && editor.is_promotable(it))
        else {
            return self.capture(store);
        };
        for user in editor.uses(local).map(|found| found.user) {
            match editor[user].op {
                Op::Load(_) => self.derive(user, offset),
                Op::Store(_) if user != store => return self.capture(store),
                _ => {}
            }
        }
    }

    fn derive(&mut self, pointer: InstId, offset: Option<i64>) {
        if self.seen.insert(pointer) {
            self.trace.derived.push((pointer, offset));
        }
    }

    fn capture(&mut self, inst: InstId) {
        self.trace.is_captured = true;
        self.access(inst, None, true, true);
    }

    fn access(&mut self, inst: InstId, bytes: Option<Range<u64>>, reads: bool, writes: bool) {
        self.trace.accesses.push(Access {
            inst,
            bytes,
            reads,
            writes,
        });
    }

    fn bytes(&self, offset: Option<i64>, ty: TypeId) -> Option<Range<u64>> {
        range(
            offset,
            self.editor.module().layout_of(ty).map(|it| it.store_bytes),
        )
    }
}

fn range(offset_bytes: Option<i64>, size_bytes: Option<u64>) -> Option<Range<u64>> {
    let start = u64::try_from(offset_bytes?).ok()?;
    Some(start..start.checked_add(size_bytes?)?)
}
