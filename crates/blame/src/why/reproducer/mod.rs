//! Writes a small input, and the one `opt` or `llc` command that shows the loss on it.
//!
//! Nothing is written unless the command has been seen to repeat the guilty step.

mod llc;
mod opt;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use dbgkeep_ir::text;

use super::findings::{Cause, Stage};
use super::ir::Views;
use super::verdict::Verdict;
use super::walk::Topic;
use super::{Error, Inquiry};
use crate::replay::{Replay, isolate, without_unused_nodes};
use dbgkeep_driver::compile;
use dbgkeep_driver::scratch;

/// The guilty step.
struct Step<'a> {
    replay: &'a Replay<'a>,
    topic: &'a dyn Topic,
    pass: &'a str,
    before: &'a str,
    after: &'a str,
    /// The `opt` or `llc` of the compiler's LLVM release.
    tool: &'a Path,
}

struct Reproducer {
    name: &'static str,
    input: Vec<u8>,
    arguments: Vec<String>,
}

/// Sets the cause's `reproducer`, or leaves a note on why there is none.
pub(super) fn write(
    inquiry: &Inquiry,
    replay: &Replay,
    topic: &dyn Topic,
    cause: &mut Cause,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let (Some(folder), Some(pass), Some(snapshots)) =
        (&inquiry.question.reproducer, &cause.pass, &cause.snapshots)
    else {
        return Ok(());
    };
    let mut refuse = |reason: &str| {
        notes.push(format!("No reproducer: {reason}."));
        Ok(())
    };
    let name = match cause.stage {
        Some(Stage::Optimizer) => "opt",
        Some(Stage::BackEndIr | Stage::Machine) => "llc",
        _ => return refuse("the front end is to blame, and its input is the source itself"),
    };
    let major = inquiry.build.version.llvm_major.unwrap_or_default();
    let Some(tool) = inquiry.question.tools.release(name, major) else {
        return refuse(&format!(
            "it takes the `{name}` of LLVM {major}; install that, or name its folder with `--llvm-bin`"
        ));
    };
    let step = Step {
        replay,
        topic,
        pass,
        before: &snapshots[0],
        after: &snapshots[1],
        tool: &tool.path,
    };
    let level = &inquiry.build.compile.settings.optimization;
    let found = match cause.stage {
        Some(Stage::Optimizer) => opt::find(&step)?,
        Some(Stage::BackEndIr) => llc::find_on_ir(&step, level)?,
        _ => llc::find_on_machine_code(&step, level)?,
    };
    let Some(found) = found else {
        return refuse(&format!(
            "run on its own by `{name}`, {pass} does not repeat the step"
        ));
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
    let readme = readme(found.name, &command, cause);
    scratch::replace_file(&folder.join("README.txt"), readme.as_bytes())?;
    cause.reproducer = Some(command);
    Ok(())
}

fn readme(name: &str, command: &str, cause: &Cause) -> String {
    let indented = |lines: &[String]| {
        lines
            .iter()
            .map(|line| format!("    {line}\n"))
            .collect::<String>()
    };
    format!(
        "Run:\n    {command}\n\nIn {name}:\n{}\nIn the output:\n{}",
        indented(&cause.before),
        indented(&cause.after)
    )
}

impl Step<'_> {
    /// The module with only the watched functions, and then all of it.
    fn modules(&self, whole: &[u8]) -> Vec<Vec<u8>> {
        let isolated = text::read(whole).ok().map(|module| {
            let names = self.replay.watched.iter();
            let functions: Vec<_> = names
                .filter_map(|name| module.find_global(name.as_bytes()))
                .collect();
            isolate(&module, &functions)
        });
        isolated
            .into_iter()
            .chain([without_unused_nodes(whole)])
            .collect()
    }

    /// `None` if the tool fails.
    fn run(&self, reproducer: &Reproducer, extra: &[String]) -> Result<Option<Output>, Error> {
        let folder = scratch::folder()?;
        fs::write(folder.path().join(reproducer.name), &reproducer.input)?;
        let mut command = Command::new(std::path::absolute(self.tool)?);
        command
            .args(&reproducer.arguments)
            .args(extra)
            .arg(reproducer.name);
        Ok(compile::run(command.current_dir(folder.path())).ok())
    }

    /// Whether a module has the fault that the pass left. Records alone do not show a wrong value,
    /// so for that they and their operands must be the same.
    fn is_repeated_in(&self, output: &[u8]) -> bool {
        let outcome = |text: &[u8]| -> Option<(Verdict, String)> {
            let judgement = self.topic.in_ir(&Views::new(&text::read(text).ok()?), true);
            // Metadata is numbered afresh.
            let evidence = judgement
                .evidence
                .concat()
                .replace(|c: char| c.is_ascii_digit(), "");
            Some((judgement.verdict, evidence))
        };
        let outcomes = outcome(output).zip(outcome(self.after.as_bytes()));
        outcomes.is_some_and(|(got, wanted)| got == wanted || got.0.is_lost() && wanted.0.is_lost())
    }
}
