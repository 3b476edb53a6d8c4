//! Finds the machine pass behind a wrong value.
//!
//! Machine code cannot be run half-way through the back end. So the program is built with only the
//! first of the optional passes, and read as a debugger would read it.

use std::sync::Arc;

use super::observe::{self, Seen};
use super::probe::Probe;
use super::{Programs, narrow};
use crate::replay::{MachineStep, Replay};
use crate::why::findings::{Cause, Stage};
use crate::why::ir::Views;
use crate::why::machine::{MachineView, Numbering};
use crate::why::place::Subject;
use crate::why::stops::{one_for_each_copy, statements_at, stops_in};
use crate::why::verdict::{Loss, Verdict};
use crate::why::walk::{Blame, Examined, Topic};
use crate::why::{Error, Inquiry};

/// Registers must be allocated and locations tracked, but LLVM has a second way to do each.
const OTHER_ALLOCATION: &str = "-optimize-regalloc=false";
/// With it the allocator moves the records itself, which otherwise it leaves to `livedebugvalues`.
const OTHER_TRACKING: &str = "-experimental-debug-variable-locations=false";

/// For a value that no snapshot of IR shows wrongly.
pub(super) fn blame(
    inquiry: &Inquiry,
    programs: &Programs,
    replay: &Replay,
    probe: &Probe,
) -> Result<Blame, Error> {
    let symbol = probe.subject.place.symbol();
    let passes = replay.optional_passes(symbol)?;
    let shown = |options: &[&str]| shown_with(inquiry, programs, probe, options);
    let judge = |index: usize| Ok(probe.verdict(shown(&[&passes[index].limit()])?));
    let verdicts = narrow(passes.len(), judge)?;
    let last_good = verdicts.iter().rfind(|(_, verdict)| verdict.is_good());
    let guilty = last_good.map_or(0, |(good, _)| good + 1);
    let unknown =
        |reason: &str| Ok(Cause::unknown(format!("the IR is right, and {reason}")).into());
    if !verdicts.contains(&(guilty, Verdict::Lost(Loss::Wrong))) {
        return unknown("builds with fewer machine passes do not show where the fault starts");
    }
    // The first build runs instruction selection, and with it every pass that cannot be left out.
    if guilty == 0 {
        let limit = passes[0].limit();
        let mut values = shown(&[&limit, OTHER_ALLOCATION, OTHER_TRACKING])?;
        let is_wrong = |values: &[Seen]| probe.verdict(values.to_vec()).is_lost();
        let is_complete = |values: &[Seen]| !values.is_empty() && !values.contains(&Seen::Nothing);
        if !is_wrong(&values) && !is_complete(&values) {
            values = shown(&[&limit, OTHER_TRACKING])?;
        }
        if !is_wrong(&values) {
            return unknown(match is_complete(&values) {
                true => {
                    "so is instruction selection; the fault comes with register allocation or `livedebugvalues`"
                }
                false => {
                    "the fault comes with instruction selection, register allocation or `livedebugvalues`, \
                    none of which can be left out"
                }
            });
        }
    }
    let steps = replay.changes_up_to(symbol, &passes[guilty])?;
    match steps.split_last() {
        Some((last, earlier)) => convict(replay, probe.subject, earlier, last),
        None => unknown("the machine pass with which the fault starts changes no instruction"),
    }
}

/// What a debugger shows at each hit, in a build with these options of LLVM's.
fn shown_with(
    inquiry: &Inquiry,
    programs: &Programs,
    probe: &Probe,
    options: &[&str],
) -> Result<Vec<Seen>, Error> {
    let Some((program, _folder)) = programs.with_options(inquiry.build, options)? else {
        return Ok(Vec::new());
    };
    let (file, place) = (&inquiry.file.path, &probe.subject.place);
    let mut stops = match probe.is_at_duplicate {
        true => statements_at(&program.info, file, place),
        false => one_for_each_copy(stops_in(&program.info, file, inquiry.question.line)),
    };
    stops.retain(|stop| stop.place.is_same_copy(place));
    Ok(observe::values_at(inquiry, &program, &stops, &[probe.path])?.remove(0))
}

fn convict(
    replay: &Replay,
    subject: &Subject,
    earlier: &[MachineStep],
    guilty: &MachineStep,
) -> Result<Blame, Error> {
    let good = earlier.iter().map(|step| (step, Verdict::Described));
    let examined: Vec<_> = (good.chain([(guilty, Verdict::Lost(Loss::Wrong))]))
        .map(|(step, verdict)| Examined {
            pass: step.pass.as_deref(),
            stage: Stage::Machine,
            verdict,
        })
        .collect();
    let mut blame = Blame::new(&examined);
    let evidence = |step: &MachineStep| {
        let (judgement, _) = MachineView::new(&step.text).judge(subject, &Numbering::default());
        judgement.evidence
    };
    blame.cause.before = match earlier.last() {
        Some(step) => evidence(step),
        None => (dbgkeep_mir::read(&replay.final_mir()?))
            .map(|mir| subject.in_ir(&Views::new(mir.module()), true).evidence)
            .unwrap_or_default(),
    };
    blame.cause.after = evidence(guilty);
    let before = earlier.last().map(|step| step.text.clone());
    blame.cause.snapshots = Some(Arc::new([before.unwrap_or_default(), guilty.text.clone()]));
    Ok(blame)
}
