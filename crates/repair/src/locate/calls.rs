//! Call-site values: what each argument register held, in a form that still holds during the call.

use std::collections::BTreeSet;

use dbgkeep_dwarf::edit::{
    Address, Argument, CallParameter, CallSite, Callee, EntryId, Expression, NewCallSite,
};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::emit;
use super::formulas::Finder;
use super::stale::Lags;
use crate::check::{Landmark, Restated, Target, passed_in_registers};
use crate::expression;
use crate::flow::{Place, State};
use crate::ids::InstructionId;
use crate::machine::{Link, STACK_POINTER, Slot, Step, integer_argument_registers, register_value};
use crate::meaning::{Meaning, meaning};
use crate::passing::for_inlined_code;
use crate::signature::Passing;
use crate::source::Call;
use crate::term::{Leaf, Term};

#[derive(Serialize, Deserialize)]
pub struct CallRepair {
    /// The compiler's own entry, which gains the arguments.
    pub entry: Option<EntryId>,
    /// That entry is of a tail call, and has the address of the jump alone.
    pub lacks_return_address: bool,
    /// The arguments again, for code that is inlined in the callee.
    pub for_inlined_code: Vec<SecondEntry>,
    /// How far the canonical frame address is above the callee's.
    pub frame_bytes: Option<i64>,
    pub callee_start: Option<Address>,
    pub site: NewCallSite,
}

#[derive(Serialize, Deserialize)]
pub struct SecondEntry {
    pub argument: Argument,
    /// The value without the correction of addresses for lldb, which holds in the caller's frame alone.
    pub uncorrected: Expression,
}

/// Adds to `withdrawn` the compiler's parameters that do not give what was passed.
pub fn describe_calls(
    finder: &mut Finder,
    lags: Option<&Lags>,
    withdrawn: &mut BTreeSet<EntryId>,
) -> Vec<CallRepair> {
    let (code, function) = (finder.analysis.code, finder.analysis.function);
    let sites = function.call_sites.iter().rev();
    let sites: HashMap<_, _> = sites
        .map(|it| ((it.return_address, it.is_tail_call), it))
        .collect();
    let describe = |id: InstructionId| {
        let instruction = &code.instructions[id];
        let existing = match instruction.is_call() {
            true => sites.get(&(instruction.end(), false)),
            false => (sites.get(&(instruction.address(), true)))
                .or(sites.get(&(instruction.end(), true))),
        };
        finder.describe_call(id, existing.copied(), lags, withdrawn)
    };
    (code
        .instructions
        .ids()
        .filter(|&it| code.is_call_or_tail_call(it)))
    .filter_map(describe)
    .collect()
}

