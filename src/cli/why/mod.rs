//! `dbgkeep why`.

mod names;
pub mod report;
mod sentences;
mod text;

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{bail, ensure};
use dbgkeep_blame::why::{self, AtAddress, AtLine, Position, Question, Seen};
use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::paths::is_same_file;
use dbgkeep_trace::tracer::{Input, Launch};
use indicatif::{ProgressBar, ProgressFinish};

use self::report::Report;
use super::Outcome;
use super::compile_args::CompileArgs;
use super::html::{self, HtmlArgs};
use super::input::InputArgs;
use super::output::{self, Format};
use super::protect;

const README: &str = "README.txt";

/// Say why a debugger cannot show a variable or a line, and which pass is to blame
#[derive(clap::Args)]
#[command(
    override_usage = "dbgkeep why [OPTIONS] <FILE:LINE> [VARIABLE] -- <COMPILE>...
       dbgkeep why [OPTIONS] <FILE:LINE> [VARIABLE] -p <BUILD_DIR>
       dbgkeep why [OPTIONS] <ADDRESS> [VARIABLE] --binary <BINARY>
       dbgkeep why [OPTIONS] [VARIABLE] --binary <BINARY> --core <CORE>"
)]
#[command(after_help = "Examples:
  dbgkeep why parse.c:120 depth -- clang -g -O2 -c parse.c
  dbgkeep why parse.c:120 -p build
  dbgkeep why src/main.rs:18 id -- cargo build --release
  dbgkeep why 0x1a2b4 id --binary target/release/app --return-address
  dbgkeep why depth --binary build/app --core core.1234
  dbgkeep why app.c:7 slot --run --arg input.txt -- clang -g -O2 app.c -o app

With --binary, the build is looked for around it. Your files and build folder are left alone.
Without --run, your program is never started.")]
#[command(mut_arg("compile", |words| words.required_unless_present_any(["project", "binary"])))]
pub struct Args {
    /// Where the debugger stops: FILE:LINE, or with --binary an address in that file, such as 0x1a2b4
    #[arg(value_name = "FILE:LINE", required_unless_present = "core")]
    position: Option<String>,
    /// A name, or a path such as `task.retries`, `slots[5]` or `*counter` [default: all in scope]
    variable: Option<String>,
    /// The executable or library that you debug
    #[arg(long, value_name = "BINARY", conflicts_with = "run")]
    binary: Option<PathBuf>,
    /// The address is where a call returns to, as in every frame of a backtrace but the first
    #[arg(long, requires = "binary", conflicts_with = "core")]
    return_address: bool,
    /// The address counts from the start of this section
    #[arg(
        long,
        value_name = "NAME",
        requires = "binary",
        conflicts_with = "core"
    )]
    section: Option<String>,
    /// Only the frame at the address that lies N inlined calls inside its function
    #[arg(long, value_name = "N", requires = "binary", conflicts_with = "core")]
    inlined: Option<usize>,
    /// A variable that your debugger can show at the address; repeat it for more
    #[arg(
        long,
        value_name = "NAME",
        requires = "binary",
        conflicts_with = "core"
    )]
    readable: Vec<String>,
    /// A variable that your debugger cannot show at the address; repeat it for more
    #[arg(
        long,
        value_name = "NAME",
        requires = "binary",
        conflicts_with = "core"
    )]
    unreadable: Vec<String>,
    /// For the debugger's script: a variable on which it fails, and its message
    #[arg(long, hide = true, num_args = 2, allow_hyphen_values = true)]
    failing: Vec<String>,
    /// A core file of the binary
    #[arg(long, value_name = "CORE", requires = "binary")]
    core: Option<PathBuf>,
    /// The frame of the core, as gdb counts [default: the first of your own code that has the variable]
    #[arg(long, value_name = "N", requires = "core")]
    frame: Option<usize>,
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
    let (position, variable) = position(&args)?;
    protect::reports(&[args.html.report()], &args.core)?;
    if let Some(folder) = &args.reproducer {
        protect_from_reproducer(folder, args.compile.named_files())?;
    }
    let question = Question {
        position,
        variable,
        project: args
            .compile
            .project(args.binary.as_deref(), &[args.html.report()])?,
        dbgkeep: std::env::current_exe()?,
        reproducer: args.reproducer,
        cache: if args.no_cache {
            Cache::default()
        } else {
            Cache::of_user()
        },
        tools: args.input.llvm_tools(),
    };
    let answer = {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(200));
        why::why(&question, &|activity| {
            spinner.set_message(output::Printable(&sentences::activity(activity)).to_string())
        })?
    };
    if let Some((folder, readme)) =
        (question.reproducer.as_ref()).zip(report::reproducer_readme(&answer))
    {
        output::write_file(&folder.join(README), readme.as_bytes())?;
    }
    let report = Report::new(&answer, &question);
    args.html.write(|| html::why::render(&report))?;
    match args.format {
        _ if args.html.takes_stdout() => {}
        Format::Json => output::print_json(&report)?,
        Format::Text => text::print(&report, &question)?,
    }
    Ok(Outcome::Done)
}

