//! The control flow of the ramp and of the clones.
//!
//! A clone is the whole body, entered through a switch on the suspend index, less what that cannot
//! reach. A value then crosses a suspend exactly where its definition no longer dominates its use.

use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::edit::{DebugLocation, DebugUses, Editor, Position, Use};
use dbgkeep_ir::{BlockId, Body, Field, Flags, InstId, Location, MdId, Module, Op, TypeId, Value};
use hashbrown::HashSet;

use super::ir::{block, block_of_use};
use super::prepare::Coroutine;
use super::prune::prune;
use super::shape::flag_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Ramp,
    Resume,
    /// `.cleanup` is the same, up to what `coro.free` returns.
    Destroy,
}

pub(super) struct Part {
    pub role: Role,
    /// In a clone, `coro.begin` stands for the argument until the clone is installed.
    pub body: Body,
    pub cfg: Cfg,
    pub dominators: Dominators,
    /// The uses of values that an earlier activation may have computed.
    pub crossing_uses: Vec<Use>,
}

impl Part {
    pub fn new(
        whole: &mut Editor<'_>,
        coroutine: &Coroutine,
        role: Role,
        foldable: &HashSet<InstId>,
    ) -> Self {
        let mut body = whole.body().clone();
        let module = whole.module_mut();
        let mut editor = Editor::new(module, &mut body);
        leave_at_suspends(&mut editor, coroutine);
        lower_ends(&mut editor, coroutine, role);
        if role != Role::Ramp {
            drop_results(&mut editor);
            make_transfers_tail_calls(&mut editor, coroutine);
            add_dispatch(&mut editor, coroutine, role);
        }
        prune(&mut body, module, foldable);
        let cfg = Cfg::new(&body);
        let dominators = Dominators::new(&cfg);
        let mut part = Self {
            role,
            body,
            cfg,
            dominators,
            crossing_uses: Vec::new(),
        };
        if role != Role::Ramp {
            part.crossing_uses = part.find_crossing_uses(coroutine);
        }
        part
    }

    pub fn contains(&self, inst: InstId) -> bool {
        self.body.block_of(inst).is_some()
    }

    /// Whether this activation has computed `value` whenever it is in `at`.
    pub fn has_value(&self, value: Value, at: BlockId) -> bool {
        match value {
            Value::Argument(_) => self.role == Role::Ramp,
            Value::Inst(inst) => (self.body.block_of(inst))
                .is_some_and(|defined| self.dominators.dominates(defined, at)),
            _ => true,
        }
    }

    fn find_crossing_uses(&self, coroutine: &Coroutine) -> Vec<Use> {
        let calls = &coroutine.shape.calls;
        // These become constants, or go with their users.
        let settled = calls
            .sizes
            .iter()
            .chain(&calls.aligns)
            .chain([&coroutine.shape.id]);
        let settled: HashSet<Value> = settled.map(|&inst| inst.into()).collect();
        let mut uses = Vec::new();
        for user in self.body.insts() {
            for (operand, &value) in self.body.operands(user).iter().enumerate() {
                let found = Use { user, operand };
                let is_local = matches!(value, Value::Inst(_) | Value::Argument(_));
                if is_local
                    && !self.has_value(value, block_of_use(&self.body, found))
                    && !settled.contains(&value)
                {
                    uses.push(found);
                }
            }
        }
        uses
    }
}

fn leave_at_suspends(editor: &mut Editor<'_>, coroutine: &Coroutine) {
    for (point, &call) in coroutine.points.iter().zip(&coroutine.shape.calls.suspends) {
        editor.replace_terminator(point.block, Op::Br, &[point.leaving.into()]);
        editor.erase(call, DebugUses::MarkUnavailable);
    }
}

