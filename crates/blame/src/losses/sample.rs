//! Chooses the stops that stand for the bytes at which a variable has no location.

use std::collections::BTreeMap;
use std::path::Path;

use dbgkeep_dwarf::{DebugInfo, Frame, Scope, Variable};
use hashbrown::HashMap;

use crate::locate::{Extent, LineCopy, Stop, VariableBit, stops_in};

/// For each copy of a variable. They are spread evenly over its uncovered bytes.
const SAMPLES: u64 = 4;

pub(super) struct Sample {
    pub variable: VariableBit,
    /// The DWARF entries of the function's copy and of the variable.
    pub ids: (u64, u64),
    pub bytes: u64,
    pub file: String,
    /// The function of the source that declares the variable.
    pub function: String,
}

/// A run of code with one source position, and the frame that has the variable.
#[derive(Clone, Copy)]
struct Run {
    address: u64,
    bytes: u64,
    /// Counted from the outermost, which is 1.
    depth: usize,
    /// Code without a line cannot be found again in a snapshot.
    has_line: bool,
}

/// For each machine function that has any, the largest first so that threads finish together.
pub(super) fn collect(info: &DebugInfo) -> Vec<Vec<Sample>> {
    let mut functions: Vec<_> = info
        .symbols()
        .iter()
        .filter_map(|symbol| info.function_at(symbol.addresses.start))
        .collect();
    functions.dedup_by_key(|function| function.id());
    let mut samples: Vec<_> = functions
        .into_iter()
        .map(|function| of_function(info, function))
        .collect();
    samples.retain(|samples| !samples.is_empty());
    samples.sort_by_key(|samples| std::cmp::Reverse(samples.len()));
    samples
}

fn of_function(info: &DebugInfo, function: Scope) -> Vec<Sample> {
    let mut uncovered: BTreeMap<(u64, u64), (Variable, Vec<Run>)> = BTreeMap::new();
    let position = |frames: &[Frame]| {
        Vec::from_iter(
            frames
                .iter()
                .map(|it| (it.position.line, it.position.column)),
        )
    };
    let mut first_addresses = HashMap::new();
    for (address, bytes) in runs(function) {
        let frames = info.frames_at(address);
        first_addresses.entry(position(&frames)).or_insert(address);
        for (depth, frame) in (1..).zip(frames.iter().rev()) {
            let is_lost = |variable: &Variable| {
                variable.location_at(address).is_none()
                    && variable.ty().and_then(|ty| ty.size_bytes()) != Some(0)
            };
            for variable in frame.variables().into_iter().filter(is_lost) {
                let entry = uncovered
                    .entry((frame.function.id(), variable.id()))
                    .or_insert((variable, Vec::new()));
                entry.1.push(Run {
                    address,
                    bytes,
                    depth,
                    has_line: frame.position.line != 0,
                });
            }
        }
    }
    let first_addresses = &first_addresses;
    let samples = uncovered.into_iter().flat_map(|(key, (variable, runs))| {
        spread(&runs).into_iter().map(move |run| {
            // No snapshot has a prologue, so the body's first instruction stands for it.
            let address = function.after_prologue(run.address);
            let frames = info.frames_at(address);
            let on_line = frames.len().saturating_sub(run.depth);
            // If the first code at this position has the variable, it is lost in some later code.
            let extent = match first_addresses.get(&position(&frames)) {
                Some(&first) if variable.location_at(first).is_some() => Extent::All,
                _ => Extent::First,
            };
            let bit = VariableBit {
                copy: LineCopy::of(info, address, &frames, on_line, extent),
                name: variable.name().into_owned(),
                declared_line: variable.declared_line(),
                bit: 0,
                has_location: false,
                is_global: false,
                must_evaluate: false,
            };
            Sample {
                variable: bit,
                ids: key,
                bytes: run.bytes,
                file: frames[on_line].position.file.to_owned(),
                function: frames[on_line].function.qualified_name().into_owned(),
            }
        })
    });
    samples.collect()
}

/// The address and length of each row of the line table.
fn runs(function: Scope) -> Vec<(u64, u64)> {
    let mut starts: Vec<_> = function.rows().map(|row| row.address).collect();
    starts.dedup();
    let run = |(index, &start): (usize, &u64)| {
        let end = function
            .ranges()
            .iter()
            .find(|range| range.contains(&start))?
            .end;
        Some((
            start,
            starts
                .get(index + 1)
                .map_or(end, |&next| next.min(end))
                .saturating_sub(start),
        ))
    };
    starts.iter().enumerate().filter_map(run).collect()
}

/// The run in the middle of each equal share of the bytes, or the nearest with a line, and that share.
fn spread(runs: &[Run]) -> Vec<Run> {
    let total: u64 = runs.iter().map(|run| run.bytes).sum();
    let mut chosen: Vec<Run> = Vec::new();
    for share in 0..SAMPLES {
        let (start, end) = (total * share / SAMPLES, total * (share + 1) / SAMPLES);
        let mut passed = 0;
        let middle = runs.iter().position(|run| {
            passed += run.bytes;
            passed > (start + end) / 2
        });
        let nearest = |middle: usize| {
            let with_line = (0..runs.len()).filter(|&index| runs[index].has_line);
            &runs[with_line
                .min_by_key(|index| index.abs_diff(middle))
                .unwrap_or(middle)]
        };
        match (
            middle.map(nearest).filter(|_| end > start),
            chosen.last_mut(),
        ) {
            (Some(run), Some(last)) if last.address == run.address => last.bytes += end - start,
            (Some(run), _) => chosen.push(Run {
                bytes: end - start,
                ..*run
            }),
            (None, _) => {}
        }
    }
    chosen
}

impl Sample {
    /// The symbol of a machine function in which `why`, asked about this line, stops at this very place and
    /// misses the variable. With several codegen units, the user's objects inline otherwise than the measured one.
    pub fn function_for_why(&self, objects: &[&DebugInfo]) -> Option<String> {
        let own = &self.variable.copy;
        let stops = objects
            .iter()
            .flat_map(|it| stops_in(it, Path::new(&self.file), own.line()));
        let is_missing = |stop: &Stop| {
            let variable = stop.frames[0].variable(&self.variable.name);
            variable.is_some_and(|variable| variable.location_at(stop.address).is_none())
        };
        let fitting = stops.filter(|stop| {
            stop.copy.point == own.point
                && stop.copy.functions[0] == own.functions[0]
                && std::iter::zip(&stop.copy.calls, &own.calls).all(|(theirs, ours)| theirs == ours)
                && is_missing(stop)
        });
        let best = fitting.min_by_key(|stop| !stop.copy.is_same_copy(own))?;
        Some(best.copy.symbol().to_owned())
    }
}
