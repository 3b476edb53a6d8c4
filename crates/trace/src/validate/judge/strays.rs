//! Finds stops on lines that the program does not run.
//!
//! They come from an instruction that was hoisted out of a branch, or merged with another, and kept
//! its line. A breakpoint then fires in code that was never entered.

use super::runs::{Runs, Threads};
use crate::tracer::Ending;
use crate::validate::commands::Sight;
use crate::validate::record::Hit;
use crate::validate::report::{Fault, Report};

pub fn judge<'r, 'a>(runs: &Runs<'r, 'a>, threads: Threads<'r, 'a>, report: &mut Report<'r, 'a>) {
    let references = [runs.stability.first, runs.stability.second];
    let ending = runs.tested.run.ending;
    let ran_to_same_end = matches!(ending, Ending::Exited(_) | Ending::Signalled(_))
        && references.iter().all(|it| it.run.ending == ending);
    let is_stray = |hit: &&Hit| {
        let line = (hit.stack()[0].file, hit.place().line);
        runs.reference_plan.has_line(hit.place())
            && references.iter().all(|it| !it.lines.contains(&line))
    };
    let strays: Vec<_> = threads.tested.hits.iter().filter(is_stray).collect();
    // Where the course varies, both runs of the reference may have missed a line by chance.
    let has_one_course = threads.reference.hit_counts == threads.repeat.thread.hit_counts;
    if !ran_to_same_end || !has_one_course || strays.is_empty() {
        return;
    }
    let places = strays.iter().map(|hit| hit.place()).collect();
    let ordinary = runs.reference_plan.with_ordinary_code(&places);
    for hit in strays.iter().filter(|hit| ordinary.contains(&hit.place())) {
        let sight = Sight {
            thread: threads.id,
            backtrace: &hit.backtrace,
            depth: 0,
        };
        report.add_fault(sight, Fault::Line);
    }
}
