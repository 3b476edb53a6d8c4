//! The modules of a replay, first the front end's and then one after each pass on IR.
//!
//! Printing a module takes up to a tenth of the time of compiling it, and the optimiser runs some
//! hundreds of passes on a function, or thousands if it has many loops. So a snapshot is made only
//! when a search asks for it.

use std::fs;
use std::ops::Range;

use dbgkeep_driver::compile::Product;
use dbgkeep_mir::passes::BEFORE_LOOP_PASSES;
use dbgkeep_mir::passes::Trait::{OftenLoses, OnIr, PerLoop};
use rayon::prelude::*;

use super::dumps::{Dumps, without_heading};
use super::print::BackEndPoint;
use super::replay::{Replay, can_choose_snapshots};
use crate::error::Error;

/// Printing this many times the bytes of a module takes about as long as compiling it.
const PRINTS_PER_COMPILE: usize = 10;
/// Printing this much takes about as long as starting the compiler.
const CHEAP_BYTES: usize = 1 << 20;
const MAX_ROUND_BYTES: usize = 128 << 20;
const MIN_ROUND_SNAPSHOTS: usize = 6;
/// Two rounds of this many settle two thousand passes. Only a small module is worth more.
const ENOUGH_SNAPSHOTS: usize = 48;
const MIN_GAP_SNAPSHOTS: usize = 2;

pub(crate) struct Timeline<'r> {
    replay: &'r Replay<'r>,
    snapshots: Vec<Snapshot>,
    /// The dumps of all passes that changed something, where those are not chosen by number.
    changes: Option<Dumps>,
    /// How many of the optimiser's snapshots one round of a search can afford.
    width: usize,
    /// The function that the back end is watched on, once its snapshots have been added.
    machine_function: Option<String>,
}

struct Snapshot {
    /// `None` for the input, and for what lies between the back end's known passes.
    pass: Option<String>,
    printed_at: PrintedAt,
}

enum PrintedAt {
    Input,
    /// In front of the optimiser's pass with this number. LLVM 22 crashes when it prints after one.
    Before(usize),
    /// An index into [`Timeline::changes`].
    Change(usize),
    BackEnd(BackEndPoint),
}

impl<'r> Timeline<'r> {
    /// Each round of a search may take about as long as compiling `paid_bytes` of IR, or the input.
    pub fn of_optimizer(replay: &'r Replay<'r>, paid_bytes: usize) -> Result<Self, Error> {
        let input_bytes = replay.input_bytes()?.max(1);
        let round_bytes = paid_bytes.max(input_bytes) * PRINTS_PER_COMPILE + CHEAP_BYTES;
        let affordable = round_bytes.min(MAX_ROUND_BYTES) / input_bytes;
        let mut timeline = Self {
            replay,
            snapshots: vec![Snapshot {
                pass: None,
                printed_at: PrintedAt::Input,
            }],
            changes: None,
            width: affordable.clamp(
                MIN_ROUND_SNAPSHOTS,
                ENOUGH_SNAPSHOTS.max(2 * CHEAP_BYTES / input_bytes),
            ),
            machine_function: None,
        };
        let mut passes = match can_choose_snapshots(replay.build) {
            true => replay.optimizer_passes()?,
            false => Vec::new(),
        };
        // The last pass only reports or writes.
        passes.pop();
        if !replay.can_choose_many() && passes.len() <= 2 * affordable {
            return timeline.with_every_change();
        } else if !replay.can_choose_many() {
            timeline.width = MIN_GAP_SNAPSHOTS;
        }
        timeline
            .snapshots
            .extend((2..).zip(passes).map(|(next, pass)| Snapshot {
                pass: Some(pass),
                printed_at: PrintedAt::Before(next),
            }));
        Ok(timeline)
    }

    fn with_every_change(mut self) -> Result<Self, Error> {
        let options = ["-print-changed=quiet", "-print-module-scope"];
        let replay = self.replay;
        let changes = replay.dumps(Product::Bitcode, &options, &replay.watched)?;
        self.snapshots.extend(
            changes
                .all
                .iter()
                .enumerate()
                .map(|(index, dump)| Snapshot {
                    pass: Some(dump.banner.pass.clone()),
                    printed_at: PrintedAt::Change(index),
                }),
        );
        (self.changes, self.width) = (Some(changes), usize::MAX);
        Ok(self)
    }

    pub fn has_back_end(&self) -> bool {
        self.machine_function.is_some()
    }

