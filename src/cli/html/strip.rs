//! The strip of the passes that the search examined, with a variable's status after each.

use std::ops::Range;

use dbgkeep_blame::Stage;
use maud::{Markup, html};

use super::room_for;
use crate::cli::output::Printable;
use crate::cli::why::report::{CauseReport, Status, StepReport};

/// As many as fit across the page. The middle of long runs of like steps is folded to get there.
const MAX_CELLS: usize = 36;

/// One step, or the folded middle of a run.
struct Cell<'a> {
    step: &'a StepReport<'a>,
    label: String,
    is_guilty: bool,
    is_fold: bool,
}

pub fn strip(cause: &CauseReport) -> Markup {
    let steps = &cause.history;
    let guilty = guilty_step(cause);
    let cell = |range: Range<usize>| Cell {
        step: &steps[range.start],
        label: match range.len() {
            1 => Printable(steps[range.start].pass).to_string(),
            count => format!("{count} more"),
        },
        is_guilty: guilty == Some(range.start),
        is_fold: range.len() > 1,
    };
    let runs = steps.chunk_by(|a, b| (a.stage, a.status) == (b.stage, b.status));
    let lengths: Vec<usize> = runs.map(<[_]>::len).collect();
    let cells: Vec<Cell> = folded(&lengths).into_iter().map(cell).collect();
    let mut statuses: Vec<_> = steps.iter().map(|step| step.status).collect();
    statuses.sort_by_key(|&status| std::cmp::Reverse(status));
    statuses.dedup();
    html! {
        div.strip style={ (room_for(cells.iter().map(|cell| &*cell.label))) ";--cells:" (cells.len()) } {
            @for stage in cells.chunk_by(|a, b| stage_name(a.step.stage) == stage_name(b.step.stage)) {
                div {
                    ol {
                        @for cell in stage {
                            li.guilty[cell.is_guilty].fold[cell.is_fold] {
                                span.slanted { (cell.label) }
                                (mark(cell.step.status))
                            }
                        }
                    }
                    p { (stage_name(stage[0].step.stage)) }
                }
            }
        }
        p.legend {
            @for status in statuses { (badge(status)) }
            @if steps.iter().any(|step| step.status == Some(Status::Wrong)) {
                span { "Here “available” means only that no wrong value was seen." }
            }
            span { "Other passes may have run between these." }
        }
        @if cells.len() < steps.len() {
            details.steps {
                summary { "All " (steps.len()) " that were examined" }
                ol {
                    @for (index, step) in steps.iter().enumerate() {
                        li.guilty[guilty == Some(index)] { (mark(step.status)) " " (Printable(step.pass)) }
                    }
                }
            }
        }
    }
}

/// A pass can run many times; the run to blame is its first after the last good snapshot.
fn guilty_step(cause: &CauseReport) -> Option<usize> {
    let is_good = |step: &StepReport| step.status == Some(Status::Available);
    let first_bad = (cause.history.iter().rposition(is_good)).map_or(0, |good| good + 1);
    let is_named = |step: &StepReport| cause.pass.as_deref() == Some(step.pass);
    Some(first_bad + cause.history[first_bad..].iter().position(is_named)?)
}

/// The steps that each cell stands for, in runs of these lengths. The ends of a run are never folded.
fn folded(lengths: &[usize]) -> Vec<Range<usize>> {
    let fits = |kept: &usize| {
        let cells = lengths.iter().map(|&length| length.min(2 * kept + 1));
        cells.sum::<usize>() <= MAX_CELLS
    };
    let kept = (1..=MAX_CELLS).rev().find(fits).unwrap_or(1);
    let (mut cells, mut start) = (Vec::new(), 0);
    for &length in lengths {
        let (middle, end) = (start + kept, start + length);
        while start < end {
            let is_fold = start == middle && length > 2 * kept;
            let next = if is_fold { end - kept } else { start + 1 };
            cells.push(start..next);
            start = next;
        }
    }
    cells
}

fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::FrontEnd | Stage::Optimizer | Stage::BackEndIr => "IR",
        Stage::Machine => "machine code",
    }
}

pub fn status_word(status: Option<Status>) -> &'static str {
    match status {
        Some(Status::Available) => "available",
        Some(Status::Missing) => "missing",
        Some(Status::Wrong) => "wrong",
        Some(Status::Unassigned) => "unassigned",
        None => "unexamined",
    }
}

/// The style sheet gives each status a sign as well as a colour.
fn mark(status: Option<Status>) -> Markup {
    let word = status_word(status);
    html! { span class={ "mark " (word) } role="img" aria-label=(word) {} }
}

pub fn badge(status: Option<Status>) -> Markup {
    let word = status_word(status);
    html! { span.badge { span class={ "mark " (word) } aria-hidden="true" {} (word) } }
}

#[cfg(test)]
mod tests {
    use super::{MAX_CELLS, folded};

    #[test]
    fn a_fold_hides_no_change_of_status() {
        assert_eq!(folded(&[2, 1]), [0..1, 1..2, 2..3]);
        let cells = folded(&[500, 1, 90]);
        assert!(cells.len() <= MAX_CELLS);
        assert!(cells.iter().cloned().flatten().eq(0..591));
        for step in [0, 499, 500, 501, 590] {
            assert!(cells.contains(&(step..step + 1)), "{cells:?}");
        }
    }
}
