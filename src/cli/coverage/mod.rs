//! `dbgkeep coverage`.

mod baseline;
mod binary;
mod report;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use dbgkeep_dwarf::coverage::{self, Coverage, FunctionCoverage};
use dbgkeep_dwarf::is_standard_library;

use self::report::Report;
use super::html::{self, HtmlArgs};
use super::output::{self, Format};
use super::{Outcome, protect};

/// Measure how many variables a debugger can read, and in how much of their scopes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbgkeep coverage target/release/app --exclude-std
  dbgkeep coverage app --function parse_header
  dbgkeep coverage app --save coverage.json
  dbgkeep coverage app --baseline coverage.json --fail-under 70")]
pub struct Args {
    /// An executable, a shared library or an object file, built with -g
    binary: PathBuf,
    #[command(flatten)]
    filter: Filter,
    /// List this many of the worst files, functions and variables; 0 lists all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Also count the lines that take no breakpoint, and the code that has no line
    #[arg(long, conflicts_with = "function")]
    lines: bool,
    /// Exit with 1 if less than this share of the scope bytes is readable
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Gates")]
    fail_under: Option<f64>,
    /// Write the measurement to a file, for --baseline
    #[arg(long, value_name = "FILE", help_heading = "Gates")]
    save: Option<PathBuf>,
    /// List what got worse since a saved measurement or another binary, and exit with 1 if anything did
    #[arg(long, value_name = "FILE", help_heading = "Gates")]
    baseline: Option<PathBuf>,
    /// Let a variable lose this many percentage points against the baseline
    #[arg(long, value_name = "POINTS", value_parser = percentage, default_value_t = 0.0)]
    #[arg(requires = "baseline", help_heading = "Gates")]
    tolerance: f64,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    html: HtmlArgs,
}

#[derive(clap::Args)]
struct Filter {
    /// Show this function's source, with the variables that are readable on each line
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Leave out the C, C++ and Rust standard libraries and the system's headers
    #[arg(long)]
    exclude_std: bool,
    /// Keep only the source files whose path contains this text; can be repeated
    #[arg(long, value_name = "TEXT")]
    include: Vec<String>,
    /// Leave out the source files whose path contains this text; can be repeated
    #[arg(long, value_name = "TEXT")]
    exclude: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    // Saving over the baseline that was just read is how a gate is moved on.
    let reports = [("--save", args.save.as_deref()), args.html.report()];
    protect::reports(&reports, [&args.binary])?;
    protect::reports(&reports[1..], &args.baseline)?;
    let (info, mut measured) = binary::measure(&args.binary)?;
    protect::reports(&reports, measured.files().into_iter().map(|(file, _)| file))?;
    args.filter.require_match(&measured)?;
    args.filter.apply(&mut measured);
    let mut report = Report::new(&measured, args.top, args.fail_under);
    if args.lines {
        report.line_table = Some(coverage::line_table(&info, |file| {
            args.filter.keeps_file(file)
        })?);
    }
    if args.filter.function.is_some() {
        report.add_listings(&info, &measured)?;
    }
    if let Some(path) = &args.baseline {
        let mut before = baseline::load(path)?;
        args.filter.apply(&mut before);
        let undescribed = coverage::undescribed_functions(&info);
        report.regressions =
            Some(measured.regressions_since(&before, &undescribed, args.tolerance));
        report.readable_per_frame_before = Some(before.per_frame());
    }
    if let Some(path) = &args.save {
        baseline::save(path, &measured)?;
    }
    let gates = html::coverage::Gates {
        missed_threshold: report.missed_threshold(),
        regressions: report.regressions.as_deref(),
    };
    (args.html).write(|| html::coverage::render(&args.binary, &info, &measured, &gates))?;
    match args.format {
        _ if args.html.takes_stdout() || args.save.as_deref() == Some(Path::new("-")) => {}
        Format::Json => output::print_json(&report)?,
        Format::Text => text::print(&report, args.top)?,
    }
    Ok(match report.passes() {
        true => Outcome::Done,
        false => Outcome::Findings,
    })
}

impl Filter {
    fn apply(&self, coverage: &mut Coverage) {
        let has_paths = !self.include.is_empty() || !self.exclude.is_empty();
        if self.function.is_some() || self.exclude_std || has_paths {
            coverage.retain(|function| self.keeps(function));
        }
    }

    fn keeps(&self, function: &FunctionCoverage) -> bool {
        (self.function.as_ref()).is_none_or(|wanted| is_named(&function.name, wanted))
            && self.keeps_file(&function.file)
    }

    fn keeps_file(&self, file: &str) -> bool {
        let in_path = |text: &String| file.contains(text);
        !(self.exclude_std && is_standard_library(file))
            && (self.include.is_empty() || self.include.iter().any(in_path))
            && !self.exclude.iter().any(in_path)
    }

    fn require_match(&self, all: &Coverage) -> anyhow::Result<()> {
        const LIST: &str = "`--top 0` without filters lists them all";
        let functions = || all.functions.iter();
        if let Some(wanted) = &self.function
            && !functions().any(|function| is_named(&function.name, wanted))
        {
            let names = functions().filter_map(|function| function.name.rsplit("::").next());
            let names: Vec<&str> = names.collect();
            let hint = match similar::get_close_matches(wanted.as_str(), &names, 1, 0.8).first() {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => LIST.to_owned(),
            };
            bail!("no function with variables is named `{wanted}`; {hint}");
        }
        ensure!(
            functions().any(|function| self.keeps(function)),
            "no function with variables passes the filters; {LIST}"
        );
        Ok(())
    }
}

/// Leading namespaces and trailing template arguments may be left out.
fn is_named(qualified: &str, wanted: &str) -> bool {
    qualified.match_indices(wanted).any(|(start, _)| {
        let (before, after) = (&qualified[..start], &qualified[start + wanted.len()..]);
        let is_arguments = after.trim_start_matches("::").starts_with('<') && after.ends_with('>');
        (before.is_empty() || before.ends_with("::")) && (after.is_empty() || is_arguments)
    })
}

fn percentage(text: &str) -> Result<f64, String> {
    (text.trim_end_matches('%').parse().ok())
        .filter(|value| (0.0..=100.0).contains(value))
        .ok_or_else(|| "expected a number from 0 to 100".to_owned())
}
