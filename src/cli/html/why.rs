//! The page of `why`: the source, and for each fault its passes and the guilty one's work.

use dbgkeep_blame::Stage;
use maud::{Markup, html};

use super::strip::{badge, status_word, strip};
use super::{code_line, comparison, page, prose};
use crate::cli::output::{Printable, command_line};
use crate::cli::source::{Source, short_path};
use crate::cli::why::report::{CauseReport, LineStatus, Report, Status, VariableReport};

const LINES_BEFORE: u32 = 5;
const LINES_AFTER: u32 = 3;
/// The excerpt reaches back this far for a line that the answer names.
const MAX_LINES_BEFORE: u32 = 40;

pub fn render(report: &Report) -> Markup {
    let line = &report.line;
    let place = format!("{}:{}", short_path(&line.file), line.number);
    let only = match &report.variables[..] {
        [only] if line.status == LineStatus::Present => Some(only),
        _ => None,
    };
    let title = match (only, line.status) {
        (Some(only), _) => {
            let status = status_word(Some(only.status));
            format!("`{}` is {status} at {place}", only.name)
        }
        (None, LineStatus::Present) => format!("The variables at {place}"),
        (None, LineStatus::Lost) => format!("The line {place} is lost"),
        (None, LineStatus::NoCode) => format!("The line {place} has no code"),
    };
    let is_unchecked =
        |variable: &VariableReport| !report.has_run && variable.status == Status::Available;
    let body = html! {
        (verdict(only.map_or(&line.cause, |only| &only.cause)))
        div.beside {
            (excerpt(report))
            @if let Some(only) = only { (facts(only)) } @else { (overview(report)) }
        }
        @if let Some(only) = only {
            (blame(&only.cause))
        } @else {
            (blame(&line.cause))
            @for (index, variable) in report.variables.iter().enumerate() {
                @if is_fault(variable) { (fault(index, variable)) }
            }
        }
        @if let Some(origin) = report.origin {
            h2 { "The compile" }
            pre.panel.wrapped { (command_line(origin.command.iter().map(String::as_str))) }
        }
        ul.notes {
            @if let Some(origin) = report.origin { li { (Printable(&origin.compiler)) } }
            @for note in &report.notes { li { (prose(note)) } }
            @if report.variables.iter().any(is_unchecked) {
                li { "The program was not run, so “available” means only that there is a location." }
            }
        }
    };
    page("why", &title, body)
}

fn is_fault(variable: &VariableReport) -> bool {
    variable.status <= Status::Missing
}

fn verdict(cause: &CauseReport) -> Markup {
    html! {
        @if let Some(explanation) = &cause.explanation { p.lead { (prose(explanation)) } }
        @if let (None, Some(reason)) = (&cause.pass, &cause.reason) {
            p.lead { "No pass is named: " (prose(reason)) "." }
        }
    }
}

fn excerpt(report: &Report) -> Markup {
    let asked = report.line.number;
    let Some(source) = Source::read(report.source) else {
        return html! { p.panel.absent { "The source file was not found." } };
    };
    let mut remarks = vec![(asked, "asked about")];
    if let [only] = &report.variables[..] {
        remarks.extend(only.last_readable_line.map(|line| (line, "last readable")));
    }
    remarks.retain(|&(line, _)| line.abs_diff(asked) <= MAX_LINES_BEFORE);
    let first =
        (remarks.iter().map(|remark| remark.0)).fold(asked.saturating_sub(LINES_BEFORE), u32::min);
    let lines: Vec<_> = (first..=asked.saturating_add(LINES_AFTER))
        .filter_map(|number| Some((number, source.line(number)?)))
        .collect();
    let indent = shared_indent(lines.iter().map(|line| line.1));
    html! {
        div.panel.source role="group" aria-label="Source" {
            @for (number, text) in lines {
                div.asked[number == asked] {
                    span.number { (number) }
                    code { (code_line(text.get(indent..).unwrap_or_default())) }
                    @if let Some((_, remark)) = remarks.iter().find(|remark| remark.0 == number) {
                        span.remark { "← " (remark) }
                    }
                }
            }
        }
    }
}

