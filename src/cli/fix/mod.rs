//! `dbgkeep fix`: repairs what the rules find, and writes the result or its diff.

mod diff;
mod summary;

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use dbgkeep_ir::text;
use dbgkeep_lint::Safety;

use super::check::{RuleArgs, expand_folders};
use super::input::{InputArgs, Source};
use super::{Outcome, output};

/// Repair the faults in the debug info of LLVM IR
///
/// Without --unsafe, only debug info changes, and the compiled code stays the same.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("result").required(true).multiple(true))]
#[command(after_help = "Examples:
  dbgkeep fix program.ll --diff
  dbgkeep fix program.ll -o fixed.ll
  dbgkeep fix build/ --in-place --unsafe")]
pub struct Args {
    /// Files of IR or bitcode, or folders to search for .ll files; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// Write the repaired IR to this file; `-` is standard output
    #[arg(
        short,
        long,
        value_name = "OUT",
        group = "result",
        conflicts_with = "in_place"
    )]
    output: Option<PathBuf>,
    /// Replace each input that needs repair, in one step
    #[arg(long, group = "result")]
    in_place: bool,
    /// Print what changes, as a unified diff
    #[arg(long, group = "result")]
    diff: bool,
    /// Also apply the fixes that guess what was meant, or that change code
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    args.rules.validate()?;
    let files = expand_folders(&args.paths, &["ll"])?;
    if let Some(output) = &args.output {
        ensure!(
            files.len() == 1,
            "-o takes one input; use --in-place for several"
        );
        ensure!(
            !(args.diff && is_stream(output)),
            "--diff and `-o -` cannot share standard output"
        );
    }
    if let [file] = &files[..] {
        return fix_file(file, &args).map(|()| Outcome::Done);
    }
    let mut outcome = Outcome::Done;
    for error in files.iter().filter_map(|file| fix_file(file, &args).err()) {
        output::report_error(&error);
        outcome = Outcome::Failed;
    }
    Ok(outcome)
}

fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn fix_file(path: &Path, args: &Args) -> anyhow::Result<()> {
    ensure!(
        !(args.in_place && is_stream(path)),
        "standard input cannot be changed in place; use `-o -`"
    );
    let source = Source::open(path, &args.input)?;
    if source.is_mir() {
        bail!(
            "{}: `fix` repairs IR, and this is MIR; `dbgkeep opt` runs passes on MIR",
            source.name()
        );
    }
    if args.in_place && source.was_bitcode() {
        bail!(
            "{}: bitcode cannot be changed in place; write text with -o, and run llvm-as on it",
            source.name()
        );
    }
    if let Some(output) = &args.output {
        super::protect::bitcode(path, source.was_bitcode(), output)?;
    }
    let mut module = source.read_module()?;
    let allowed = if args.allow_unsafe {
        Safety::Unsafe
    } else {
        Safety::Safe
    };
    let fixed = dbgkeep_lint::fix(&mut module, &args.rules.options_for(path)?, allowed);
    // A file that needs no repair keeps its own layout.
    let rewritten = (!fixed.repaired.is_empty()).then(|| text::write(&module));
    let result = rewritten.as_deref().unwrap_or(source.bytes());
    if let Some(target) = args
        .output
        .as_deref()
        .or((args.in_place && rewritten.is_some()).then_some(path))
    {
        output::write_file(target, result)?;
    }
    if args.diff && rewritten.is_some() {
        diff::print(source.name(), source.bytes(), result)?;
    }
    summary::report(&source, &fixed, args.output.is_some() || args.in_place);
    Ok(())
}
