//! A function's source, with a lane for each variable that shows where it can be read.
//!
//! The source is one block of text and the lanes are a few paths of one drawing. An element for
//! each line and variable would make a page of SQLite too slow to open.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::RangeInclusive;

use dbgkeep_dwarf::coverage::{FunctionCoverage, LineCoverage, LineVariable};
use maud::{Markup, html};

use super::{clipped, code_line, room_for};
use crate::cli::source::{ListedLine, Source, listed_lines};

/// These two are in the style sheet as well.
const LANE_PIXELS: usize = 20;
const LINE_PIXELS: usize = 20;
const BAR_PIXELS: usize = 10;
/// A function with more variables is cut into parts, each with lanes for its own.
const MAX_LANES: usize = 20;
/// Where more than that are in scope at once, a part still has room for this many others.
const SPARE_LANES: usize = 5;
const MAX_NAME_CHARS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Readable,
    Partial,
    Missing,
}

const STATES: [(State, &str, &str); 3] = [
    (State::Readable, "readable", "readable"),
    (State::Partial, "partial", "partly readable"),
    (State::Missing, "missing", "missing"),
];

/// A variable's declaring line and name.
type Key<'a> = (u32, &'a str);

/// Rows in which every stop finds a variable in the same state.
struct Run {
    state: State,
    rows: RangeInclusive<usize>,
}

pub fn listing(
    function: &FunctionCoverage,
    stops: &[LineCoverage],
    source: Option<&Source>,
) -> Markup {
    let percents: BTreeMap<Key, f64> = (function.variables.iter())
        .map(|variable| {
            (
                (variable.line, &*variable.name),
                variable.bytes.readable_percent(),
            )
        })
        .collect();
    let label = |key: Key| {
        let name = clipped(key.1, MAX_NAME_CHARS);
        let name = if name.is_empty() { "(unnamed)" } else { &name };
        // A variable that every copy omits has no figures. Only one that is never missing gets 100.
        format!("{name} {}%", percents.get(&key).unwrap_or(&0.0).floor())
    };
    let with_lane: BTreeSet<Key> = stops.iter().flat_map(keys).collect();
    let without_lane: Vec<String> = (percents.keys())
        .filter(|key| !with_lane.contains(key))
        .map(|&key| label(key))
        .collect();
    let lines = listed_lines(function.line, stops, source.is_some());
    html! {
        @for lines in parts(&lines) { (part(lines, source, &label)) }
        @if !without_lane.is_empty() {
            p.absent { "In scope on no line where a debugger stops: " code { (without_lane.join(", ")) } }
        }
    }
}

fn keys(stop: &LineCoverage) -> impl Iterator<Item = Key<'_>> {
    (stop.variables.iter()).map(|variable| (variable.line, &*variable.name))
}

fn parts<'l, 'a>(lines: &'l [ListedLine<'a>]) -> Vec<&'l [ListedLine<'a>]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    let (mut lanes, mut most_at_once) = (BTreeSet::new(), 0);
    for (index, line) in lines.iter().enumerate() {
        let Some(stop) = line.stop else { continue };
        most_at_once = most_at_once.max(stop.variables.len());
        lanes.extend(keys(stop));
        if lanes.len() > MAX_LANES.max(most_at_once + SPARE_LANES) {
            parts.push(&lines[start..index]);
            (start, lanes, most_at_once) = (index, keys(stop).collect(), stop.variables.len());
        }
    }
    parts.extend(Some(&lines[start..]).filter(|rest| !rest.is_empty()));
    parts
}

