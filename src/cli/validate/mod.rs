//! `dbgkeep validate`.

mod text;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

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

The reference runs twice and the binary once. Each gets our standard input, unless that is a terminal.")]
pub struct Args {
    /// The program whose debug info is to be checked
    binary: PathBuf,
    /// The same program, built with -g -O0
    #[arg(long, value_name = "O0_BINARY")]
    against: PathBuf,
    /// Stop at most this many times on each line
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

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let binary = Program::open(&args.binary)?;
    let reference = Program::open(&args.against)?;
    let mut options = Options::default();
    options.stops_per_line = args.stops_per_line;
    options.launch.arguments = args.arguments;
    if let Some(seconds) = args.timeout {
        options.launch.timeout = Duration::from_secs(seconds.get());
    }
    if !io::stdin().is_terminal() {
        options.launch.input = Input::new(io::stdin());
    }
    let result = validate::validate(&binary, &reference, &options, progress_bar())?;
    for warning in &result.warnings {
        output::report_warning(warning);
    }
    match args.format {
        Format::Json => output::print_json(&result)?,
        Format::Text => text::print(&result, &args.binary, options.launch.input.has_data())?,
    }
    Ok(match result.wrong.is_empty() {
        true => Outcome::Done,
        false => Outcome::Findings,
    })
}

/// The first run's length is not known beforehand. It then serves as the estimate for the others.
fn progress_bar() -> impl FnMut(Progress) {
    let style = ProgressStyle::with_template("{spinner} {msg} {wide_bar} {pos} stops, {elapsed}");
    let bar = ProgressBar::no_length()
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    let mut current = None;
    move |progress| {
        if current.replace(progress.run) != Some(progress.run) {
            bar.set_message(format!("run {} of {RUNS}", progress.run + 1));
            if progress.run == 1 {
                bar.set_length(bar.position() * u64::from(RUNS));
            }
        }
        bar.inc(1);
    }
}
