//! `dbgkeep cc`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use anyhow::Context;
use dbgkeep_launch::cc::{self, Repaired};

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
    /// Say on stderr what was won for each output [env: DBGKEEP_CC_STATS=1]
    #[arg(long)]
    stats: bool,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILE")]
    command: Vec<OsString>,
}

/// Cargo runs its wrapper with the compiler as the first argument, and cannot put a `cc` before it.
pub fn with_subcommand(mut words: Vec<OsString>) -> Vec<OsString> {
    let program = words.get(1).and_then(|word| Path::new(word).file_name());
    if program.is_some_and(|name| name == "rustc" || name == "clippy-driver") {
        words.insert(1, "cc".into());
    }
    words
}

/// A wrapper cannot be given flags.
fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (program, arguments) = args.command.split_first().context("no compiler is given")?;
    // The launcher turns a panic into the compiler's own output and one line.
    std::panic::set_hook(Box::new(|panic| {
        if is_set("RUST_BACKTRACE") {
            eprintln!("{panic}");
        }
    }));
    let launch = cc::launch(program, arguments)
        .with_context(|| format!("cannot run `{}`", program.display()))?;
    let status = launch
        .status
        .code()
        .or(launch.status.signal().map(|signal| 128 + signal));
    let mut outcome = Outcome::Compiler(status.unwrap_or(1) as u8);
    for delivery in launch.deliveries {
        let file = delivery.file.to_string_lossy();
        match delivery.result {
            Ok(repaired) if args.stats || is_set("DBGKEEP_CC_STATS") => {
                eprintln!("dbgkeep: {}: {}", Printable(&file), summary(&repaired))
            }
            Ok(_) => {}
            Err(refusal) => {
                let reason = refusal
                    .to_string()
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ");
                let message = format!("dbgkeep left the debug info of {file} as it is: {reason}");
                if args.strict || is_set("DBGKEEP_CC_STRICT") {
                    output::report_error(&anyhow::anyhow!(message));
                    outcome = Outcome::Failed;
                } else {
                    output::report_warning(&message);
                }
            }
        }
    }
    Ok(outcome)
}

fn summary(repaired: &Repaired) -> String {
    let stats = &repaired.stats;
    format!(
        "variables changed {}, scope bytes gained {}, corrected {}, withdrawn {}, call-site values {}, IR fixes {}, \
         functions skipped {} of {}, debug bytes {} -> {}",
        stats.variables,
        stats.gained_bytes,
        stats.corrected_bytes,
        stats.withdrawn_bytes,
        stats.call_values,
        repaired.fixes,
        stats.skipped_functions,
        stats.functions,
        repaired.debug_bytes_before,
        repaired.debug_bytes_after,
    )
}
