//! An report, for reading in a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use dbgkeep_blame::Stage;
use dbgkeep_blame::why::Question;

use super::report::{CauseReport, LineStatus, Report, Status, VariableReport};
use crate::cli::output::{self, ERROR, HEADING, Printable, WARNING};

const FINE: Style = AnsiColor::Green.on_default().bold();

pub fn print(report: &Report, question: &Question) -> io::Result<()> {
    let mut out = output::stdout();
    let line = &report.line;
    let source = Printable(line.text.unwrap_or_default());
    writeln!(
        out,
        "{HEADING}{}:{}{HEADING:#}  {source}",
        Printable(&line.file),
        line.number
    )?;
    match line.status {
        LineStatus::Present => {}
        LineStatus::Lost => writeln!(out, "\nThe line is {WARNING}lost{WARNING:#}.")?,
        LineStatus::NoCode => writeln!(out, "\nThe line has {HEADING}no code{HEADING:#}.")?,
    }
    print_cause(&mut out, &line.cause, question)?;
    let copies = report.variables.chunk_by(|a, b| {
        (&a.function, &a.clone, &a.inlined_at) == (&b.function, &b.clone, &b.inlined_at)
    });
    for variables in copies {
        print_copy(&mut out, variables, question)?;
    }
    if report.variables.is_empty() && line.status == LineStatus::Present {
        writeln!(out, "\nThe line is present, and no variable is in scope.")?;
    }
    let has_unchecked = question.launch.is_none()
        && report
            .variables
            .iter()
            .any(|v| v.status == Status::Available);
    let unchecked = has_unchecked
        .then_some("Available means that it has a location. To check the value too, add `--run`.");
    for (index, note) in report
        .notes
        .iter()
        .map(String::as_str)
        .chain(unchecked)
        .enumerate()
    {
        writeln!(
            out,
            "{}{HEADING}note{HEADING:#}: {}",
            if index == 0 { "\n" } else { "" },
            Printable(note)
        )?;
    }
    out.flush()
}

fn print_copy(
    out: &mut impl Write,
    variables: &[VariableReport],
    question: &Question,
) -> io::Result<()> {
    write!(out, "\nIn {}", Printable(variables[0].function))?;
    for call in variables[0].inlined_at {
        write!(
            out,
            ", inlined into {} at line {}",
            Printable(&call.function),
            call.line
        )?;
    }
    if let Some(clone) = &variables[0].clone {
        write!(out, " (its `{}` clone)", Printable(clone))?;
    }
    writeln!(out, ":")?;
    let (faulty, fine): (Vec<_>, Vec<_>) =
        variables.iter().partition(|v| v.status <= Status::Missing);
    for variable in fine {
        print_status(out, variable)?;
    }
    for variable in faulty {
        if variables.len() > 1 {
            writeln!(out)?;
        }
        print_status(out, variable)?;
        print_cause(out, &variable.cause, question)?;
    }
    Ok(())
}

fn print_status(out: &mut impl Write, variable: &VariableReport) -> io::Result<()> {
    let (style, word) = match variable.status {
        Status::Wrong => (ERROR, "wrong"),
        Status::Missing => (WARNING, "missing"),
        Status::Unassigned => (HEADING, "unassigned"),
        Status::Available => (FINE, "available"),
    };
    let mut details = String::new();
    if let Some(shown) = &variable.shown {
        let hit = variable
            .hit
            .filter(|&hit| hit > 1)
            .map(|hit| format!("at hit {hit} "))
            .unwrap_or_default();
        let part = variable
            .part
            .as_ref()
            .map(|part| format!("`{part}` as "))
            .unwrap_or_default();
        details = format!(": {hit}a debugger shows {part}{shown}");
    } else if variable.status == Status::Unassigned {
        details = ": the source has not given it a value yet".to_owned();
    } else if let Some(location) = &variable.location {
        details = format!(": {location}");
    }
    details.extend(
        variable
            .expected
            .as_ref()
            .map(|expected| format!("; the true value is {expected}")),
    );
    writeln!(
        out,
        "`{}` is {style}{word}{style:#}{}",
        Printable(variable.name),
        Printable(&details)
    )
}

fn print_cause(out: &mut impl Write, cause: &CauseReport, question: &Question) -> io::Result<()> {
    let stage = match cause.stage {
        Some(Stage::Optimizer) => " (optimiser)",
        Some(Stage::BackEndIr | Stage::Machine) => " (back end)",
        _ => "",
    };
    let pass = cause.pass.as_ref().map(|pass| format!("{pass}{stage}"));
    let pass = pass.or_else(|| Some(format!("not known: {}", cause.reason.as_ref()?)));
    let folder = question
        .reproducer
        .as_deref()
        .unwrap_or("".as_ref())
        .display();
    let reproducer = cause
        .reproducer
        .as_ref()
        .map(|command| format!("in {folder}: {command}"));
    let rows = [
        ("pass", pass.as_slice()),
        ("what", cause.explanation.as_slice()),
        ("before", cause.before),
        ("after", cause.after),
        ("try", &cause.advice),
        ("report", reproducer.as_slice()),
    ];
    for (label, lines) in rows {
        for (index, line) in lines.iter().enumerate() {
            writeln!(
                out,
                "  {HEADING}{:7}{HEADING:#} {}",
                if index == 0 { label } else { "" },
                Printable(line)
            )?;
        }
    }
    Ok(())
}
