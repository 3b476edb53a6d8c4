//! The guilty step, and whether a command repeats it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use dbgkeep_driver::{compile, scratch};
use dbgkeep_ir::text;

use crate::error::Error;
use crate::locate::ModuleView;
use crate::snapshots::{Replay, isolate};
use crate::stock::without_unused_nodes;
use crate::verdict::{Criterion, Detail, Verdict};

pub(super) struct GuiltyStep<'a> {
    pub replay: &'a Replay<'a>,
    pub criterion: &'a dyn Criterion,
    pub pass: &'a str,
    pub before: &'a str,
    pub after: &'a str,
    /// The `opt` or `llc` of the compiler's LLVM release.
    pub tool: &'a Path,
    /// The user's pass plugins. The tool finds each under its file name, in the folder in which it runs.
    pub plugins: Vec<PathBuf>,
}

/// An input file and the tool's arguments.
#[derive(Clone)]
pub(super) struct Reproducer {
    pub name: &'static str,
    pub input: Vec<u8>,
    pub arguments: Vec<String>,
}

pub(super) const LOAD_PLUGIN: &str = "-load-pass-plugin=./";

impl Reproducer {
    pub fn loads_plugins(&self) -> bool {
        self.arguments.iter().any(|it| it.starts_with(LOAD_PLUGIN))
    }

    /// Each after a space, as a shell takes them.
    pub fn quoted_arguments(&self) -> String {
        let quoted = |word: &String| match word.split_once('=') {
            Some((option, value)) if value.contains(['<', '(']) => format!(" {option}='{value}'"),
            _ => format!(" {word}"),
        };
        self.arguments.iter().map(quoted).collect()
    }
}

impl GuiltyStep<'_> {
    /// The module with only the watched functions, and then all of it.
    pub fn modules(&self, whole: &[u8]) -> Vec<Vec<u8>> {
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
    pub fn run(&self, reproducer: &Reproducer, extra: &[String]) -> Result<Option<Output>, Error> {
        let folder = scratch::folder()?;
        fs::write(folder.path().join(reproducer.name), &reproducer.input)?;
        for plugin in &self.plugins {
            let link = folder.path().join(plugin.file_name().unwrap_or_default());
            std::os::unix::fs::symlink(plugin, link).ok();
        }
        let mut command = Command::new(std::path::absolute(self.tool)?);
        command
            .args(&reproducer.arguments)
            .args(extra)
            .arg(reproducer.name);
        Ok(compile::run(command.current_dir(folder.path())).ok())
    }

    /// Whether a module has the fault that the pass left. Records alone do not show a wrong value,
    /// so for that they and their operands must be the same.
    pub fn is_repeated_in(&self, output: &[u8]) -> bool {
        let outcome = |text: &[u8]| -> Option<(Verdict, String)> {
            let judgement = self.criterion.in_ir(
                &ModuleView::new(&text::read(text).ok()?),
                Detail::WithEvidence,
            );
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