fn lower_ends(editor: &mut Editor<'_>, coroutine: &Coroutine, role: Role) {
    let is_ramp = role == Role::Ramp;
    let [in_ramp, in_clone] = [is_ramp, !is_ramp].map(|is| editor.integer(TypeId::I1, is.into()));
    for &test in &coroutine.shape.calls.ramp_tests {
        editor.replace(test, in_ramp);
    }
    for &end in &coroutine.shape.calls.ends {
        let at = block(editor, end);
        if !is_ramp && !flag_of(editor, end) {
            editor.replace_terminator(at, Op::Ret, &[]);
        } else if !is_ramp && let Some(pad) = funclet_of(editor, end) {
            editor.replace_terminator(at, Op::CleanupRet, &[pad]);
        }
        // Up to LLVM 21, `coro.end` says whether it is in a clone.
        editor.replace(end, in_clone);
    }
}

/// A clone has no result, even on a path that lacks its `coro.end`.
fn drop_results(editor: &mut Editor<'_>) {
    let returns = editor.insts().filter(|&inst| editor[inst].op == Op::Ret);
    for ret in returns.collect::<Vec<_>>() {
        editor.set_operands(ret, &[]);
    }
}

fn funclet_of(editor: &Editor<'_>, call: InstId) -> Option<Value> {
    let is_pad = |value: &Value| {
        value
            .as_inst()
            .is_some_and(|it| editor[it].op == Op::CleanupPad)
    };
    editor
        .call(call)?
        .bundle_operands
        .iter()
        .copied()
        .find(is_pad)
}

/// The ramp has another signature and a value to return, so there a transfer is a plain call.
fn make_transfers_tail_calls(editor: &mut Editor<'_>, coroutine: &Coroutine) {
    let flags = match has_tail_calls(editor.module(), coroutine) {
        true => Flags::MUST_TAIL,
        false => Flags::NONE,
    };
    for &transfer in &coroutine.transfers {
        editor.inst_mut(transfer).flags = flags;
        editor.replace_terminator(block(editor, transfer), Op::Ret, &[]);
    }
}

/// WebAssembly's back end rejects `musttail` unless the feature is on.
fn has_tail_calls(module: &Module, coroutine: &Coroutine) -> bool {
    let triple = module.target_triple.map_or(&b""[..], |it| module.text(it));
    let function = module.global(coroutine.function).as_function();
    let features =
        function.and_then(|it| module.find_attribute(it.attributes.function, "target-features"));
    !triple.starts_with(b"wasm")
        || matches!(features, Some(&dbgkeep_ir::Attribute::Text(_, Some(list)))
            if module.text(list).split(|&byte| byte == b',').any(|it| it == b"+tail-call"))
}

fn add_dispatch(editor: &mut Editor<'_>, coroutine: &Coroutine, role: Role) {
    let old_entry = editor.entry_block().expect("a body has an entry");
    let slots = editor
        .insts_in(old_entry)
        .filter(|&it| editor.is_static_alloca(it));
    let slots: Vec<InstId> = slots.collect();
    let entry = editor.add_block_before(old_entry, "dispatch");
    for inst in slots.into_iter().chain([coroutine.shape.begin]) {
        editor.move_to(inst, Position::End(entry), DebugLocation::Keep);
    }
    let callee = editor.operands(coroutine.shape.begin)[0];
    editor.set_operands(coroutine.shape.begin, &[callee]);
    let nowhere = editor.add_block("dispatch.none");
    editor.at(Position::End(nowhere), None).unreachable();
    let mut cases = Vec::new();
    for (number, point) in coroutine.points.iter().enumerate() {
        let target = match role {
            Role::Resume if point.is_final => continue,
            Role::Resume => point.resumed,
            _ => point.destroyed,
        };
        cases.push((editor.integer(coroutine.index_type, number as i128), target));
    }
    let location = opening_location(editor.module_mut(), coroutine);
    let mut cursor = editor.at(Position::End(entry), location);
    let index = cursor.load(coroutine.index_type, coroutine.index, None);
    cursor.switch(index, nowhere, &cases);
}

/// The place of a breakpoint on the clone's name.
fn opening_location(module: &mut Module, coroutine: &Coroutine) -> Option<MdId> {
    let subprogram = module.node(module.subprogram_of(coroutine.function)?);
    let line = subprogram
        .unsigned(Field::ScopeLine)
        .filter(|&line| line != 0);
    let line = line.map_or(subprogram.line(), |line| line as u32);
    let location = Location::new(line, 0, subprogram.id());
    Some(module.metadata.add_location(location))
}
