//! A pipeline as a row of passes that each sweep the whole module, and which of them change it.

use std::ops::Range;

use dbgkeep_mir::passes::{CHANGE_DETECTOR, LOOP_PREPARATION, MARKER, NAMER, only_annotates};
use hashbrown::HashMap;

use super::error::Error;
use super::opt::Opt;
use super::text::{in_adaptor, leaves, name};

pub(super) struct Sweep {
    /// The pass in its adaptors.
    pipeline: String,
    pub class: String,
    /// The module is printed after it.
    pub is_watched: bool,
    /// It comes from a plugin, and may change debug info while it claims to have changed nothing.
    is_foreign: bool,
}

/// `None` if a plugin's pass cannot be run by name.
pub(super) fn plan(opt: &Opt<'_>) -> Result<Option<Vec<Sweep>>, Error> {
    let Some(mut sweeps) = opt
        .spelled_out(&opt.pipeline)
        .and_then(|it| in_row(opt, &it))
    else {
        return Ok(None);
    };
    let steps = sweeps
        .iter()
        .flat_map(|it| [CHANGE_DETECTOR.0, &it.pipeline, MARKER.0]);
    // If a pass does not work on its own, LLVM's order tells whether the user's command does.
    let Ok(messages) = opt.messages(&Vec::from_iter(steps).join(","), "-debug-pass-manager") else {
        return Ok(None);
    };
    let logs = messages
        .split(&format!("Running pass: {}", MARKER.1))
        .collect::<Vec<_>>();
    if logs.len() != sweeps.len() + 1 {
        return Ok(None);
    }
    let change = format!("Invalidating analysis: {}", CHANGE_DETECTOR.1);
    for (sweep, log) in sweeps.iter_mut().zip(logs) {
        sweep.is_watched &= sweep.is_foreign || log.contains(&change);
        let runs = log
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix("Running pass: "));
        let classes: Vec<&str> = (runs.map(|run| run.split([' ', '<']).next().unwrap_or(run)))
            .filter(|class| !class.contains("Analysis"))
            .collect();
        let is_preparation = |class: &&&str| LOOP_PREPARATION.iter().any(|it| it.1 == **class);
        if let Some(class) = classes
            .iter()
            .find(|it| !is_preparation(it))
            .or(classes.first())
        {
            sweep.class = (*class).to_owned();
        }
    }
    Ok(Some(sweeps))
}

fn in_row(opt: &Opt<'_>, pipeline: &str) -> Option<Vec<Sweep>> {
    let (mut sweeps, mut plugin_names) = (Vec::new(), HashMap::new());
    for leaf in leaves(pipeline) {
        let sweep = |pass: &str, adaptor, is_foreign| Sweep {
            pipeline: in_adaptor(pass, adaptor),
            class: name(pass).to_owned(),
            is_watched: !only_annotates(name(pass)),
            is_foreign,
        };
        if leaf.opens_loops {
            sweeps.extend(LOOP_PREPARATION.map(|(pass, _)| sweep(pass, Some("function"), false)));
        }
        // A name has no capitals, and a class has.
        let is_foreign = name(leaf.pass).contains(char::is_uppercase);
        let pass = match is_foreign {
            true => (plugin_names.entry(leaf.pass))
                .or_insert_with(|| name_of_class(opt, leaf.pass))
                .as_deref()?,
            false => leaf.pass,
        };
        sweeps.push(sweep(pass, leaf.adaptor, is_foreign));
    }
    Some(sweeps)
}

/// A plugin seldom tells LLVM the name of a class. It is one that the user wrote, or is spelled like the class.
fn name_of_class(opt: &Opt<'_>, class: &str) -> Option<String> {
    let own = leaves(&opt.pipeline)
        .into_iter()
        .map(|it| it.pass.to_owned());
    let mut candidates = dbgkeep_mir::passes::likely_names(class)
        .into_iter()
        .chain(own);
    candidates.find(|candidate| {
        let spelled = opt.spelled_out(candidate).unwrap_or_default();
        matches!(&leaves(&spelled)[..], [only] if only.pass == class)
    })
}

/// The sweeps up to the end of `share`, with a marker in front of it and after each watched one in it.
pub(super) fn with_markers(sweeps: &[Sweep], share: Range<usize>) -> String {
    let earlier = sweeps[..share.start].iter().map(|it| it.pipeline.as_str());
    let own = (sweeps[share].iter()).flat_map(|it| {
        [
            Some(it.pipeline.as_str()),
            it.is_watched.then_some(MARKER.0),
        ]
    });
    let steps = earlier.chain([NAMER, MARKER.0]).chain(own.flatten());
    Vec::from_iter(steps).join(",")
}