    /// Adds a snapshot in front of each of the back end's passes on IR, and one after it.
    pub fn add_back_end(&mut self, function: &str) -> Result<(), Error> {
        self.machine_function = Some(function.to_owned());
        let all = self.replay.pipeline()?.back_end;
        let printed_at = |is_before, index: usize| {
            let earlier = all[..index].iter().filter(|name| **name == all[index]);
            PrintedAt::BackEnd(BackEndPoint {
                pass: all[index].clone(),
                is_before,
                earlier_runs: earlier.count(),
            })
        };
        let is_known = |&index: &usize| OnIr.holds_for(&all[index]);
        for index in (0..all.len()).filter(is_known) {
            // A loop pass would print for each loop, so the function passes around it print instead.
            // That takes in `canon-freeze`, which only moves a `freeze` and keeps its records.
            let around = || {
                let earlier = all[..index]
                    .iter()
                    .rposition(|name| name == BEFORE_LOOP_PASSES);
                let later = (index + 1..all.len()).find(is_known);
                Some([printed_at(false, earlier?), printed_at(true, later?)])
            };
            let [before, after] = match PerLoop.holds_for(&all[index]).then(around) {
                None => [printed_at(true, index), printed_at(false, index)],
                Some(Some(both)) => both,
                Some(None) => continue,
            };
            let snapshots = [(None, before), (Some(all[index].clone()), after)];
            self.snapshots
                .extend(snapshots.map(|(pass, printed_at)| Snapshot { pass, printed_at }));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.snapshots.len()
    }

    /// The pass that made a snapshot, if it is known.
    pub fn pass(&self, index: usize) -> Option<&str> {
        self.snapshots[index].pass.as_deref()
    }

    pub fn is_in_back_end(&self, index: usize) -> bool {
        matches!(self.snapshots[index].printed_at, PrintedAt::BackEnd(..))
    }

    /// The snapshots for one round of a search in some runs of snapshots, which must not be empty.
    pub fn choose(&self, gaps: &[Range<usize>]) -> Vec<usize> {
        let total: usize = gaps.iter().map(Range::len).sum();
        let mut chosen = Vec::new();
        for gap in gaps {
            let is_suspect = |&index: &usize| {
                let pass = self.pass(index).filter(|_| self.is_in_back_end(index));
                pass.is_some_and(|pass| OftenLoses.holds_for(pass))
            };
            let suspects = gap.clone().filter(is_suspect);
            let around: Vec<_> = suspects
                .flat_map(|index| (index - 1).max(gap.start)..=index)
                .collect();
            if around.is_empty() {
                let share = self.width.saturating_mul(gap.len()).div_ceil(total);
                let count = match self.is_in_back_end(gap.start) {
                    true => share.min(MIN_ROUND_SNAPSHOTS),
                    false => share,
                };
                let is_last = gap.end == self.len();
                chosen.extend(spread(gap, count.max(MIN_GAP_SNAPSHOTS), is_last));
            }
            chosen.extend(around);
        }
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }

    /// Has the compiler print those of the snapshots that are not there yet.
    pub fn prepare(&self, indices: &[usize]) -> Result<(), Error> {
        let (replay, function) = (self.replay, self.machine_function());
        let (mut numbers, mut points) = (Vec::new(), Vec::new());
        for &index in indices {
            match &self.snapshots[index].printed_at {
                PrintedAt::Before(number) if !replay.optimizer_file(*number).exists() => {
                    numbers.push(*number);
                }
                PrintedAt::BackEnd(point) if !replay.back_end_file(function, point).exists() => {
                    points.push(point);
                }
                _ => {}
            }
        }
        if !points.is_empty() {
            replay.print_in_back_end(function, &points)?;
        }
        let bytes = numbers.len() * replay.input_bytes()?;
        let per_run = match replay.can_choose_many() {
            true if bytes < 4 * CHEAP_BYTES => numbers.len(),
            // The run for the later half has more passes to get through.
            true => (numbers.len() * 3).div_ceil(5),
            false => 1,
        };
        (numbers.par_chunks(per_run.max(1))).try_for_each(|some| replay.print_in_optimizer(some))
    }

    /// Empty if the compiler did not print it.
    pub fn text(&self, index: usize) -> Result<Vec<u8>, Error> {
        self.prepare(&[index])?;
        Ok(match (&self.snapshots[index].printed_at, &self.changes) {
            (PrintedAt::Before(number), _) => {
                without_heading(fs::read(self.replay.optimizer_file(*number))?)
            }
            (PrintedAt::Change(n), Some(changes)) => changes.text(&changes.all[*n])?,
            (PrintedAt::BackEnd(point), _) => {
                fs::read(self.replay.back_end_file(self.machine_function(), point))?
            }
            _ => fs::read(&self.replay.input)?,
        })
    }

    fn machine_function(&self) -> &str {
        self.machine_function.as_deref().unwrap_or_default()
    }
}

/// `count` of the indices, evenly. If nothing is known of what follows, the last is among them.
fn spread(gap: &Range<usize>, count: usize, is_open_ended: bool) -> impl Iterator<Item = usize> {
    let count = count.min(gap.len());
    let (span, parts) = match is_open_ended {
        true => (gap.len(), count),
        false => (gap.len() + 1, count + 1),
    };
    (1..=count).map(move |part| gap.start + part * span / parts - 1)
}

#[cfg(test)]
mod tests {
    use super::spread;

    #[test]
    fn a_spread_divides_a_gap_evenly_and_stays_inside_it() {
        let chosen = |gap, count, is_open| spread(&gap, count, is_open).collect::<Vec<_>>();
        assert_eq!(chosen(1..9, 2, false), [3, 6]);
        assert_eq!(chosen(1..9, 2, true), [4, 8]);
        assert_eq!(chosen(5..8, 9, false), [5, 6, 7]);
        assert_eq!(chosen(5..6, 1, true), [5]);
    }
}
