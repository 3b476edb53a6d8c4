//! Brings a coroutine into the form from which its parts are cut.
//!
//! Afterwards `coro.begin`, each suspend, each `coro.end` and each `coro.free` stands at the edge
//! of a block, so that every later question about order is one about blocks.

use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::edit::{DebugUses, Editor, Position};
use dbgkeep_ir::{
    BlockId, CallSite, CallingConvention, GlobalId, InstId, MdId, Module, Op, TypeId, Value,
};

use super::analysis::{Callees, TightLoops};
use super::ir::{add_slot, block, declare, function_type, position_after};
use super::policy::Policy;
use super::shape::{Awaited, Refusal, Shape, flag_of};

/// What `coro.suspend` returns on the way out, on resumption and on destruction.
const OUTCOMES: [i128; 3] = [-1, 0, 1];

pub(super) struct Coroutine {
    pub function: GlobalId,
    pub policy: Policy,
    pub shape: Shape,
    /// The block that follows `coro.begin`. The frame exists in the blocks that it dominates.
    pub started: BlockId,
    /// The slot that says at which of `points` the coroutine rests.
    pub index: InstId,
    pub index_type: TypeId,
    pub points: Vec<SuspendPoint>,
    /// The calls that resume the handle which an `await_suspend` returned. Each ends its block.
    pub transfers: Vec<InstId>,
    /// The blocks at whose start the frame may be gone, or another thread's.
    pub released: Vec<BlockId>,
    pub loops: TightLoops,
}

/// `block` ends in a branch to the three others, each of which only leads on.
pub(super) struct SuspendPoint {
    pub block: BlockId,
    pub leaving: BlockId,
    pub resumed: BlockId,
    pub destroyed: BlockId,
    pub is_final: bool,
    pub location: Option<MdId>,
}

pub(super) fn prepare(
    editor: &mut Editor<'_>,
    function: GlobalId,
    policy: Policy,
    callees: &Callees,
) -> Result<Coroutine, Refusal> {
    editor.erase_unreachable_blocks();
    let shape = Shape::find(editor)?;
    let started = editor.split_block(Position::After(shape.begin));
    let dominators = Dominators::new(&Cfg::new(editor));
    let has_frame = |editor: &Editor<'_>, inst| dominators.dominates(started, block(editor, inst));
    let calls = &shape.calls;
    let need_frame = [&calls.suspends, &calls.saves, &calls.frames];
    if !need_frame
        .into_iter()
        .flatten()
        .all(|&call| has_frame(editor, call))
    {
        return Err(Refusal::NoBeginning);
    }
    let unwinds = calls.ends.iter().copied();
    let unwinds = unwinds.filter(|&end| flag_of(editor, end) && has_frame(editor, end));
    let unwinds: Vec<InstId> = unwinds.collect();
    let index_type = match calls.suspends.len() {
        0..=0x100 => TypeId::I8,
        0x101..=0x1_0000 => TypeId::I16,
        _ => TypeId::I32,
    };
    let index = add_slot(editor, index_type, "coro.index");
    let mut coroutine = Coroutine {
        function,
        policy,
        shape,
        started,
        index,
        index_type,
        points: Vec::new(),
        transfers: Vec::new(),
        released: Vec::new(),
        loops: TightLoops::default(),
    };
    coroutine.lower_awaits(editor);
    coroutine.record_states(editor, &unwinds)?;
    coroutine.isolate_calls(editor);
    if policy != Policy::Unoptimised {
        coroutine.loops = TightLoops::isolate(editor, callees, coroutine.started);
    }
    Ok(coroutine)
}

impl Coroutine {
    /// The frame's address.
    pub fn frame(&self) -> Value {
        self.shape.begin.into()
    }

