//! The page of `losses`: the passes ranked, each opening onto the variables that it lost.

use std::collections::BTreeMap;

use dbgkeep_blame::losses::{LostVariable, Ranking, Row};
use dbgkeep_lint::count;
use maud::{Markup, html};

use super::{breakable, code_line, page, share, thousands};
use crate::cli::output::Printable;
use crate::cli::question::question;
use crate::cli::source::short_path;

/// For each pass. The rest is summed up.
const MAX_VARIABLES: usize = 2000;

pub fn render(ranking: &Ranking) -> Markup {
    let rows = ranking.passes.iter().filter(|row| row.total.bytes > 0);
    let lost_bytes = (rows.clone().map(|row| row.total.bytes)).fold(0, u64::saturating_add);
    let mut by_pass: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for variable in &ranking.variables {
        by_pass.entry(&variable.pass).or_default().push(variable);
    }
    let body = html! {
        p.lead {
            "In " (count(ranking.files, "file")) ", variables have a value but no location for "
            (thousands(lost_bytes)) " bytes of their scopes. For "
            (thousands(ranking.unassigned.bytes)) " more they have no value yet, which is no loss."
        }
        @if lost_bytes > 0 {
            div.ranking {
                div.row.head { span { "Pass" } span { "Variables" } span { "Bytes lost" } span { "Share" } }
                @for row in rows { (pass(row, &by_pass.remove(&row.pass).unwrap_or_default(), lost_bytes)) }
            }
            ul.notes {
                li { "The total is exact. The shares are estimates, from up to four places in each copy of a variable." }
                li { "A pass's count of variables includes each inlined copy. Its list adds the copies up." }
                li { code { "livedebugvalues" } " means that the debug records were intact, but the value was no longer kept anywhere." }
            }
        }
    };
    page("losses", "Which passes lose the most", body)
}

fn pass(row: &Row, variables: &[&LostVariable], lost_bytes: u64) -> Markup {
    let (listed, rest) = variables.split_at(variables.len().min(MAX_VARIABLES));
    html! {
        details {
            summary.row {
                @if let Some(pass) = &row.pass { code { (Printable(pass)) } } @else { span { "Not attributed" } }
                span { (thousands(row.total.variables)) }
                span { (thousands(row.total.bytes)) }
                (share(100.0 * row.total.bytes as f64 / lost_bytes as f64))
            }
            div.inside {
                @if !row.examples.is_empty() {
                    p { "To see it happen, ask one of these, with your compile command or " code { "-p" } ":" }
                    pre.panel.wrapped { @for example in &row.examples { "dbgkeep why " (question(example)) "\n" } }
                }
                table.list {
                    tr { th { "Variable" } th { "Function" } th { "Lost at" } th.figure { "Bytes" } }
                    @for variable in listed {
                        tr {
                            td { (code_line(&variable.name)) }
                            td { (breakable(&variable.function)) }
                            td { (breakable(short_path(&variable.file))) ":" (variable.line) }
                            td.figure { (thousands(variable.bytes)) }
                        }
                    }
                }
                @if !rest.is_empty() {
                    p { "And " (thousands(rest.len() as u64)) " more, of at most " (thousands(rest[0].bytes)) " bytes each." }
                }
            }
        }
    }
}
