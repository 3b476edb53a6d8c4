//! Writes a small input, and the one `opt` or `llc` command that shows the loss on it.
//!
//! Nothing is written unless the command has been seen to repeat the guilty step.

mod llc;
mod opt;
mod step;

use std::fs;
use std::path::Path;

use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::scratch;

use self::step::GuiltyStep;
use crate::cause::{Blame, Pass, Stage};
use crate::error::Error;
use crate::snapshots::Replay;
use crate::verdict::Criterion;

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
    let Some(tool) = tools.release(name, llvm_major) else {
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
        tool: &tool.path,
    };
    let level = &replay.build.compile.settings.optimization;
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
    let program = tool.path.file_name().unwrap_or_default().to_string_lossy();
    let quoted = |word: &String| match word.split_once('=') {
        Some((option, value)) if value.contains(['<', '(']) => format!(" {option}='{value}'"),
        _ => format!(" {word}"),
    };
    let arguments: String = found.arguments.iter().map(quoted).collect();
    let command = format!("{program}{arguments} {}", found.name);
    fs::create_dir_all(folder)?;
    scratch::replace_file(&folder.join(found.name), &found.input)?;
    Ok(Ok(Written {
        input: found.name,
        command,
    }))
}
