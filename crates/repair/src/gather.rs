//! Joins the repairs of an object's functions, and keeps only what both ends of a call agree on.

use std::collections::{BTreeMap, BTreeSet};

use dbgkeep_dwarf::edit::{
    Address, Edits, Function, LocationList, NewLocation, Variable, VariableEntry,
};

use crate::expression;
use crate::locate::{FunctionRepair, covering};
use crate::machine::Link;
use crate::passing::{is_for_inlined_code, is_private_to_object};
use crate::program::Program;
use crate::report::Report;

/// `repairs` has one for each function of the unit.
pub fn gather(program: &Program, mut repairs: Vec<FunctionRepair>, report: &mut Report) -> Edits {
    let functions = &program.unit.functions;
    drop_frame_dependent(functions, &mut repairs);
    let calls = repairs.iter().flat_map(|it| &it.calls);
    let supplied: BTreeSet<_> = calls
        .flat_map(|call| {
            (call.site.arguments.iter()).filter_map(|it| Some((call.callee_start?, it.register)))
        })
        .collect();
    let mut needed = BTreeMap::new();
    for (function, repair) in functions.iter().zip(&mut repairs) {
        drop_unsupplied(program, function, repair, &supplied);
        needed.insert(function.code.start, entry_registers(repair));
    }
    let mut edits = Edits::default();
    for (function, repair) in functions.iter().zip(repairs) {
        *report += repair.report;
        // What an implicit pointer names needs an entry, even if it has lost its locations since.
        let pointees: BTreeSet<_> = (repair.lists.iter().flatten())
            .flat_map(|it| it.1.pointees())
            .filter(|it| !matches!(it, VariableEntry::Present(_)))
            .collect();
        let changed = (function.variables.iter().zip(repair.lists))
            .filter(|(it, list)| it.locations != *list || pointees.contains(&it.entry));
        edits
            .locations
            .extend(changed.map(|(variable, list)| new_location(function, variable, list)));
        edits.locations.extend(repair.shadows);
        edits.fully_described.extend(repair.now_describes_calls);
        for mut call in repair.calls {
            let wanted = call.callee_start.and_then(|start| needed.get(&start));
            (call.site.arguments)
                .retain(|it| wanted.is_none_or(|wanted| wanted.contains(&it.register)));
            report.stats.call_values += call.site.arguments.len();
            edits.withdrawn_parameters.extend(call.stale_parameters);
            match call.entry {
                Some(_) if call.site.arguments.is_empty() => {}
                Some(entry) => drop(edits.arguments.insert(entry, call.site.arguments)),
                None => edits.call_sites.push(call.site),
            }
        }
    }
    edits
}

/// The registers whose values at entry some expression of a function needs.
fn entry_registers(repair: &FunctionRepair) -> BTreeSet<u8> {
    let arguments = repair.calls.iter().flat_map(|it| &it.site.arguments);
    let expressions =
        (repair.lists.iter().flatten().map(|it| &it.1)).chain(arguments.map(|it| &it.value));
    expressions
        .flat_map(|it| expression::entry_registers(&it.bytes))
        .collect()
}

fn new_location(function: &Function, variable: &Variable, mut list: LocationList) -> NewLocation {
    let scope = &function.scopes[variable.scope].ranges;
    let first = scope
        .first()
        .and_then(|range| covering(&list, range))
        .cloned();
    let uniform = first.filter(|first| {
        scope
            .iter()
            .all(|range| covering(&list, range) == Some(first))
    });
    // A lone address would make it a static variable to a debugger.
    let uniform = uniform.filter(|it| it.bytes.first() != Some(&gimli::DW_OP_addr.0));
    let is_uniform = uniform.is_some();
    if let Some(expression) = uniform {
        list = vec![(function.code.clone(), expression)];
    }
    NewLocation {
        variable: variable.entry,
        base: function.code.start,
        list,
        is_uniform,
    }
}

/// An entry for inlined code may read only registers that the callee leaves alone.
fn drop_frame_dependent(functions: &[Function], repairs: &mut [FunctionRepair]) {
    let untouched: BTreeMap<_, _> = (functions.iter().zip(&*repairs))
        .map(|(function, repair)| (function.code.start, repair.untouched_registers.clone()))
        .collect();
    for call in repairs.iter_mut().flat_map(|it| &mut it.calls) {
        let untouched = call.callee_start.and_then(|start| untouched.get(&start));
        let is_untouched = |register| untouched.is_some_and(|it| it.contains(&register));
        call.site.arguments.retain(|it| {
            !is_for_inlined_code(it.register)
                || expression::registers_alone(&it.value.bytes)
                    .is_some_and(|all| all.into_iter().all(is_untouched))
        });
    }
}

/// Takes out locations that wait for an entry of our own which no call site can have.
fn drop_unsupplied(
    program: &Program,
    function: &Function,
    repair: &mut FunctionRepair,
    supplied: &BTreeSet<(Address, u8)>,
) {
    let start = function.code.start;
    let is_local = (program.object.function(Link::Defined(start))).is_some_and(|it| it.is_local());
    let is_missing =
        |number| is_private_to_object(number, is_local) && !supplied.contains(&(start, number));
    for list in &mut repair.lists {
        list.retain(|it| !expression::entry_registers(&it.1.bytes).any(is_missing));
    }
}