/// In bytes. Deeply nested code would otherwise wrap in the narrow panel.
fn shared_indent<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    let indents = (lines.filter(|line| !line.is_empty()))
        .map(|line| line.len() - line.trim_ascii_start().len());
    indents.min().unwrap_or(0)
}

/// The function, and the calls that brought this copy of it.
fn copy_name(variable: &VariableReport) -> Markup {
    html! {
        code { (Printable(variable.function)) }
        @for call in variable.inlined_at {
            ", inlined into " code { (Printable(&call.function)) } " at line " (call.line)
        }
    }
}

fn facts(variable: &VariableReport) -> Markup {
    let hit = variable.hit.map(|hit| hit.to_string());
    let rows = [
        ("Part", variable.part),
        ("A debugger shows", &variable.shown),
        ("The true value", &variable.expected),
        ("At hit", &hit),
        ("Location", variable.location),
        ("Pass", &variable.cause.pass),
    ];
    html! {
        dl.facts {
            dt { "Status" } dd { (badge(Some(variable.status))) }
            @for (label, value) in rows {
                @if let Some(value) = value { dt { (label) } dd { code { (Printable(value)) } } }
            }
            @if let Some(in_call) = &variable.during_call {
                dt { "During the line's call" } dd { (badge(Some(in_call.status))) (verdict(&in_call.cause)) }
            }
            dt { "Function" } dd { (copy_name(variable)) }
        }
    }
}

/// Every variable, by copy of the line. A faulty one links to its section.
fn overview(report: &Report) -> Markup {
    let numbered: Vec<_> = report.variables.iter().enumerate().collect();
    let copies = numbered
        .chunk_by(|(_, a), (_, b)| a.function == b.function && a.inlined_at == b.inlined_at);
    html! {
        @if !numbered.is_empty() {
            table.overview {
                @for copy in copies {
                    tr { th colspan="3" { "In " (copy_name(copy[0].1)) } }
                    @for (index, variable) in copy {
                        @let name = html! { code { (Printable(variable.name)) } };
                        @let detail = [&variable.cause.pass, &variable.shown, variable.location];
                        tr {
                            td { @if is_fault(variable) { a href={ "#fault-" (index) } { (name) } } @else { (name) } }
                            td { (badge(Some(variable.status))) }
                            td { @if let Some(detail) = detail.into_iter().flatten().next() { code { (code_line(detail)) } } }
                        }
                    }
                }
            }
        }
    }
}

fn fault(index: usize, variable: &VariableReport) -> Markup {
    html! {
        section.fault id={ "fault-" (index) } {
            h2 { code { (Printable(variable.name)) } " is " (status_word(Some(variable.status))) }
            (verdict(&variable.cause))
            (facts(variable))
            (blame_under(&variable.cause, |text| html! { h3 { (text) } }))
        }
    }
}

fn blame(cause: &CauseReport) -> Markup {
    blame_under(cause, |text| html! { h2 { (text) } })
}

fn blame_under(cause: &CauseReport, heading: fn(&str) -> Markup) -> Markup {
    html! {
        @if !cause.history.is_empty() {
            (heading("After each examined pass"))
            (strip(cause))
        }
        @if cause.stage == Some(Stage::FrontEnd) && !cause.after.is_empty() {
            (heading("What the front end gave"))
            pre.panel.wrapped { @for line in cause.after { (code_line(line)) "\n" } }
        } @else if !cause.before.is_empty() || !cause.after.is_empty() {
            (heading("What the pass did"))
            (comparison::render(cause))
        }
        @if !cause.advice.is_empty() || cause.reproducer.is_some() {
            (heading("What to try"))
            ul {
                @for advice in &cause.advice { li { (prose(advice)) } }
                @if let Some(command) = &cause.reproducer {
                    li { "In the reproducer's folder, run " code { (Printable(command)) } }
                }
            }
        }
    }
}
