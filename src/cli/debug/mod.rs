//! `dbgkeep debug`.

mod keeping;
mod merged;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{self, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use dbgkeep_driver::llvm_tools::{LlvmTools, on_path};

pub use self::keeping::serve_if_asked;
use super::outcome::Outcome;
use super::output;

/// Runs what `--script` prints. No text of the user's is part of a debugger's command.
const LOAD_SCRIPT: &str = "import os, subprocess; \
    exec(subprocess.check_output([os.environ['DBGKEEP'], 'debug', '--script'] + FLAGS))";

/// Start gdb or lldb, and keep the values that optimisation removes where you set breakpoints
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbgkeep debug target/release/app
  dbgkeep debug --lldb app -p build
  dbgkeep debug app -- --core core.1234

In the debugger, a function that has a breakpoint shows its variables as it would without optimisation.
After a crash, `keep` does the same for all of its frames in the next run.
`why net` says why the compiler cannot show `net`, and `why` alone does so for every variable.")]
pub struct Args {
    /// The program to debug
    #[arg(required_unless_present_any = ["script", "frame_lines"])]
    binary: Option<PathBuf>,
    /// Use lldb instead of gdb
    #[arg(long)]
    lldb: bool,
    /// The folder of the compile_commands.json or the cargo project [default: found from the binary]
    #[arg(short = 'p', long, value_name = "BUILD_DIR")]
    project: Option<PathBuf>,
    /// Let the debugger run the program by itself, and keep no values
    #[arg(long)]
    no_keep: bool,
    /// Vouch for the sources that are newer than the binary and have no checksum in it
    #[arg(long)]
    same_sources: bool,
    /// Print the Python that adds the command, for .gdbinit, .lldbinit or an IDE
    #[arg(long, conflicts_with_all = ["binary", "project"])]
    script: bool,
    /// For the script: read a backtrace, and print the lines of its merged calls
    #[arg(long, hide = true, conflicts_with_all = ["binary", "script"])]
    frame_lines: bool,
    /// More arguments for the debugger
    #[arg(last = true, value_name = "DEBUGGER_ARGS")]
    arguments: Vec<OsString>,
}

/// Becomes the debugger, which needs the terminal and its signals for itself.
pub fn run(args: Args) -> anyhow::Result<Outcome> {
    if args.frame_lines {
        return merged::answer(args.project.as_deref());
    }
    let Some(binary) = args.binary else {
        let own = if args.lldb {
            include_str!("in_lldb.py")
        } else {
            include_str!("in_gdb.py")
        };
        // The debugger gets one text, so the shared part stands in for its import.
        let script = own.replace(
            "from question import ask, rust_support\n",
            include_str!("question.py"),
        );
        let script = script + &merged::script(args.lldb);
        // All of a debugger's scripts share their names, so ours get a module.
        write!(
            io::stdout(),
            "import sys, types\n\
            dbgkeep = sys.modules['dbgkeep'] = types.ModuleType('dbgkeep')\n\
            exec(r'''{script}''', vars(dbgkeep))\n"
        )?;
        return Ok(Outcome::Done);
    };
    ensure!(binary.is_file(), "there is no file {}", binary.display());
    let binary = path::absolute(binary)?;
    let copy = (!args.no_keep && !keeping::names_other_target(&args.arguments)).then(|| {
        let copy = keeping::debuggers_copy(&binary);
        copy.inspect_err(|error| output::report_warning(&format!("no values are kept: {error:#}")))
            .ok()
    });
    let copy = copy.flatten();
    let mut command;
    if args.lldb {
        let newest = || Some(LlvmTools::default().releases("lldb").pop()?.path);
        command = Command::new(
            newest()
                .or_else(|| on_path("lldb"))
                .unwrap_or_else(|| "lldb".into()),
        );
        command.args([
            "-Q",
            "-O",
            &format!("script {}", LOAD_SCRIPT.replace("FLAGS", "['--lldb']")),
        ]);
    } else {
        command = Command::new("gdb");
        command.args([
            "-iex",
            &format!("python {}", LOAD_SCRIPT.replace("FLAGS", "[]")),
        ]);
    }
    if let Some(folder) = args.project {
        command.env(keeping::BUILD, path::absolute(folder)?);
    }
    if let Some(copy) = &copy {
        command
            .env(keeping::BINARY, &binary)
            .env("DBGKEEP_COPY", copy);
        command.envs(args.same_sources.then_some((keeping::SAME_SOURCES, "1")));
        match args.lldb {
            true => command.env("LLDB_DEBUGSERVER_PATH", std::env::current_exe()?),
            false => command.args(["-ex", "python dbgkeep.connect()"]),
        };
    }
    command
        .env("DBGKEEP", std::env::current_exe()?)
        .arg(copy.unwrap_or(binary))
        .args(args.arguments);
    let name = command.get_program().to_string_lossy().into_owned();
    Err(command.exec()).with_context(|| {
        format!("cannot start {name}; `dbgkeep doctor` lists the debuggers that are installed")
    })
}
