//! Joins the repairs of an object's functions, and keeps only what both ends of a call agree on.

use std::collections::{BTreeMap, BTreeSet};

use dbgkeep_dwarf::edit::{Address, Edits};

use crate::locate::FunctionRepair;
use crate::passing::{is_for_inlined_code, is_private_to_object};
use crate::{Stats, stock};

pub fn gather(mut repairs: Vec<FunctionRepair>, stats: &mut Stats) -> Edits {
    drop_frame_dependent(&mut repairs);
    let calls = repairs.iter().flat_map(|it| &it.calls);
    let supplied: BTreeSet<_> = calls
        .flat_map(|call| {
            call.site
                .arguments
                .iter()
                .filter_map(|it| Some((call.callee_start?, it.register)))
        })
        .collect();
    repairs
        .iter_mut()
        .for_each(|it| drop_unsupplied(it, &supplied));
    let needed: BTreeMap<_, BTreeSet<u8>> = repairs
        .iter()
        .map(|it| (it.start, it.entry_registers.clone()))
        .collect();
    let mut edits = Edits::default();
    for repair in repairs {
        *stats += repair.stats;
        edits.locations.extend(repair.locations);
        edits.fully_described.extend(repair.now_describes_calls);
        for mut call in repair.calls {
            let wanted = call.callee_start.and_then(|start| needed.get(&start));
            call.site
                .arguments
                .retain(|it| wanted.is_none_or(|wanted| wanted.contains(&it.register)));
            stats.call_values += call.site.arguments.len();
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

/// An entry for inlined code may read only registers that the callee leaves alone.
fn drop_frame_dependent(repairs: &mut [FunctionRepair]) {
    let untouched: BTreeMap<_, _> = repairs
        .iter()
        .map(|it| (it.start, it.untouched_registers.clone()))
        .collect();
    for call in repairs.iter_mut().flat_map(|it| &mut it.calls) {
        let untouched = call.callee_start.and_then(|start| untouched.get(&start));
        let is_untouched = |register| untouched.is_some_and(|it| it.contains(&register));
        call.site.arguments.retain(|it| {
            !is_for_inlined_code(it.register)
                || stock::registers_alone(&it.value.bytes)
                    .is_some_and(|all| all.into_iter().all(is_untouched))
        });
    }
}

/// Takes out locations that wait for an entry of our own which no call site can have.
fn drop_unsupplied(repair: &mut FunctionRepair, supplied: &BTreeSet<(Address, u8)>) {
    let is_missing = |number| {
        is_private_to_object(number, repair.is_local) && !supplied.contains(&(repair.start, number))
    };
    for location in &mut repair.locations {
        location
            .list
            .retain(|it| !stock::entry_registers(&it.1.bytes).any(is_missing));
    }
}
