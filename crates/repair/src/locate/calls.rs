//! Call-site values: what each argument register held, in a form that still holds during the call.

use dbgkeep_dwarf::edit::{Address, Argument, Callee, EntryId, NewCallSite};

use super::{Locator, emit};
use crate::flow::State;
use crate::machine::{INTEGER_ARGUMENTS, Link, Step, register_value};
use crate::passing::{Passing, for_inlined_code};
use crate::stock;
use crate::term::{Leaf, Term};

pub struct CallRepair {
    /// The compiler's own entry, which gains the arguments.
    pub entry: Option<EntryId>,
    /// Its parameters whose values read a register that the call destroys.
    pub stale_parameters: Vec<EntryId>,
    pub callee_start: Option<Address>,
    pub site: NewCallSite,
}

impl Locator<'_, '_> {
    pub fn describe_call(&mut self, index: usize) -> Option<CallRepair> {
        let analysis = self.analysis;
        let (instruction, step) = (
            &analysis.code.instructions[index],
            analysis.machine.steps[index].as_ref()?,
        );
        let is_tail_call = !instruction.is_call();
        // After a tail call nothing of the frame is left.
        let lasting = if is_tail_call {
            State::default()
        } else {
            step.after.clone()
        };
        let is_its_address = |address| {
            address == instruction.end() || is_tail_call && address == instruction.address()
        };
        let existing = analysis
            .function
            .call_sites
            .iter()
            .find(|it| it.is_tail_call == is_tail_call && is_its_address(it.return_address));
        if existing.is_none() && analysis.function.describes_calls {
            return None;
        }
        let (stale, sound): (Vec<_>, Vec<_>) = (existing.iter().flat_map(|it| &it.parameters))
            .partition(|it| stock::reads_scratch_register(&it.value));
        let mut arguments = Vec::new();
        for (register, values) in self.arguments(index, step) {
            let value = values.into_iter().find_map(|value| {
                let formula = self.lasting_formula(index, &lasting, value)?;
                let emit = |here| emit::value(self.terms, formula, here);
                emit(Some(instruction.address())).zip(emit(None))
            });
            let Some((value, in_any_frame)) = value else {
                continue;
            };
            let second = for_inlined_code(register)
                .filter(|_| stock::registers_alone(&in_any_frame.bytes).is_some());
            let first = Some(register).filter(|_| sound.iter().all(|it| it.register != register));
            let entries = [first.zip(Some(value)), second.zip(Some(in_any_frame))];
            arguments.extend(
                (entries.into_iter().flatten())
                    .map(|(register, value)| Argument { register, value }),
            );
        }
        let link = analysis.callee(self.terms, index);
        let callee_start = match link {
            Some(Link::Defined(address)) => Some(address),
            _ => None,
        };
        let named = link
            .and_then(|it| analysis.program.object.function(it))
            .map(|it| Callee::Named(it.name.clone()));
        let callee = (callee_start
            .and_then(|it| analysis.program.entries.get(&it))
            .map(|&it| Callee::Entry(it)))
        .or(named)
        .or_else(|| {
            let formula = self.lasting_formula(index, &lasting, step.target?)?;
            emit::value(self.terms, formula, None).map(Callee::Computed)
        })
        .unwrap_or(Callee::Unknown);
        let site = NewCallSite {
            function: analysis.function.entry,
            return_address: instruction.end(),
            is_tail_call,
            callee,
            arguments,
        };
        Some(CallRepair {
            entry: existing.map(|it| it.entry),
            stale_parameters: stale.iter().map(|it| it.entry).collect(),
            callee_start,
            site,
        })
    }

    fn lasting_formula(&mut self, index: usize, state: &State, value: Term) -> Option<Term> {
        let is_tail_call = !self.analysis.code.instructions[index].is_call();
        let formula = self.solve(state, value)?.term;
        let formula = self.readable(formula, self.analysis.positions.contexts[index] != 0);
        let is_gone = is_tail_call && self.terms.has_leaf(formula, |leaf| leaf == Leaf::Frame);
        (!is_gone).then_some(formula)
    }

    /// Each register with the terms that would do for it, best first.
    fn arguments(&mut self, index: usize, step: &Step) -> Vec<(u8, Vec<Term>)> {
        let (program, call) = (self.analysis.program, self.analysis.source_call(index));
        let mut found: Vec<(u8, Vec<Term>)> = Vec::new();
        let mut is_exact = call.is_some();
        for (number, &(register, value)) in call.iter().flat_map(|it| &it.arguments).enumerate() {
            let translated =
                value.and_then(|it| self.facts[index].translate(self.terms, program, it));
            match program.passing(call.and_then(|it| it.callee), number, register) {
                Passing::Register(register) => {
                    // The caller extends a narrow argument to 32 bits, and the callee may count on that.
                    let bits = value.map_or(64, |it| self.terms.bits(it).max(32));
                    let held = register_value(self.terms, &step.before, register);
                    let low = held.map(|it| self.terms.resize(it, bits));
                    let same = translated.filter(|&it| self.terms.bits(it) == bits);
                    found.push((register, [low, same].into_iter().flatten().collect()));
                }
                Passing::Removed(register) => {
                    found.push((register, translated.into_iter().collect()))
                }
                Passing::Unknown => is_exact = false,
            }
        }
        let count = call.map_or(INTEGER_ARGUMENTS.len(), |it| it.arguments.len());
        for register in INTEGER_ARGUMENTS
            .into_iter()
            .take(if is_exact { 0 } else { count })
        {
            if found.iter().all(|it| it.0 != register) {
                found.push((
                    register,
                    register_value(self.terms, &step.before, register)
                        .into_iter()
                        .collect(),
                ));
            }
        }
        found
    }
}
