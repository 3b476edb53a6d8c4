//! The page of `coverage`: files, which open onto functions, which open onto their source.

use std::cmp::Reverse;
use std::path::Path;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_dwarf::coverage::{self, Bytes, Coverage, FunctionCoverage, LineCoverage, Regression};
use dbgkeep_lint::count;
use maud::{Markup, html};
use rayon::prelude::*;

use super::{breakable, code_line, lanes, page, share, thousands};
use crate::cli::output::Printable;
use crate::cli::source::{Source, short_path};

/// Only this many functions, those with the most unreadable bytes, are on the page.
const MAX_FUNCTIONS: usize = 3000;
const MAX_REGRESSIONS: usize = 2000;

/// What the gates found.
pub struct Gates<'a> {
    pub missed_threshold: Option<f64>,
    pub regressions: Option<&'a [Regression]>,
}

type Listed<'a> = (&'a FunctionCoverage, Vec<LineCoverage>);

pub fn render(binary: &Path, info: &DebugInfo, measured: &Coverage, gates: &Gates) -> Markup {
    let mut worst: Vec<&FunctionCoverage> = measured.functions.iter().collect();
    worst.sort_by_cached_key(|function| Reverse(function.bytes().unreadable_bytes()));
    let worst: Vec<_> = worst.into_iter().take(MAX_FUNCTIONS).cloned().collect();
    let (lines, failure) = match coverage::function_lines(info, &worst) {
        Ok(lines) => (lines, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    let mut listed: Vec<Listed> = worst.iter().zip(lines).collect();
    listed.sort_by_key(|(function, _)| &function.file);

    let mut files: Vec<_> = (measured.functions.chunk_by(|a, b| a.file == b.file))
        .map(|all| (all, all.iter().map(FunctionCoverage::bytes).sum::<Bytes>()))
        .collect();
    files.sort_by_key(|(_, bytes)| Reverse(bytes.unreadable_bytes()));
    let show = |&(all, bytes): &(&[FunctionCoverage], Bytes)| {
        let start = listed.partition_point(|(function, _)| function.file < all[0].file);
        let end = listed.partition_point(|(function, _)| function.file <= all[0].file);
        file(all, bytes, &listed[start..end], measured.functions.len())
    };
    let files: Vec<Markup> = files.par_iter().map(show).collect();

    let body = html! {
        (totals(measured, gates))
        @if let Some(regressions) = gates.regressions { (worse(regressions)) }
        h2 { "Files and functions" }
        p.quiet { "The most unreadable bytes come first. A function opens onto its source, with a lane for each variable." }
        @if let Some(error) = failure { p.absent { "No function is shown: " (error) "." } }
        (lanes::legend())
        div.ranking {
            div.row.head { span { "Name" } span { "Scope bytes" } span { "Unreadable" } span { "Readable" } }
            @for file in files { (file) }
        }
    };
    let title = format!("Coverage of `{}`", short_path(&binary.to_string_lossy()));
    page("coverage", &title, body)
}

fn totals(measured: &Coverage, gates: &Gates) -> Markup {
    let (totals, per_frame) = (measured.kept(), measured.per_frame());
    let discarded = measured.discarded.all().scope_bytes;
    let rows = [
        ("All variables", totals.all()),
        ("Parameters", totals.parameters),
        ("Locals", totals.locals),
    ];
    let missed = html! {
        @if let Some(threshold) = gates.missed_threshold { " " strong { "That is under the threshold of " (threshold) "%." } }
    };
    html! {
        p.lead {
            @if let Some(anywhere) = per_frame.anywhere {
                "A frame shows " (format!("{anywhere:.2}")) " variables on average"
                @if let Some(in_calls) = per_frame.at_return_addresses { ", and a calling frame " (format!("{in_calls:.2}")) }
                ". "
            }
            "A debugger can read a variable in " (format!("{:.1}%", totals.all().readable_percent()))
            " of the machine code where it is in scope."
            @if discarded == 0 { (missed) }
        }
        dl.totals {
            @for (label, bytes) in rows.into_iter().filter(|(_, bytes)| bytes.scope_bytes > 0) {
                div.panel {
                    dt { (label) }
                    dd { strong { (format!("{:.1}%", bytes.readable_percent())) } " readable" }
                    dd.quiet { (format!("{:.1}%", bytes.covered_percent())) " of " (thousands(bytes.scope_bytes)) " bytes have a location" }
                }
            }
        }
        @if discarded > 0 {
            p.quiet {
                "Functions that the linker removed have " (thousands(discarded)) " more scope bytes. "
                "The command's totals count them unless there is a filter, and come to "
                (format!("{:.1}%", measured.totals().all().readable_percent())) "." (missed)
            }
        }
    }
}

fn worse(regressions: &[Regression]) -> Markup {
    html! {
        h2 { "Against the baseline" }
        @if regressions.is_empty() {
            p { "No variable is less readable." }
        } @else {
            details open {
                summary { "Less readable: " (count(regressions.len(), "variable")) }
                table.list {
                    tr { th { "Variable" } th { "Function" } th { "Declared at" } th.figure { "Before" } th.figure { "Now" } }
                    @for change in regressions.iter().take(MAX_REGRESSIONS) {
                        tr {
                            td { (code_line(&change.variable)) }
                            td { (breakable(&change.function)) }
                            td { (breakable(short_path(&change.file))) ":" (change.line) }
                            @for bytes in [change.before, change.after] {
                                td.figure { (format!("{:.1}%", bytes.readable_percent())) }
                            }
                        }
                    }
                }
                @if regressions.len() > MAX_REGRESSIONS { p { "The option " code { "--top 0" } " prints the rest." } }
            }
        }
    }
}

/// A file or a function that has no rival starts open.
fn file(all: &[FunctionCoverage], bytes: Bytes, listed: &[Listed], in_binary: usize) -> Markup {
    let path = &all[0].file;
    let source = listed.first().and_then(|_| Source::read(Path::new(path)));
    let function = |(function, lines): &Listed| {
        let name = html! { (code_line(&function.name)) " " small { "line " (function.line) } };
        html! {
            details open[in_binary == 1] {
                (summary(name, function.bytes()))
                (lanes::listing(function, lines, source.as_ref()))
            }
        }
    };
    let functions: Vec<Markup> = listed.par_iter().map(function).collect();
    let name = Some(short_path(path)).filter(|name| !name.is_empty());
    html! {
        details open[all.len() == in_binary] {
            (summary(html! { (Printable(name.unwrap_or("(no file)"))) }, bytes))
            div.functions {
                @if source.is_none() && !listed.is_empty() {
                    p.absent { "The source was not found where the debug info says, so only line numbers are shown." }
                }
                @for function in functions { (function) }
                @if listed.len() < all.len() {
                    p.absent {
                        "Left out to keep the page small: " (count(all.len() - listed.len(), "function"))
                        " with fewer unreadable bytes. To see them, narrow the report with " code { "--include" } "."
                    }
                }
            }
        }
    }
}

fn summary(name: Markup, bytes: Bytes) -> Markup {
    html! {
        summary.row {
            code { (name) }
            span { (thousands(bytes.scope_bytes)) }
            span { (thousands(bytes.unreadable_bytes())) }
            (share(bytes.readable_percent()))
        }
    }
}
