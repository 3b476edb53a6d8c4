//! A reproducer for a pass of the optimiser.

use std::path::Path;
use std::process::Command;

use super::{Reproducer, Step};
use crate::why::Error;
use dbgkeep_driver::compile;

/// Pipeline names that are not the class's name in other spelling.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("AlwaysInlinerPass", "always-inline"),
    ("ArgumentPromotionPass", "argpromotion"),
    ("AssignmentTrackingPass", "declare-to-assign"),
    ("CorrelatedValuePropagationPass", "correlated-propagation"),
    ("DeadArgumentEliminationPass", "deadargelim"),
    ("IndVarSimplifyPass", "indvars"),
    ("InlinerPass", "inline"),
    ("LoopFullUnrollPass", "loop-unroll-full"),
    ("LoopIdiomRecognizePass", "loop-idiom"),
    ("LoopLoadEliminationPass", "loop-load-elim"),
    ("MergeFunctionsPass", "mergefunc"),
    ("MergedLoadStoreMotionPass", "mldst-motion"),
    ("PromotePass", "mem2reg"),
];

pub(super) fn find(step: &Step) -> Result<Option<Reproducer>, Error> {
    let forms = forms(step.tool, step.pass);
    for input in step.modules(step.before.as_bytes()) {
        for form in &forms {
            let reproducer = Reproducer {
                name: "before.ll",
                input: input.clone(),
                arguments: vec!["-S".to_owned(), format!("-passes={form}")],
            };
            if (step.run(&reproducer, &[])?)
                .is_some_and(|output| step.is_repeated_in(&output.stdout))
            {
                return Ok(Some(reproducer));
            }
        }
    }
    Ok(None)
}

/// The ways in which the standard pipeline runs a pass, the plainest first.
fn forms(opt: &Path, class: &str) -> Vec<String> {
    let other = OTHER_NAMES
        .iter()
        .find(|entry| entry.0 == class)
        .map(|entry| entry.1);
    let name = other.map_or_else(
        || class.trim_end_matches("Pass").to_lowercase(),
        str::to_owned,
    );
    let options = [
        "-passes=default<O3>",
        "-print-pipeline-passes",
        "-disable-output",
    ];
    let pipeline = compile::run(Command::new(opt).args(options))
        .map(|output| output.stdout)
        .unwrap_or_default();
    let pipeline = String::from_utf8_lossy(&pipeline);
    let bare = |pass: &str| pass.split('<').next().unwrap_or_default().to_owned();
    let used: Vec<_> = pipeline
        .split(['(', ')', ','])
        .filter(|pass| bare(pass).replace('-', "") == name.replace('-', ""))
        .collect();
    let mut forms = vec![used.first().map_or(name, |form| bare(form))];
    for form in used {
        forms.extend(
            [form.to_owned(), format!("loop-mssa({form})")]
                .into_iter()
                .filter(|new| !forms.contains(new))
                .collect::<Vec<_>>(),
        );
    }
    forms
}