fn part(lines: &[ListedLine], source: Option<&Source>, label: &dyn Fn(Key) -> String) -> Markup {
    let lanes = lanes(lines);
    let labels: Vec<String> = lanes.keys().map(|&key| label(key)).collect();
    let (mut numbers, mut text) = (String::new(), String::new());
    for line in lines {
        let dot = if line.stop.is_some() { '•' } else { ' ' };
        writeln!(numbers, "{} {dot}", line.number).expect("a string grows");
        let code = source.and_then(|source| source.line(line.number));
        // HTML drops a newline that comes first in `pre`, so no line may be empty.
        writeln!(text, " {}", code_line(code.unwrap_or_default())).expect("a string grows");
    }
    html! {
        div.listing {
            div.names style=(room_for(labels.iter().map(String::as_str))) {
                @for (label, runs) in labels.iter().zip(lanes.values()) {
                    span.slanted title=(in_words(runs, lines)) { (label) }
                }
            }
            div.lines {
                (drawing(&lanes.values().map(Vec::as_slice).collect::<Vec<_>>(), lines.len()))
                pre.number { (numbers) }
                pre { (text) }
            }
        }
    }
}

fn lanes<'a>(lines: &[ListedLine<'a>]) -> BTreeMap<Key<'a>, Vec<Run>> {
    let mut lanes: BTreeMap<Key, Vec<Run>> = BTreeMap::new();
    let mut last_stop = 0;
    for (row, line) in lines.iter().enumerate() {
        let Some(stop) = line.stop else { continue };
        for (key, variable) in keys(stop).zip(&stop.variables) {
            let (runs, state) = (lanes.entry(key).or_default(), state(variable));
            match runs.last_mut() {
                Some(run) if run.state == state && *run.rows.end() == last_stop => {
                    run.rows = *run.rows.start()..=row;
                }
                _ => runs.push(Run {
                    state,
                    rows: row..=row,
                }),
            }
        }
        last_stop = row;
    }
    lanes
}

fn state(variable: &LineVariable) -> State {
    match (variable.readable, variable.partial) {
        (readable, _) if readable == variable.stops => State::Readable,
        (0, 0) => State::Missing,
        _ => State::Partial,
    }
}

/// What a lane shows, for a tooltip and a screen reader.
fn in_words(runs: &[Run], lines: &[ListedLine]) -> String {
    let range = |run: &Run| match [run.rows.start(), run.rows.end()].map(|&row| lines[row].number) {
        [first, last] if first == last => first.to_string(),
        [first, last] => format!("{first}–{last}"),
    };
    let clause = |&(state, _, words): &(State, &str, &str)| {
        let ranges: Vec<_> = runs
            .iter()
            .filter(|run| run.state == state)
            .map(range)
            .collect();
        (!ranges.is_empty()).then(|| format!("{words} at {}", ranges.join(", ")))
    };
    let clauses: Vec<_> = STATES.iter().filter_map(clause).collect();
    clauses.join("; ")
}

/// A bar is full, half full or empty, so that its colour is not needed.
fn drawing(lanes: &[&[Run]], rows: usize) -> Markup {
    let bars = |state: State, width: usize| {
        let mut path = String::new();
        for (lane, runs) in lanes.iter().enumerate() {
            for run in runs.iter().filter(|run| run.state == state) {
                let left = lane * LANE_PIXELS + (LANE_PIXELS - BAR_PIXELS) / 2;
                let top = run.rows.start() * LINE_PIXELS + 3;
                let height = (run.rows.end() - run.rows.start() + 1) * LINE_PIXELS - 6;
                write!(path, "M{left} {top}h{width}v{height}h-{width}z").expect("a string grows");
            }
        }
        Some(path).filter(|path| !path.is_empty())
    };
    html! {
        svg width=(lanes.len() * LANE_PIXELS) height=(rows * LINE_PIXELS) aria-hidden="true" {
            @for (state, class, _) in STATES {
                @if let Some(path) = bars(state, BAR_PIXELS) { path class=(class) d=(path) {} }
            }
            @if let Some(path) = bars(State::Partial, BAR_PIXELS / 2) { path.half d=(path) {} }
        }
    }
}

pub fn legend() -> Markup {
    html! {
        p.legend {
            @for (state, _, words) in STATES {
                span { (drawing(&[&[Run { state, rows: 0..=0 }]], 1)) (words) }
            }
            span { "• a debugger stops on the line" }
        }
    }
}
