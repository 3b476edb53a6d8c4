//! Finds the pass behind a wrong value, by running the snapshots of IR.

use super::blame::{Blame, Reason};
use super::by_bisection;
use super::in_ir::{IrOutcome, IrSearch, Verdicts};
use super::narrow::narrow;
use crate::error::Error;
use crate::snapshots::{Replay, can_replay_whole};
use crate::stock::{Programs, SourceLine};
use crate::symptom::Observation;
use crate::verdict::{AtJoins, Detail, Probe};

/// Blames the pass after the last snapshot that shows the variable rightly or not at all.
/// `None` if the value turns out not to be wrong.
pub(crate) fn of_wrong_value(
    line: &SourceLine,
    programs: &Programs,
    replay: &Replay,
    observation: &Observation,
) -> Result<Option<Blame>, Error> {
    let build = replay.build;
    let engine = match &build.engine {
        _ if !can_replay_whole(build) => return Ok(Some(Reason::TooLargeToRun.into())),
        None => return Ok(Some(Reason::NoClang.into())),
        Some(engine) => engine,
    };
    let Some(probe) = Probe::new(build, line, (programs, engine), observation)? else {
        return Ok(Some(Reason::UnnamedPart.into()));
    };
    let mut in_ir = IrSearch::new(
        replay,
        Some(probe.variable.copy.symbol()),
        build.module_bytes,
    )?;
    let blame = match search(&probe, &mut in_ir, AtJoins::Nothing)? {
        IrOutcome::Lost(blame) => blame,
        IrOutcome::Survived(_) => by_bisection::search(line, replay, &probe, observation)?,
    };
    // Memory behind a pointer or in a global may be uninitialised, or differ from run to run.
    Ok(Some(blame).filter(|blame| {
        !((probe.is_indirect() || probe.variable.is_global) && blame.cause.is_front_end())
    }))
}

/// For a value that the back end loses: the pass on IR that had made it wrong before that, if there is one.
pub(crate) fn of_hidden_wrong_value(
    line: &SourceLine,
    programs: &Programs,
    replay: &Replay,
    observation: &Observation,
) -> Result<Option<Blame>, Error> {
    let build = replay.build;
    let Some(engine) = build.engine.as_ref().filter(|_| can_replay_whole(build)) else {
        return Ok(None);
    };
    let probe = Probe::new(build, line, (programs, engine), observation)?;
    let Some(probe) = probe.filter(|it| !it.is_indirect()) else {
        return Ok(None);
    };
    let mut in_ir = IrSearch::new(replay, None, build.module_bytes)?;
    if !probe
        .judge(&in_ir.last_text()?, AtJoins::Nothing)?
        .is_lost()
    {
        return Ok(None);
    }
    Ok(match search(&probe, &mut in_ir, AtJoins::Nothing)? {
        // The reference may not have initialised the variable either.
        IrOutcome::Lost(blame) => {
            Some(blame).filter(|it| it.cause.pass().is_some() && !it.cause.is_front_end())
        }
        IrOutcome::Survived(_) => None,
    })
}

fn search(probe: &Probe, in_ir: &mut IrSearch, at_joins: AtJoins) -> Result<IrOutcome, Error> {
    let mut verdicts = [Verdicts::new()];
    while let Some(groups) = in_ir.next_round(&mut verdicts)? {
        // Equal snapshots are run once.
        let judge = |group: usize| probe.judge(&in_ir.text(groups[group][0])?, at_joins);
        for (group, verdict) in narrow(groups.len(), judge)? {
            (groups[group].iter()).for_each(|&index| verdicts[0][index] = Some(verdict));
        }
    }
    let [verdicts] = &verdicts;
    let outcome = in_ir.outcome(probe.variable, verdicts, Detail::WithEvidence)?;
    // A machine pass that duplicates the stop only uncovers a record that was wrong before.
    if let (IrOutcome::Survived(_), AtJoins::Nothing) = (&outcome, at_joins)
        && (probe.judge(&in_ir.last_text()?, AtJoins::TakenPath)?).is_lost()
    {
        return search(probe, in_ir, AtJoins::TakenPath);
    }
    Ok(outcome)
}
