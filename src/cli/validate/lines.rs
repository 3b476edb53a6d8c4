//! `dbgkeep validate --lines`.

use std::io::Write;

use dbgkeep_trace::validate::LineValidation;

use crate::cli::Outcome;
use crate::cli::output::{self, ERROR, Format, HEADING, Printable};

pub fn report(result: &LineValidation, format: Format) -> anyhow::Result<Outcome> {
    anyhow::ensure!(
        result.executed > 0,
        "nothing was compared: the reference ran no line that has debug info"
    );
    if result.partial {
        output::report_warning(
            "the two runs did not come to the same end, so the result is partial",
        );
    }
    match format {
        Format::Json => output::print_json(result)?,
        Format::Text => print(result)?,
    }
    Ok(if result.never_run.is_empty() {
        Outcome::Done
    } else {
        Outcome::Findings
    })
}

fn print(result: &LineValidation) -> std::io::Result<()> {
    let mut out = output::stdout();
    for stray in &result.never_run {
        let (file, line) = (Printable(&stray.file), stray.line);
        writeln!(
            out,
            "{ERROR}wrong{ERROR:#}: a breakpoint stops at {file}:{line}, which the program does not run"
        )?;
    }
    writeln!(
        out,
        "{HEADING}Of the {} lines that the program runs{HEADING:#}",
        result.executed
    )?;
    writeln!(
        out,
        "{:7} stop as often as in the reference",
        result.same_hits
    )?;
    writeln!(out, "{:7} stop more or less often", result.other_hits.len())?;
    writeln!(
        out,
        "{:7} take no breakpoint",
        result.without_breakpoint.len()
    )?;
    writeln!(out, "`--format json` lists them.")?;
    out.flush()
}
