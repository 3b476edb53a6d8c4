//! Runs the source from one landmark to the next.
//!
//! Where it branches on a value that is unknown, it goes every way. Ways that meet again keep what
//! they agree on, and the next landmark may tell which of the others the code has taken.

use super::host::{Guide, Report};
use crate::reasons::Loss;
use crate::run::{Pause, Run};
use crate::show::{Hit, Level, hit_at};

/// The source is given up after so many steps without a landmark, which take about a minute.
pub const MAX_STEPS: u64 = 2_000_000_000;
/// The listener hears that it is slow after so many, and is asked whether it still wants hits.
const SLOW_STEPS: u64 = 40_000_000;
/// So many steps are spent on reaching a landmark that would only bear out what is known already.
pub const SPARE_STEPS: u64 = 300_000;
const MAX_FORKS: usize = 96;
/// Beyond so many, hits do not wait for the next landmark.
const MAX_WAITING_HITS: usize = 256;

/// One way through the source, and the watched lines on it.
#[derive(Clone)]
pub struct Branch {
    pub run: Run,
    pub pause: Pause,
    pub hits: Vec<Hit>,
}

impl Branch {
    pub fn new(run: Run) -> Self {
        Self {
            run,
            pause: Pause::Limit,
            hits: Vec::new(),
        }
    }

    /// Takes in another way that has come to the same step.
    pub fn meet(&mut self, other: &Self) -> bool {
        let mut run = self.run.clone();
        let is_met = self.run.is_level_with(&other.run) && run.meet(&other.run);
        if is_met {
            self.run = run;
            self.hits.truncate(common_hits(&self.hits, &other.hits));
            if let (Pause::Call(ours), Pause::Call(theirs)) = (&mut self.pause, &other.pause) {
                let pairs = ours.arguments.iter_mut().zip(&theirs.arguments);
                pairs
                    .filter(|it| *it.0 != *it.1)
                    .for_each(|it| *it.0 = dbgkeep_diff::compute::Val::Unknown);
                ours.address = ours.address.filter(|_| ours.address == theirs.address);
            }
        }
        is_met
    }

    fn is_running(&self) -> bool {
        matches!(self.pause, Pause::Limit)
    }

    /// Roughly how far it has come.
    fn progress(&self) -> Vec<usize> {
        self.run.frames.iter().map(|it| it.step).collect()
    }
}

fn common_hits(ours: &[Hit], theirs: &[Hit]) -> usize {
    ours.iter()
        .zip(theirs)
        .take_while(|it| it.0.frame == it.1.frame)
        .count()
}

/// The hits that lie on every way.
pub fn certain_hits(branches: &[Branch]) -> Vec<Hit> {
    let first = branches.first().map_or(&[][..], |it| &it.hits);
    let count = branches.iter().map(|it| common_hits(first, &it.hits)).min();
    first[..count.unwrap_or(0)].to_vec()
}

/// `may_report` is false where it is not even certain that the code goes this way.
pub fn run_ahead(guide: &mut Guide, start: Branch, steps: u64, may_report: bool) -> Vec<Branch> {
    let (first_step, mut forks) = (start.run.steps, 0);
    let (mut limit, mut next_notice) = (first_step + steps, first_step + SLOW_STEPS);
    let mut branches = vec![Branch {
        pause: Pause::Limit,
        ..start
    }];
    loop {
        let running = (0..branches.len()).filter(|&it| branches[it].is_running());
        let is_alone = running.clone().count() == 1;
        // The one that is furthest behind goes first, so that the others wait where it may join them.
        let next = if is_alone {
            running.clone().next()
        } else {
            running.min_by_key(|&it| branches[it].progress())
        };
        let Some(index) = next else {
            return branches;
        };
        let mut branch = branches.swap_remove(index);
        let until = if is_alone {
            limit.min(next_notice)
        } else {
            limit.min(branch.run.steps + 1)
        };
        match branch.run.advance(&guide.world, until) {
            Pause::Line { place, level } => {
                let level = Level {
                    frame: branch.run.frames.len() - 1,
                    location: level,
                };
                if branch.hits.len() < guide.listener.room() {
                    branch.hits.extend(hit_at(
                        &mut branch.run,
                        &guide.world,
                        level,
                        place,
                        guide.query,
                    ));
                }
                branch.run.skip();
                if branch.hits.len() >= MAX_WAITING_HITS && may_report && forks == 0 {
                    guide.report_hits(std::mem::take(&mut branch.hits));
                }
                if branch.hits.len() >= guide.listener.room() {
                    limit = limit.min(branch.run.steps + SPARE_STEPS);
                }
            }
            Pause::Fork(edges) if forks + edges <= MAX_FORKS => {
                forks += edges - 1;
                limit = limit.min(branch.run.steps + SPARE_STEPS);
                for edge in 1..edges {
                    let mut other = branch.clone();
                    other.run.take_edge(&guide.world, edge);
                    join(&mut branches, other);
                }
                branch.run.take_edge(&guide.world, 0);
            }
            Pause::Fork(_) => {
                branch.pause = Pause::Stuck(branch.run.undecided());
                for other in branches.iter_mut().filter(|it| it.is_running()) {
                    other.pause = branch.pause.clone();
                }
            }
            Pause::Limit if branch.run.steps >= limit || guide.listener.room() == 0 && is_alone => {
                branch.pause = Pause::Stuck(if forks > 0 {
                    branch.run.undecided()
                } else {
                    Loss::TooLong
                });
            }
            Pause::Limit if branch.run.steps >= next_notice => {
                next_notice += SLOW_STEPS;
                if may_report && forks == 0 {
                    guide.report_hits(std::mem::take(&mut branch.hits));
                }
                let function = guide.function_name(branch.run.top().code.entry);
                guide.listener.report(Report::Slow(function));
            }
            pause => branch.pause = pause,
        }
        join(&mut branches, branch);
    }
}

fn join(branches: &mut Vec<Branch>, new: Branch) {
    let is_met = branches.iter_mut().any(|it| {
        std::mem::discriminant(&it.pause) == std::mem::discriminant(&new.pause)
            && it.run.is_level_with(&new.run)
            && it.meet(&new)
    });
    if !is_met {
        branches.push(new);
    }
}
