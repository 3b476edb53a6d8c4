//! The modules of a replay, first the front end's and then one after each pass on IR.
//!
//! Printing a module takes up to a tenth of the time of compiling it, and the optimiser runs some
//! hundreds of passes on a function, or thousands if it has many loops. So a snapshot is made only
//! when a search asks for it.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rayon::prelude::*;

use super::dumps::{Dumps, is_banner, without_heading};
use super::passes::running;
use super::runs::STOP_AT_MACHINE_CODE;
use super::{Build, Error, Replay};
use crate::compile::{CompileError, Product};
use crate::scratch;

/// The first LLVM with a `-print-before-pass-number` that we have tried.
const FIRST_THAT_CHOOSES: u32 = 19;
/// The first that takes a list of numbers, and does not crash with `-ir-dump-directory`.
const FIRST_THAT_CHOOSES_MANY: u32 = 22;

/// Printing this many times the bytes of a module takes about as long as compiling it.
const PRINTS_PER_COMPILE: usize = 10;
/// Printing this much takes about as long as starting the compiler twice.
const CHEAP_BYTES: usize = 2 << 20;
const MAX_ROUND_BYTES: usize = 128 << 20;
const MIN_ROUND_SNAPSHOTS: usize = 6;
const MIN_GAP_SNAPSHOTS: usize = 2;

const LOOP_REDUCE: &str = "loop-reduce";
/// The back end's passes on IR that are looked at first, since most of its losses are theirs.
const USUAL_SUSPECTS: [&str; 2] = [LOOP_REDUCE, "codegenprepare"];
/// Its other passes on IR that can be named.
#[rustfmt::skip]
const OTHER_SUSPECTS: &[&str] = &[
    "pre-isel-intrinsic-lowering", "expand-ir-insts", "expand-large-div-rem", "atomic-expand",
    "mergeicmps", "expand-memcmp", "unreachableblockelim", "consthoist",
    "partially-inline-libcalls", "scalarize-masked-mem-intrin", "expand-reductions",
    "select-optimize", "interleaved-access", "x86-partial-reduction", "indirectbr-expand",
    "type-promotion", "dwarf-eh-prepare", "safe-stack", "stack-protector",
];

pub(crate) struct Timeline<'r> {
    replay: &'r Replay<'r>,
    steps: Vec<Step>,
    /// The dumps of all passes that changed something, where those are not chosen by number.
    changes: Option<Dumps>,
    /// How many of the optimiser's snapshots one round of a search can afford.
    width: usize,
    /// The function that the back end is watched on, once its steps have been added.
    machine_function: Vec<String>,
}

struct Step {
    /// `None` for the input, and for what lies between the back end's known passes.
    pass: Option<String>,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Input,
    /// In front of the optimiser's pass with this number. LLVM 22 crashes when it prints after one.
    Before(usize),
    /// An index into [`Timeline::changes`].
    Change(usize),
    /// An option such as `-print-after=consthoist`, and which of its dumps.
    BackEnd(String, usize),
}

/// Whether the compiler can print the module at a pass of our choice.
pub(crate) fn can_choose_snapshots(build: &Build) -> bool {
    build.version.llvm_major >= Some(FIRST_THAT_CHOOSES)
}

impl<'r> Timeline<'r> {
    /// Each round of a search may take about as long as compiling `paid_bytes` of IR, or the input.
    pub fn of_optimizer(replay: &'r Replay<'r>, paid_bytes: usize) -> Result<Self, Error> {
        let input_bytes = (fs::metadata(&replay.input)?.len() as usize).max(1);
        let round_bytes = paid_bytes.max(input_bytes) * PRINTS_PER_COMPILE + CHEAP_BYTES;
        let affordable = round_bytes.min(MAX_ROUND_BYTES) / input_bytes;
        let mut timeline = Self {
            replay,
            steps: vec![Step {
                pass: None,
                origin: Origin::Input,
            }],
            changes: None,
            width: affordable.max(MIN_ROUND_SNAPSHOTS),
            machine_function: Vec::new(),
        };
        let mut passes = match can_choose_snapshots(replay.build) {
            true => replay.passes()?.optimizer,
            false => Vec::new(),
        };
        // The last pass only reports or writes.
        passes.pop();
        if !timeline.can_choose_many() && passes.len() <= 2 * affordable {
            return timeline.with_every_change();
        } else if !timeline.can_choose_many() {
            timeline.width = MIN_GAP_SNAPSHOTS;
        }
        timeline
            .steps
            .extend((2..).zip(passes).map(|(next, pass)| Step {
                pass: Some(pass),
                origin: Origin::Before(next),
            }));
        Ok(timeline)
    }

