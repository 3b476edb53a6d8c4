//! Finds wrong values by running both modules on the same inputs.
//!
//! A value is wrong if it differs at a stop that both runs make, or if a record of the later module
//! gives a variable a value that it has at no time in the earlier one's run. A run counts only as far
//! as both modules behave alike, and not at all if the earlier one's behaviour is undefined.

mod compare;
mod inputs;
mod render;
mod trace;
mod view;

use dbgkeep_ir::{GlobalId, Module};
use hashbrown::HashSet;
use rayon::prelude::*;

use self::compare::Mismatch;
use self::inputs::{CallSites, Inputs, is_specialised};
use self::trace::Role;
use crate::interpret::{Halt, Machine};
use crate::pair::{Pair, counterpart};
use crate::source::{Key, Source, file_name, function_name, variable_name};
use crate::variables::Variables;
use crate::{Change, Diff, Evidence, Fault};

/// How many inputs each function is run on.
const WORLDS: u64 = 32;
/// How many instructions one run may take. A function without arguments, such as `main`, has few
/// different runs and gets more.
const STEPS: usize = 4_000;
const STEPS_WITHOUT_ARGUMENTS: usize = 200_000;

/// Runs `functions`, and where one cannot be run on its own, those that call it.
pub(crate) fn find(modules: Pair<&Module>, functions: &[Pair<GlobalId>], diff: &mut Diff) {
    if functions.is_empty() || !Machine::can_run(modules.before) || !Machine::can_run(modules.after)
    {
        return;
    }
    let call_sites = CallSites::new(modules.before);
    let (mut entries, mut next) = (functions.to_vec(), 0);
    let mut is_entry: HashSet<GlobalId> = entries.iter().map(|it| it.before).collect();
    while let Some(&entry) = entries.get(next) {
        next += 1;
        if is_specialised(modules, entry) {
            let callers = call_sites
                .callers_of(entry.before)
                .filter(|&it| is_entry.insert(it));
            entries.extend(callers.filter_map(|before| {
                let after = counterpart(modules.before, before, modules.after)?;
                Some(Pair { before, after })
            }));
        }
    }
    let looped = (functions.iter())
        .filter(|it| {
            recursive_calls(modules.after, it.after) < recursive_calls(modules.before, it.before)
        })
        .map(|it| it.before)
        .collect();
    let results: Vec<Search> = entries
        .par_iter()
        .map(|&entry| search(modules, entry, &call_sites, &looped))
        .collect();
    diff.values_compared = results.iter().map(|result| result.values_compared).sum();
    let mut found: Vec<Found> = results
        .into_iter()
        .flat_map(|result| result.found)
        .collect();
    // A call of the function itself is a clearer input than one of its callers.
    found.sort_by_key(|found| (found.function, !found.is_direct));
    let mut seen = HashSet::new();
    diff.changes.extend(
        found
            .into_iter()
            .filter(|found| seen.insert((found.function, found.variable)))
            .map(|found| found.change),
    );
}

fn recursive_calls(module: &Module, function: GlobalId) -> usize {
    let bodies = module.body(function).into_iter();
    let calls = bodies.flat_map(|body| body.insts().filter_map(|inst| body.call(module, inst)));
    calls.filter(|call| call.function == Some(function)).count()
}

#[derive(Default)]
struct Search {
    found: Vec<Found>,
    values_compared: usize,
}

struct Found {
    function: GlobalId,
    variable: Key,
    is_direct: bool,
    change: Change,
}

/// Runs one function, and watches it and all that it calls.
fn search(
    modules: Pair<&Module>,
    entry: Pair<GlobalId>,
    call_sites: &CallSites,
    looped: &HashSet<GlobalId>,
) -> Search {
    let mut search = Search::default();
    let Some(inputs) = Inputs::new(modules, entry, call_sites) else {
        return search;
    };
    let mut sources = Pair {
        before: Source::new(modules.before),
        after: Source::new(modules.after),
    };
    let (worlds, steps) = if inputs.has_arguments() {
        (WORLDS, STEPS)
    } else {
        (2, STEPS_WITHOUT_ARGUMENTS)
    };
    let mut judged = HashSet::new();
    for (world, arguments) in (0..worlds).filter_map(|seed| inputs.choose(seed)) {
        let run = |module, function, source, role| {
            trace::run(
                Machine::new(module, world.clone(), steps),
                function,
                &arguments,
                source,
                role,
            )
        };
        let before = run(
            modules.before,
            entry.before,
            &mut sources.before,
            Role::Truth { looped },
        );
        if before.end == Err(Halt::UndefinedBehaviour) {
            continue;
        }
        let after = run(
            modules.after,
            entry.after,
            &mut sources.after,
            Role::Suspect,
        );
        let (mismatches, compared) = compare::traces(&before, &after);
        search.values_compared += compared;
        for mismatch in mismatches.into_iter().filter(|mismatch| {
            judged.insert((mismatch.function, mismatch.inst, mismatch.variable.key))
        }) {
            let is_known = search.found.iter().any(|found| {
                (found.function, found.variable) == (mismatch.function, mismatch.variable.key)
            });
            if !is_known && is_shown(modules.after, &mismatch, &mut sources.after) {
                search.found.push(Found {
                    function: mismatch.function,
                    variable: mismatch.variable.key,
                    is_direct: mismatch.function == entry.after,
                    change: describe(
                        modules.after,
                        &mismatch,
                        inputs.describe(&arguments, &before.inputs),
                    ),
                });
            }
        }
    }
    search
}

/// A run follows the last record that it passed. A debugger has it only if all paths agree on it.
fn is_shown<'m>(module: &'m Module, mismatch: &Mismatch, source: &mut Source<'m>) -> bool {
    let Some(body) = module.body(mismatch.function) else {
        return false;
    };
    let variables = Variables::new(module, body, source);
    let bit = mismatch.offset_bytes as u64 * 8;
    variables
        .find(mismatch.variable.key)
        .is_some_and(|described| {
            described.is_in_memory() || variables.of_bit(described, bit).at(mismatch.inst).is_ok()
        })
}

fn describe(module: &Module, mismatch: &Mismatch, input: String) -> Change {
    let name = variable_name(module, mismatch.variable.node);
    let part = render::part_at(module.node(mismatch.variable.node), mismatch.offset_bytes);
    let (shown, expected) = (
        part.value(&mismatch.shown),
        mismatch.expected.as_ref().map(|bytes| part.value(bytes)),
    );
    let location = module
        .body(mismatch.function)
        .and_then(|body| body[mismatch.inst].location)
        .map(|location| module.node(location));
    Change {
        fault: Fault::WrongValue {
            part: part.path,
            evidence: Evidence {
                input,
                shown,
                expected,
            },
        },
        function: function_name(module, mismatch.function),
        file: location.and_then(file_name),
        line: location.map(|location| location.line()),
        variable: Some(name),
    }
}
