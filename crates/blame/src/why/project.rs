//! The compile commands that a question is answered from.

use std::path::Path;

use dbgkeep_driver::compile::Compile;
use dbgkeep_driver::project::{Project, Selection};
use dbgkeep_dwarf::DebugInfo;

use super::question::{Activity, Progress, Question};
use crate::error::Error;

/// `None` if the question names no build, and the binary leads to none.
pub(super) fn compiles(
    question: &Question,
    binary: Option<(&Path, &DebugInfo)>,
    selection: Selection,
    progress: Progress,
) -> Result<Option<Vec<Compile>>, Error> {
    progress(Activity::FindingCommands);
    let found = || binary.and_then(|(path, info)| Project::of_binary(path, info, &question.cache));
    let project = question.project.clone().or_else(found);
    Ok(project
        .map(|it| it.usable_compiles(selection, &question.cache))
        .transpose()?)
}
