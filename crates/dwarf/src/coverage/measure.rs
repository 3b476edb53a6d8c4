//! Measures each unit on its own, then settles entry values, whose call sites may be anywhere.

use std::ops::Range;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry as Slot;
use rayon::prelude::*;

use super::{Bytes, Coverage, FunctionCoverage, Totals, VariableCoverage};
use crate::allowance::{Allowance, Meter};
use crate::debug_info::Unit;
use crate::entry::{Entry, EntryId};
use crate::error::UnitError;
use crate::source::{Form, FunctionKey, Locations, RegisterSet, Tree};
use crate::{DebugInfo, Error};

/// A unit's variables are measured in runs of this many, so that one large unit uses all cores.
const RUN_LENGTH: usize = 4096;

/// The result for a run of variables.
#[derive(Default)]
struct Measured {
    functions: Vec<FunctionCoverage>,
    discarded: Totals,
    conditional: Vec<Conditional>,
}

/// Bytes that are readable only if calls of a machine function supply some registers.
struct Conditional {
    callee: FunctionKey,
    registers: RegisterSet,
    bytes: u64,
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
            if (supplied.get(&entry.callee)).is_some_and(|known| known.includes(entry.registers)) {
                let bytes = &mut run.functions[entry.function].variables[entry.variable].bytes;
                bytes.readable_bytes = bytes.readable_bytes.saturating_add(entry.bytes);
            }
        }
        coverage.functions.append(&mut run.functions);
        coverage.discarded.parameters += run.discarded.parameters;
        coverage.discarded.locals += run.discarded.locals;
    }
    merge_copies(&mut coverage.functions);
    // If it ran out, some paths are missing.
    info.allowance.spend(0)?;
    Ok(coverage)
}

fn measure_unit(unit: Unit, allowance: &Allowance) -> Result<(Vec<Measured>, Supplied), UnitError> {
    // Not the cached tree: a large binary's would all stay in memory.
    let tree = Tree::read(unit, allowance)?;
    let starts = (0..tree.variables.len())
        .into_par_iter()
        .step_by(RUN_LENGTH);
    let run = |start: usize| {
        let end = tree.variables.len().min(start + RUN_LENGTH);
        measure_run(unit, &tree, start..end, &mut allowance.meter())
    };
    let (runs, supplied): (Vec<_>, _) = rayon::join(
        || starts.map(run).collect(),
        || unit.supplied_arguments(&tree),
    );
    Ok((runs.into_iter().collect::<Result<_, _>>()?, supplied))
}

fn measure_run(
    unit: Unit,
    tree: &Tree,
    variables: Range<usize>,
    meter: &mut Meter,
) -> Result<Measured, UnitError> {
    let mut measured = Measured::default();
    let mut function_slots: HashMap<EntryId, usize> = HashMap::new();
    let mut variable_slots: HashMap<(usize, EntryId), usize> = HashMap::new();
    let mut entry_values = Vec::new();
    let scope_entry = |scope: u32| unit.entry(tree.scopes[scope as usize].offset);
    for siblings in tree.variables[variables].chunk_by(|a, b| a.scope == b.scope) {
        let scope = &tree.scopes[siblings[0].scope as usize];
        let ranges = tree.ranges(siblings[0].scope);
        let scope_bytes = counted_size(tree, siblings[0].scope);
        if scope_bytes == 0 {
            continue;
        }
        let start = tree.ranges(scope.function).first();
        let origin = start
            .is_some_and(|at| unit.info.is_code(at.start))
            .then(|| scope_entry(scope.frame).abstract_origin());
        let function = match origin.map(|origin| (origin, function_slots.entry(origin.id()))) {
            Some((_, Slot::Occupied(slot))) => Some(*slot.get()),
            Some((origin, Slot::Vacant(slot))) => {
                Some(*slot.insert(measured.add_function(origin, meter)?))
            }
            None => None,
        };
        for node in siblings {
            let entry = unit.entry(node.offset);
            entry_values.clear();
            let bytes = measure_variable(entry, ranges, scope_bytes, &mut entry_values, meter)?;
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
            measured.functions[function].variables[variable].bytes += bytes;
            let callee =
                (!entry_values.is_empty()).then(|| FunctionKey::of(scope_entry(scope.function)));
            if let Some(callee) = callee.flatten() {
                meter.spend(callee.name_bytes() + entry_values.len() * size_of::<Conditional>())?;
                let conditional = entry_values.iter().map(|&(registers, bytes)| Conditional {
                    callee: callee.clone(),
                    registers,
                    bytes,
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
fn counted_size(tree: &Tree, scope: u32) -> u64 {
    std::iter::successors(Some(scope), |&scope| tree.scopes[scope as usize].parent)
        .map(|scope| overlap(tree.ranges(scope), 0..u64::MAX))
        .find(|&bytes| bytes > 0)
        .unwrap_or(0)
}

/// Bytes that need entry values go to `entry_values` instead of `readable_bytes`.
fn measure_variable(
    variable: Entry,
    scope: &[Range<u64>],
    scope_bytes: u64,
    entry_values: &mut Vec<(RegisterSet, u64)>,
    meter: &mut Meter,
) -> Result<Bytes, UnitError> {
    let mut bytes = Bytes {
        scope_bytes,
        ..Bytes::default()
    };
    let mut count = |covered: u64, form| {
        let unit = variable.unit;
        let location = crate::Location { unit, form };
        let registers = location.entry_registers();
        bytes.covered_bytes = bytes.covered_bytes.saturating_add(covered);
        match entry_values.last_mut() {
            // LLVM counts it as a location, but it is DWARF's way to say "optimised out".
            _ if location.is_empty() => {}
            _ if registers.is_empty() => {
                bytes.readable_bytes = bytes.readable_bytes.saturating_add(covered);
            }
            Some((same, sum)) if *same == registers => *sum = sum.saturating_add(covered),
            _ => entry_values.push((registers, covered)),
        }
    };
    match Locations::of_variable(variable)? {
        Locations::None => {}
        Locations::Everywhere(form) => count(scope_bytes, form),
        Locations::List(mut list) => {
            while let Some(entry) = list.next()? {
                let range = entry.range.begin..entry.range.end;
                let touched = touching(scope, &range);
                meter.spend(size_of_val(&range) + entry.data.0.len() + touched.len())?;
                count(overlap(touched, range), Form::Expression(entry.data));
            }
        }
    }
    Ok(bytes)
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
    fn add_function(&mut self, origin: Entry, meter: &mut Meter) -> Result<usize, UnitError> {
        let (name, file) = (origin.qualified_name(), origin.declared_file());
        meter.spend(name.len() + file.len())?;
        self.functions.push(FunctionCoverage {
            name: name.into_owned(),
            file: file.to_owned(),
            line: origin.declared_line(),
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
                kept.bytes += copy.bytes;
            }
            is_same
        });
    });
}
