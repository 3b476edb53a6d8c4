//! `dbgkeep cc`.

pub mod explain;
mod once;
mod sentences;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use anyhow::Context;
use dbgkeep_driver::compile::are_rustc_arguments;
use dbgkeep_driver::supervisor::{self, Role};
use dbgkeep_launch::report::Options;
use dbgkeep_launch::{self as launch, Delivery, Slots, cc};

use super::Outcome;
use super::output::{self, Printable};

/// Compile as the compiler would: the same code, with better debug info
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dbgkeep cc clang-22 -O2 -g a.c -o a
  make CC='dbgkeep cc clang-22'
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER='dbgkeep;cc'
  RUSTC_WRAPPER=dbgkeep cargo build --release")]
pub struct Args {
    /// Fail if an output cannot be repaired; it is still left as the compiler made it [env: DBGKEEP_CC_STRICT=1]
    #[arg(long)]
    strict: bool,
    /// Say on stderr what was won for each output, and which functions were skipped [env: DBGKEEP_CC_STATS=1]
    #[arg(long)]
    stats: bool,
    /// Say on stderr why each location of VARIABLE holds, or why it has none [env: DBGKEEP_CC_EXPLAIN]
    #[arg(long, value_name = "VARIABLE")]
    explain: Option<String>,
    /// Split C++ coroutines so that their variables stay visible; this changes the code [env: DBGKEEP_CC_CORO_SPLIT=1]
    #[arg(long)]
    coro_split: bool,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILE")]
    command: Vec<OsString>,
}

/// Cargo runs its wrapper with the compiler as the first argument, and cannot put a `cc` before it.
/// That compiler, or the workspace wrapper before it, can have any name. ccache's prefix is one word too.
pub fn with_subcommand(mut words: Vec<OsString>, commands: &clap::Command) -> Vec<OsString> {
    let Some(first) = words
        .get(1)
        .filter(|word| !word.as_encoded_bytes().starts_with(b"-"))
    else {
        return words;
    };
    let name = Path::new(first).file_name().unwrap_or_default();
    let is_set_for_cargo = |variable| env::var_os(variable).as_ref() == Some(first);
    let is_command = first == "help" || commands.find_subcommand(first).is_some();
    let is_rustc = name == "rustc"
        || name == "clippy-driver"
        || ["RUSTC", "RUSTC_WORKSPACE_WRAPPER"]
            .into_iter()
            .any(is_set_for_cargo)
        || !is_command && are_rustc_arguments(&words[2..]);
    if is_rustc || name.as_encoded_bytes().starts_with(b"clang") {
        words.insert(1, "cc".into());
    }
    words
}

/// A wrapper cannot be given flags.
fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Starts its own supervisor and threads: the job server must be found first, and no failure of theirs may fail a build.
pub fn run(args: Args, threads: Option<NonZeroUsize>) -> anyhow::Result<Outcome> {
    let mut slots = Slots::from_environment(threads);
    match supervisor::supervise().context("cannot start a process")? {
        Role::Worker => compile_and_repair(&args, &mut slots),
        Role::Finished(status) => Ok(Outcome::Supervised(status)),
        Role::Crashed(note) => {
            let (tokens, file) = note.split_once(' ').unwrap_or_default();
            slots.repay(tokens.parse().unwrap_or(0));
            Ok(args.leave(file, "the repair ran out of memory, or crashed"))
        }
    }
}

fn compile_and_repair(args: &Args, slots: &mut Slots) -> anyhow::Result<Outcome> {
    let (program, arguments) = args.command.split_first().context("no compiler is given")?;
    // The launcher turns a panic into the compiler's own output and one line.
    std::panic::set_hook(Box::new(|panic| {
        if is_set("RUST_BACKTRACE") {
            eprintln!("{panic}");
        }
    }));
    let compiled = match args.coro_split || is_set("DBGKEEP_CC_CORO_SPLIT") {
        true => cc::compile_split(program, arguments, slots),
        false => cc::compile(program, arguments, slots).map(|it| (it, Vec::new())),
    };
    let (compiled, unsplit) =
        compiled.with_context(|| format!("cannot run `{}`", program.display()))?;
    let complaints = unsplit
        .iter()
        .map(|it| args.complain(sentences::unsplit(it)));
    let of_split = complaints.max().unwrap_or(Outcome::Done);
    let Some(subject) = compiled.subject() else {
        let status = compiled.status;
        if status.success() {
            return Ok(of_split);
        }
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        return Ok(Outcome::Compiler(code.unwrap_or(1) as u8));
    };
    let threads = slots.take(usize::MAX);
    supervisor::outlive_crash(&format!("{} {}", slots.borrowed(), subject.display()));
    // If no thread can be started, the first use of the pool panics, and that is reported.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    pool.use_current_thread().build_global().ok();
    let outcomes = compiled
        .repair(&args.options())
        .into_iter()
        .map(|delivery| args.report(delivery));
    Ok(outcomes.fold(of_split, Outcome::max))
}

impl Args {
    fn options(&self) -> Options {
        let mut options = Options::default();
        let from_environment = env::var("DBGKEEP_CC_EXPLAIN")
            .ok()
            .filter(|it| !it.is_empty());
        options.explain = self.explain.clone().or(from_environment);
        options.without =
            explain::evidence_named(&env::var("DBGKEEP_CC_WITHOUT").unwrap_or_default());
        options
    }

    fn report(&self, delivery: Delivery) -> Outcome {
        let file = delivery.file.to_string_lossy();
        let wants_stats = self.stats || is_set("DBGKEEP_CC_STATS");
        let say = |text: &str| {
            if wants_stats {
                writeln!(io::stderr(), "dbgkeep: {}: {text}", Printable(&file)).ok();
            }
        };
        match delivery.outcome {
            launch::Outcome::Refused(refusal) => self.leave(&file, &sentences::reason(&refusal)),
            launch::Outcome::Unoptimized => {
                say("not optimised, so nothing is lost");
                Outcome::Done
            }
            launch::Outcome::AwaitsLink(comes_through_us) => {
                say("repaired when it is linked");
                if !comes_through_us && once::is_first(sentences::AWAITS_LINK) {
                    writeln!(io::stderr(), "dbgkeep: {}", sentences::AWAITS_LINK).ok();
                }
                Outcome::Done
            }
            launch::Outcome::Repaired(repaired) => {
                say(&sentences::summary(&repaired));
                let details = wants_stats.then(|| explain::details(&repaired.report));
                let explanations = (self.options().explain)
                    .map(|it| explain::explanations(&it, &file, &repaired.report));
                for line in details.into_iter().chain(explanations).flatten() {
                    writeln!(io::stderr(), "{}", Printable(&line)).ok();
                }
                (sentences::left_units(&repaired, &file))
                    .or_else(|| sentences::split_functions(&repaired, &file))
                    .map_or(Outcome::Done, |message| self.complain(message))
            }
        }
    }

    fn leave(&self, file: &str, reason: &str) -> Outcome {
        self.complain(format!(
            "dbgkeep left the debug info of {file} as it is: {reason}"
        ))
    }

    fn complain(&self, message: String) -> Outcome {
        if self.strict || is_set("DBGKEEP_CC_STRICT") {
            output::report_error(&anyhow::anyhow!(message));
            return Outcome::Failed;
        }
        let reason = message
            .split_once(" as it is: ")
            .map_or(&*message, |it| it.1);
        if once::is_first(reason) {
            once::warn(&message);
        }
        Outcome::Done
    }
}
