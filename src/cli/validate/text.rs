//! The validation report for a terminal.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use dbgkeep_dwarf::Debugger;
use dbgkeep_trace::validate::{Finding, Kind, Options, Validation};

use crate::cli::output::{self, ERROR, HEADING, Printable, WARNING};

/// How many wrong fields or elements of one variable are spelt out for a line.
const MAX_PARTS: usize = 4;

pub fn print(result: &Validation, binary: &Path, options: &Options) -> io::Result<()> {
    let mut out = output::stdout();
    let binary = binary.to_string_lossy();
    let mut callers = HashSet::new();
    for parts in result.wrong.chunk_by(is_same_variable) {
        // A wrong caller is wrong on every line of the function, and is shown for the first.
        let first = &parts[0];
        if first.kind != Kind::Caller
            || callers.insert((&first.function, &first.shown, &first.expected))
        {
            variable(&mut out, parts, &command(first, &binary, options.debugger))?;
        }
    }
    if let Some(first) = result.aborts_gdb_13.first() {
        let (count, name) = (result.aborts_gdb_13.len(), Printable(&first.variable));
        let headline = match count - 1 {
            0 => format!("gdb 13 dies when it prints `{name}`"),
            more => {
                format!("gdb 13 dies when it prints `{name}`, or one of {more} other variables")
            }
        };
        writeln!(
            out,
            "{WARNING}note{WARNING:#}: {HEADING}{headline}{HEADING:#}"
        )?;
        place(&mut out, first, &command(first, &binary, Debugger::Gdb))?;
    }
    if options.launch.input.has_data() && !result.wrong.is_empty() {
        writeln!(out, "Give the debugger the same standard input.\n")?;
    }
    let is_value = |finding: &Finding| !matches!(finding.kind, Kind::Caller | Kind::Line);
    if result.wrong.iter().any(is_value) {
        let question = "dbgkeep why FILE:LINE VARIABLE --run -- COMPILE...";
        writeln!(out, "To find the pass behind a value: {question}\n")?;
    }
    summary(&mut out, result)?;
    out.flush()
}

fn is_same_variable(a: &Finding, b: &Finding) -> bool {
    let [first, second] = [a, b].map(|it| (&it.root, it.subject, &it.file, it.line, &it.function));
    first == second
}

/// One shell command that shows a finding.
fn command(finding: &Finding, binary: &str, debugger: Debugger) -> String {
    let (start, flag, commands) = match debugger {
        Debugger::Gdb => (["gdb", "-batch"], "-ex", &finding.gdb),
        Debugger::Lldb => (["lldb", "--batch"], "-o", &finding.lldb),
    };
    let commands = commands.iter().flat_map(|command| [flag, command]);
    output::command_line(start.into_iter().chain(commands).chain([binary]))
}

fn variable(out: &mut impl Write, parts: &[Finding], command: &str) -> io::Result<()> {
    for finding in parts.iter().take(MAX_PARTS) {
        let [name, shown, expected] =
            [&finding.variable, &finding.shown, &finding.expected].map(|text| Printable(text));
        let headline = match finding.kind {
            Kind::Caller => format!("the caller shows {shown}, expected {expected}"),
            Kind::Line => "the debugger stops on a line that the program does not run".to_owned(),
            Kind::Error => format!("`{name}` fails with \"{shown}\", expected {expected}"),
            _ => format!("`{name}` shows {shown}, expected {expected}"),
        };
        writeln!(out, "{ERROR}wrong{ERROR:#}: {HEADING}{headline}{HEADING:#}")?;
    }
    if parts.len() > MAX_PARTS {
        let more = parts.len() - MAX_PARTS;
        writeln!(out, "       and {more} more of its fields or elements")?;
    }
    place(out, &parts[0], command)
}

fn place(out: &mut impl Write, finding: &Finding, command: &str) -> io::Result<()> {
    let (file, function) = (Printable(&finding.file), Printable(&finding.function));
    write!(out, "  --> {file}:{} in {function}", finding.line)?;
    if finding.calling_frame {
        write!(out, ", as a calling frame")?;
    }
    if finding.stops > 1 {
        write!(out, ", at {} stops", finding.stops)?;
    }
    writeln!(out, "\n  = see it: {}\n", Printable(command))
}

fn summary(out: &mut impl Write, result: &Validation) -> io::Result<()> {
    write!(
        out,
        "{HEADING}{} wrong{HEADING:#}; {} values compared ({} in calling frames) and {} missing at {} stops",
        result.wrong.len(),
        result.compared,
        result.compared_in_calling_frames,
        result.missing,
        result.matched_stops,
    )?;
    if result.threads > 1 {
        write!(out, " in {} threads", result.threads)?;
    }
    writeln!(out, "{}", if result.partial { " (partial)" } else { "" })?;
    let left_out = result.left_out;
    write!(
        out,
        "left out: {} uninitialised, {} addresses, {} that differ between runs, \
         {} being assigned, {} unmatched stops",
        left_out.uninitialized,
        left_out.addresses,
        left_out.unstable,
        left_out.unsettled,
        left_out.unmatched_stops
    )?;
    if left_out.faulty_reference > 0 {
        write!(
            out,
            ", {} that the reference may have wrong",
            left_out.faulty_reference
        )?;
    }
    if left_out.crowded_stops > 0 {
        write!(
            out,
            ", older variables at {} stops that have very many",
            left_out.crowded_stops
        )?;
    }
    writeln!(out)
}
