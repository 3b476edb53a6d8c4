//! Writes a small input, and the one `opt` or `llc` command that shows the loss on it.
//!
//! Nothing is written unless the command has been seen to repeat the guilty step.

mod check;
mod llc;
mod opt;
mod publish;
mod reduce;
mod step;

use std::fs;
use std::path::Path;

use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::paths::is_same_file;
use dbgkeep_driver::scratch;

use self::check::Subject;
use self::step::{GuiltyStep, Reproducer};
use crate::cause::{Blame, Pass, Stage};
use crate::error::Error;
use crate::snapshots::Replay;
use crate::stock::sibling;
use crate::verdict::{Criterion, Loss};

#[derive(Clone, Debug)]
pub struct Written {
    /// The name of the input file.
    pub input: &'static str,
    /// It is to be run in the same folder.
    pub command: String,
}

/// Why a fault with a guilty pass gets no reproducer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoReproducer {
    /// The front end's input is the source itself.
    FrontEnd,
    NoTool {
        tool: &'static str,
        llvm_major: u32,
    },
    /// Run on its own, the pass does something else.
    NotRepeated {
        tool: &'static str,
        pass: String,
    },
}

/// Writes the input into `folder`.
pub(crate) fn write(
    (folder, tools): (&Path, &LlvmTools),
    replay: &Replay,
    criterion: &dyn Criterion,
    (pass, blame): (Pass, &Blame),
) -> Result<Result<Written, NoReproducer>, Error> {
    let (name, snapshots) = match (pass.stage, &blame.snapshots) {
        (Stage::FrontEnd, _) | (_, None) => return Ok(Err(NoReproducer::FrontEnd)),
        (Stage::Optimizer, Some(snapshots)) => ("opt", snapshots),
        (Stage::BackEndIr | Stage::Machine, Some(snapshots)) => ("llc", snapshots),
    };
    let llvm_major = replay.build.version.llvm_major.unwrap_or_default();
    let compile = &replay.build.compile;
    let Ok(tool) = sibling(compile, name, llvm_major, tools) else {
        return Ok(Err(NoReproducer::NoTool {
            tool: name,
            llvm_major,
        }));
    };
    let step = GuiltyStep {
        replay,
        criterion,
        pass: &pass.name,
        before: &snapshots[0],
        after: &snapshots[1],
        tool: &tool,
        plugins: Vec::from_iter(compile.pass_plugins().map(|it| compile.directory.join(it))),
    };
    let level = &compile.settings.optimization;
    let found = match pass.stage {
        Stage::Optimizer => opt::find(&step)?,
        Stage::BackEndIr => llc::find_on_ir(&step, level)?,
        _ => llc::find_on_machine_code(&step, level)?,
    };
    let Some(found) = found else {
        return Ok(Err(NoReproducer::NotRepeated {
            tool: name,
            pass: pass.name,
        }));
    };
    let loss = blame.cause.loss().unwrap_or(Loss::Dangling);
    let found = match pass.stage {
        Stage::Optimizer => opt::reduced(&step, found, loss),
        _ => found,
    };
    let Some(test) = as_test(&step, &found, loss)? else {
        return Ok(Err(NoReproducer::NotRepeated {
            tool: name,
            pass: pass.name,
        }));
    };
    fs::create_dir_all(folder)?;
    scratch::replace_file(&folder.join(found.name), test.as_bytes())?;
    for plugin in step.plugins.iter().filter(|_| found.loads_plugins()) {
        let copy = folder.join(plugin.file_name().unwrap_or_default());
        if !is_same_file(plugin, &copy) {
            scratch::replace_file(&copy, &fs::read(plugin)?)?;
        }
    }
    let program = tool.file_name().unwrap_or_default().to_string_lossy();
    Ok(Ok(Written {
        input: found.name,
        command: format!("{program}{} {}", found.quoted_arguments(), found.name),
    }))
}

/// The input as a test in LLVM's own manner, which fails until the pass is mended.
fn as_test(step: &GuiltyStep, found: &Reproducer, loss: Loss) -> Result<Option<String>, Error> {
    let home = std::env::home_dir().unwrap_or_default();
    let folders = [&*step.replay.build.compile.directory, &home];
    let input = publish::without_paths(&String::from_utf8_lossy(&found.input), &folders);
    let is_mir = found.name.ends_with(".mir");
    let input = if is_mir {
        input
    } else {
        publish::compact(&input)
    };
    let public = Reproducer {
        input: input.clone().into(),
        ..found.clone()
    };
    let Some(output) = step.run(&public, &[])? else {
        return Ok(None);
    };
    let subject = match step.criterion.as_variable() {
        Some(variable) => Subject::Variable(&variable.name),
        None => Subject::Line(step.criterion.as_line().unwrap_or_default()),
    };
    let directive = check::directive(
        &subject,
        loss,
        &input,
        &String::from_utf8_lossy(&output.stdout),
    );
    let tool = if found.arguments.iter().any(|it| it == "-S") {
        "opt"
    } else {
        "llc"
    };
    let arguments = found.quoted_arguments().replace("plugin=./", "plugin=%S/");
    let mark = if is_mir { '#' } else { ';' };
    Ok(Some(format!(
        "{mark} RUN: {tool}{arguments} %s | FileCheck %s\n{mark} {directive}\n{input}"
    )))
}
