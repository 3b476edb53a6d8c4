//! The coverage report for a terminal.

use std::io::{self, Write};
use std::path::Path;

use dbgkeep_dwarf::coverage::{LineCoverage, LineTableCoverage, LineVariable, Regression};

use super::report::{Listing, Report, Row};
use crate::cli::output::{self, ERROR, HEADING, Printable, WARNING};
use crate::cli::source::{Source, listed_lines, short_path};

const MAX_SOURCE_WIDTH: usize = 72;
const NEXT_STEP: &str = "`--function NAME` shows the lines where a variable is missing, \
    and `dbgkeep why FILE:LINE` says why.";

pub fn print(report: &Report, top: usize) -> io::Result<()> {
    let mut out = output::stdout();
    per_frame(&mut out, report)?;
    totals(&mut out, report)?;
    if let Some(counts) = &report.line_table {
        line_table(&mut out, counts)?;
    }
    if let Some(regressions) = &report.regressions {
        worse(&mut out, regressions, top)?;
    } else if report.listings.is_empty() {
        ranking(&mut out, "Files", &report.files)?;
        ranking(&mut out, "Functions", &report.functions)?;
        ranking(&mut out, "Variables", &report.variables)?;
        if report.kept.unreadable_bytes() > 0 {
            writeln!(out, "\n{NEXT_STEP}")?;
        }
    }
    for function in &report.listings {
        listing(&mut out, function)?;
    }
    if let Some(threshold) = report.missed_threshold() {
        let readable = report.all.readable_percent();
        writeln!(
            out,
            "\n{ERROR}{readable:.2}% is readable, which is under {threshold}%{ERROR:#}"
        )?;
    }
    out.flush()
}

fn per_frame(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let (now, before) = (report.readable_per_frame, report.readable_per_frame_before);
    let rows = [
        (
            "at any instruction",
            now.anywhere,
            before.and_then(|it| it.anywhere),
        ),
        (
            "at return addresses",
            now.at_return_addresses,
            before.and_then(|it| it.at_return_addresses),
        ),
    ];
    writeln!(
        out,
        "{HEADING}Readable variables in a frame, on average{HEADING:#}"
    )?;
    for (label, now, before) in rows {
        let before = before.map(|average| format!(" (baseline: {average:.2})"));
        if let Some(now) = now {
            writeln!(out, "{label:<20}{now:7.2}{}", before.unwrap_or_default())?;
        }
    }
    writeln!(out)
}

fn line_table(out: &mut impl Write, counts: &LineTableCoverage) -> io::Result<()> {
    let rows = [
        (
            counts.lines_without_breakpoint,
            counts.lines,
            "lines with code take no breakpoint",
        ),
        (
            counts.instructions_on_line_0,
            counts.instructions,
            "instructions are on line 0",
        ),
        (counts.calls_on_line_0, counts.calls, "calls are on line 0"),
        (
            counts.calls_with_borrowed_line,
            counts.calls,
            "calls get another's line in gdb",
        ),
    ];
    writeln!(out, "\n{HEADING}Line table{HEADING:#}")?;
    rows.iter()
        .try_for_each(|(part, all, words)| writeln!(out, "{part:7} of {all:7} {words}"))
}

fn totals(out: &mut impl Write, report: &Report) -> io::Result<()> {
    writeln!(
        out,
        "{HEADING}               readable  covered  scope bytes{HEADING:#}"
    )?;
    let rows = [
        ("all variables", report.all),
        ("parameters", report.parameters),
        ("locals", report.locals),
    ];
    for (label, bytes) in rows.iter().filter(|(_, bytes)| bytes.scope_bytes > 0) {
        let (readable, covered) = (bytes.readable_percent(), bytes.covered_percent());
        let scope = bytes.scope_bytes;
        writeln!(out, "{label:<15}{readable:7.1}% {covered:7.1}% {scope:12}")?;
    }
    if report.discarded.scope_bytes > 0 {
        let (scope, readable) = (report.discarded.scope_bytes, report.kept.readable_percent());
        writeln!(
            out,
            "{scope} of the scope bytes are in functions that the linker removed; \
             any filter leaves them out.\n{HEADING}Of the code that is in the binary, {readable:.1}% is readable.{HEADING:#}"
        )?;
    }
    Ok(())
}

