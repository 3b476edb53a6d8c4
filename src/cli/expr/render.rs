//! The explanation as text for a terminal.

use std::io::{self, Write};

use super::explanation::{Explanation, Kind, Reading};
use crate::cli::output::{ERROR, HEADING, WARNING};

pub fn write(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    writeln!(out, "{HEADING}{}{HEADING:#}\n", explanation.expression)?;
    write_steps(out, explanation)?;
    if let Some(fault) = &explanation.error {
        let step = fault.step + 1;
        return writeln!(
            out,
            "{ERROR}invalid{ERROR:#} at step {step}: {}",
            fault.message
        );
    }
    let split = match &explanation.cannot_split {
        None => "can be split".into(),
        Some(reason) => format!("cannot be split: {reason}"),
    };
    let subject = if explanation.fragment.is_some() {
        "the fragment"
    } else {
        "the variable"
    };
    let rows = [
        ("verifier", "valid".into()),
        (
            "in a #dbg_declare",
            sentence(explanation.in_declare.as_ref(), subject),
        ),
        (
            "in a #dbg_value",
            sentence(explanation.in_value.as_ref(), subject),
        ),
        ("into fragments", split),
    ];
    for (label, text) in rows {
        writeln!(out, "{HEADING}{label:<17}{HEADING:#}  {text}")?;
    }
    for note in &explanation.notes {
        writeln!(out, "\n{WARNING}note{WARNING:#}: {note}")?;
    }
    Ok(())
}

fn write_steps(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    let steps = &explanation.steps;
    if steps.is_empty() {
        return Ok(());
    }
    let heading = ["operator", "effect", "stack afterwards"];
    let operator_width = steps
        .iter()
        .map(|step| step.operator.len())
        .fold(heading[0].len(), usize::max);
    let effect_width = steps
        .iter()
        .map(|step| step.effect.len())
        .fold(heading[1].len(), usize::max);
    let row = |number: &str, [operator, effect, stack]: [&str; 3]| {
        let row =
            format!("{number:>4}  {operator:operator_width$}  {effect:effect_width$}  {stack}");
        row.trim_end().to_owned()
    };
    writeln!(out, "{HEADING}{}{HEADING:#}", row("step", heading))?;
    for (number, step) in (1u64..).zip(steps) {
        let cells = [&step.operator, &step.effect, &step.stack.join("; ")];
        writeln!(
            out,
            "{}",
            row(&number.to_string(), cells.map(String::as_str))
        )?;
    }
    writeln!(out)
}

fn sentence(reading: Option<&Reading>, subject: &str) -> String {
    let Some(Reading { kind, result }) = reading else {
        return "no result".into();
    };
    match kind {
        Kind::Address => format!("an address: {subject} is in memory at {result}"),
        Kind::Value => format!("a value: {subject} is {result}"),
        Kind::ImplicitPointer => format!("a pointer that no longer exists, to {result}"),
    }
}