/// A reproducer replaces an earlier one, but not the user's own README or a source of the compile.
fn protect_from_reproducer(
    folder: &Path,
    mut sources: impl Iterator<Item = PathBuf>,
) -> anyhow::Result<()> {
    let readme = folder.join(README);
    let is_foreign =
        fs::read(&readme).is_ok_and(|text| !text.starts_with(report::README_START.as_bytes()));
    let source = sources.find(|source| is_same_file(source, &folder.join("before.ll")));
    match source.or(is_foreign.then_some(readme)) {
        Some(file) => bail!(
            "--reproducer would overwrite {}\nhelp: name a new folder",
            file.display()
        ),
        None => Ok(()),
    }
}

/// Where the user stands, and the variable. With a core, the variable is the only word.
fn position(args: &Args) -> anyhow::Result<(Position, Option<String>)> {
    let binary = args.binary.clone();
    if let (Some(binary), Some(core)) = (binary.clone(), args.core.clone()) {
        ensure!(
            args.variable.is_none(),
            "with `--core`, give only the variable\nhelp: choose the frame with `--frame N`"
        );
        let frame = args.frame;
        return Ok((
            Position::Core {
                binary,
                core,
                frame,
            },
            args.position.clone(),
        ));
    }
    let text = args.position.as_deref().unwrap_or_default();
    let address = text
        .strip_prefix("0x")
        .and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let position = match (address, binary, parse_line(text)) {
        (Some(address), Some(binary), _) => Position::Address(AtAddress {
            binary,
            address,
            section: args.section.clone(),
            is_return_address: args.return_address,
            inlined_depth: args.inlined,
            seen: Seen {
                readable: args.readable.clone(),
                unreadable: args.unreadable.clone(),
                failing: (args.failing.as_chunks().0.iter())
                    .map(|[name, message]| (name.clone(), message.clone()))
                    .collect(),
            },
        }),
        (Some(_), None, _) => {
            bail!("an address needs the file that it is in\nhelp: add `--binary FILE`")
        }
        (None, ..) if args.return_address || args.section.is_some() || args.inlined.is_some() => {
            bail!("`{text}` is no address\nhelp: write it with `0x` first, as in `0x1a2b4`")
        }
        (None, binary, Some((file, line))) => Position::Line(AtLine {
            file,
            line: line.get(),
            binary,
            function: args.function.clone(),
            launch: args.run.then(|| launch(args)),
        }),
        (None, _, None) => bail!(
            "`{text}` is no position\nhelp: give a file and a line from 1 up, as in `parse.c:120`"
        ),
    };
    Ok((position, args.variable.clone()))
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
fn parse_line(text: &str) -> Option<(PathBuf, NonZeroU32)> {
    fn numbered(text: &str) -> Option<(&str, u32)> {
        let (front, number) = text.rsplit_once(':')?;
        Some((front, number.parse().ok()?)).filter(|_| !front.is_empty())
    }
    let parts = numbered(text).map(|parts| numbered(parts.0).unwrap_or(parts));
    parts.and_then(|(file, line)| Some((file.into(), NonZeroU32::new(line)?)))
}
