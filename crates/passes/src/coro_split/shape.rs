//! Finds the coroutines, and the intrinsics that give each its shape.

use dbgkeep_ir::edit::{Editor, Use};
use dbgkeep_ir::{Body, Call, CastOp, ConstantKind, GlobalId, InstId, Module, Op, TypeId, Value};

use super::ir::has_function_attribute;

/// Why a coroutine is left alone. Each message follows the word "because".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it uses the {0} lowering, not switched resume")]
    OtherLowering(&'static str),
    #[error("it calls `{0}` in a way that is not supported")]
    Intrinsic(String),
    #[error("it does not have exactly one `llvm.coro.begin` that comes before every suspend")]
    NoBeginning,
    #[error("its frame is not reached through an opaque `ptr` in address space 0")]
    PointerType,
    #[error("it catches exceptions with `catchswitch`")]
    CatchSwitch,
    #[error("it jumps to computed labels")]
    ComputedJump,
    #[error("its promise is not an alloca")]
    Promise,
    #[error("something without a fixed size or place in memory lives across a suspend")]
    Unsized,
    #[error("an address in the frame is computed before `llvm.coro.begin` and cannot be redone")]
    EarlyAddress,
}

impl Refusal {
    fn of_call(call: &Call<'_>) -> Self {
        Self::Intrinsic(call.name.escape_ascii().to_string())
    }
}

/// What `await_suspend` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Awaited {
    Void,
    Bool,
    Handle,
}

/// The calls of the intrinsics that belong to one coroutine.
pub(super) struct Shape {
    pub id: InstId,
    pub begin: InstId,
    pub promise: Option<InstId>,
    pub calls: Calls,
}

#[derive(Default)]
pub(super) struct Calls {
    pub allocs: Vec<InstId>,
    pub frees: Vec<InstId>,
    pub frames: Vec<InstId>,
    pub sizes: Vec<InstId>,
    pub aligns: Vec<InstId>,
    pub saves: Vec<InstId>,
    pub suspends: Vec<InstId>,
    pub awaits: Vec<(InstId, Awaited)>,
    pub ends: Vec<InstId>,
    pub ramp_tests: Vec<InstId>,
}

/// The functions that are still to be split, by whatever lowering.
pub(super) fn coroutines(module: &Module) -> Vec<GlobalId> {
    let is_id = |(id, _)| module.global_name(id).starts_with(b"llvm.coro.id");
    if !module.globals().any(is_id) {
        return Vec::new();
    }
    let is_coroutine = |&(function, body): &(GlobalId, &Body)| {
        let mut calls = body.insts().filter_map(|inst| body.call(module, inst));
        has_function_attribute(module, function, "presplitcoroutine")
            || calls.any(|call| is_unsplit_id(module, &call) || other_lowering(&call).is_some())
    };
    let coroutines = module.definitions().filter(is_coroutine);
    coroutines.map(|(function, _)| function).collect()
}

impl Shape {
    pub fn find(editor: &Editor<'_>) -> Result<Self, Refusal> {
        let calls = || editor.insts().filter_map(|inst| editor.call(inst));
        if let Some(lowering) = calls().find_map(|call| other_lowering(&call)) {
            return Err(Refusal::OtherLowering(lowering));
        }
        let (mut begins, mut calls) = (Vec::new(), Calls::default());
        for inst in editor.insts() {
            match editor[inst].op {
                Op::CatchSwitch { .. } => return Err(Refusal::CatchSwitch),
                Op::IndirectBr | Op::CallBr(_) => return Err(Refusal::ComputedJump),
                _ => calls.note(editor, inst, &mut begins)?,
            }
        }
        if editor.blocks().any(|block| editor.is_address_taken(block)) {
            return Err(Refusal::ComputedJump);
        }
        let &[begin] = &begins[..] else {
            return Err(Refusal::NoBeginning);
        };
        let id = editor.operands(begin)[1].as_inst();
        let id = id.filter(|&id| is_own_id(editor, id.into()));
        let id = id.ok_or(Refusal::NoBeginning)?;
        let pointers = [&[begin][..], &calls.frees, &calls.frames].concat();
        if pointers.iter().any(|&call| editor[call].ty != TypeId::PTR) {
            return Err(Refusal::PointerType);
        }
        expect_users(editor, id, &["alloc", "begin", "free"])?;
        for &save in &calls.saves {
            expect_users(editor, save, &["suspend"])?;
        }
        let promise = promise(editor, id)?;
        Ok(Self {
            id,
            begin,
            promise,
            calls,
        })
    }
}

