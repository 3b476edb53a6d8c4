//! Reads the calling frames: at the entry of each function that both builds have, and at a crash.
//!
//! A caller's variables keep their values while it waits. What gdb shows for them does not, if they
//! are said to be in a register that the callee reuses. Those are read again at the callee's lines.

use std::rc::Rc;

use dbgkeep_dwarf::MachineFrame;
use hashbrown::HashSet;

use super::{REFERENCE_ENTRIES_PER_STOP, Recorder, Role};
use crate::tracer::{Breakpoints, CodeAddress, Module, Stop};
use crate::validate::plan::{CalleeId, View, Watched};
use crate::validate::record::budget::Purpose;
use crate::validate::record::chain::{Chain, MAX_CHAIN_FRAMES};
use crate::validate::record::recording::{Backtrace, Call, CallingFrame, Clobbered, StopKind};
use crate::validate::record::snapshot::Snapshot;
use crate::validate::result::Subject;

/// The first calls of a function have many frames read, and the later ones few.
const DEEP_CALLS: u32 = 16;
const DEEP_FRAMES: usize = 8;
const SHALLOW_FRAMES: usize = 2;
const MAX_MACHINE_FRAMES: usize = 256;

/// The frames at a stop.
struct Unwound<'s, 'a> {
    backtrace: Backtrace<'a>,
    /// The user's calling frames: each one's index in the stack, and its machine frame.
    callers: Vec<(usize, MachineFrame<'s>)>,
    chain: Chain,
}

impl<'a> Recorder<'_, 'a> {
    pub(super) fn stop_at_entries(&mut self, module: Module<'a>, breakpoints: &Breakpoints) {
        for symbol in module.info.symbols() {
            let entry = module.at(symbol.addresses.start);
            let function = module.info.function_at(entry.address);
            let Some(function) = function.filter(|it| it.entry_address() == Some(entry.address))
            else {
                continue;
            };
            let callee = self.plan.names.callee(function);
            self.stop_at_entry(entry, callee, breakpoints);
        }
    }

    /// In a library of the system: the functions that the user's code calls.
    pub(super) fn stop_at_imports(&mut self, library: Module<'a>, breakpoints: &Breakpoints) {
        let tested = match self.role {
            Role::Tested(_) => &*self.plan,
            Role::Reference(reference) => reference.tested,
        };
        let modules = tested.modules.values();
        let imports: HashSet<_> = modules.flat_map(|it| it.module.info.imports()).collect();
        for export in library.info.exports() {
            if export.is_function && imports.contains(export.name) {
                let callee = self.plan.names.system_callee(library.path, export.address);
                self.stop_at_entry(library.at(export.address), callee, breakpoints);
            }
        }
    }

    fn stop_at_entry(&mut self, entry: CodeAddress, callee: CalleeId, breakpoints: &Breakpoints) {
        let limit = match self.role {
            Role::Tested(_) => self.budget,
            Role::Reference(_) if self.chains.has_callee(callee) => {
                self.budget.saturating_mul(REFERENCE_ENTRIES_PER_STOP)
            }
            Role::Reference(_) => return,
        };
        self.callees.insert(entry, callee);
        (self.budgets).add(Purpose::Call(entry), entry, limit, breakpoints);
    }

    pub(super) fn record_entry(&mut self, stop: &Stop<'_, 'a>, kind: StopKind) {
        let (thread, entry, frame) = (stop.thread(), kind.code(), stop.frame());
        let module = stop.module_of(&frame);
        let count = self.live[thread.index()].call_counts.get(&entry).copied();
        if count.is_none()
            && let Some(function) = module.info.function_at(entry.address)
            && self.plan.code(module, function).jumps_to_entry()
        {
            return self.budgets.close(Purpose::Call(entry), stop.breakpoints);
        }
        let count = count.unwrap_or(0);
        let frames = if count < DEEP_CALLS {
            DEEP_FRAMES
        } else {
            SHALLOW_FRAMES
        };
        let call = self.record_call(stop, kind, self.callees[&entry], frames);
        let live = &mut self.live[thread.index()];
        live.call_counts
            .insert(entry, count + u32::from(call.is_some()));
        let canonical = frame.canonical_address().unwrap_or(0);
        match (self.role, call) {
            (Role::Tested(_), Some(call)) => _ = live.calls.insert(canonical, (call, entry)),
            (Role::Tested(_), None) => _ = live.calls.remove(&canonical),
            // A few more than the tested build can have, to see a call that it lacks.
            (Role::Reference(_), _) if count > self.budget.saturating_add(self.budget / 8) => {
                (self.budgets).exhaust(thread, Purpose::Call(entry), stop.breakpoints);
            }
            (Role::Reference(_), _) => {}
        }
    }

    /// A program that handles its faults may have very many.
    pub(super) fn record_crash(&mut self, stop: &Stop<'_, 'a>) {
        let live = &mut self.live[stop.thread().index()];
        if live.call_counts.insert(stop.code(), u32::MAX / 2).is_none() {
            let kind = StopKind::Crash(stop.code());
            self.record_call(stop, kind, CalleeId::CRASH, DEEP_FRAMES);
        }
    }