    /// Turns each `coro.await.suspend` into a call of its wrapper.
    fn lower_awaits(&mut self, editor: &mut Editor<'_>) {
        for &(call, awaited) in &self.shape.calls.awaits {
            let result = match awaited {
                Awaited::Void => TypeId::VOID,
                Awaited::Bool => TypeId::I1,
                Awaited::Handle => TypeId::PTR,
            };
            call_wrapper(editor, call, result);
            if awaited == Awaited::Handle {
                let at = position_after(editor, call);
                let transfer = resume(editor, at, call);
                self.transfers.push(transfer);
            }
        }
        let suspends = self.shape.calls.suspends.iter();
        let older = suspends.filter_map(|&suspend| resume_before(editor, suspend));
        for call in older.collect::<Vec<_>>() {
            let transfer = resume(editor, Position::After(call), call);
            editor.erase(call, DebugUses::MarkUnavailable);
            self.transfers.push(transfer);
        }
        for &transfer in &self.transfers {
            editor.split_block(Position::After(transfer));
        }
    }

    /// Puts stores in the place of each `coro.save`. An exception that leaves the coroutine puts
    /// it at its final suspend.
    fn record_states(&self, editor: &mut Editor<'_>, unwinds: &[InstId]) -> Result<(), Refusal> {
        let calls = &self.shape.calls;
        let mut last = None;
        for (number, &suspend) in calls.suspends.iter().enumerate() {
            let save = editor.operands(suspend)[1].as_inst();
            if save.is_some_and(|save| editor.uses(save).count() > 1) {
                return Err(Refusal::Intrinsic("llvm.coro.save".to_owned()));
            }
            let is_final = flag_of(editor, suspend);
            self.record_state(editor, save.unwrap_or(suspend), Some(number), is_final);
            last = is_final.then_some(number).or(last);
            let no_token = editor.module_mut().zero(TypeId::TOKEN);
            editor.set_operand(suspend, 1, no_token);
        }
        for &end in unwinds {
            self.record_state(editor, end, last, true);
        }
        for &save in &calls.saves {
            editor.erase(save, DebugUses::MarkUnavailable);
        }
        Ok(())
    }

    /// `coroutine_handle::done` tests the resume function for null.
    fn record_state(&self, editor: &mut Editor<'_>, at: InstId, point: Option<usize>, done: bool) {
        if done {
            let null = editor.module_mut().zero(TypeId::PTR);
            editor.in_place_of(at).store(null, self.frame(), None);
        }
        if let Some(point) = point {
            let number = editor.integer(self.index_type, point as i128);
            editor.in_place_of(at).store(number, self.index, None);
        }
    }

    fn isolate_calls(&mut self, editor: &mut Editor<'_>) {
        let calls = &self.shape.calls;
        for &call in &calls.frames {
            editor.replace(call, self.frame());
        }
        for &free in &calls.frees {
            editor.set_operand(free, 1, self.shape.id);
            self.released
                .push(editor.split_block(Position::AfterRecords(free)));
        }
        for &end in &calls.ends {
            let rest = editor.split_block(Position::After(end));
            self.released
                .extend((!flag_of(editor, end)).then_some(rest));
        }
        let points = calls
            .suspends
            .iter()
            .map(|&call| isolate_suspend(editor, call));
        self.points = points.collect();
    }
}

fn isolate_suspend(editor: &mut Editor<'_>, suspend: InstId) -> SuspendPoint {
    let (from, location) = (block(editor, suspend), editor[suspend].location);
    let stubs = match switch_targets(editor, suspend) {
        Some(targets) => targets.map(|target| editor.split_edge(from, target)),
        None => join_outcomes(editor, suspend),
    };
    let [leaving, resumed, destroyed] = stubs;
    let [_, zero, one] = OUTCOMES.map(|outcome| editor.integer(TypeId::I8, outcome));
    let operands = [
        suspend.into(),
        leaving.into(),
        zero,
        resumed.into(),
        one,
        destroyed.into(),
    ];
    editor.replace_terminator(from, Op::Switch, &operands);
    let is_final = flag_of(editor, suspend);
    SuspendPoint {
        block: from,
        leaving,
        resumed,
        destroyed,
        is_final,
        location,
    }
}

