//! A reproducer for a pass of the optimiser.

use std::path::Path;
use std::process::Command;

use dbgkeep_driver::compile;
use dbgkeep_mir::passes::pipeline_name;

use super::step::{GuiltyStep, Reproducer};
use crate::error::Error;

pub(super) fn find(step: &GuiltyStep) -> Result<Option<Reproducer>, Error> {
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
    let name = pipeline_name(class);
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
