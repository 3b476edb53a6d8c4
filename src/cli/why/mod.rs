//! `dbgkeep why`.

pub mod report;
mod sentences;
mod text;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use dbgkeep_blame::why::{self, Question};
use dbgkeep_driver::cache::Cache;
use dbgkeep_trace::tracer::{Input, Launch};
use indicatif::{ProgressBar, ProgressFinish};

use self::report::Report;
use super::Outcome;
use anyhow::bail;
use dbgkeep_driver::compile::{self, Compile};
use dbgkeep_driver::paths::is_same_file;
use std::fs;
use std::path::Path;

use super::compile_args::CompileArgs;
use super::html::{self, HtmlArgs};
use super::input::InputArgs;
use super::output::{self, Format};

const README: &str = "README.txt";

/// Say why a debugger cannot show a variable or a line, and which pass is to blame
#[derive(clap::Args)]
#[command(
    override_usage = "dbgkeep why [OPTIONS] <FILE:LINE> [VARIABLE] -- <COMPILE>...
       dbgkeep why [OPTIONS] <FILE:LINE> [VARIABLE] -p <BUILD_DIR>"
)]
#[command(after_help = "Examples:
  dbgkeep why parse.c:120 depth -- clang -g -O2 -c parse.c
  dbgkeep why parse.c:120 -p build
  dbgkeep why src/main.rs:18 id -- cargo build --release
  dbgkeep why app.c:7 slot --run --arg input.txt -- clang -g -O2 app.c -o app

Your files and build folder are left alone. Without --run, your program is never started.")]
#[command(mut_arg("compile", |words| words.required_unless_present("project")))]
pub struct Args {
    /// Where the debugger stops
    #[arg(value_name = "FILE:LINE", value_parser = parse_position)]
    position: (PathBuf, NonZeroU32),
    /// A name, or a path such as `task.retries`, `slots[5]` or `*counter` [default: all in scope]
    variable: Option<String>,
    /// Run the program, to find wrong values too
    #[arg(long)]
    run: bool,
    /// An argument for the program; repeat it for more
    #[arg(
        long = "arg",
        value_name = "ARG",
        requires = "run",
        allow_hyphen_values = true
    )]
    arguments: Vec<OsString>,
    /// End the program when it runs this long without a stop [default: 10]
    #[arg(long, value_name = "SECONDS", requires = "run")]
    timeout: Option<NonZeroU64>,
    /// Look only at the copies of the line that ended up in this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Write a small input, and the opt or llc command that shows the loss, into this folder
    #[arg(long, value_name = "DIR")]
    reproducer: Option<PathBuf>,
    /// Keep nothing for a later question
    #[arg(long)]
    no_cache: bool,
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
    let question = Question {
        launch: args.run.then(|| launch(&args)),
        file: args.position.0,
        line: args.position.1.get(),
        variable: args.variable,
        function: args.function,
        reproducer: args.reproducer,
        cache: if args.no_cache {
            Cache::default()
        } else {
            Cache::of_user()
        },
        tools: args.input.llvm_tools(),
    };
    let answer = {
        let spinner = ProgressBar::new_spinner()
            .with_message("finding the compile command")
            .with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(200));
        let compiles =
            args.compile
                .compiles(Some(&question.file), &question.cache, &[args.html.report()])?;
        if let Some(folder) = &question.reproducer {
            protect_from_reproducer(folder, &compiles)?;
        }
        why::why(&question, &compiles, &|activity| {
            spinner.set_message(output::Printable(&sentences::activity(activity)).to_string())
        })?
    };
    if let Some((folder, readme)) =
        (question.reproducer.as_ref()).zip(report::reproducer_readme(&answer))
    {
        output::write_file(&folder.join(README), readme.as_bytes())?;
    }
    let report = Report::new(&answer, &question);
    args.html.write(|| html::why::render(&report, &question))?;
    match args.format {
        _ if args.html.takes_stdout() => {}
        Format::Json => output::print_json(&report)?,
        Format::Text => text::print(&report, &question)?,
    }
    Ok(Outcome::Done)
}

/// A reproducer replaces an earlier one, but not the user's own README or a source of the compile.
fn protect_from_reproducer(folder: &Path, compiles: &[Compile]) -> anyhow::Result<()> {
    let readme = folder.join(README);
    let is_foreign =
        fs::read(&readme).is_ok_and(|text| !text.starts_with(report::README_START.as_bytes()));
    let mut sources =
        compile::sources_of(compiles).map(|(compile, source)| compile.directory.join(&source.path));
    let source = sources.find(|source| is_same_file(source, &folder.join("before.ll")));
    match source.or(is_foreign.then_some(readme)) {
        Some(file) => bail!(
            "--reproducer would overwrite {}\nhelp: name a new folder",
            file.display()
        ),
        None => Ok(()),
    }
}

fn launch(args: &Args) -> Launch {
    let mut launch = Launch::default();
    launch.arguments = args.arguments.clone();
    if let Some(seconds) = args.timeout {
        launch.timeout = Duration::from_secs(seconds.get());
    }
    if !io::stdin().is_terminal() {
        launch.input = Input::new(io::stdin());
    }
    launch
}

/// A column, as in a compiler's messages, is ignored.
fn parse_position(text: &str) -> Result<(PathBuf, NonZeroU32), &'static str> {
    fn numbered(text: &str) -> Option<(&str, u32)> {
        let (front, number) = text.rsplit_once(':')?;
        Some((front, number.parse().ok()?)).filter(|_| !front.is_empty())
    }
    let parts = numbered(text).map(|parts| numbered(parts.0).unwrap_or(parts));
    let position = parts.and_then(|(file, line)| Some((file.into(), NonZeroU32::new(line)?)));
    position.ok_or("give a file and a line from 1 up, as in `parse.c:120`")
}
