//! Findings as rustc prints its diagnostics.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use dbgkeep_lint::{Finding, Safety, Severity, count};

use super::checked::Checked;
use super::excerpt::{Excerpt, Located};
use crate::cli::output::{self, HEADING, Printable};
use crate::cli::rules::style_of;

/// How many findings of one rule are shown for one file.
const SHOWN_PER_RULE: usize = 5;
const NAMED_FUNCTIONS: usize = 3;

pub fn print(files: &[Checked], show_all: bool) -> io::Result<()> {
    let mut out = output::stdout();
    for file in files {
        let mut by_rule: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
        for located in &file.findings {
            let of_rule = by_rule.entry(located.finding.rule.name()).or_default();
            of_rule.push(&located.finding);
            if show_all || of_rule.len() <= SHOWN_PER_RULE {
                writeln!(out, "{}\n", render(&file.file, located))?;
            }
        }
        for findings in by_rule
            .values()
            .filter(|it| !show_all && it.len() > SHOWN_PER_RULE)
        {
            print_flood(&mut out, &file.file, &findings[SHOWN_PER_RULE..])?;
        }
    }
    print_totals(&mut out, files)?;
    out.flush()
}

fn render(file: &str, located: &Located) -> String {
    let printable = |text: &str| Printable(text).to_string();
    let (finding, file) = (&located.finding, printable(file));
    let level = match finding.severity() {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut group = Group::with_title(
        level
            .primary_title(printable(&finding.message))
            .id(finding.rule.name()),
    );
    let place = finding
        .function
        .as_ref()
        .map(|name| printable(&format!("in `@{name}`")));
    group = match &located.primary {
        Some(excerpt) => group.element(
            snippet(&file, excerpt).annotation(
                AnnotationKind::Primary
                    .span(excerpt.marked.clone())
                    .label(place),
            ),
        ),
        None => group.element(Origin::path(&file)),
    };
    for (excerpt, message) in &located.related {
        let annotation = AnnotationKind::Context
            .span(excerpt.marked.clone())
            .label(printable(message));
        group = group.element(snippet(&file, excerpt).annotation(annotation));
    }
    let fix = finding.fix().map(|safety| match safety {
        Safety::Safe => "`dbgkeep fix` repairs this",
        Safety::Unsafe => "`dbgkeep fix --unsafe` can repair this",
    });
    let footers = [
        (Level::NOTE, finding.effect.as_deref()),
        (Level::HELP, finding.help.as_deref()),
        (Level::HELP, fix),
    ];
    let footers = footers
        .into_iter()
        .filter_map(|(level, text)| Some(level.message(printable(text?))));
    Renderer::styled().render(&[group.elements(footers)])
}

fn snippet<'a, T: Clone>(file: &'a str, excerpt: &'a Excerpt) -> Snippet<'a, T> {
    Snippet::source(&excerpt.text)
        .line_start(excerpt.line)
        .path(file)
}

fn print_flood(out: &mut impl Write, file: &str, hidden: &[&Finding]) -> io::Result<()> {
    let (rule, style) = (hidden[0].rule, style_of(hidden[0].severity()));
    let functions: BTreeSet<&str> = hidden
        .iter()
        .filter_map(|it| it.function.as_deref())
        .collect();
    let mut names: Vec<String> = functions
        .iter()
        .take(NAMED_FUNCTIONS)
        .map(|name| format!("`@{name}`"))
        .collect();
    names.extend(
        (functions.len() > NAMED_FUNCTIONS)
            .then(|| count(functions.len() - NAMED_FUNCTIONS, "other function")),
    );
    let places = if names.is_empty() {
        String::new()
    } else {
        format!(" ({})", names.join(", "))
    };
    let summary = format!(
        "{} more in {file}{places}; `--no-summary` shows them",
        hidden.len()
    );
    writeln!(
        out,
        "{style}{}[{}]{style:#}: {}\n",
        rule.severity(),
        rule.name(),
        Printable(&summary)
    )
}

fn print_totals(out: &mut impl Write, files: &[Checked]) -> io::Result<()> {
    let findings = || {
        files
            .iter()
            .flat_map(|file| &file.findings)
            .map(|it| &it.finding)
    };
    let Some(first) = findings().next() else {
        return match files.len() {
            0 => Ok(()),
            number => writeln!(out, "No faults found in {}.", count(number, "file")),
        };
    };
    let of_severity = |severity: Severity| {
        let number = findings().filter(|it| it.severity() == severity).count();
        (number > 0).then(|| count(number, &severity.to_string()))
    };
    let totals: Vec<String> = [Severity::Error, Severity::Warning]
        .into_iter()
        .filter_map(of_severity)
        .collect();
    write!(out, "{HEADING}Found {}", totals.join(" and "))?;
    if files.len() > 1 {
        let faulty = files
            .iter()
            .filter(|file| !file.findings.is_empty())
            .count();
        write!(out, " in {faulty} of {} files", files.len())?;
    }
    write!(out, ".{HEADING:#}")?;
    match [Safety::Safe, Safety::Unsafe]
        .map(|safety| findings().filter(|it| it.fix() == Some(safety)).count())
    {
        [0, 0] => {}
        [safe, 0] => write!(out, " `dbgkeep fix` repairs {safe}.")?,
        [0, others] => write!(out, " `dbgkeep fix --unsafe` repairs {others}.")?,
        [safe, others] => write!(
            out,
            " `dbgkeep fix` repairs {safe}, and with `--unsafe` {others} more."
        )?,
    }
    writeln!(
        out,
        "\nTo read about a rule: `dbgkeep rules {}`",
        first.rule.name()
    )
}
