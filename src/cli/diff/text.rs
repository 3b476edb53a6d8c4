//! A comparison for the terminal.

use std::io::{self, Write};

use dbgkeep_lint::count;

use super::report::{ChangeReport, Report};
use crate::cli::output::{ERROR, HEADING, Printable, WARNING};

/// So many changes of one kind are printed; the JSON has them all.
const MOST_OF_A_KIND: usize = 30;
/// In a pipeline, so many losses of one kind are printed for each pass.
const MOST_OF_A_PASS: usize = 2;

const KINDS: [(&str, &str); 4] = [
    ("wrong", "wrong value"),
    ("lost", "lost variable"),
    ("line", "lost line"),
    ("tag", "wrong tag offset"),
];

/// The changes, then a line of totals that starts with `label`.
pub fn print(out: &mut impl Write, report: &Report, label: &str) -> io::Result<()> {
    let passes = passes(report);
    for (kind, _) in KINDS {
        let changes = || report.changes.iter().filter(move |it| it.kind == kind);
        let shown: Vec<_> = match kind == "wrong" || passes.is_empty() {
            true => changes().take(MOST_OF_A_KIND).collect(),
            false => (passes.iter())
                .flat_map(|&pass| {
                    changes()
                        .filter(move |it| it.pass == Some(pass))
                        .take(MOST_OF_A_PASS)
                })
                .collect(),
        };
        shown
            .iter()
            .try_for_each(|change| print_change(out, change))?;
        if let more @ 1.. = changes().count() - shown.len() {
            writeln!(
                out,
                "... and {more} more; `dbgkeep diff --format json` lists them all\n"
            )?;
        }
    }
    let width = passes
        .iter()
        .map(|it| it.chars().count())
        .max()
        .unwrap_or(0);
    for &pass in &passes {
        let totals = totals(report, |it| it.pass == Some(pass)).filter(|it| it.1 > 0);
        writeln!(out, "{:width$}  {}", Printable(pass), in_words(totals))?;
    }
    let all = totals(report, |_| true).filter(|&(noun, number)| number > 0 || noun != KINDS[3].1);
    write!(
        out,
        "{}{HEADING}{label}{}{HEADING:#} in {} ({} compared by running them",
        if passes.is_empty() { "" } else { "\n" },
        in_words(all),
        count(report.functions, "function"),
        count(report.values_compared, "value"),
    )?;
    match report.deleted.len() {
        0 => writeln!(out, ")"),
        deleted => writeln!(out, "; {deleted} deleted with their code)"),
    }
}

/// Those that have changes, in the order of their first.
fn passes<'a>(report: &Report<'a>) -> Vec<&'a str> {
    let mut passes = Vec::new();
    for pass in report.changes.iter().filter_map(|it| it.pass) {
        passes.extend((!passes.contains(&pass)).then_some(pass));
    }
    passes
}

fn totals(
    report: &Report,
    is_counted: impl Fn(&ChangeReport) -> bool,
) -> impl Iterator<Item = (&'static str, usize)> {
    KINDS.into_iter().map(move |(kind, noun)| {
        let changes = report.changes.iter();
        (
            noun,
            changes
                .filter(|it| it.kind == kind && is_counted(it))
                .count(),
        )
    })
}

fn in_words(totals: impl Iterator<Item = (&'static str, usize)>) -> String {
    Vec::from_iter(totals.map(|(noun, number)| count(number, noun))).join(", ")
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
    if let Some(pass) = change.pass {
        writeln!(out, "  = pass: {}", Printable(pass))?;
    }
    if let Some(evidence) = &change.evidence {
        writeln!(out, "  = input: {}", Printable(evidence.input))?;
    }
    writeln!(out)
}