    fn with_every_change(mut self) -> Result<Self, Error> {
        let options = ["-print-changed=quiet", "-print-module-scope"];
        let replay = self.replay;
        let changes = replay.dumps(Product::Bitcode, &options, &replay.watched)?;
        self.steps
            .extend(changes.all.iter().enumerate().map(|(index, dump)| Step {
                pass: Some(dump.pass.clone()),
                origin: Origin::Change(index),
            }));
        (self.changes, self.width) = (Some(changes), usize::MAX);
        Ok(self)
    }

    /// rustc splits LLVM's options at spaces.
    fn can_choose_many(&self) -> bool {
        self.replay.build.version.llvm_major >= Some(FIRST_THAT_CHOOSES_MANY)
            && !(self.replay.folder.to_string_lossy()).contains(char::is_whitespace)
    }

    pub fn has_back_end(&self) -> bool {
        !self.machine_function.is_empty()
    }

    /// Adds a step in front of each of the back end's passes on IR, and one after it.
    pub fn add_back_end(&mut self, function: &str) -> Result<(), Error> {
        self.machine_function = vec![function.to_owned()];
        let all = self.replay.passes()?.back_end;
        let origin = |when: &str, index: usize| {
            let earlier_runs = all[..index].iter().filter(|name| **name == all[index]);
            let option = format!("-print-{when}={}", all[index]);
            Origin::BackEnd(option, earlier_runs.count())
        };
        let is_known = |&index: &usize| {
            let name = all[index].as_str();
            USUAL_SUSPECTS.contains(&name) || OTHER_SUSPECTS.contains(&name)
        };
        for index in (0..all.len()).filter(is_known) {
            // A loop pass would print for each loop, so the function passes around it print instead.
            // That takes in `canon-freeze`, which only moves a `freeze` and keeps its records.
            let around = || {
                let earlier = all[..index]
                    .iter()
                    .rposition(|name| name == "loop-simplify");
                let later = (index + 1..all.len()).find(is_known);
                Some([origin("after", earlier?), origin("before", later?)])
            };
            let [before, after] = match (all[index] == LOOP_REDUCE).then(around) {
                None => [origin("before", index), origin("after", index)],
                Some(Some(origins)) => origins,
                Some(None) => continue,
            };
            let steps = [(None, before), (Some(all[index].clone()), after)];
            self.steps
                .extend(steps.map(|(pass, origin)| Step { pass, origin }));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// The pass that made a snapshot, if it is known.
    pub fn pass(&self, index: usize) -> Option<&str> {
        self.steps[index].pass.as_deref()
    }

    pub fn is_in_back_end(&self, index: usize) -> bool {
        matches!(self.steps[index].origin, Origin::BackEnd(..))
    }

    /// The snapshots for one round of a search in some runs of steps, which must not be empty.
    pub fn choose(&self, gaps: &[Range<usize>]) -> Vec<usize> {
        let total: usize = gaps.iter().map(Range::len).sum();
        let mut chosen = Vec::new();
        for gap in gaps {
            let suspect = USUAL_SUSPECTS
                .iter()
                .find_map(|&name| gap.clone().find(|&index| self.pass(index) == Some(name)));
            let count = match (self.is_in_back_end(gap.start), suspect) {
                (true, Some(index)) => {
                    chosen.extend((index - 1).max(gap.start)..=index);
                    continue;
                }
                (true, None) => MIN_GAP_SNAPSHOTS,
                (false, _) => {
                    (self.width.saturating_mul(gap.len()).div_ceil(total)).max(MIN_GAP_SNAPSHOTS)
                }
            };
            chosen.extend(spread(gap, count, gap.end == self.len()));
        }
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }

    /// Has the compiler print those of the optimiser's snapshots that are not there yet.
    pub fn prepare(&self, indices: &[usize]) -> Result<(), Error> {
        let number = |&index: &usize| match self.steps[index].origin {
            Origin::Before(number) if !self.path_of(number).exists() => Some(number),
            _ => None,
        };
        let numbers: Vec<_> = indices.iter().filter_map(number).collect();
        let is_cheap =
            numbers.len() * (fs::metadata(&self.replay.input)?.len() as usize) < CHEAP_BYTES;
        let per_run = match self.can_choose_many() {
            true if is_cheap => numbers.len(),
            // The run for the later half has more passes to get through.
            true => (numbers.len() * 3).div_ceil(5),
            false => 1,
        };
        (numbers.par_chunks(per_run.max(1))).try_for_each(|numbers| self.print(numbers))
    }

    /// Empty if the compiler did not print it.
    pub fn text(&self, index: usize) -> Result<Vec<u8>, Error> {
        let nth = |dumps: &Dumps, n: usize| {
            dumps
                .all
                .get(n)
                .map_or(Ok(Vec::new()), |dump| dumps.text(dump))
        };
        Ok(match (&self.steps[index].origin, &self.changes) {
            (Origin::Before(number), _) => {
                self.prepare(&[index])?;
                without_heading(fs::read(self.path_of(*number))?)
            }
            (Origin::Change(n), Some(changes)) => nth(changes, *n)?,
            (Origin::BackEnd(option, n), _) => {
                let options = [option, "-print-module-scope", STOP_AT_MACHINE_CODE];
                nth(
                    &self
                        .replay
                        .dumps(Product::Object, &options, &self.machine_function)?,
                    *n,
                )?
            }
            _ => fs::read(&self.replay.input)?,
        })
    }

    fn path_of(&self, number: usize) -> PathBuf {
        self.replay.folder.join(format!("before-{number}.ll"))
    }

    /// The numbers ascend. The compiler is ended as soon as it has passed the last.
    fn print(&self, numbers: &[usize]) -> Result<(), Error> {
        let scratch = scratch::folder_in(&self.replay.folder)?;
        let files = scratch.path().join("dumps");
        let list: Vec<_> = numbers.iter().map(usize::to_string).collect();
        let mut options = vec![
            format!("-print-before-pass-number={}", list.join(",")),
            "-print-pass-numbers".to_owned(),
            "-print-module-scope".to_owned(),
        ];
        // A file is written in blocks, and standard error a word at a time.
        options.extend(
            (self.can_choose_many()).then(|| format!("-ir-dump-directory={}", files.display())),
        );
        let (replay, output) = (self.replay, scratch.path().join("output"));
        let mut command = replay.command(Product::Bitcode, &options, &replay.watched, &output);
        let mut child = (command.stderr(Stdio::piped()).spawn())
            .map_err(|cause| CompileError::start(&command, cause))?;
        let stderr = child.stderr.take().expect("standard error is a pipe");
        let read = read_until_past(stderr, numbers[numbers.len() - 1]);
        if !matches!(read, Ok((_, false))) {
            child.kill().ok();
        }
        let (status, (messages, has_passed)) = (child.wait()?, read?);
        if !has_passed && !status.success() {
            return Err(CompileError::failed(&command, status, &messages).into());
        }
        for &number in numbers {
            let file = match numbered_file(&files, number) {
                Some(file) => file,
                None => {
                    let mut lines = messages.split_inclusive(|&byte| byte == b'\n');
                    let dump = if lines.any(is_banner) {
                        lines.collect()
                    } else {
                        Vec::new()
                    };
                    fs::write(&output, dump.concat())?;
                    output.clone()
                }
            };
            fs::rename(file, self.path_of(number))?;
        }
        Ok(())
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

/// The messages other than pass numbers, and whether a pass after `last` has started.
fn read_until_past(stderr: impl Read, last: usize) -> io::Result<(Vec<u8>, bool)> {
    let (mut reader, mut messages) = (BufReader::new(stderr), Vec::new());
    loop {
        let start = messages.len();
        if reader.read_until(b'\n', &mut messages)? == 0 {
            return Ok((messages, false));
        }
        if let Some((number, _)) = running(&String::from_utf8_lossy(&messages[start..])) {
            messages.truncate(start);
            if number > last {
                return Ok((messages, true));
            }
        }
    }
}

/// `-ir-dump-directory` starts each name with the pass's number.
fn numbered_file(folder: &Path, number: usize) -> Option<PathBuf> {
    let prefix = format!("{number}-");
    let mut entries = fs::read_dir(folder).ok()?.flatten();
    let is_ours = |entry: &fs::DirEntry| {
        entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(prefix.as_bytes())
    };
    entries.find(is_ours).map(|entry| entry.path())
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
