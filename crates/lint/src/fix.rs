//! Applies fixes, one rule at a time, checking afresh after each so that no two rules edit the
//! same record on the strength of one look.

use dbgkeep_ir::Module;
use dbgkeep_ir::edit::Editor;

use crate::finding::Edit;
use crate::{Finding, Options, Rule, Safety, check};

/// One fix can uncover another. No rule needs as many turns as this, unless it has a bug.
const TURNS_PER_RULE: usize = 8;

/// What [`fix`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fixed {
    /// The faults that were repaired, in the order of the text.
    pub repaired: Vec<Finding>,
    /// The faults that the module still has.
    pub remaining: Vec<Finding>,
}

/// Repairs every fault that has a fix at least as safe as `allowed`.
pub fn fix(module: &mut Module, options: &Options, allowed: Safety) -> Fixed {
    let rules = options.rules_for(module);
    let mut turns = vec![0; rules.len()];
    let mut repaired = Vec::new();
    loop {
        let mut findings = check::run(module, options, &rules);
        let is_due = |finding: &Finding, rule: &Rule| {
            finding.rule == rule && finding.fix().is_some_and(|safety| safety <= allowed)
        };
        let next = rules.iter().zip(&mut turns).find(|(rule, turns)| {
            **turns < TURNS_PER_RULE && findings.iter().any(|finding| is_due(finding, rule))
        });
        let Some((rule, turns)) = next else {
            check::sort(&mut repaired);
            check::sort(&mut findings);
            return Fixed {
                repaired,
                remaining: findings,
            };
        };
        *turns += 1;
        findings.retain(|finding| is_due(finding, rule));
        apply(module, &mut findings);
        repaired.extend(findings);
    }
}

fn apply(module: &mut Module, findings: &mut [Finding]) {
    let repairs = findings.iter_mut().filter_map(|it| it.repair.take());
    let mut edits = repairs.map(|repair| repair.edit).peekable();
    while let Some(edit) = edits.next() {
        match edit {
            Edit::Module(edit) => edit(module),
            Edit::Body(function, first) => {
                // An editor indexes its body, so all the edits of one function share one.
                let is_here = |edit: &Edit| matches!(edit, Edit::Body(of, _) if *of == function);
                module.with_body(function, |module, body| {
                    let mut editor = Editor::new(module, body);
                    first(&mut editor);
                    while let Some(Edit::Body(_, edit)) = edits.next_if(is_here) {
                        edit(&mut editor);
                    }
                });
            }
        }
    }
}
