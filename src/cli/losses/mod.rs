//! `dbgkeep losses`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use dbgkeep_blame::losses::{self, FileLosses, Ranking, Saved, Total};
use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::{self, Compile, Source};
use dbgkeep_driver::project::{Project, Selection};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use super::compile_args::CompileArgs;
use super::html::{self, HtmlArgs};
use super::input::InputArgs;
use super::output::{self, Format, HEADING, Printable};
use super::question::question;
use super::{Outcome, protect, stored};

/// Rank a compile's passes by the variables and scope bytes that they cost
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbgkeep losses -- clang -g -O2 -c parse.c
  dbgkeep losses -p build
  dbgkeep losses --save parse.losses -- clang -g -O2 -c parse.c
  dbgkeep losses --merge *.losses")]
#[command(group = clap::ArgGroup::new("what").args(["merge", "project", "compile"]).required(true).multiple(true))]
pub struct Args {
    /// Write the results to this file, for a later --merge
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Add the results that --save wrote to these files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    merge: Vec<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    html: HtmlArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    compile: CompileArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    // Saving over a merged file loses nothing, and is how results are gathered.
    let reports = [("--save", args.save.as_deref()), args.html.report()];
    protect::reports(&reports, None::<&Path>)?;
    protect::reports(&reports[1..], &args.merge)?;
    let mut files = Vec::new();
    for path in &args.merge {
        files.extend(read_saved(path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let mut outcome = Outcome::Done;
    if let Some(project) = args.compile.project(None, &reports)? {
        outcome = measure(&project, &args.input, &mut files)?;
    }
    let ranking = Ranking::of(&files);
    if let Some(path) = &args.save {
        output::write_file(
            path,
            &serde_json::to_vec(&Saved {
                version: Saved::VERSION,
                files,
            })?,
        )?;
    }
    args.html.write(|| html::losses::render(&ranking))?;
    match args.format {
        _ if args.html.takes_stdout() || args.save.as_deref() == Some(Path::new("-")) => {}
        Format::Json => output::print_json(&ranking)?,
        Format::Text => print(&ranking)?,
    }
    Ok(outcome)
}

fn read_saved(path: &Path) -> anyhow::Result<Vec<FileLosses>> {
    const NOT_OURS: &str = "it was not written by `dbgkeep losses --save`";
    let text = if path == Path::new("-") {
        io::read_to_string(io::stdin())?
    } else {
        fs::read_to_string(path)?
    };
    Ok(stored::parse::<Saved>(text.as_bytes(), Saved::VERSION, NOT_OURS)?.files)
}

/// A source that fails is reported, and the others are still ranked.
fn measure(
    project: &Project,
    input: &InputArgs,
    files: &mut Vec<FileLosses>,
) -> anyhow::Result<Outcome> {
    let (mut compiles, mut unusable) = (Vec::new(), Vec::new());
    for compile in project.compiles(Selection::Own, &Cache::of_user())? {
        match compile {
            Ok(compile) => compiles.push(compile),
            Err(error) => unusable.push(Err(error.into())),
        }
    }
    let sources: Vec<_> = compile::sources_of(&compiles).collect();
    if sources.is_empty() && unusable.is_empty() {
        bail!(dbgkeep_blame::Error::NoSource);
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} files, {elapsed}");
    let bar = ProgressBar::new(sources.len() as u64)
        .with_style(style?)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_secs(1));
    let tools = input.llvm_tools();
    let measure = |&(compile, source): &(&Compile, &Source)| {
        let result = losses::measure(compile, source, &tools);
        bar.inc(1);
        result.with_context(|| source.path.display().to_string())
    };
    let mut results: Vec<_> = sources.par_iter().with_max_len(1).map(measure).collect();
    results.append(&mut unusable);
    drop(bar);
    let (measured, mut failures): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
    if measured.is_empty() {
        failures.swap_remove(0)?;
    }
    files.extend(measured.into_iter().flatten());
    let outcome = if failures.is_empty() {
        Outcome::Done
    } else {
        Outcome::Failed
    };
    failures
        .into_iter()
        .filter_map(Result::err)
        .for_each(|error| output::report_error(&error));
    Ok(outcome)
}

fn print(ranking: &Ranking) -> io::Result<()> {
    let mut out = output::stdout();
    let mut lost = Total::default();
    ranking.passes.iter().for_each(|row| lost.add(row.total));
    writeln!(
        out,
        "{HEADING}{:32} {:>9} {:>9} {:>6}  ask `dbgkeep why` about{HEADING:#}",
        "pass", "variables", "bytes", "share"
    )?;
    for row in &ranking.passes {
        let Total {
            variables, bytes, ..
        } = row.total;
        let share = 100.0 * bytes as f64 / lost.bytes.max(1) as f64;
        write!(
            out,
            "{:32} {variables:9} {bytes:9} {share:5.1}%",
            Printable(row.pass.as_deref().unwrap_or("(not attributed)"))
        )?;
        if let Some(example) = row.examples.first() {
            write!(out, "  {}", question(example))?;
        }
        writeln!(out)?;
    }
    let files = if ranking.files == 1 { "file" } else { "files" };
    writeln!(
        out,
        "\n{} scope bytes lost in {} {files}. At {} more, a variable has no value yet.",
        lost.bytes, ranking.files, ranking.unassigned.bytes
    )?;
    out.flush()
}
