//! Measures each unit on its own, then settles entry values, whose call sites may be anywhere.

use std::ops::Range;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry as Slot;
use rayon::prelude::*;

use super::calls::Calls;
use super::{Bytes, Coverage, Frames, FunctionCoverage, Totals, VariableCoverage};
use crate::allowance::{Allowance, Meter};
use crate::debug_info::Unit;
use crate::entry::{Entry, EntryId};
use crate::error::UnitError;
use crate::source::{Form, FunctionKey, Locations, RegisterSet, ScopeIndex, ScopeKind, Tree};
use crate::{DebugInfo, Error};

/// A unit's variables are measured in runs of this many, so that one large unit uses all cores.
const RUN_LENGTH: usize = 4096;

const EVERYWHERE: Range<u64> = 0..u64::MAX;

/// The result for a run of variables.
#[derive(Default)]
struct Measured {
    functions: Vec<FunctionCoverage>,
    /// Where each function's abstract origin is in `functions`.
    function_slots: HashMap<EntryId, usize>,
    discarded: Totals,
    conditional: Vec<Conditional>,
}

/// Places where a variable is readable only if its function's callers supply some registers.
#[derive(Clone, Copy)]
struct EntryValues {
    registers: RegisterSet,
    bytes: u64,
    return_addresses: u64,
}

struct Conditional {
    callee: FunctionKey,
    places: EntryValues,
    function: usize,
    variable: usize,
}

type Supplied = Vec<(FunctionKey, RegisterSet)>;

pub fn measure(info: &DebugInfo) -> Result<Coverage, Error> {
    let units: Vec<Unit> = info.units().collect();
    let allowance = info.files().allowance();
    let results: Vec<_> = (units.into_par_iter())
        .map(|unit| measure_unit(unit, &allowance).map_err(|cause| unit.damaged(cause)))
        .collect();
    let mut supplied: HashMap<FunctionKey, RegisterSet> = HashMap::new();
    let mut runs = Vec::new();
    for result in results {
        let (unit_runs, arguments) = result?;
        runs.extend(unit_runs);
        for (callee, registers) in arguments {
            supplied.entry(callee).or_default().extend(registers);
        }
    }
    let mut coverage = Coverage::default();
    for mut run in runs {
        for entry in run.conditional {
            if (supplied.get(&entry.callee))
                .is_some_and(|known| known.includes(entry.places.registers))
            {
                let bytes = Bytes {
                    readable_bytes: entry.places.bytes,
                    ..Bytes::default()
                };
                run.functions[entry.function].variables[entry.variable]
                    .add(bytes, entry.places.return_addresses);
            }
        }
        coverage.functions.append(&mut run.functions);
        coverage.discarded.parameters += run.discarded.parameters;
        coverage.discarded.locals += run.discarded.locals;
    }
    merge_copies(&mut coverage.functions);
    (coverage.without_variables, coverage.functions) =
        (coverage.functions.into_iter()).partition(|function| function.variables.is_empty());
    // If it ran out, some paths are missing.
    info.allowance.spend(0)?;
    Ok(coverage)
}

fn measure_unit(unit: Unit, allowance: &Allowance) -> Result<(Vec<Measured>, Supplied), UnitError> {
    // Not the cached tree: a large binary's would all stay in memory.
    let tree = Tree::read(unit, allowance)?;
    let calls = Calls::of(unit, &tree, &mut allowance.meter())?;
    let starts = (0..tree.variables.len())
        .into_par_iter()
        .step_by(RUN_LENGTH);
    let run = |start: usize| {
        let end = tree.variables.len().min(start + RUN_LENGTH);
        measure_run(unit, &tree, &calls, start..end, &mut allowance.meter())
    };
    let frames = || measure_frames(unit, &tree, &calls, &mut allowance.meter());
    let (runs, (frames, supplied)): (Vec<_>, _) = rayon::join(
        || starts.map(run).collect(),
        || (frames(), unit.supplied_arguments(&tree)),
    );
    Ok((
        runs.into_iter().chain([frames]).collect::<Result<_, _>>()?,
        supplied,
    ))
}

