//! `dbgkeep validate`.

mod json;
mod lines;
mod text;
pub(super) mod warnings;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use dbgkeep_dwarf::Debugger;
use dbgkeep_trace::tracer::{Input, Program};
use dbgkeep_trace::validate::{self, Options, Progress, RUNS};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Outcome;
use super::output::{self, Format};

/// Run an optimised and an unoptimised build, and report the values that a debugger shows wrongly
#[derive(clap::Args)]
#[command(after_help = "Example:
  clang -g -O2 app.c -o app && clang -g -O0 app.c -o app.O0
  dbgkeep validate app --against app.O0 -- --verbose input.txt

The binary runs once and the reference twice. A binary with threads or with a random course runs again
to confirm its findings. Each run gets our standard input, unless that is a terminal.

Exit status: 1 if there are findings, 2 if no value could be compared.")]
pub struct Args {
    /// The program whose debug info is to be checked
    binary: PathBuf,
    /// The same program, built with -g -O0
    #[arg(long, value_name = "O0_BINARY")]
    against: PathBuf,
    /// Whose view to take where the debuggers differ
    #[arg(long, value_enum, default_value_t)]
    debugger: DebuggerName,
    /// In place of values, compare how often a breakpoint on each line stops in gdb
    #[arg(long, conflicts_with = "debugger")]
    lines: bool,
    /// Stop each thread at most this many times on each line
    #[arg(long, value_name = "N", default_value_t = Options::default().stops_per_line)]
    stops_per_line: NonZeroU32,
    /// End a program that runs this long without a stop [default: 10]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU64>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Arguments for both programs
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum DebuggerName {
    #[default]
    Gdb,
    Lldb,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let binary = Program::open_host(&args.binary)?;
    let reference = Program::open_host(&args.against)?;
    let mut options = Options {
        stops_per_line: args.stops_per_line,
        debugger: match args.debugger {
            DebuggerName::Gdb => Debugger::Gdb,
            DebuggerName::Lldb => Debugger::Lldb,
        },
        keeps_samples: false,
        ..Options::default()
    };
    options.launch.arguments = args.arguments;
    if let Some(seconds) = args.timeout {
        options.launch.timeout = Duration::from_secs(seconds.get());
    }
    if !io::stdin().is_terminal() {
        options.launch.input = Input::new(io::stdin());
    }
    if args.lines {
        return lines::report(
            &validate::validate_lines(&binary, &reference, &options)?,
            args.format,
        );
    }
    let result = validate::validate(&binary, &reference, &options, progress_bar())?;
    for warning in &result.warnings {
        output::report_warning(&warnings::sentence(warning));
    }
    match args.format {
        Format::Json => output::print_json(&json::Json::new(&result))?,
        Format::Text => text::print(&result, &args.binary, &options)?,
    }
    if !result.wrong.is_empty() {
        return Ok(Outcome::Findings);
    }
    anyhow::ensure!(result.compared > 0, warnings::nothing_compared(&result));
    Ok(Outcome::Done)
}

/// The first run's length is not known beforehand. The runs so far serve as the estimate for the others.
fn progress_bar() -> impl FnMut(Progress) {
    let style = ProgressStyle::with_template("{spinner} {msg} {wide_bar} {pos} stops, {elapsed}");
    let bar = ProgressBar::no_length()
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    let (mut current, mut earlier_stops) = (None, 0);
    move |progress| {
        if current.replace(progress.run) != Some(progress.run) {
            let (run, runs) = (progress.run + 1, RUNS.max(progress.run + 1));
            bar.set_message(format!("run {run} of {runs}"));
            earlier_stops = bar.position();
            if progress.run > 0 {
                bar.set_length(earlier_stops * u64::from(runs) / u64::from(progress.run));
            }
        }
        bar.set_position(earlier_stops + progress.stops as u64);
    }
}
