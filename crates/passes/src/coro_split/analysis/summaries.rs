//! Reads the bodies of the functions that coroutines call, and sums up what each does.

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{GlobalId, Linkage, Module, Op, Value};
use hashbrown::HashSet;

use super::Trace;
use super::callees::{Callees, Effect, Summary};
use crate::coro_split::ir::has_function_attribute;

impl Callees {
    /// Summarises callees before their callers. In a cycle, one call meets an unknown function.
    pub fn reachable_from(module: &mut Module, coroutines: &[GlobalId]) -> Self {
        let mut callees = Self::default();
        let mut seen: HashSet<GlobalId> = coroutines.iter().copied().collect();
        let called = coroutines.iter().flat_map(|&it| called_by(module, it));
        let mut pending: Vec<(GlobalId, bool)> = called.map(|it| (it, false)).collect();
        while let Some((function, is_ready)) = pending.pop() {
            if is_ready {
                let is_inlinable = !has_function_attribute(module, function, "noinline");
                let summary = module.edit(function, |it| callees.summarise(it, is_inlinable));
                callees.0.extend(summary.map(|summary| (function, summary)));
            } else if seen.insert(function) && is_final_definition(module, function) {
                pending.push((function, true));
                pending.extend(called_by(module, function).map(|it| (it, false)));
            }
        }
        callees
    }

    fn summarise(&self, editor: &Editor<'_>, is_inlinable: bool) -> Summary {
        let mut known = HashSet::new();
        let mut trace = |root: Value| {
            let trace = Trace::through_locals(editor, self, root);
            known.insert(root);
            known.extend(trace.derived.iter().map(|&(it, _)| Value::from(it)));
            trace
        };
        let traces = editor.arguments().map(|argument| trace(argument.into()));
        let parameters = traces.map(|trace| Effect {
            reads: trace.accesses.iter().any(|access| access.reads),
            writes: trace.writes().next().is_some(),
            captures: trace.is_captured,
            returns: trace.is_returned,
            size_bytes: None,
        });
        let parameters = parameters.collect();
        for slot in editor
            .insts()
            .filter(|&it| matches!(editor[it].op, Op::Alloca { .. }))
        {
            trace(slot.into());
        }
        Summary {
            parameters,
            is_transparent: is_inlinable
                && editor.insts().all(|it| self.is_transparent(editor, it)),
            writes_elsewhere: is_inlinable
                && editor
                    .insts()
                    .any(|it| self.writes_elsewhere(editor, it, &known)),
        }
    }
}

fn called_by(module: &Module, function: GlobalId) -> impl Iterator<Item = GlobalId> {
    let calls = module
        .body(function)
        .into_iter()
        .flat_map(move |body| body.insts().filter_map(move |inst| body.call(module, inst)));
    calls.flat_map(move |call| {
        // The wrapper of an `await_suspend` is an argument until the coroutine is prepared.
        let wrapper = call
            .arguments
            .last()
            .filter(|_| call.is_intrinsic("llvm.coro.await"));
        call.function
            .into_iter()
            .chain(wrapper.and_then(|&it| module.as_global(it)))
    })
}

/// Whether the body says what the function does: the linker cannot put another in its place.
fn is_final_definition(module: &Module, function: GlobalId) -> bool {
    let linkage = module.global(function).linkage;
    module.body(function).is_some()
        && !matches!(linkage, Some(Linkage::Weak | Linkage::LinkOnce))
        && !has_function_attribute(module, function, "naked")
}
