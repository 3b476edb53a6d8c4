//! A function before the guilty pass and after it, side by side.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use dbgkeep_blame::{Blame, Stage};
use dbgkeep_lint::count;
use maud::{Markup, html};
use similar::Algorithm;

use super::code_line;
use crate::cli::output::Printable;
use crate::cli::why::report::CauseReport;

/// The rows that are open on each side of one that the verdict rests on.
const CONTEXT_ROWS: usize = 2;
/// If the pass changed no more rows than this, all of them are open too.
const FEW_CHANGES: usize = 16;
/// Fewer rows than this take no more room than their fold.
const MIN_FOLDED_ROWS: usize = 3;
/// A longer stretch is left out, so that a huge function does not make a huge page.
const MAX_FOLDED_ROWS: usize = 500;
/// After this long the rows are still right, but more of them count as changed.
const PATIENCE: Duration = Duration::from_secs(2);

struct Row<'a> {
    sides: [Option<&'a str>; 2],
    is_changed: bool,
}

pub fn render(cause: &CauseReport) -> Markup {
    let evidence = [cause.before, cause.after];
    let listings = cause.blame.and_then(Blame::listings);
    let rows = match &listings {
        Some([before, after]) => aligned(before, after, cause.stage != Some(Stage::Machine)),
        None => zipped(cause.before, cause.after, false).collect(),
    };
    let is_evidence = |row: &Row, side: usize| {
        row.sides[side].is_some_and(|line| evidence[side].iter().any(|ours| ours == line))
    };
    let has_few_changes = rows.iter().filter(|row| row.is_changed).count() <= FEW_CHANGES;
    let mut is_open = vec![false; rows.len()];
    for (index, row) in rows.iter().enumerate() {
        if is_evidence(row, 0) || is_evidence(row, 1) || row.is_changed && has_few_changes {
            let end = rows.len().min(index + CONTEXT_ROWS + 1);
            is_open[index.saturating_sub(CONTEXT_ROWS)..end].fill(true);
        }
    }
    let rows: Vec<_> = rows.into_iter().zip(is_open).collect();
    let show = |rows: &[(Row, bool)]| {
        html! {
            @for (row, _) in rows {
                div.pair { @for side in 0..2 { (half(row, side, listings.is_some() && is_evidence(row, side))) } }
            }
        }
    };
    let pass = Printable(cause.pass.as_deref().unwrap_or("the pass"));
    html! {
        div.panel.comparison {
            div.pair.head { div { "Before " (pass) } div { "After " (pass) } }
            @for stretch in rows.chunk_by(|a, b| a.1 == b.1) {
                @let changed = stretch.iter().filter(|(row, _)| row.is_changed).count();
                @let label = format!("{}, {changed} changed", count(stretch.len(), "more line"));
                @if stretch[0].1 || stretch.len() < MIN_FOLDED_ROWS {
                    (show(stretch))
                } @else if stretch.len() <= MAX_FOLDED_ROWS {
                    details { summary { (label) } (show(stretch)) }
                } @else {
                    p { (label) ", left out" }
                }
            }
        }
        p.legend {
            @if listings.is_some() {
                span { "The verdict rests on the lines in " strong { "bold" } "." }
                span { "− removed" } span { "+ added" }
            } @else {
                span { "Only the lines that the verdict rests on are shown." }
            }
        }
    }
}

fn half(row: &Row, side: usize, is_evidence: bool) -> Markup {
    let Some(line) = row.sides[side].map(code_line) else {
        return html! { div {} };
    };
    let (code, comment) = line.split_at(line.rfind("  ; line ").unwrap_or(line.len()));
    let text = html! {
        @if !code.ends_with(':') { "  " }
        @if is_evidence { strong { (code) } } @else { (code) }
        @if !comment.is_empty() { "  " small { (comment.trim_start()) } }
    };
    html! {
        @if !row.is_changed { div { (text) } }
        @else if side == 0 { del { (text) } }
        @else { ins { (text) } }
    }
}

fn zipped<'a>(
    before: &'a [String],
    after: &'a [String],
    is_changed: bool,
) -> impl Iterator<Item = Row<'a>> {
    (0..before.len().max(after.len())).map(move |index| Row {
        sides: [before, after].map(|lines| lines.get(index).map(String::as_str)),
        is_changed,
    })
}

/// IR is numbered afresh in each snapshot, which is no change. Virtual registers keep their numbers.
fn aligned<'a>(before: &'a [String], after: &'a [String], is_ir: bool) -> Vec<Row<'a>> {
    let keys = |lines: &[String]| -> Vec<String> {
        let key = |line: &String| {
            if is_ir {
                unnumbered(line).0
            } else {
                line.clone()
            }
        };
        lines.iter().map(key).collect()
    };
    let deadline = Some(Instant::now() + PATIENCE);
    let (old, new) = (keys(before), keys(after));
    let mut rows = Vec::new();
    for edit in similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline) {
        let (tag, old, new) = edit.as_tag_tuple();
        let is_changed = tag != similar::DiffTag::Equal;
        rows.extend(zipped(&before[old], &after[new], is_changed));
    }
    if is_ir {
        mark_other_operands(&mut rows);
    }
    rows
}

/// Lines that look alike still differ if they use different values.
fn mark_other_operands(rows: &mut [Row]) {
    let mut renumbered = HashMap::new();
    for row in rows.iter() {
        if let [Some(old), Some(new)] = row.sides.map(|line| defined_number(line?)) {
            renumbered.insert(old, new);
        }
    }
    for row in rows.iter_mut().filter(|row| !row.is_changed) {
        let [old, new] = row.sides.map(|line| unnumbered(line.unwrap_or_default()).1);
        let now = |number: &u32| *renumbered.get(number).unwrap_or(number);
        row.is_changed = !old.iter().map(now).eq(new);
    }
}

/// The 7 of `%7 = …`, or of the label `%7:`.
fn defined_number(line: &str) -> Option<u32> {
    let rest = line.trim_start().strip_prefix('%')?;
    rest[..rest.find([' ', ':'])?].parse().ok()
}

/// The line without the numbers of values, metadata and attribute groups; and those of the values.
fn unnumbered(line: &str) -> (String, Vec<u32>) {
    let (mut key, mut values) = (String::new(), Vec::new());
    for piece in line.split_inclusive(['%', '!', '#']) {
        let rest = match key.is_empty() {
            true => piece,
            false => piece.trim_start_matches(|c: char| c.is_ascii_digit()),
        };
        if key.ends_with('%') {
            values.extend(piece[..piece.len() - rest.len()].parse::<u32>());
        }
        key += rest;
    }
    (key, values)
}

#[cfg(test)]
mod tests {
    use super::aligned;

    #[test]
    fn new_numbers_are_no_change_but_another_operand_is() {
        let lines = |text: &str| text.lines().map(str::to_owned).collect::<Vec<_>>();
        let before = lines(
            "%2 = add i32 %0, 1\n%3 = mul i32 %0, 3\n%4 = sub i32 %3, 7\n\
             #dbg_value(i32 %3, \"a\", !9)\n#dbg_value(i32 %4, \"b\", !9)",
        );
        let after = lines(
            "%2 = mul i32 %0, 3\n%3 = sub i32 %2, 7\n\
             #dbg_value(i32 %2, \"a\", !8)\n#dbg_value(i32 %2, \"b\", !8)",
        );
        let rows = aligned(&before, &after, true);
        let changed: Vec<_> = rows.iter().map(|row| row.is_changed).collect();
        assert_eq!(changed, [true, false, false, false, true]);
    }
}
