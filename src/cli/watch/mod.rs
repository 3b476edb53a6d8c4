//! `dbgkeep watch`.

mod report;
pub mod sentences;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{anyhow, bail};
use dbgkeep_trace::tracer::{Company, Ending, Input, Launch, Program, Stream, Surroundings};
use dbgkeep_trace::watch::{
    Condition, CrashOutcome, Error, Place, Query, Subject, SyntaxError, VariablePath, Watch,
    watch_crash, watch_lines,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use self::report::Reporter;
use super::Outcome;
use super::builds::ShippedFiles;
use super::output::{self, Format};

/// Print a running program's variables at some lines, even those that optimisation removed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbgkeep watch target/release/app main.rs:42
  dbgkeep watch build/app parse.c:120 -p build --variable depth --if 'depth > 8' -- input.txt
  dbgkeep watch build/server server.c:77 --pid 4711 --hits 5
  dbgkeep watch target/release/app --crash

The program's own output goes to standard error. The exit status is 1 if there was no hit, or no crash.")]
pub struct Args {
    /// The program, as it ships, with debug info
    binary: PathBuf,
    /// The lines at whose start to print
    #[arg(value_name = "FILE:LINE", value_parser = place, required_unless_present = "crash")]
    places: Vec<Place>,
    /// Print only this variable, or a part such as `task.retries`, `slots[5]` or `*counter`
    #[arg(long = "variable", value_name = "NAME", value_parser = parsed::<VariablePath>)]
    variables: Vec<VariablePath>,
    /// Stop watching after N hits
    #[arg(long, value_name = "N")]
    hits: Option<NonZeroUsize>,
    /// Print only where this holds: comparisons, joined by `&&` and `||`
    #[arg(long = "if", alias = "condition", value_name = "CONDITION", value_parser = parsed::<Condition>)]
    condition: Option<Condition>,
    /// Print the callers at each hit
    #[arg(long)]
    backtrace: bool,
    /// Watch a process that is running, and leave it running
    #[arg(long, value_name = "PID", conflicts_with = "arguments")]
    pid: Option<u32>,
    /// Run until a fault, an abort or a panic, run again, and print that backtrace with its variables
    #[arg(long, conflicts_with_all = ["places", "variables", "hits", "condition", "pid"])]
    crash: bool,
    /// The folder of the compile_commands.json or the cargo project [default: found from the binary]
    #[arg(short = 'p', long, value_name = "BUILD_DIR")]
    project: Option<PathBuf>,
    /// Vouch for the sources that are newer than the binary and have no checksum in it
    #[arg(long)]
    same_sources: bool,
    #[arg(long, value_enum, default_value_t, help = "How to print the values")]
    format: Format,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

fn place(text: &str) -> Result<Place, String> {
    let (file, line) = text
        .rsplit_once(':')
        .filter(|it| !it.0.is_empty())
        .ok_or("write it as FILE:LINE, such as parse.c:120")?;
    let line = line
        .parse()
        .ok()
        .filter(|&it| it > 0)
        .ok_or("the line must be a number from 1 on")?;
    Ok(Place {
        file: file.into(),
        line,
    })
}

fn parsed<T: std::str::FromStr<Err = SyntaxError>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|SyntaxError(part)| format!("`{part}` is no constant, variable or path such as `task.retries`, `slots[5]` or `*counter`"))
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let program = Program::open_host(&args.binary)?;
    let builds = ShippedFiles::new(args.project.clone(), args.same_sources);
    let interrupt = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&interrupt))?;
    }
    let mut reporter = Reporter::new(args.format);
    let launch = args.launch(&interrupt);
    let explain = |error| match error {
        Error::Trace(error) => anyhow::Error::from(error),
        Error::Plan(index, error) => anyhow!(sentences::plan_error(
            args.places.get(index),
            &program,
            &error
        )),
        Error::NoVariable(name) => anyhow!(
            "there is no variable `{name}` at {}",
            sentences::places(&args.places)
        ),
    };
    if args.crash {
        return match watch_crash(&program, &builds, &launch, &mut reporter).map_err(explain)? {
            CrashOutcome::NoCrash(Ending::Abandoned) => {
                bail!("interrupted before the program crashed")
            }
            outcome => Ok(reporter.finish_crash(&outcome)?),
        };
    }
    let watch = Watch {
        places: args.places.clone(),
        query: Query {
            variables: args.variables.clone(),
            condition: args.condition.clone(),
            has_backtrace: args.backtrace,
        },
        max_hits: args.hits.map_or(usize::MAX, NonZeroUsize::get),
    };
    let subject = args.pid.map_or(Subject::Launch(&launch), |it| {
        Subject::Process(it, &interrupt)
    });
    let summary =
        watch_lines(&program, &builds, &watch, subject, &mut reporter).map_err(explain)?;
    let has_hits = reporter.finish_hits(&summary)?;
    if !matches!(summary.ending, Ending::Exited(0) | Ending::Abandoned)
        && !interrupt.load(Ordering::Relaxed)
    {
        output::report_warning(&format!(
            "the program {}",
            sentences::ending(summary.ending)
        ));
    }
    if !has_hits {
        let condition = if args.condition.is_some() {
            " where the condition holds"
        } else {
            ""
        };
        output::report_warning(&format!(
            "there was no hit of {}{condition}",
            sentences::places(&args.places)
        ));
    }
    Ok(if has_hits {
        Outcome::Done
    } else {
        Outcome::Findings
    })
}

impl Args {
    fn launch(&self, interrupt: &Arc<AtomicBool>) -> Launch {
        let mut launch = Launch::default();
        let mut streams = [Stream::Inherited, Stream::OurError, Stream::Inherited];
        if self.crash {
            // The second run should be like the first.
            launch.randomizes_addresses = false;
            if !io::stdin().is_terminal() {
                (launch.input, streams[0]) = (Input::new(io::stdin()), Stream::Replayed);
            }
        }
        launch.arguments.clone_from(&self.arguments);
        launch.name = Some(self.binary.clone().into());
        launch.timeout = Duration::MAX;
        launch.company = Company::Own(Box::new(Surroundings {
            streams,
            ..Surroundings::default()
        }));
        launch.interrupt = Arc::clone(interrupt);
        launch
    }
}