/// Every copy of every function, whether or not it describes variables.
fn measure_frames(
    unit: Unit,
    tree: &Tree,
    calls: &Calls,
    meter: &mut Meter,
) -> Result<Measured, UnitError> {
    let mut measured = Measured::default();
    for (index, scope) in tree
        .scopes
        .iter()
        .filter(|(_, scope)| scope.kind != ScopeKind::Block)
    {
        let ranges = tree.ranges(index);
        if !ranges.is_empty() && is_kept(unit, tree, scope.function) {
            let function = measured.function(unit.entry(scope.offset).abstract_origin(), meter)?;
            measured.functions[function].frames += Frames {
                code_bytes: overlap(ranges, EVERYWHERE),
                return_addresses: calls.near(ranges).count(ranges, EVERYWHERE),
            };
        }
    }
    Ok(measured)
}

/// False for a function that the linker removed.
fn is_kept(unit: Unit, tree: &Tree, function: ScopeIndex) -> bool {
    (tree.ranges(function).first()).is_some_and(|range| unit.info.is_code(range.start))
}

fn measure_run(
    unit: Unit,
    tree: &Tree,
    calls: &Calls,
    variables: Range<usize>,
    meter: &mut Meter,
) -> Result<Measured, UnitError> {
    let mut measured = Measured::default();
    let mut variable_slots: HashMap<(usize, EntryId), usize> = HashMap::new();
    let mut entry_values = Vec::new();
    let scope_entry = |scope: ScopeIndex| unit.entry(tree.scopes[scope].offset);
    for siblings in tree.variables[variables].chunk_by(|a, b| a.scope == b.scope) {
        let scope = &tree.scopes[siblings[0].scope];
        let ranges = tree.ranges(siblings[0].scope);
        let scope_bytes = counted_size(tree, siblings[0].scope);
        if scope_bytes == 0 {
            continue;
        }
        let origin =
            is_kept(unit, tree, scope.function).then(|| scope_entry(scope.frame).abstract_origin());
        let function = origin
            .map(|origin| measured.function(origin, meter))
            .transpose()?;
        let calls = &calls.near(ranges);
        for node in siblings {
            let entry = unit.entry(node.offset);
            entry_values.clear();
            let (bytes, at_calls) =
                measure_variable(entry, ranges, scope_bytes, calls, &mut entry_values, meter)?;
            let Some(function) = function else {
                measured.discarded.add(node.is_parameter, bytes);
                continue;
            };
            let origin = entry.abstract_origin();
            let variable = match variable_slots.entry((function, origin.id())) {
                Slot::Occupied(slot) => *slot.get(),
                Slot::Vacant(slot) => *slot.insert(measured.add_variable(
                    function,
                    origin,
                    node.is_parameter,
                    meter,
                )?),
            };
            measured.functions[function].variables[variable].add(bytes, at_calls);
            let callee =
                (!entry_values.is_empty()).then(|| FunctionKey::of(scope_entry(scope.function)));
            if let Some(callee) = callee.flatten() {
                meter.spend(callee.name_bytes() + entry_values.len() * size_of::<Conditional>())?;
                let conditional = entry_values.iter().map(|&places| Conditional {
                    callee: callee.clone(),
                    places,
                    function,
                    variable,
                });
                measured.conditional.extend(conditional);
            }
        }
    }
    Ok(measured)
}

/// Like LLVM, counts a scope without code at the size of the nearest one around it that has some.
fn counted_size(tree: &Tree, scope: ScopeIndex) -> u64 {
    std::iter::successors(Some(scope), |&scope| tree.scopes[scope].parent)
        .map(|scope| overlap(tree.ranges(scope), EVERYWHERE))
        .find(|&bytes| bytes > 0)
        .unwrap_or(0)
}

