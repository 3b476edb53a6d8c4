//! Finds stops on lines that the program does not run.
//!
//! They come from an instruction that was hoisted out of a branch, or merged with another, and kept
//! its line. A breakpoint then fires in code that was never entered.

use hashbrown::HashSet;

use super::runs::{Runs, Threads};
use crate::tracer::Ending;
use crate::validate::commands::Sight;
use crate::validate::plan::{FunctionId, View};
use crate::validate::record::Thread;
use crate::validate::report::{Fault, Report};

pub fn judge<'r, 'a>(runs: &Runs<'r, 'a>, threads: Threads<'r, 'a>, report: &mut Report<'r, 'a>) {
    let references = [runs.stability.first, runs.stability.second];
    let ending = runs.tested.run.ending;
    let ran_to_same_end = matches!(ending, Ending::Exited(_) | Ending::Signalled(_))
        && references.iter().all(|it| it.run.ending == ending);
    let is_stray = |view: &View| {
        runs.reference_plan.has_line(view.place)
            && (references.iter()).all(|it| !it.lines.contains(&(view.file, view.place.line)))
    };
    let mut strays = (threads.tested.hits.iter())
        .filter(|it| is_stray(&it.stack()[0]))
        .peekable();
    if !ran_to_same_end || strays.peek().is_none() {
        return;
    }
    let has_one_course = threads.reference.hit_counts == threads.repeat.thread.hit_counts;
    let steady = steady_functions(threads.reference, threads.repeat.thread);
    for hit in strays.filter(|hit| has_one_course || steady.contains(&hit.place().function)) {
        let sight = Sight {
            thread: threads.id,
            backtrace: &hit.backtrace,
            depth: 0,
        };
        report.add_fault(sight, Fault::Line);
    }
}

/// Those that ran, and took the same course in both runs.
fn steady_functions<'a>(first: &Thread<'a>, second: &Thread<'a>) -> HashSet<FunctionId> {
    let (mut steady, mut unsteady) = (HashSet::new(), HashSet::new());
    for hit in first.hits.iter().chain(&second.hits) {
        let counts = [first, second].map(|it| it.hit_counts.get(&hit.backtrace.stop.code()));
        match counts[0] == counts[1] {
            true => steady.insert(hit.place().function),
            false => unsteady.insert(hit.place().function),
        };
    }
    &steady - &unsteady
}