/// Where each outcome leads, if all that uses the suspend is a switch to three places behind it.
fn switch_targets(editor: &Editor<'_>, suspend: InstId) -> Option<[BlockId; 3]> {
    let mut insts = editor.insts_in(block(editor, suspend)).rev();
    let switch = insts.next().filter(|&last| editor[last].op == Op::Switch)?;
    let users = editor.uses(suspend).map(|found| found.user);
    if insts.next() != Some(suspend) || !users.eq([switch]) {
        return None;
    }
    let [a, b, c] = OUTCOMES.map(|outcome| {
        let is_case = |case: Value| editor.module().as_signed(case) == Some(outcome);
        super::ir::switch_target(editor.operands(switch), is_case)
    });
    (a != b && b != c && a != c).then_some([a?, b?, c?])
}

/// Makes the suspend's result a phi of three constants, and returns the blocks that they come from.
fn join_outcomes(editor: &mut Editor<'_>, suspend: InstId) -> [BlockId; 3] {
    let location = editor[suspend].location;
    let join = editor.split_block(Position::After(suspend));
    let incoming = OUTCOMES.map(|outcome| {
        let stub = editor.add_block_before(join, "");
        editor.at(Position::End(stub), location).br(join);
        (editor.integer(TypeId::I8, outcome), stub)
    });
    let phi = editor
        .at(Position::Start(join), location)
        .phi(TypeId::I8, &incoming);
    editor.replace_uses(suspend, phi);
    incoming.map(|(_, stub)| stub)
}

fn call_wrapper(editor: &mut Editor<'_>, call: InstId, result: TypeId) {
    let mut operands = editor.operands(call).to_vec();
    operands[0] = operands.remove(3);
    let mut site = editor
        .call(call)
        .expect("it was found as a call")
        .site
        .clone();
    let module = editor.module_mut();
    site.function_type = function_type(module, result, &[TypeId::PTR; 2]);
    site.attributes.set_parameter(2, Default::default());
    let wrapper = module
        .as_global(operands[0])
        .and_then(|it| module.global(it).as_function());
    site.convention = wrapper.map_or(site.convention, |wrapper| wrapper.convention);
    let site = module.add_call_site(site);
    editor.set_operands(call, &operands);
    let inst = editor.inst_mut(call);
    inst.ty = result;
    inst.op = if inst.op.is_terminator() {
        Op::Invoke(site)
    } else {
        Op::Call(site)
    };
}

/// Up to LLVM 18, a symmetric transfer is a `coro.resume` directly in front of the suspend.
fn resume_before(editor: &Editor<'_>, suspend: InstId) -> Option<InstId> {
    let insts = editor.insts_in(block(editor, suspend)).rev();
    let mut earlier = insts.skip_while(|&inst| inst != suspend).skip(1);
    let inst = earlier.find(|&inst| !editor.is_lifetime_marker(editor.module(), inst))?;
    let call = editor.call(inst)?;
    let is_saved = editor.operands(suspend)[1].as_inst().is_some();
    (is_saved && call.name == b"llvm.coro.resume" && call.arguments.len() == 1).then_some(inst)
}

/// Resumes the handle that `source` returns, or else the one that it takes.
fn resume(editor: &mut Editor<'_>, at: Position, source: InstId) -> InstId {
    let handle = match editor[source].ty {
        TypeId::VOID => editor.operands(source)[1],
        _ => source.into(),
    };
    let module = editor.module_mut();
    let lookup = declare(
        module,
        "llvm.coro.subfn.addr",
        TypeId::PTR,
        &[TypeId::PTR, TypeId::I8],
    );
    let mut site = CallSite::new(function_type(module, TypeId::VOID, &[TypeId::PTR]));
    site.convention = clone_convention(module);
    let site = module.add_call_site(site);
    let (first, location) = (editor.integer(TypeId::I8, 0), editor[source].location);
    let mut cursor = editor.at(at, location);
    let function = cursor.call(lookup, &[handle, first]);
    cursor.insert(Op::Call(site), TypeId::VOID, &[function.into(), handle])
}

/// The convention in which all code, whoever compiled it, calls through a handle.
pub(super) fn clone_convention(module: &mut Module) -> CallingConvention {
    CallingConvention::Named(module.add_symbol(b"fastcc"), None)
}