/// A variable's bytes, and the return addresses at which it is readable. Places that need entry values go to
/// `entry_values` instead of counting as readable.
fn measure_variable(
    variable: Entry,
    scope: &[Range<u64>],
    scope_bytes: u64,
    calls: &Calls,
    entry_values: &mut Vec<EntryValues>,
    meter: &mut Meter,
) -> Result<(Bytes, u64), UnitError> {
    let mut bytes = Bytes {
        scope_bytes,
        ..Bytes::default()
    };
    let mut at_calls = 0;
    let mut count = |covered: u64, covered_calls: u64, form| {
        let unit = variable.unit;
        let location = crate::Location { unit, form };
        let registers = location.entry_registers();
        let return_addresses =
            if covered_calls > 0 && location.register_destroyed_by_calls().is_none() {
                covered_calls
            } else {
                0
            };
        bytes.covered_bytes = bytes.covered_bytes.saturating_add(covered);
        match entry_values.last_mut() {
            // LLVM counts it as a location, but it is DWARF's way to say "optimised out".
            _ if location.is_empty() => {}
            _ if registers.is_empty() => {
                bytes.readable_bytes = bytes.readable_bytes.saturating_add(covered);
                at_calls += return_addresses;
            }
            Some(last) if last.registers == registers => {
                last.bytes = last.bytes.saturating_add(covered);
                last.return_addresses += return_addresses;
            }
            _ => entry_values.push(EntryValues {
                registers,
                bytes: covered,
                return_addresses,
            }),
        }
    };
    match Locations::of_variable(variable)? {
        Locations::None => {}
        Locations::Everywhere(form) => {
            meter.spend(scope.len())?;
            count(scope_bytes, calls.count(scope, EVERYWHERE), form);
        }
        Locations::List(mut list) => {
            while let Some(entry) = list.next()? {
                let range = entry.range.begin..entry.range.end;
                let touched = touching(scope, &range);
                meter.spend(size_of_val(&range) + entry.data.0.len() + touched.len())?;
                count(
                    overlap(touched, range.clone()),
                    calls.count(touched, range),
                    Form::Expression(entry.data),
                );
            }
        }
    }
    Ok((bytes, at_calls))
}

/// The ranges of `sorted` that may overlap `range`.
fn touching<'a>(sorted: &'a [Range<u64>], range: &Range<u64>) -> &'a [Range<u64>] {
    let rest = &sorted[sorted.partition_point(|scope| scope.end <= range.start)..];
    &rest[..rest
        .iter()
        .take_while(|scope| scope.start < range.end)
        .count()]
}

fn overlap(ranges: &[Range<u64>], range: Range<u64>) -> u64 {
    (ranges.iter())
        .map(|scope| (scope.end.min(range.end)).saturating_sub(scope.start.max(range.start)))
        .fold(0, u64::saturating_add)
}

impl Measured {
    fn function(&mut self, origin: Entry, meter: &mut Meter) -> Result<usize, UnitError> {
        match self.function_slots.entry(origin.id()) {
            Slot::Occupied(slot) => return Ok(*slot.get()),
            Slot::Vacant(slot) => slot.insert(self.functions.len()),
        };
        let (name, file) = (origin.qualified_name(), origin.declared_file());
        meter.spend(name.len() + file.len())?;
        self.functions.push(FunctionCoverage {
            name: name.into_owned(),
            file: file.to_owned(),
            line: origin.declared_line(),
            frames: Frames::default(),
            variables: Vec::new(),
        });
        Ok(self.functions.len() - 1)
    }

    fn add_variable(
        &mut self,
        function: usize,
        origin: Entry,
        is_parameter: bool,
        meter: &mut Meter,
    ) -> Result<usize, UnitError> {
        let name = origin.name().unwrap_or_default();
        meter.spend(name.len())?;
        let variables = &mut self.functions[function].variables;
        variables.push(VariableCoverage {
            name: name.into_owned(),
            line: origin.declared_line(),
            is_parameter,
            bytes: Bytes::default(),
            readable_return_addresses: 0,
        });
        Ok(variables.len() - 1)
    }
}

/// Joins what several units, or runs, say about one function of the source.
fn merge_copies(functions: &mut Vec<FunctionCoverage>) {
    fn function_key(function: &FunctionCoverage) -> (&str, u32, &str) {
        (&function.file, function.line, &function.name)
    }
    fn variable_key(variable: &VariableCoverage) -> (u32, bool, &str) {
        (variable.line, !variable.is_parameter, &variable.name)
    }
    functions.par_sort_unstable_by(|a, b| function_key(a).cmp(&function_key(b)));
    functions.dedup_by(|copy, kept| {
        let is_same = function_key(copy) == function_key(kept);
        if is_same {
            kept.frames += copy.frames;
            kept.variables.append(&mut copy.variables);
        }
        is_same
    });
    functions.par_iter_mut().for_each(|function| {
        let variables = &mut function.variables;
        variables.sort_unstable_by(|a, b| variable_key(a).cmp(&variable_key(b)));
        variables.dedup_by(|copy, kept| {
            let is_same = variable_key(copy) == variable_key(kept);
            if is_same {
                kept.add(copy.bytes, copy.readable_return_addresses);
            }
            is_same
        });
    });
}
