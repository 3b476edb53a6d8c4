//! `dbgkeep completions`.

use std::io::{self, Write};

use clap_complete::Shell;

use super::Outcome;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dbgkeep completions bash > ~/.local/share/bash-completion/completions/dbgkeep
  dbgkeep completions zsh > ~/.zfunc/_dbgkeep
  dbgkeep completions fish > ~/.config/fish/completions/dbgkeep.fish")]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> anyhow::Result<Outcome> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "dbgkeep", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Outcome::Done)
}