impl Calls {
    fn note(
        &mut self,
        editor: &Editor<'_>,
        inst: InstId,
        begins: &mut Vec<InstId>,
    ) -> Result<(), Refusal> {
        let Some(call) = editor.call(inst) else {
            return Ok(());
        };
        let Some(name) = call.name.strip_prefix(b"llvm.coro.") else {
            return Ok(());
        };
        let ty = editor[inst].ty;
        let is_integer = editor.module().ty(ty).integer_bits().is_some();
        let is_plain = !editor[inst].op.is_terminator();
        let is_flag = |flag: Value| editor.module().as_unsigned(flag).is_some();
        let has_its_type = match name {
            b"alloc" | b"is_in_ramp" | b"await.suspend.bool" => ty == TypeId::I1,
            b"await.suspend.void" | b"await.suspend.handle" => ty == TypeId::VOID,
            b"id" | b"save" => ty == TypeId::TOKEN,
            b"end" => matches!(ty, TypeId::I1 | TypeId::VOID),
            _ => true,
        };
        match (name, call.arguments) {
            _ if !has_its_type => return Err(Refusal::of_call(&call)),
            // These belong to a ramp that was inlined here, and are for heap elision to use.
            (b"begin" | b"alloc" | b"free", &[Value::Inst(id), ..])
                if !is_own_id(editor, id.into()) => {}
            (b"id" | b"resume" | b"destroy" | b"done" | b"promise" | b"noop", _) => {}
            (b"subfn.addr" | b"prepare.retcon" | b"prepare.async", _) => {}
            (b"await.suspend.void", [_, _, _]) => self.awaits.push((inst, Awaited::Void)),
            (b"await.suspend.bool", [_, _, _]) => self.awaits.push((inst, Awaited::Bool)),
            (b"await.suspend.handle", [_, _, _]) => self.awaits.push((inst, Awaited::Handle)),
            (b"begin", [_, _]) if is_plain => begins.push(inst),
            (b"alloc", [_]) if is_plain => self.allocs.push(inst),
            (b"free", [_, _]) if is_plain => self.frees.push(inst),
            (b"frame", []) if is_plain => self.frames.push(inst),
            (b"save", [_]) if is_plain => self.saves.push(inst),
            (b"suspend", &[_, is_final]) if is_plain && ty == TypeId::I8 && is_flag(is_final) => {
                self.suspends.push(inst);
            }
            (b"end", &[_, unwinds, ..]) if is_plain && is_flag(unwinds) => self.ends.push(inst),
            (b"is_in_ramp", []) if is_plain => self.ramp_tests.push(inst),
            (_, []) if is_plain && is_integer && name.starts_with(b"size.") => {
                self.sizes.push(inst);
            }
            (_, []) if is_plain && is_integer && name.starts_with(b"align.") => {
                self.aligns.push(inst);
            }
            _ => return Err(Refusal::of_call(&call)),
        }
        Ok(())
    }
}

/// Whether the second argument of a `coro.suspend` or a `coro.end` is true.
pub(super) fn flag_of(editor: &Editor<'_>, call: InstId) -> bool {
    editor.module().as_unsigned(editor.operands(call)[2]) != Some(0)
}

/// A token is gone from the clones, so it must be the first argument of intrinsics that go with it.
fn expect_users(editor: &Editor<'_>, token: InstId, names: &[&str]) -> Result<(), Refusal> {
    let is_expected = |found: Use| {
        let name = (editor.call(found.user)).and_then(|call| call.name.strip_prefix(b"llvm.coro."));
        found.operand == 1 && names.iter().any(|known| name == Some(known.as_bytes()))
    };
    match editor.call(token) {
        Some(call) if !editor.uses(token).all(is_expected) => Err(Refusal::of_call(&call)),
        _ => Ok(()),
    }
}

fn promise(editor: &Editor<'_>, id: InstId) -> Result<Option<InstId>, Refusal> {
    let operand = editor.operands(id)[2];
    let cast = operand
        .as_inst()
        .filter(|&it| editor[it].op == Op::Cast(CastOp::BitCast));
    match cast.map_or(operand, |cast| editor.operands(cast)[0]) {
        Value::Inst(slot) if matches!(editor[slot].op, Op::Alloca { .. }) => Ok(Some(slot)),
        Value::Constant(_) => Ok(None),
        _ => Err(Refusal::Promise),
    }
}

fn is_own_id(editor: &Editor<'_>, token: Value) -> bool {
    let call = token.as_inst().and_then(|id| editor.call(id));
    call.is_some_and(|call| is_unsplit_id(editor.module(), &call))
}

/// Splitting puts the table of the clones into the last argument.
fn is_unsplit_id(module: &Module, call: &Call<'_>) -> bool {
    matches!((call.name, call.arguments), (b"llvm.coro.id", &[_, _, _, table])
        if module.constant_kind(table) == Some(&ConstantKind::Null))
}

fn other_lowering(call: &Call<'_>) -> Option<&'static str> {
    match call.name {
        b"llvm.coro.id.async" => Some("async"),
        b"llvm.coro.id.retcon" | b"llvm.coro.id.retcon.once" => Some("returned-continuation"),
        b"llvm.coro.begin.custom.abi" => Some("custom"),
        _ => None,
    }
}
