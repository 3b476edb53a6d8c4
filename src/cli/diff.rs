//! `dbgkeep diff`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use dbgkeep_diff::{Change, Deletion, Diff, Evidence, Fault};
use dbgkeep_ir::Module;
use dbgkeep_lint::count;
use serde::Serialize;

use super::Outcome;
use super::input::{InputArgs, Source};
use super::output::{self, ERROR, Format, HEADING, Printable, WARNING};

/// So many changes of one kind are printed; the JSON has them all.
const MOST_OF_A_KIND: usize = 30;

/// Say what a transformation did to the debug info: wrong values, lost variables, lost lines
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if there are changes.\n\n\
    Example:\n  opt -S -passes=instcombine before.ll | dbgkeep diff before.ll -")]
pub struct Args {
    /// The module before the transformation: a .ll or .bc file, or - for standard input
    before: PathBuf,
    /// The module after it
    after: PathBuf,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    input: InputArgs,
}

/// The command's JSON.
#[derive(Serialize)]
struct Report<'a> {
    changes: Vec<ChangeReport<'a>>,
    deleted: &'a [Deletion],
    functions: usize,
    values_compared: usize,
}

#[derive(Serialize)]
struct ChangeReport<'a> {
    kind: &'static str,
    function: &'a str,
    variable: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    message: String,
    #[serde(flatten)]
    evidence: Option<&'a Evidence>,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    ensure!(
        [&args.before, &args.after] != [Path::new("-"); 2],
        "only one of the two modules can come from standard input"
    );
    let (before, after) = rayon::join(
        || read(&args.before, &args.input),
        || read(&args.after, &args.input),
    );
    let (before, after) = (before?, after?);
    let found = dbgkeep_diff::diff(&before, &after);
    if found.functions == 0 {
        let name = args.before.display();
        output::report_warning(&match found.deleted.first() {
            None => format!(
                "{name} has no function with debug info; compile with -g, or run `opt -passes=debugify`"
            ),
            Some(first) => format!(
                "nothing was compared: functions are paired by name, and {} has none of those of {name}, such as `{}`",
                args.after.display(),
                first.function
            ),
        });
    }
    match args.format {
        Format::Json => output::print_json(&Report::new(&found))?,
        Format::Text => {
            let mut out = output::stdout();
            print_text(&mut out, &found, "")?;
            out.flush()?;
        }
    }
    Ok(if found.changes.is_empty() {
        Outcome::Done
    } else {
        Outcome::Findings
    })
}

fn read(path: &Path, input: &InputArgs) -> anyhow::Result<Module> {
    let source = Source::open(path, input)?;
    ensure!(
        !source.is_mir(),
        "{} is MIR, and `diff` compares IR",
        source.name()
    );
    source.read_sound_module()
}

/// The changes, then a line of totals that starts with `label`.
pub(super) fn print_text(out: &mut impl Write, diff: &Diff, label: &str) -> io::Result<()> {
    let mut totals = Vec::new();
    let report = Report::new(diff);
    for (kind, noun) in [
        ("wrong", "wrong value"),
        ("lost", "lost variable"),
        ("line", "lost line"),
    ] {
        let changes: Vec<_> = report.changes.iter().filter(|it| it.kind == kind).collect();
        (changes.iter().take(MOST_OF_A_KIND)).try_for_each(|change| print_change(out, change))?;
        if let Some(more @ 1..) = changes.len().checked_sub(MOST_OF_A_KIND) {
            writeln!(
                out,
                "... and {more} more; `dbgkeep diff --format json` lists them all\n"
            )?;
        }
        totals.push(count(changes.len(), noun));
    }
    let (functions, values) = (
        count(diff.functions, "function"),
        count(diff.values_compared, "value"),
    );
    write!(
        out,
        "{HEADING}{label}{}{HEADING:#} in {functions} ({values} compared by running them",
        totals.join(", ")
    )?;
    match diff.deleted.len() {
        0 => writeln!(out, ")"),
        deleted => writeln!(out, "; {deleted} deleted with their code)"),
    }
}

fn print_change(out: &mut impl Write, change: &ChangeReport) -> io::Result<()> {
    let style = if change.evidence.is_some() {
        ERROR
    } else {
        WARNING
    };
    writeln!(
        out,
        "{style}{}{style:#}: {HEADING}{}{HEADING:#}",
        change.kind,
        Printable(&change.message)
    )?;
    let line = change.line.map_or(String::new(), |line| format!(":{line}"));
    let file = Printable(change.file.unwrap_or("<no file>"));
    writeln!(
        out,
        "  --> {file}{line}, in `{}`",
        Printable(change.function)
    )?;
    if let Some(evidence) = &change.evidence {
        writeln!(out, "  = input: {}", Printable(&evidence.input))?;
    }
    writeln!(out)
}

impl<'a> Report<'a> {
    fn new(diff: &'a Diff) -> Self {
        Self {
            changes: diff.changes.iter().map(ChangeReport::new).collect(),
            deleted: &diff.deleted,
            functions: diff.functions,
            values_compared: diff.values_compared,
        }
    }
}

impl<'a> ChangeReport<'a> {
    fn new(change: &'a Change) -> Self {
        let (name, line) = (
            change.variable.as_deref().unwrap_or_default(),
            change.line.unwrap_or_default(),
        );
        let without_line =
            |what| format!("the {what} of line {line} is still there, but no longer has that line");
        let (kind, message, evidence) = match &change.fault {
            Fault::WrongValue { part, evidence } => {
                let truth = match &evidence.expected {
                    Some(expected) => format!("but is {expected}"),
                    None => "a value that it never has".to_owned(),
                };
                let message = format!("`{name}{part}` is shown as {}, {truth}", evidence.shown);
                ("wrong", message, Some(evidence))
            }
            Fault::LostVariable { is_everywhere } => {
                let extent = if *is_everywhere { "anywhere" } else { "here" };
                (
                    "lost",
                    format!("`{name}` can no longer be read {extent}"),
                    None,
                )
            }
            Fault::CallWithoutLine { callee } => {
                ("line", without_line(format!("call of `{callee}`")), None)
            }
            Fault::InstructionWithoutLine { opcode } => {
                ("line", without_line(format!("`{opcode}`")), None)
            }
        };
        Self {
            kind,
            function: &change.function,
            variable: change.variable.as_deref(),
            file: change.file.as_deref(),
            line: change.line,
            message,
            evidence,
        }
    }
}
