//! `dbgkeep diff`.

mod report;
mod text;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use dbgkeep_blame::pipeline::{self, Schedule};
use dbgkeep_diff::Diff;
use dbgkeep_driver::compile::Compile;
use dbgkeep_ir::Module;
use serde::Serialize;

use self::report::Report;
use super::Outcome;
use super::input::{InputArgs, Source};
use super::output::{self, Format};

const NEEDS_DEBUG_INFO: &str = "help: compile with -g, or run `opt -passes=debugify`";

/// Say what a transformation did to the debug info: wrong values, lost variables, lost lines
#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 if there are changes, and 2 if nothing could be compared.

Examples:
  opt -S -passes=instcombine before.ll | dbgkeep diff before.ll -
  dbgkeep diff --fail-on wrong -- opt -O2 program.ll"
)]
pub struct Args {
    /// The module before the transformation: a .ll or .bc file, or - for standard input
    #[arg(
        required_unless_present = "opt",
        conflicts_with = "opt",
        requires = "after"
    )]
    before: Option<PathBuf>,
    /// The module after it
    after: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Which changes make the exit status 1
    #[arg(long, value_enum, default_value_t)]
    fail_on: FailOn,
    /// Follow `opt` in LLVM's own order even on a large module, which can take a hundred times as long as `opt`
    #[arg(long, requires = "opt")]
    exact: bool,
    #[command(flatten)]
    input: InputArgs,
    /// In place of two modules, an `opt` command: each of its passes is checked
    #[arg(last = true, value_name = "OPT")]
    opt: Vec<OsString>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    /// Wrong values, and anything that is lost
    #[default]
    Any,
    /// Only wrong values
    Wrong,
}

/// The JSON for an `opt` command.
#[derive(Serialize)]
struct PipelineReport<'a> {
    #[serde(flatten)]
    report: &'a Report<'a>,
    schedule: &'static str,
    steps: usize,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    match (&args.before, &args.after) {
        (Some(before), Some(after)) => of_modules([before, after], &args),
        _ => of_pipeline(&args),
    }
}

fn of_modules(paths: [&Path; 2], args: &Args) -> anyhow::Result<Outcome> {
    ensure!(
        paths != [Path::new("-"); 2],
        "only one of the two modules can come from standard input"
    );
    let (before, after) = rayon::join(
        || read(paths[0], &args.input),
        || read(paths[1], &args.input),
    );
    let (before, after) = (before?, after?);
    let found = dbgkeep_diff::diff(&before, &after);
    let [first, second] = paths.map(Path::display);
    let has_any = |function: &str| after.find_global(function.as_bytes()).is_some();
    match found.deleted.first() {
        _ if found.functions > 0 => {}
        None => bail!(
            "nothing was compared: {first} has no function with debug info\n{NEEDS_DEBUG_INFO}"
        ),
        Some(deleted) if !has_any(&deleted.function) => bail!(
            "nothing was compared: functions are paired by name, and {second} has none of those of {first}, such as `{}`",
            deleted.function
        ),
        Some(_) => {
            bail!("nothing was compared: {second} has code for none of the functions of {first}")
        }
    }
    let report = Report::of(&found);
    print(&report, &report, args.format)?;
    let can_run = [&before, &after]
        .into_iter()
        .all(dbgkeep_diff::can_compare_values);
    Ok(judge(&report, can_run, args.fail_on))
}

fn of_pipeline(args: &Args) -> anyhow::Result<Outcome> {
    let compile = Compile::parse(&args.opt, &std::env::current_dir()?)?;
    let found = pipeline::check(&compile, args.exact)?;
    ensure!(
        found.functions > 0,
        "nothing was compared: the input has no function with debug info\n{NEEDS_DEBUG_INFO}"
    );
    let mut report = Report {
        functions: found.functions,
        ..Report::default()
    };
    for step in &found.steps {
        report.add(&step.diff, Some(&step.pass));
    }
    let schedule = match found.schedule {
        Schedule::Exact => "exact",
        Schedule::Sweeps => "sweeps",
    };
    print(
        &report,
        &PipelineReport {
            report: &report,
            schedule,
            steps: found.steps.len(),
        },
        args.format,
    )?;
    if found.steps.is_empty() {
        output::report_warning(
            "nothing was compared, since no pass changed a function with debug info\n\
             help: passes skip `optnone` functions; clang writes IR without that under `-O2 -Xclang -disable-llvm-passes`",
        );
        return Ok(Outcome::Done);
    }
    if (found.schedule, args.format) == (Schedule::Sweeps, Format::Text) {
        writeln!(
            io::stdout(),
            "Each pass ran on all functions before the next; `--exact` keeps LLVM's own order."
        )?;
    }
    Ok(judge(&report, found.can_compare_values, args.fail_on))
}

fn read(path: &Path, input: &InputArgs) -> anyhow::Result<Module> {
    let source = Source::open(path, input)?;
    ensure!(
        !source.is_mir(),
        "{} is MIR, and `diff` compares IR",
        source.name()
    );
    source.read_sound_module()
}

fn print(report: &Report, json: &impl Serialize, format: Format) -> io::Result<()> {
    match format {
        Format::Json => output::print_json(json),
        Format::Text => {
            let mut out = output::stdout();
            text::print(&mut out, report, "")?;
            out.flush()
        }
    }
}

/// A gate that looks only for wrong values does not pass without having seen a value.
fn judge(report: &Report, can_run: bool, fail_on: FailOn) -> Outcome {
    let is_blind =
        report.values_compared == 0 && report.changes.iter().all(|it| it.kind != "wrong");
    if is_blind {
        output::report_warning(match can_run {
            true => {
                "no value was compared, so a wrong one could not be found: no run reached a call or a return at which both modules have a variable"
            }
            false => {
                "no value was compared, so a wrong one could not be found: that needs a little-endian target with 64-bit pointers"
            }
        });
    }
    match report
        .changes
        .iter()
        .any(|it| fail_on == FailOn::Any || it.kind == "wrong")
    {
        true => Outcome::Findings,
        false if is_blind && fail_on == FailOn::Wrong => Outcome::Failed,
        false => Outcome::Done,
    }
}

/// The changes, then a line of totals that starts with `label`.
pub(super) fn print_text(out: &mut impl Write, diff: &Diff, label: &str) -> io::Result<()> {
    text::print(out, &Report::of(diff), label)
}
