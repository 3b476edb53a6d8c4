//! `dbgkeep man`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::Context;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{Outcome, output};

/// Print a man page, or write all of them into a folder
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dbgkeep man why | man -l -
  dbgkeep man -o ~/.local/share/man/man1")]
pub struct Args {
    /// The command whose page to print [default: dbgkeep's own]
    command: Option<String>,
    /// Write dbgkeep.1 and a page for each command into this folder
    #[arg(short, long, value_name = "DIR", conflicts_with = "command")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, root: clap::Command) -> anyhow::Result<Outcome> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    match (args.output, args.command) {
        (Some(folder), _) => write_all(&root, &folder)?,
        (None, Some(name)) => {
            let command = root.find_subcommand(&name).with_context(|| {
                format!("there is no command `{name}`\nhelp: `dbgkeep --help` lists them")
            })?;
            io::stdout().write_all(&page(command)?)?;
        }
        (None, None) => io::stdout().write_all(&page(&root)?)?,
    }
    Ok(Outcome::Done)
}

fn write_all(root: &clap::Command, folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    iter::once(root)
        .chain(root.get_subcommands())
        .try_for_each(|command| {
            let name = Man::new(command.clone()).get_filename();
            output::write_file(&folder.join(name), &page(command)?)
        })
}

fn page(command: &clap::Command) -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    // The generator would fill the examples into one paragraph.
    Man::new(command.clone().after_help(None))
        .source(concat!("dbgkeep ", env!("CARGO_PKG_VERSION")))
        .render(&mut page)?;
    let mut notes = Roff::new();
    notes.control("SH", ["NOTES"]).control("nf", []);
    let text = command.get_after_help().map(ToString::to_string);
    for line in text.unwrap_or_default().lines() {
        notes.text([roman(line)]);
    }
    notes.control("fi", []).to_writer(&mut page)?;
    Ok(page)
}
