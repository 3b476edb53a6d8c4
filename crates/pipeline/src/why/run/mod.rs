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
use super::ir_search::{IrSearch, Verdicts};
use super::symptom::Symptom;
use super::trail::can_replay_whole;
use super::variables::one_unit_note;
use super::verdict::Verdict;
use super::walk::Blame;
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
        _ if !can_replay_whole(inquiry.build) => {
            Cause::unknown("the module is too large to run a snapshot after each pass").into()
        }
        Err(reason) => Cause::unknown(reason).into(),
        Ok(probe) => {
            let (symbol, paid_bytes) = (probe.subject.place.symbol(), inquiry.build.module_bytes);
            let blame = search(&probe, &mut IrSearch::new(&replay, symbol, paid_bytes)?)?;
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

fn search(probe: &Probe, search: &mut IrSearch) -> Result<Blame, Error> {
    let mut verdicts = [Verdicts::new()];
    while let Some(groups) = search.next_round(&mut verdicts)? {
        narrow(probe, search, &groups, &mut verdicts[0])?;
    }
    let [verdicts] = &verdicts;
    if matches!(verdicts.last(), Some(Some(last)) if last.is_good()) {
        let reason = "the IR never shows a wrong value here, so the fault comes with instruction selection or later, \
                      and machine code cannot be run pass by pass";
        return Ok(Cause::unknown(reason).into());
    }
    Ok(search.blame(probe.subject, verdicts)?)
}

/// Runs one of each group of equal snapshots, two at a time, until a good group and a wrong one are
/// neighbours.
fn narrow(
    probe: &Probe,
    search: &IrSearch,
    groups: &[Vec<usize>],
    verdicts: &mut Verdicts,
) -> Result<(), Error> {
    let (mut low, mut high) = (0, groups.len());
    while low < high {
        let mut chosen = vec![low + (high - low) / 3, low + (high - low) * 2 / 3];
        chosen.dedup();
        let run = |&group: &usize| Ok((group, probe.judge(&search.text(groups[group][0])?)?));
        let results: Vec<(usize, Verdict)> =
            chosen.par_iter().map(run).collect::<Result<_, Error>>()?;
        for &(group, verdict) in &results {
            (groups[group].iter()).for_each(|&index| verdicts[index] = Some(verdict));
        }
        let last_good = results.iter().rfind(|(_, verdict)| verdict.is_good());
        low = last_good.map_or(low, |(good, _)| good + 1);
        // One that cannot be judged bounds the search too, and convicts nobody if it ends there.
        high = chosen
            .into_iter()
            .find(|&group| group >= low)
            .unwrap_or(high);
    }
    Ok(())
}
