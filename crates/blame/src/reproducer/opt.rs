//! A reproducer for a pass of the optimiser.

use std::path::{Path, PathBuf};
use std::process::Command;

use dbgkeep_driver::compile;
use dbgkeep_ir::{Module, text};
use dbgkeep_mir::passes::{likely_names, pipeline_name};

use super::reduce::reduce;
use super::step::{GuiltyStep, LOAD_PLUGIN, Reproducer};
use crate::error::Error;
use crate::locate::ModuleView;
use crate::verdict::{Detail, Loss, Verdict};

pub(super) fn find(step: &GuiltyStep) -> Result<Option<Reproducer>, Error> {
    let mut forms = Vec::from_iter(
        forms(step.tool, step.pass)
            .into_iter()
            .map(|it| (it, false)),
    );
    if !step.plugins.is_empty() {
        // A plugin seldom tells LLVM the name of a class, but the user may have written it.
        let own = step.replay.build.compile.pipeline();
        let own = own
            .split(['(', ')', ','])
            .filter(|it| !it.is_empty())
            .map(String::from);
        forms.extend(
            likely_names(step.pass)
                .into_iter()
                .chain(own)
                .map(|it| (it, true)),
        );
    }
    let load = |plugin: &PathBuf| {
        format!(
            "{LOAD_PLUGIN}{}",
            plugin.file_name().unwrap_or_default().display()
        )
    };
    for input in step.modules(step.before.as_bytes()) {
        for (form, needs_plugins) in &forms {
            let plugins = step.plugins.iter().filter(|_| *needs_plugins).map(load);
            let reproducer = Reproducer {
                name: "before.ll",
                input: input.clone(),
                arguments: plugins
                    .chain(["-S".to_owned(), format!("-passes={form}")])
                    .collect(),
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

/// With no more in its input than the pass needs to do the same harm.
pub(super) fn reduced(step: &GuiltyStep, found: Reproducer, loss: Loss) -> Reproducer {
    let output_for = |input: &[u8]| {
        let trial = Reproducer {
            input: input.to_vec(),
            ..found.clone()
        };
        Some(step.run(&trial, &[]).ok()??.stdout)
    };
    let verdict = |module: &Module| {
        step.criterion
            .in_ir(&ModuleView::new(module), Detail::VerdictOnly)
            .verdict
    };
    let is_harmed = |before: &Module, after: &Module| match step.criterion.as_variable() {
        Some(variable) if loss == Loss::WrongValue => (dbgkeep_diff::diff(before, after)
            .wrong_values())
        .any(|it| it.variable.as_ref() == Some(&variable.name)),
        _ => match loss {
            Loss::InstructionWithoutLine(_) => (dbgkeep_diff::diff(before, after).changes.iter())
                .any(|it| it.variable.is_none() && it.line == step.criterion.as_line()),
            _ => verdict(before).is_good() && verdict(after) == Verdict::Lost(loss),
        },
    };
    let is_shown = |input: &[u8]| {
        let before = text::read(input).ok();
        let after = || text::read(&output_for(input)?).ok();
        before
            .zip(after())
            .is_some_and(|(before, after)| is_harmed(&before, &after))
    };
    let input = match is_shown(&found.input) {
        true => reduce(found.input.clone(), true, &is_shown),
        // Only a run of the whole program shows this wrong value, so the code has to stay.
        false => reduce(found.input.clone(), false, &|input| {
            output_for(input).is_some_and(|it| step.is_repeated_in(&it))
        }),
    };
    Reproducer { input, ..found }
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
