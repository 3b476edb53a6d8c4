//! The last stage: makes every variable's locations safe to show in gdb 13, gdb 18 and lldb.
//!
//! The stages before it say where a value is. This one knows how debuggers misread that, and only
//! cuts a location or restates it. It treats the compiler's locations like ours, and also runs on
//! functions that nothing else could follow. At each address:
//!
//! 1. `pieces` splits the location by the bytes that each part describes;
//! 2. `widths` and `conversions` restate the pieces that a debugger fails on or reads too far;
//! 3. `calls` takes out those that a call in progress has destroyed;
//! 4. `location` weighs the rest as a whole: `enums` need their tags, and holes must not read as zero.
//!
//! `variable` does so along a variable's list. `docs/debuggers.md` has the table of what each debugger does.

mod calls;
mod conversions;
mod enums;
mod location;
mod objection;
mod pieces;
#[cfg(test)]
mod tests;
mod variable;
mod widths;

use std::collections::{BTreeMap, BTreeSet};

use dbgkeep_dwarf::edit::{
    Edits, EntryId, File, Function, Global, NewLocation, Unit, Variable, VariableEntry,
};
use hashbrown::HashMap;
pub use objection::{Cut, Objection};

use self::calls::Calls;
use self::location::Subject;

/// Amends `edits`, and returns what it took out or restated.
pub fn vet(file: &File, unit: &Unit, edits: &mut Edits) -> Vec<Cut> {
    let mut proposed: BTreeMap<_, _> = (edits.locations.drain(..))
        .map(|it| (it.variable, it))
        .collect();
    let old_sites = unit.functions.iter().flat_map(|it| &it.call_sites);
    let tail_calls: BTreeSet<_> = (old_sites.map(|it| (it.is_tail_call, it.return_address)))
        .chain(
            edits
                .call_sites
                .iter()
                .map(|it| (it.is_tail_call, it.return_address)),
        )
        .filter_map(|(is_tail_call, end)| is_tail_call.then_some(end))
        .chain(edits.return_addresses.values().copied())
        .collect();
    let globals: HashMap<_, _> = unit.globals.iter().map(|it| (it.entry, it)).collect();
    let (mut types, mut cuts) = (HashMap::new(), Vec::new());
    for function in &unit.functions {
        let calls = Calls::find(&file.elf, function, &tail_calls);
        let (shadows, first) = (
            shadows_in(function, &globals, &proposed),
            edits.locations.len(),
        );
        for variable in function.variables.iter().chain(&shadows) {
            let proposal = proposed.remove(&variable.entry);
            if proposal.is_none() && is_in_omitted_block(function, variable) {
                continue;
            }
            let (size_bytes, shape) = types.entry(variable.ty).or_insert_with(|| {
                let ty = variable.ty.map(|id| file.type_at(id));
                let mut shape = ty.and_then(dbgkeep_dwarf::Shape::of);
                (shape.iter_mut()).for_each(|it| enums::arrange(it, &mut edits.variant_orders));
                (ty.and_then(|it| it.size_bytes()), shape)
            });
            let subject = Subject {
                size_bytes: *size_bytes,
                shape: shape.as_ref(),
                may_have_tags: unit.origin.producer.contains("rustc"),
                integer_types: &unit.integer_types,
            };
            let vetted = variable::vet(function, &calls, variable, &subject, proposal, &mut cuts);
            edits.locations.extend(vetted);
        }
        empty_blocks(function, first, edits);
    }
    // Globals have no ranges to cut.
    edits.locations.extend(
        proposed
            .into_values()
            .filter(|it| matches!(it.variable, VariableEntry::Present(_))),
    );
    cuts
}

fn is_in_omitted_block(function: &Function, variable: &Variable) -> bool {
    let mut blocks = function.scopes[variable.scope].omitted_blocks.iter();
    matches!(variable.entry, VariableEntry::Omitted { origin, .. } if blocks.any(|it| it.variables.contains(&origin)))
}

/// gdb would list a variable twice that has moved out of its block. The function's locations start at `first`.
fn empty_blocks(function: &Function, first: usize, edits: &mut Edits) {
    let added: BTreeSet<_> = edits.locations[first..]
        .iter()
        .map(|it| it.variable)
        .collect();
    for scope in function.scopes.values() {
        let stays = |&origin: &EntryId| {
            !added.contains(&VariableEntry::Omitted {
                scope: scope.entry,
                origin,
            })
        };
        for block in scope
            .omitted_blocks
            .iter()
            .filter(|it| !it.variables.iter().all(stays))
        {
            let mut block = block.clone();
            block.variables.retain(stays);
            edits
                .empty_blocks
                .entry(scope.entry)
                .or_default()
                .push(block);
        }
    }
}

fn shadows_in(
    function: &Function,
    globals: &HashMap<EntryId, &Global>,
    proposed: &BTreeMap<VariableEntry, NewLocation>,
) -> Vec<Variable> {
    let mut found = Vec::new();
    for (id, scope) in function.scopes.iter() {
        let [first, last] = [0, u64::MAX].map(|offset| VariableEntry::Shadow {
            scope: scope.entry,
            global: EntryId(offset),
        });
        found.extend(
            proposed
                .range(first..=last)
                .filter_map(|(entry, _)| match entry {
                    VariableEntry::Shadow { global, .. } => {
                        Some(globals.get(global)?.shadow(function, id))
                    }
                    _ => None,
                }),
        );
    }
    found
}
