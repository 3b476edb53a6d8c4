//! The validation report for a terminal.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use dbgkeep_trace::validate::{CALLER, Finding, Validation};

use crate::cli::output::{self, ERROR, HEADING, Printable};

/// How many wrong fields or elements of one variable are spelt out for a line.
const MAX_PARTS: usize = 4;

pub fn print(result: &Validation, binary: &Path, had_input: bool) -> io::Result<()> {
    let mut out = output::stdout();
    let binary = binary.to_string_lossy();
    let mut callers = HashSet::new();
    for parts in result.wrong.chunk_by(is_same_variable) {
        // A wrong caller is wrong on every line of the function, and is shown for the first.
        let first = &parts[0];
        if first.variable != CALLER
            || callers.insert((&first.function, &first.shown, &first.expected))
        {
            variable(&mut out, parts, &binary)?;
        }
    }
    if had_input && !result.wrong.is_empty() {
        writeln!(out, "Give gdb the same standard input.\n")?;
    }
    if result
        .wrong
        .iter()
        .any(|finding| finding.variable != CALLER)
    {
        let question = "dbgkeep why FILE:LINE VARIABLE --run -- COMPILE...";
        writeln!(out, "To find the pass behind a value: {question}\n")?;
    }
    summary(&mut out, result)?;
    out.flush()
}

fn is_same_variable(a: &Finding, b: &Finding) -> bool {
    let [first, second] = [a, b].map(|finding| finding.variable.split(['.', '[']).next());
    first == second && (&a.file, a.line, &a.function) == (&b.file, b.line, &b.function)
}

fn variable(out: &mut impl Write, parts: &[Finding], binary: &str) -> io::Result<()> {
    for finding in parts.iter().take(MAX_PARTS) {
        let subject = match finding.variable.as_str() {
            CALLER => "the caller".to_owned(),
            name => format!("`{}`", Printable(name)),
        };
        let (shown, expected) = (Printable(&finding.shown), Printable(&finding.expected));
        writeln!(
            out,
            "{ERROR}wrong{ERROR:#}: {HEADING}{subject} shows {shown}, expected {expected}{HEADING:#}"
        )?;
    }
    if parts.len() > MAX_PARTS {
        let more = parts.len() - MAX_PARTS;
        writeln!(out, "       and {more} more of its fields or elements")?;
    }
    let first = &parts[0];
    let (file, function) = (Printable(&first.file), Printable(&first.function));
    write!(out, "  --> {file}:{} in {function}", first.line)?;
    if first.stops > 1 {
        write!(out, ", at {} stops", first.stops)?;
    }
    writeln!(
        out,
        "\n  = see it: {}\n",
        Printable(&first.shell_command(binary))
    )
}

fn summary(out: &mut impl Write, result: &Validation) -> io::Result<()> {
    let left_out = result.left_out;
    writeln!(
        out,
        "{HEADING}{} wrong{HEADING:#}; {} values compared and {} missing at {} stops{}",
        result.wrong.len(),
        result.compared,
        result.missing,
        result.matched_stops,
        if result.partial { " (partial)" } else { "" }
    )?;
    writeln!(
        out,
        "left out: {} uninitialised, {} addresses, {} that differ between runs, \
         {} being assigned, {} unmatched stops",
        left_out.uninitialized,
        left_out.addresses,
        left_out.unstable,
        left_out.unsettled,
        left_out.unmatched_stops
    )
}
