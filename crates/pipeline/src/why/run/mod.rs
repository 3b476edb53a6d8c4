//! `--run`: finds wrong values by running the program, and their cause by running its snapshots.

mod instrument;
mod observe;
mod probe;
mod programs;

use rayon::prelude::*;

pub(super) use self::observe::observe;
use self::probe::Probe;
pub(super) use self::programs::Programs;
use super::findings::{Cause, FRONT_END, Status};
use super::symptom::Symptom;
use super::trail::MAX_WHOLE_BYTES;
use super::variables::one_unit_note;
use super::verdict::Verdict;
use super::walk::{Blame, IrSnapshots};
use super::{Error, Inquiry, explain, reproducer};

/// Finds the pass after the last snapshot that shows the variable rightly or not at all.
pub(super) fn blame(
    inquiry: &Inquiry,
    programs: &Programs,
    symptom: &mut Symptom,
    wants_reproducer: &mut bool,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    (inquiry.progress)(&format!(
        "running the snapshots for `{}`",
        symptom.finding.name
    ));
    let replay = inquiry
        .build
        .replay_whole(&symptom.subject.place.watched())?;
    let mut blame = match Probe::new(inquiry, programs, symptom)? {
        _ if inquiry.build.module_bytes > MAX_WHOLE_BYTES => {
            Cause::unknown("the module is too large to run a snapshot after each pass").into()
        }
        Err(reason) => Cause::unknown(reason).into(),
        Ok(probe) => {
            let blame = search(&probe, &mut IrSnapshots::of_optimizer(&replay)?)?;
            // Memory behind a pointer may be uninitialised, or differ from run to run.
            if probe.is_indirect() && blame.cause.pass.as_deref() == Some(FRONT_END) {
                let finding = &mut symptom.finding;
                (finding.status, finding.hit, finding.expected) = (Status::Available, None, None);
                return Ok(());
            }
            blame
        }
    };
    if blame.cause.pass.is_some() {
        notes.extend(one_unit_note(inquiry));
        if *wants_reproducer {
            reproducer::write(inquiry, &replay, &symptom.subject, &mut blame.cause, notes)?;
            *wants_reproducer = blame.cause.reproducer.is_none();
        }
    }
    symptom.finding.cause = blame.cause;
    explain::variable(inquiry.build, &mut symptom.finding, blame.loss);
    Ok(())
}

fn search(probe: &Probe, snapshots: &mut IrSnapshots) -> Result<Blame, Error> {
    let mut verdicts = Vec::new();
    narrow(probe, snapshots, &mut verdicts)?;
    if verdicts.last().is_some_and(|last| last.is_good()) {
        snapshots.add_back_end()?;
        narrow(probe, snapshots, &mut verdicts)?;
    }
    if verdicts.last().is_some_and(|last| last.is_good()) {
        let reason = "the IR never shows a wrong value here, so the fault comes with instruction selection or later, \
                      and machine code cannot be run pass by pass";
        return Ok(Cause::unknown(reason).into());
    }
    Ok(snapshots.blame(probe.subject, &verdicts)?)
}

/// Runs snapshots, two at a time, until a good one and a wrong one are neighbours.
/// Those that are not run stay unknown.
fn narrow(
    probe: &Probe,
    snapshots: &IrSnapshots,
    verdicts: &mut Vec<Verdict>,
) -> Result<(), Error> {
    let (mut low, mut high) = (verdicts.len(), snapshots.count());
    verdicts.resize(high, Verdict::Unknown);
    while low < high {
        let mut chosen = vec![low + (high - low) / 3, low + (high - low) * 2 / 3];
        chosen.dedup();
        let run = |&index: &usize| probe.judge(&snapshots.text(index)?);
        let results: Vec<_> = chosen.par_iter().map(run).collect::<Result<_, Error>>()?;
        for (&index, verdict) in chosen.iter().zip(results) {
            verdicts[index] = verdict;
        }
        low = chosen
            .iter()
            .rfind(|&&index| verdicts[index].is_good())
            .map_or(low, |good| good + 1);
        // One that cannot be judged bounds the search too, and convicts nobody if it ends there.
        high = chosen
            .into_iter()
            .find(|&index| index >= low)
            .unwrap_or(high);
    }
    Ok(())
}
