//! The command line: arguments, dispatch and exit codes.

mod builds;
mod cc;
mod check;
mod compile_args;
mod completions;
mod coverage;
mod debug;
mod diff;
mod doctor;
mod expr;
mod fix;
mod html;
mod input;
mod losses;
mod man;
mod opt;
mod outcome;
mod output;
mod protect;
mod question;
mod repair;
mod rules;
mod source;
mod stored;
mod validate;
mod watch;
mod why;

use std::io;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use dbgkeep_driver::supervisor::{self, Role};

use self::outcome::Outcome;

/// Finds out why a debugger cannot show a variable of LLVM-compiled code, and repairs it.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  dbgkeep why parse.c:120 depth -- clang -g -O2 -c parse.c
  dbgkeep repair target/release/app --in-place
  dbgkeep cc clang -g -O2 -c parse.c
  dbgkeep check program.ll

Exit status: 0 when done, 1 when a gate has findings, 2 when the command could not run.
Set NO_COLOR to print without colours."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Use at most this many threads [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    Why(why::Args),
    Debug(debug::Args),
    Watch(watch::Args),
    Losses(losses::Args),
    Repair(repair::Args),
    Cc(cc::Args),
    Check(check::Args),
    Fix(fix::Args),
    Rules(rules::Args),
    Opt(opt::Args),
    Diff(diff::Args),
    Expr(expr::Args),
    Coverage(coverage::Args),
    Validate(validate::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Man(man::Args),
}

pub fn main() -> ExitCode {
    if let Some(status) = dbgkeep_driver::project::record_if_wrapper() {
        return status;
    }
    if let Some(served) = debug::serve_if_asked() {
        return served.map_or_else(
            |error| {
                output::report_error(&error);
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        );
    }
    let words = cc::with_subcommand(std::env::args_os().collect(), &Cli::command());
    let outcome = run(Cli::parse_from(words)).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return Outcome::Done;
        }
        output::report_error(&error);
        Outcome::Failed
    });
    ExitCode::from(match outcome {
        Outcome::Done => 0,
        Outcome::Findings => 1,
        Outcome::Failed => 2,
        Outcome::Compiler(status) | Outcome::Supervised(status) => status,
    })
}

fn run(cli: Cli) -> anyhow::Result<Outcome> {
    match cli.command {
        Command::Cc(args) => return cc::run(args, cli.threads),
        Command::Debug(args) => return debug::run(args),
        _ => {}
    }
    if let Role::Finished(status) = supervisor::supervise().context("cannot start a process")? {
        return Ok(Outcome::Supervised(status));
    }
    rayon::ThreadPoolBuilder::new()
        .num_threads(cli.threads.map_or(0, NonZeroUsize::get))
        .use_current_thread()
        .build_global()?;
    match cli.command {
        Command::Why(args) => why::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Losses(args) => losses::run(args),
        Command::Cc(_) | Command::Debug(_) => unreachable!("these have returned above"),
        Command::Repair(args) => repair::run(args),
        Command::Check(args) => check::run(args),
        Command::Fix(args) => fix::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Opt(args) => opt::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Expr(args) => expr::run(args),
        Command::Coverage(args) => coverage::run(args),
        Command::Validate(args) => validate::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Man(args) => man::run(args, Cli::command()),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