    /// Gives the call's index, unless there is nothing to compare.
    fn record_call(
        &mut self,
        stop: &Stop<'_, 'a>,
        kind: StopKind,
        callee: CalleeId,
        frames_read: usize,
    ) -> Option<usize> {
        let mut unwound = self.unwind(stop, kind);
        let frames_read = frames_read.min(unwound.callers.len());
        let (chain, misfits, positions) = match self.role {
            _ if frames_read == 0 => return None,
            Role::Tested(_) => {
                let chain = self.chains.add(callee, unwound.chain, frames_read);
                (chain, 0, (0..frames_read).map(Some).collect())
            }
            Role::Reference(_) => {
                let fit = self.chains.best_fit(callee, &unwound.chain)?;
                (fit.chain, fit.misfits, fit.frames)
            }
        };
        let mut read = |position: usize| {
            let (depth, machine) = &unwound.callers[position];
            self.calling_frame(stop, machine, &unwound.backtrace.stack[*depth], *depth)
        };
        let frames = (positions.into_iter().map(|it| it.map(&mut read))).collect();
        if let Role::Reference(_) = self.role {
            (unwound.backtrace.stack, unwound.backtrace.hidden) = (Vec::new(), Vec::new());
        }
        let calls = &mut self.threads[stop.thread().index()].calls;
        calls.push(Call {
            backtrace: unwound.backtrace,
            chain,
            misfits,
            frames,
            clobbered: Vec::new(),
        });
        Some(calls.len() - 1)
    }

    fn unwind<'s>(&mut self, stop: &'s Stop<'_, 'a>, kind: StopKind) -> Unwound<'s, 'a> {
        let most_callers = match self.role {
            Role::Tested(_) => MAX_CHAIN_FRAMES,
            Role::Reference(_) => 3 * MAX_CHAIN_FRAMES,
        };
        let (mut stack, mut callers, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
        let frames = std::iter::successors(Some(self.innermost(stop)), MachineFrame::caller);
        let mut frames = frames.take(MAX_MACHINE_FRAMES).enumerate();
        // What a signal interrupted is a matter of chance.
        while callers.len() < most_callers
            && let Some((index, machine)) = frames.next()
            && (index == 0 || machine.is_calling())
        {
            let views = self.plan.views(stop.module_of(&machine), machine.address());
            if views.is_empty() {
                hidden.push(stack.len());
            }
            for view in views.iter() {
                if view.is_users && machine.is_calling() {
                    callers.push((stack.len(), machine.clone()));
                }
                stack.push(Rc::clone(view));
            }
        }
        Unwound {
            chain: Chain {
                places: callers.iter().map(|&(at, _)| stack[at].place).collect(),
                is_whole: callers.len() < most_callers,
                gaps: (stack.iter().filter(|it| it.lacks_line()))
                    .map(|it| it.place.function)
                    .collect(),
            },
            callers,
            backtrace: Backtrace {
                stop: kind,
                time: self.budgets.now,
                hidden,
                module: stop.module_of(&stop.frame()),
                stack,
            },
        }
    }

    fn calling_frame(
        &mut self,
        stop: &Stop,
        machine: &MachineFrame,
        view: &Rc<View<'a>>,
        depth: usize,
    ) -> CallingFrame<'a> {
        let is_own = |watched: &Watched| watched.source.subject() != Subject::Global;
        let snapshot = self.snapshot(stop, machine, view, is_own);
        let (thread, scope) = (stop.thread().index(), view.frame.function);
        let history = || {
            let live = self.live[thread]
                .frames
                .get(&machine.canonical_address()?)?;
            (live.function == scope.machine_function().id()).then_some(())?;
            let &activation = live.activations.get(&scope.id())?;
            Some((
                activation,
                self.threads[thread].activations[activation].steps.len(),
            ))
        };
        CallingFrame {
            snapshot,
            depth,
            history: history(),
        }
    }

    /// After a stop on a line has been recorded.
    pub(super) fn record_clobbered(&mut self, stop: &Stop, innermost: &MachineFrame) -> Option<()> {
        let thread = stop.thread().index();
        let &(call, entry) = self.live[thread]
            .calls
            .get(&innermost.canonical_address()?)?;
        let hit = self.threads[thread].hits.len() - 1;
        let now = &self.threads[thread].hits[hit];
        let callers: Vec<_> = now
            .stack()
            .iter()
            .cloned()
            .enumerate()
            .skip(now.inline_depth + 1)
            .collect();
        // Otherwise this may be a later call than the recorded one.
        let function = (self.plan.modules.get(&entry.module)?)
            .functions
            .get(&entry.address)?;
        (function.id() == now.stack()[0].frame.function.machine_function().id()
            && self.budgets.is_open(stop.thread(), Purpose::Call(entry)))
        .then_some(())?;
        let callers = callers.into_iter().filter(|(_, view)| view.is_users);
        for (position, (depth, view)) in callers.enumerate() {
            let recorded = &self.threads[thread].calls[call];
            let at_entry = &recorded.frames.get(position)?.as_ref()?.snapshot;
            Rc::ptr_eq(&at_entry.view, &view).then_some(())?;
            let is_known = |index: &usize| {
                (recorded.clobbered.iter())
                    .any(|it| it.position == position && it.changed.contains(index))
            };
            let mut changed: Vec<usize> = (0..view.watched().len())
                .filter(|index| view.watched()[*index].is_clobberable && !is_known(index))
                .collect();
            if changed.is_empty() {
                continue;
            }
            let (mut values, caller) = (at_entry.values.clone(), innermost.caller()?);
            changed.retain(|&index| {
                let value = self.read(stop, &caller, &view.watched()[index]);
                std::mem::replace(&mut values[index], Rc::clone(&value)) != value
            });
            if !changed.is_empty() {
                let departed = Box::default();
                let snapshot = Snapshot {
                    view,
                    values,
                    departed,
                };
                self.threads[thread].calls[call].clobbered.push(Clobbered {
                    hit,
                    position,
                    frame: CallingFrame {
                        snapshot,
                        depth,
                        history: None,
                    },
                    changed,
                });
            }
        }
        Some(())
    }
}