impl<'a> Finder<'_, 'a> {
    fn describe_call(
        &mut self,
        id: InstructionId,
        existing: Option<&CallSite>,
        lags: Option<&Lags>,
        withdrawn: &mut BTreeSet<EntryId>,
    ) -> Option<CallRepair> {
        let analysis = self.analysis;
        let (instruction, step) = (&analysis.code.instructions[id], analysis.step(id)?);
        let passed = self.arguments(id, step, lags);
        let parameters = existing.iter().flat_map(|it| &it.parameters);
        let (stale, sound): (Vec<_>, Vec<_>) = parameters
            .partition(|it| withdrawn.contains(&it.entry) || self.is_stale(id, step, it, &passed));
        withdrawn.extend(stale.iter().map(|it| it.entry));
        let (mut arguments, mut second_entries) = (Vec::new(), Vec::new());
        for (register, targets) in passed {
            let value = targets.iter().find_map(|target| {
                let formula = self.lasting_formula(id, step, target)?;
                Some((
                    emit::value(self.terms, formula, Some(emit::anchor(analysis.code, id)))?,
                    emit::value(self.terms, formula, None)?,
                ))
            });
            // The correction goes by the program counter, and for a tail call lldb has only the caller's.
            let value = value.filter(|it| instruction.is_call() || it.0 == it.1);
            let Some((value, uncorrected)) = value else {
                continue;
            };
            if sound.iter().all(|it| it.register != register) {
                let value = value.clone();
                arguments.push(Argument { register, value });
            }
            second_entries.extend(for_inlined_code(register).map(|register| SecondEntry {
                argument: Argument { register, value },
                uncorrected,
            }));
        }
        let link = analysis.callee(self.terms, id);
        let callee_start = match link {
            Some(Link::Defined(address)) => Some(address),
            _ => None,
        };
        let symbol = link.and_then(|it| analysis.program.object.function(it));
        let callee = (symbol.map(|it| Callee::Named(it.name.clone()))).or_else(|| {
            let formula = self.lasting_formula(id, step, &Target::in_machine(step.target?))?;
            emit::value(self.terms, formula, None).map(Callee::Computed)
        });
        let top = register_value(self.terms, &step.before, STACK_POINTER)
            .map(|it| Place::of(self.terms, it));
        Some(CallRepair {
            entry: existing.map(|it| it.entry),
            lacks_return_address: existing.is_some_and(|it| it.return_address != instruction.end()),
            for_inlined_code: second_entries,
            frame_bytes: top
                .filter(|it| self.terms.as_leaf(it.base) == Some(Leaf::Frame))
                .map(|it| -it.offset),
            callee_start,
            site: NewCallSite {
                function: analysis.function.entry,
                return_address: instruction.end(),
                is_tail_call: !instruction.is_call(),
                callee: callee.unwrap_or(Callee::Unknown),
                arguments,
            },
        })
    }

    /// Whether the compiler's value for a register is lost in the call, or is not what the register held.
    fn is_stale(
        &mut self,
        id: InstructionId,
        step: &Step,
        parameter: &CallParameter,
        passed: &[(u8, Vec<Target>)],
    ) -> bool {
        let ours = passed
            .iter()
            .find(|it| it.0 == parameter.register)
            .and_then(|it| it.1.first());
        let theirs = meaning(self.terms, &step.before, self.analysis, &parameter.value);
        let call = self
            .source_call(id)
            .into_iter()
            .flat_map(|it| passed_in_registers(self.analysis, it));
        let passed_bits = call
            .filter(|it| it.1 == parameter.register)
            .map(|it| self.terms.bits(it.0))
            .min();
        let is_other = ours.zip(theirs).is_some_and(
            |(ours, Meaning::Value(theirs) | Meaning::Memory(theirs))| {
                let bits = passed_bits.unwrap_or(8).min(self.terms.bits(ours.term()));
                let [ours, theirs] = [ours.term(), theirs].map(|it| self.terms.resize(it, bits));
                !self
                    .terms
                    .proves_equal(ours, theirs, &step.before.conditions)
            },
        );
        is_other || expression::is_destroyed_by_calls(&parameter.value)
    }

    fn lasting_formula(&mut self, id: InstructionId, step: &Step, target: &Target) -> Option<Term> {
        // After a tail call nothing of the frame is left.
        let (is_tail_call, nothing) = (
            !self.analysis.code.instructions[id].is_call(),
            State::default(),
        );
        let state = if is_tail_call { &nothing } else { &step.after };
        let formula = self.solve(state, target.term())?.term;
        let is_gone = is_tail_call && self.terms.has_leaf(formula, |leaf| leaf == Leaf::Frame);
        let proof = target
            .accept(self.terms, state, true, formula)
            .filter(|_| !is_gone)?;
        self.readable(&proof, id, self.analysis.positions.contexts[id])
    }

    fn source_call(&self, id: InstructionId) -> Option<&'a Call> {
        match self.relation?.route.landmarks[id] {
            Landmark::At(node) => self.analysis.source.as_ref().ok()?.call_in(node),
            _ => None,
        }
    }

    /// Each register with the terms that would do for it, best first.
    fn arguments(
        &mut self,
        id: InstructionId,
        step: &Step,
        lags: Option<&Lags>,
    ) -> Vec<(u8, Vec<Target>)> {
        let (program, call) = (self.analysis.program, self.source_call(id));
        let (mut found, mut is_exact) = (Vec::<(u8, Vec<Target>)>::new(), call.is_some());
        for (number, &(usual, value)) in call.iter().flat_map(|it| &it.arguments).enumerate() {
            let mut targets = value.map_or(Vec::new(), |it| self.targets(id, Restated::new(it)));
            match program.passing(call.and_then(|it| it.callee), number, usual) {
                Passing::In(Slot::Register(register)) => {
                    // The caller extends a narrow argument to 32 bits, and the callee may count on that.
                    let bits = value.map_or(64, |it| self.terms.bits(it).max(32));
                    targets.retain(|it| self.terms.bits(it.term()) == bits);
                    let held = register_value(self.terms, &step.before, register);
                    targets.splice(
                        ..0,
                        held.map(|it| Target::in_machine(self.terms.resize(it, bits))),
                    );
                    found.push((register, targets));
                }
                Passing::In(_) | Passing::Constant(_) => {}
                Passing::Removed(number) => {
                    // The callee reads nothing through it, so the caller need not have stored what it points at.
                    if let (Some(address), Some(lags), Some(relation)) =
                        (value, lags, self.relation)
                        && lags.may_lag_in_object(self.terms, relation, id, address)
                    {
                        targets.clear();
                    }
                    found.push((number, targets));
                    is_exact = false;
                }
                Passing::Unknown => is_exact = false,
            }
        }
        let count = call.map_or(usize::MAX, |it| it.arguments.len());
        for register in integer_argument_registers().take(if is_exact { 0 } else { count }) {
            if found.iter().all(|it| it.0 != register) {
                let held = register_value(self.terms, &step.before, register);
                found.push((register, held.map(Target::in_machine).into_iter().collect()));
            }
        }
        found
    }
}
