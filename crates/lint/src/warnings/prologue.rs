//! The stores that put a function's arguments into their variables' slots.

use dbgkeep_ir::debug::source::DebugVariable;
use dbgkeep_ir::{ArgId, InstId, Op, Value};
use hashbrown::HashMap;

use crate::context::Function;

pub(super) struct ArgumentStore<'m> {
    pub store: InstId,
    pub argument: ArgId,
    /// A parameter if the slot has one, or else its first variable.
    pub variable: DebugVariable<'m>,
    /// The first instruction with a line, if that is the store or comes before it.
    pub first_line: Option<InstId>,
}

/// The first store of an argument to each slot of a variable, in the entry block of a function that is not optimised.
pub(super) fn argument_stores<'m>(function: &Function<'m>) -> Vec<ArgumentStore<'m>> {
    let (module, body) = (function.module, function.body);
    let entry = body
        .entry_block()
        .filter(|_| !function.declares.is_empty() && function.is_unoptimized());
    let mut variables: HashMap<Value, DebugVariable<'m>> = HashMap::new();
    let declares = function
        .declares
        .iter()
        .filter(|it| entry.is_some() && it.location.inlined_at.is_none());
    for declare in declares {
        if let Some((slot, variable)) =
            (declare.record.single_value()).zip(DebugVariable::new(function.variable(declare)))
        {
            let known = variables.entry(slot).or_insert(variable);
            if variable.parameter_number().is_some() {
                *known = variable;
            }
        }
    }
    let (mut stores, mut first_line) = (Vec::new(), None);
    for inst in entry.into_iter().flat_map(|block| body.insts_in(block)) {
        let has_line = body[inst]
            .location
            .is_some_and(|it| module.node(it).line() != 0);
        if has_line && !matches!(body[inst].op, Op::Alloca { .. }) {
            first_line = first_line.or(Some(inst));
        }
        if let (Op::Store(_), &[value, slot]) = (body[inst].op, body.operands(inst))
            && let Some(variable) = variables.remove(&slot)
            && let Some(argument) = value.as_argument()
        {
            stores.push(ArgumentStore {
                store: inst,
                argument,
                variable,
                first_line,
            });
        }
    }
    stores
}