fn ranking(out: &mut impl Write, title: &str, rows: &[Row]) -> io::Result<()> {
    let rows = &rows[..rows.partition_point(|row| row.bytes.unreadable_bytes() > 0)];
    if !rows.is_empty() {
        writeln!(
            out,
            "\n{HEADING}{title} with the most unreadable bytes{HEADING:#}"
        )?;
        writeln!(out, "unreadable  readable")?;
    }
    for row in rows {
        let (lost, readable) = (row.bytes.unreadable_bytes(), row.bytes.readable_percent());
        write!(out, "{lost:10}  {readable:7.1}%  ")?;
        if let Some(variable) = row.variable {
            write!(out, "{} in ", variable_name(variable))?;
        }
        if let Some(function) = row.function {
            write!(out, "{}  ", Printable(function))?;
        }
        let line = row.line.map(|line| format!(":{line}")).unwrap_or_default();
        writeln!(out, "{}{line}", Printable(short_path(row.file)))?;
    }
    Ok(())
}

fn worse(out: &mut impl Write, regressions: &[Regression], top: usize) -> io::Result<()> {
    let count = regressions.len();
    if count == 0 {
        return writeln!(out, "\nNo variable is less readable than in the baseline.");
    }
    writeln!(
        out,
        "\n{ERROR}Less readable than in the baseline: {count}{ERROR:#}"
    )?;
    writeln!(out, " before     now")?;
    let shown = if top == 0 { count } else { top.min(count) };
    for change in &regressions[..shown] {
        writeln!(
            out,
            "{:6.1}% {:6.1}%  {} in {}  {}:{}",
            change.before.readable_percent(),
            change.after.readable_percent(),
            variable_name(&change.variable),
            Printable(&change.function),
            Printable(short_path(&change.file)),
            change.line
        )?;
    }
    if shown < count {
        writeln!(out, "and {} more, which `--top 0` lists", count - shown)?;
    }
    Ok(())
}

fn variable_name(name: &str) -> Printable<'_> {
    Printable(if name.is_empty() { "(unnamed)" } else { name })
}

fn listing(out: &mut impl Write, listing: &Listing) -> io::Result<()> {
    let (name, file) = (Printable(listing.function), Printable(listing.file));
    writeln!(out, "\n{HEADING}{name}{HEADING:#}  {file}:{}", listing.line)?;
    let source = Source::read(Path::new(listing.file));
    if source.is_none() {
        writeln!(out, "The source was not found at that path.")?;
    }
    let source_line = |number: u32| {
        let line = source.as_ref().and_then(|source| source.line(number));
        line.unwrap_or_default().replace('\t', "    ")
    };
    let widths = (listing.lines.iter()).map(|stop| source_line(stop.line).chars().count());
    let width = widths.max().unwrap_or(0).min(MAX_SOURCE_WIDTH);
    for line in listed_lines(listing.line, &listing.lines, source.is_some()) {
        let (number, code) = (line.number, source_line(line.number));
        match line.stop {
            Some(stop) => {
                write!(out, "{number:5}  {:width$}  |", Printable(&code))?;
                line_variables(out, stop)?;
            }
            None => {
                let line = format!("{number:5}  {}", Printable(&code));
                writeln!(out, "{}", line.trim_end())?;
            }
        }
    }
    Ok(())
}

fn line_variables(out: &mut impl Write, stop: &LineCoverage) -> io::Result<()> {
    let names = |wanted: fn(&LineVariable) -> bool| {
        let chosen = stop.variables.iter().filter(|variable| wanted(variable));
        let names: Vec<&str> = chosen.map(|variable| variable.name.as_str()).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    if let Some(names) = names(|at| at.readable == at.stops) {
        write!(out, " {}", Printable(&names))?;
    }
    if let Some(names) = names(|at| at.readable < at.stops && at.readable + at.partial > 0) {
        write!(out, " {WARNING}[partly: {}]{WARNING:#}", Printable(&names))?;
    }
    if let Some(names) = names(|at| at.readable + at.partial == 0) {
        write!(out, " {ERROR}[missing: {}]{ERROR:#}", Printable(&names))?;
    }
    writeln!(out)
}
