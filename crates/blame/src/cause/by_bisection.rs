//! Finds the machine pass behind a wrong value.
//!
//! Machine code cannot be run half-way through the back end. So the program is built with only the
//! first of the optional passes, and read as a debugger would read it.

use std::sync::Arc;

use dbgkeep_mir::dump::Numbering;

use super::blame::{Blame, Pass, Reason, Stage, Step};
use super::narrow::narrow;
use crate::error::Error;
use crate::locate::{
    MachineView, ModuleView, VariableBit, one_for_each_copy, statements_at, stops_in,
};
use crate::snapshots::{MachineStep, Replay};
use crate::stock::{Build, SourceLine};
use crate::symptom::{Observation, Seen, values_at};
use crate::verdict::{Criterion, Detail, Loss, Probe, Verdict};

/// Registers must be allocated and locations tracked, but LLVM has a second way to do each.
const OTHER_ALLOCATION: &str = "-optimize-regalloc=false";
/// With it the allocator moves the records itself, which otherwise it leaves to `livedebugvalues`.
const OTHER_TRACKING: &str = "-experimental-debug-variable-locations=false";

const WRONG: Verdict = Verdict::Lost(Loss::WrongValue);

/// For a value that no snapshot of IR shows wrongly.
pub(super) fn search(
    line: &SourceLine,
    replay: &Replay,
    probe: &Probe,
    observation: &Observation,
) -> Result<Blame, Error> {
    let symbol = probe.variable.copy.symbol();
    let passes = replay.optional_passes(symbol)?;
    let shown = |options: &[&str]| shown_with(replay.build, line, probe, observation, options);
    let judge = |index: usize| Ok(probe.verdict(shown(&[&passes[index].limit()])?));
    let verdicts = narrow(passes.len(), judge)?;
    let last_good = verdicts.iter().rfind(|(_, verdict)| verdict.is_good());
    let guilty = last_good.map_or(0, |(good, _)| good + 1);
    if !verdicts.contains(&(guilty, WRONG)) {
        return Ok(Reason::NotBisected.into());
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
            return Ok(Blame::from(match is_complete(&values) {
                true => Reason::InAllocationOrTracking,
                false => Reason::InMandatoryPass,
            }));
        }
    }
    let steps = replay.changes_up_to(symbol, &passes[guilty])?;
    match steps.split_last() {
        Some((last, earlier)) => convict(replay, probe.variable, earlier, last),
        None => Ok(Reason::PassChangesNothing.into()),
    }
}

/// What a debugger shows at each hit, in a build with these options of LLVM's.
fn shown_with(
    build: &Build,
    line: &SourceLine,
    probe: &Probe,
    observation: &Observation,
    options: &[&str],
) -> Result<Vec<Seen>, Error> {
    let Some((program, _folder)) = probe.programs.with_options(build, options)? else {
        return Ok(Vec::new());
    };
    let copy = &probe.variable.copy;
    let mut stops = match observation.is_in_duplicate {
        true => statements_at(&program.info, &line.path, copy),
        false => one_for_each_copy(stops_in(&program.info, &line.path, line.number)),
    };
    stops.retain(|stop| stop.copy.is_same_copy(copy));
    Ok(values_at(&program, &probe.programs.launch, &stops, &[probe.path])?.remove(0))
}

fn convict(
    replay: &Replay,
    variable: &VariableBit,
    earlier: &[MachineStep],
    guilty: &MachineStep,
) -> Result<Blame, Error> {
    let good = earlier.iter().map(|step| (step, Verdict::Described));
    let steps = good.chain([(guilty, WRONG)]).map(|(step, verdict)| Step {
        pass: (step.pass.as_ref()).map(|name| Pass::new(name, Stage::Machine)),
        verdict,
    });
    let (mut blame, _) = Blame::after_last_good(&Vec::from_iter(steps));
    let detail = Detail::WithEvidence;
    let evidence = |step: &MachineStep| {
        let view = MachineView::new(&step.text);
        (variable.in_machine_code(&view, &Numbering::default(), detail)).evidence
    };
    let before = match earlier.last() {
        Some(step) => evidence(step),
        None => (dbgkeep_mir::read(&replay.final_mir()?))
            .map(|mir| {
                variable
                    .in_ir(&ModuleView::new(mir.module()), detail)
                    .evidence
            })
            .unwrap_or_default(),
    };
    blame.evidence = [before, evidence(guilty)];
    let before = earlier.last().map(|step| step.text.clone());
    blame.snapshots = Some(Arc::new([before.unwrap_or_default(), guilty.text.clone()]));
    Ok(blame)
}
