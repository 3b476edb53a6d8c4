//! `dbgkeep check`: runs the rules over files and folders.

mod checked;
mod excerpt;
mod json;
mod rule_args;
mod sarif;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use rayon::prelude::*;
use walkdir::WalkDir;

use self::checked::Checked;
use super::input::{InputArgs, Source};
use super::{Outcome, output};

pub use self::rule_args::RuleArgs;

const EXTENSIONS: [&str; 3] = ["ll", "bc", "mir"];

/// Find the faults in the debug info of LLVM IR
///
/// Exits with 1 if there are findings, and with 2 if an input cannot be read.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbgkeep check program.ll
  dbgkeep check build/ --ignore location-outside-file --format sarif
  clang -g -S -emit-llvm a.c -o - | dbgkeep check -")]
pub struct Args {
    /// Files of IR, bitcode or MIR, or folders to search for them; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show every finding in the text, and not only the first few of each rule in a file
    #[arg(long)]
    no_summary: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    args.rules.validate()?;
    let files = expand_folders(&args.paths, &EXTENSIONS)?;
    let check = |path: &PathBuf| check_file(path, &args, files.len() == 1);
    let (mut checked, mut failures) = (Vec::new(), Vec::new());
    for result in files.par_iter().map(check).collect::<Vec<_>>() {
        match result {
            Ok(file) => checked.push(file),
            Err(error) => {
                output::report_error(&error);
                failures.push(format!("{error:#}"));
            }
        }
    }
    match args.format {
        Format::Text => text::print(&checked, args.no_summary)?,
        Format::Json => output::print_json(&json::report(&checked, &failures))?,
        Format::Sarif => output::print_json(&sarif::report(&checked, &failures))?,
    }
    Ok(if !failures.is_empty() {
        Outcome::Failed
    } else if checked.iter().any(|file| !file.findings.is_empty()) {
        Outcome::Findings
    } else {
        Outcome::Done
    })
}

/// The paths, with each folder replaced by the files in it that have one of these extensions.
pub fn expand_folders(paths: &[PathBuf], extensions: &[&str]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let count = files.len();
        for entry in WalkDir::new(path).sort_by_file_name() {
            let file = entry
                .with_context(|| format!("cannot search {}", path.display()))?
                .into_path();
            let is_wanted = file
                .extension()
                .is_some_and(|it| extensions.iter().any(|wanted| it == *wanted));
            files.extend((is_wanted && file.is_file()).then_some(file));
        }
        if files.len() == count {
            bail!(
                "{} holds no .{} file",
                path.display(),
                extensions.join(" or .")
            );
        }
    }
    Ok(files)
}

fn check_file(path: &Path, args: &Args, is_last: bool) -> anyhow::Result<Checked> {
    let source = Source::open(path, &args.input)?;
    let options = args.rules.options_for(path)?;
    let findings = if source.is_mir() {
        let file = source.read_mir()?;
        dbgkeep_lint::check_mir(&file, source.bytes(), &options)
    } else {
        let module = source.read_module()?;
        let findings = dbgkeep_lint::check(&module, &options);
        if is_last {
            // Freeing a large module takes longer than checking it.
            std::mem::forget(module);
        }
        findings
    };
    Ok(Checked {
        file: source.name().to_owned(),
        findings: excerpt::locate(source.bytes(), findings),
    })
}
