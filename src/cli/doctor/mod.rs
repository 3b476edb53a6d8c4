//! `dbgkeep doctor`.

mod survey;

use std::io::{self, Write};
use std::path::PathBuf;

use self::survey::Survey;
use super::Outcome;
use super::input::InputArgs;
use super::output::{self, Format, HEADING, Printable, WARNING};

/// List the compilers, LLVM tools and debuggers found, and what works with them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dbgkeep doctor
  dbgkeep doctor --llvm-bin llvm-project/build/bin")]
pub struct Args {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let survey = survey::survey(&args.input.llvm_tools());
    match args.format {
        Format::Json => output::print_json(&survey)?,
        Format::Text => print(&survey)?,
    }
    Ok(Outcome::Done)
}

fn print(survey: &Survey) -> io::Result<()> {
    let mut out = output::stdout();
    writeln!(out, "{HEADING}Found{HEADING:#}")?;
    if survey.tools.is_empty() {
        writeln!(out, "  no compiler, LLVM tool or debugger")?;
    }
    for tool in &survey.tools {
        let llvm = tool.llvm.map(|major| format!("LLVM {major}"));
        let (llvm, path) = (llvm.unwrap_or_default(), tool.path.to_string_lossy());
        writeln!(out, "  {:9} {llvm:8} {}", tool.name, Printable(&path))?;
    }
    writeln!(out, "\n{HEADING}What works{HEADING:#}")?;
    for task in &survey.tasks {
        match task.works {
            true => write!(out, "  yes  {}", task.description)?,
            false => write!(out, "  {WARNING}no{WARNING:#}   {}", task.description)?,
        }
        if !task.with.is_empty() {
            write!(out, ", with {}", Printable(&file_names(&task.with)))?;
        }
        writeln!(out)?;
        if let Some(help) = &task.help {
            let label = if task.works { "for more" } else { "help" };
            writeln!(out, "       {label}: {}", Printable(help))?;
        }
    }
    out.flush()
}

fn file_names(paths: &[PathBuf]) -> String {
    let names = paths.iter().filter_map(|path| path.file_name());
    let names: Vec<_> = names.map(|name| name.to_string_lossy()).collect();
    names.join(", ")
}
