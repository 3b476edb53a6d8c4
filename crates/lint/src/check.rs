//! Runs the rules over a module: functions and runs of nodes in parallel, findings in file order.

use dbgkeep_ir::text::LineIndex;
use dbgkeep_ir::{Id, MdId, Module};
use dbgkeep_mir::{MirFile, Position};
use rayon::prelude::*;

use crate::context::{Chains, Context, Function, Machine, VariableMemo};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Finding, Options, Rule};

const NODES_PER_TASK: usize = 1 << 14;

/// Every fault that the chosen rules find, in the order of the text.
pub fn check(module: &Module, options: &Options) -> Vec<Finding> {
    let mut findings = run(module, options, &options.rules_for(module));
    sort(&mut findings);
    findings
}

/// The faults of a MIR file that was read from `text`. Places count in that text.
pub fn check_mir(file: &MirFile, text: &[u8], options: &Options) -> Vec<Finding> {
    let machine = Machine {
        file,
        lines: LineIndex::new(text),
        chains: Chains::new(file.module()),
    };
    let rules = options.rules_for(file.module());
    let mut findings = check_embedded(&machine, options, &rules);
    let checks = with_checks(&rules);
    findings.par_extend(file.functions.par_iter().flat_map_iter(|function| {
        let mut report = Report::default();
        for &(rule, check) in &checks {
            if let Check::Machine(check) = check {
                check(&machine, function, report.of(rule));
            }
        }
        report.into_findings()
    }));
    sort(&mut findings);
    findings
}

fn check_embedded(
    machine: &Machine<'_>,
    options: &Options,
    rules: &[&'static Rule],
) -> Vec<Finding> {
    let lines = LineIndex::new(machine.file.module_text());
    let in_file = |offset_bytes| {
        let (line, column) = lines.position(offset_bytes);
        let position = Position {
            line: line as u32,
            column: column as u32 + machine.file.module_indent(),
        };
        machine.place(position).offset_bytes
    };
    let mut findings = run(machine.file.module(), options, rules);
    for finding in &mut findings {
        // Machine functions name metadata by number, so the embedded IR is never rewritten.
        finding.repair = None;
        let related = finding.related.iter_mut().map(|it| &mut it.place);
        for place in related.chain([&mut finding.place]) {
            place.offset_bytes = place.offset_bytes.and_then(in_file);
        }
    }
    findings
}

pub(crate) fn sort(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| finding.place.offset_bytes);
}

/// The findings of each function stand together.
pub(crate) fn run(module: &Module, options: &Options, rules: &[&'static Rule]) -> Vec<Finding> {
    let cx = Context::new(module, options.read_source.as_deref());
    let rules = &with_checks(rules);
    let in_metadata = || {
        // Only these checks need it, so the functions are checked meanwhile.
        cx.reach.force();
        rayon::join(|| check_module(&cx, rules), || check_nodes(&cx, rules))
    };
    let ((mut findings, in_nodes), in_functions) =
        rayon::join(in_metadata, || check_functions(&cx, rules));
    findings.extend(in_nodes.into_iter().chain(in_functions));
    findings
}

fn with_checks(rules: &[&'static Rule]) -> Vec<(&'static Rule, Check)> {
    let checks = |&rule: &&'static Rule| rule.checks().map(move |check| (rule, check));
    rules.iter().flat_map(checks).collect()
}

fn check_module(cx: &Context<'_>, rules: &[(&'static Rule, Check)]) -> Vec<Finding> {
    let check_one = |&(rule, check): &(&'static Rule, Check)| {
        let mut report = Report::default();
        if let Check::Module(check) = check {
            check(cx, report.of(rule));
        }
        report.into_findings()
    };
    rules.par_iter().flat_map_iter(check_one).collect()
}

fn check_nodes(cx: &Context<'_>, rules: &[(&'static Rule, Check)]) -> Vec<Finding> {
    let count = cx.module.metadata.ids().len();
    let starts = (0..count).into_par_iter().step_by(NODES_PER_TASK);
    let check_run = |start: usize| {
        let mut report = Report::default();
        let mut by_kind = [const { None }; 64];
        let ids = (start..count.min(start + NODES_PER_TASK)).map(MdId::from_index);
        for id in ids.filter(|&id| cx.reach.is_verified(id)) {
            let node = cx.module.node(id);
            let checks: &Vec<_> = by_kind[node.kind() as usize].get_or_insert_with(|| {
                let for_kind = |&(rule, check): &(&'static Rule, Check)| match check {
                    Check::Node(wants, check) if wants(node.kind()) => Some((rule, check)),
                    _ => None,
                };
                rules.iter().filter_map(for_kind).collect()
            });
            for &(rule, check) in checks {
                check(cx, node, report.of(rule));
            }
        }
        report.into_findings()
    };
    starts.flat_map_iter(check_run).collect()
}

fn check_functions(cx: &Context<'_>, rules: &[(&'static Rule, Check)]) -> Vec<Finding> {
    let definitions: Vec<_> = cx.module.definitions().collect();
    let check_one = |memo: &mut VariableMemo, (id, body)| {
        let function = Function::new(cx, id, body, memo);
        let mut report = Report::default();
        for &(rule, check) in rules {
            if let Check::Function(check) = check {
                check(&function, report.of(rule));
            }
        }
        report.into_findings()
    };
    let definitions = definitions.into_par_iter();
    let found = definitions.map_init(VariableMemo::new, check_one);
    found.flatten_iter().collect()
}
