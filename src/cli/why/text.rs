//! An report, for reading in a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use dbgkeep_blame::Stage;
use dbgkeep_blame::why::{LineOrigin, Position, Question};

use super::names::{readable_names, shortened};
use super::report::{CauseReport, LineStatus, Report, Status, VariableReport};
use crate::cli::output::{self, ERROR, HEADING, Printable, WARNING};
use crate::cli::source::short_path;

/// Of a longer chain of inlined calls, only the ends are printed.
const MAX_CALLS: usize = 3;
const FINE: Style = AnsiColor::Green.on_default().bold();

pub fn print(report: &Report, question: &Question) -> io::Result<()> {
    let mut out = output::stdout();
    let line = &report.line;
    let source = Printable(line.text.unwrap_or_default());
    if let Some(number) = report.frame {
        write!(out, "#{number}  ")?;
    }
    writeln!(
        out,
        "{HEADING}{}:{}{HEADING:#}  {source}",
        Printable(if matches!(question.position, Position::Line(_)) {
            &line.file
        } else {
            short_path(&line.file)
        }),
        line.number
    )?;
    match line.status {
        LineStatus::Present => {}
        LineStatus::Lost if line.origins.len() > 1 => print_origins(&mut out, line.origins)?,
        LineStatus::Lost => writeln!(out, "\nThe line is {WARNING}lost{WARNING:#}.")?,
        LineStatus::NoCode => writeln!(out, "\nThe line has {HEADING}no code{HEADING:#}.")?,
    }
    print_cause(&mut out, &line.cause, question)?;
    let copies = report.variables.chunk_by(|a, b| {
        (&a.function, &a.clone, &a.inlined_at) == (&b.function, &b.clone, &b.inlined_at)
    });
    // Copies with the same verdicts are told once.
    let mut groups: Vec<(&[VariableReport], usize)> = Vec::new();
    for copy in copies {
        match groups
            .iter_mut()
            .find(|(first, _)| first.iter().map(verdict).eq(copy.iter().map(verdict)))
        {
            Some((_, others)) => *others += 1,
            None => groups.push((copy, 0)),
        }
    }
    for (variables, others) in groups {
        print_heading(&mut out, &variables[0], others, report)?;
        print_copy(&mut out, variables, question)?;
    }
    if report.variables.is_empty() && line.status == LineStatus::Present {
        writeln!(out, "\nThe line is present, and no variable is in scope.")?;
    }
    let has_unchecked = !report.has_run
        && matches!(question.position, Position::Line(_))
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

fn print_origins(out: &mut impl Write, origins: &[LineOrigin]) -> io::Result<()> {
    writeln!(
        out,
        "\nThe code is {WARNING}merged{WARNING:#}. It stands for:"
    )?;
    for origin in origins {
        let mark = if origin.ran == Some(true) {
            ", which is the one that ran"
        } else {
            ""
        };
        let (file, function) = (
            Printable(short_path(&origin.file)),
            shortened(&origin.function),
        );
        writeln!(
            out,
            "  {file}:{} in {}{mark}",
            origin.line,
            Printable(&function)
        )?;
    }
    Ok(())
}

fn verdict<'v>(variable: &'v VariableReport) -> impl PartialEq + use<'v> {
    let place = (variable.file, variable.line, variable.clone);
    let in_call = variable.during_call.as_ref().map(|it| it.status);
    (
        place,
        variable.name,
        variable.status,
        in_call,
        variable.cause.pass.as_deref(),
        variable.shown.as_deref(),
    )
}

fn print_heading(
    out: &mut impl Write,
    variable: &VariableReport,
    other_copies: usize,
    report: &Report,
) -> io::Result<()> {
    let place = |file: &str, line| match report.source == std::path::Path::new(file) {
        true => format!("line {line}"),
        false => format!("{}:{line}", short_path(file)),
    };
    let mut heading = format!("In {}", shortened(variable.function));
    if (report.source, report.line.number) != (variable.file.as_ref(), variable.line) {
        heading += &format!(" at {}", place(variable.file, variable.line));
    }
    let calls = variable.inlined_at;
    for (index, call) in calls.iter().enumerate() {
        if index == 0 || index + 1 == calls.len() || calls.len() <= MAX_CALLS {
            heading += &format!(
                ", inlined into {} at {}",
                shortened(&call.function),
                place(&call.file, call.line)
            );
        } else if index == 1 {
            heading += &format!(", through {} more", calls.len() - 2);
        }
    }
    heading.extend(
        variable
            .clone
            .map(|clone| format!(" (its `{clone}` clone)")),
    );
    heading.extend(
        (other_copies > 0).then(|| format!(", and alike in {other_copies} more of its copies")),
    );
    writeln!(out, "\n{}:", Printable(&heading))
}

fn print_copy(
    out: &mut impl Write,
    variables: &[VariableReport],
    question: &Question,
) -> io::Result<()> {
    let (faulty, fine): (Vec<_>, Vec<_>) =
        variables.iter().partition(|v| v.status <= Status::Missing);
    for variable in fine.into_iter().chain(faulty) {
        if variables.len() > 1 && variable.status <= Status::Missing {
            writeln!(out)?;
        }
        print_status(out, variable)?;
        print_cause(out, &variable.cause, question)?;
        if let Some(in_call) = &variable.during_call {
            write!(out, "  in a backtrace through the line's call, ")?;
            print_status(out, in_call)?;
            print_cause(out, &in_call.cause, question)?;
        }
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
    } else if variable.is_out_of_scope {
        details = ": its block has not begun here, or has ended".to_owned();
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
    let [before, after] = [cause.before, cause.after]
        .map(|lines| Vec::from_iter(lines.iter().map(|it| readable_names(it))));
    let rows = [
        ("what", cause.explanation.as_slice()),
        ("try", &cause.advice),
        ("pass", pass.as_slice()),
        ("before", &before),
        ("after", &after),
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
