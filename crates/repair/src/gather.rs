//! Joins the repairs of a file's functions, and keeps only what both ends of a call agree on.

use std::collections::BTreeSet;

use dbgkeep_dwarf::edit::{
    Address, Callee, Edits, Function, LocationList, NewLocation, Unit, Variable, VariableEntry,
};
use hashbrown::{HashMap, HashSet};

use crate::binary::Binary;
use crate::locate::{FunctionRepair, covering};
use crate::passing::is_private_to_object;
use crate::report::Report;
use crate::{expression, inlined_entries, tail_calls};

/// The repair of each of a unit's functions.
pub struct UnitRepair<'a> {
    pub unit: &'a Unit,
    pub(crate) functions: Vec<FunctionRepair>,
    /// Globals and static locals.
    pub(crate) statics: Vec<NewLocation>,
}

/// For the start of each repaired function, the registers whose entry values it reads.
pub struct Needs(HashMap<Address, BTreeSet<u8>>);

pub fn agree(binary: &Binary, units: &mut [UnitRepair]) -> Needs {
    let all = units
        .iter_mut()
        .flat_map(|it| it.unit.functions.iter().zip(&mut it.functions));
    let mut all = Vec::from_iter(all);
    inlined_entries::supply(&mut all);
    tail_calls::reveal(&mut all);
    let calls = all.iter().flat_map(|it| &it.1.calls);
    let supplied: HashSet<_> = calls
        .flat_map(|call| {
            (call.site.arguments.iter()).filter_map(|it| Some((call.callee_start?, it.register)))
        })
        .collect();
    let mut needs = HashMap::<_, BTreeSet<_>>::new();
    for (function, repair) in all {
        drop_unsupplied(binary, function, repair, &supplied);
        needs
            .entry(function.code.start)
            .or_default()
            .extend(entry_registers(repair));
    }
    Needs(needs)
}

pub fn gather(binary: &Binary, repairs: UnitRepair, needs: &Needs, report: &mut Report) -> Edits {
    let mut edits = Edits {
        locations: repairs.statics,
        ..Edits::default()
    };
    for (function, repair) in repairs.unit.functions.iter().zip(repairs.functions) {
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
        edits
            .withdrawn_parameters
            .extend(repair.withdrawn_parameters);
        edits.lines.extend(repair.lines);
        edits.fully_described.extend(repair.now_describes_calls);
        for mut call in repair.calls {
            let wanted = call.callee_start.and_then(|start| needs.0.get(&start));
            (call.site.arguments)
                .retain(|it| wanted.is_none_or(|wanted| wanted.contains(&it.register)));
            report.stats.call_values += call.site.arguments.len();
            if let Some(entry) = call.entry.filter(|_| call.lacks_return_address) {
                edits
                    .return_addresses
                    .insert(entry, call.site.return_address);
            }
            if let Some(start) = call.callee_start {
                name_by_entry(binary, repairs.unit, start, &mut call.site.callee);
            }
            match call.entry {
                Some(_) if call.site.arguments.is_empty() => {}
                Some(entry) => drop(edits.arguments.insert(entry, call.site.arguments)),
                None => edits.call_sites.push(call.site),
            }
        }
    }
    edits
}

/// A debugger reads all of a unit that another refers to, so a symbol serves there wherever it is unique.
fn name_by_entry(binary: &Binary, unit: &Unit, start: Address, callee: &mut Callee) {
    let described = binary.functions_at(start);
    let is_unique = matches!(callee, Callee::Named(name) if binary.image.named(name).is_some());
    let own = described.iter().find(|it| it.0.id == unit.id);
    if let Some((_, function)) = own.or(described.first().filter(|_| !is_unique)) {
        *callee = Callee::Entry(function.entry);
    }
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

/// Takes out locations that wait for an entry of our own which no call site can have.
fn drop_unsupplied(
    binary: &Binary,
    function: &Function,
    repair: &mut FunctionRepair,
    supplied: &HashSet<(Address, u8)>,
) {
    let start = function.code.start;
    // Other objects can call an object's hidden functions. A linked file's are local by now.
    let is_local = binary.image.symbols_at(start).all(|it| it.1.is_local());
    let is_missing =
        |number| is_private_to_object(number, is_local) && !supplied.contains(&(start, number));
    for list in &mut repair.lists {
        list.retain(|it| !expression::entry_registers(&it.1.bytes).any(is_missing));
    }
}
