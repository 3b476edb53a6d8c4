//! `--run`: finds wrong values by running the program, and their cause by running its snapshots.

mod host;
mod instrument;
mod machine;
mod observe;
mod probe;
mod programs;

use rayon::prelude::*;

pub(super) use self::host::Host;
pub(super) use self::observe::observe;
use self::probe::{Paths, Probe};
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
            let mut in_ir = IrSearch::new(&replay, Some(symbol), paid_bytes)?;
            let blame = match search(&probe, &mut in_ir, Paths::Together)? {
                Some(blame) => blame,
                None => machine::blame(inquiry, programs, &replay, &probe)?,
            };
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

/// `None` if the last snapshot of IR is still good.
fn search(probe: &Probe, search: &mut IrSearch, paths: Paths) -> Result<Option<Blame>, Error> {
    let mut verdicts = [Verdicts::new()];
    while let Some(groups) = search.next_round(&mut verdicts)? {
        // Equal snapshots are run once.
        let judge = |group: usize| probe.judge(&search.text(groups[group][0])?, paths);
        for (group, verdict) in narrow(groups.len(), judge)? {
            (groups[group].iter()).for_each(|&index| verdicts[0][index] = Some(verdict));
        }
    }
    let [verdicts] = &verdicts;
    let Some((last, _)) = IrSearch::survivor(verdicts) else {
        return Ok(Some(search.blame(probe.subject, verdicts)?));
    };
    // A machine pass that duplicates the stop only uncovers a record that was wrong before.
    match paths == Paths::Together && probe.judge(&search.text(last)?, Paths::Apart)?.is_lost() {
        true => self::search(probe, search, Paths::Apart),
        false => Ok(None),
    }
}

/// Judges some of `count` builds, two at a time, until a good one and another are neighbours.
/// The verdicts are in order.
fn narrow(
    count: usize,
    judge: impl Fn(usize) -> Result<Verdict, Error> + Sync,
) -> Result<Vec<(usize, Verdict)>, Error> {
    let (mut low, mut high, mut verdicts) = (0, count, Vec::new());
    while low < high {
        let mut chosen = vec![low + (high - low) / 3, low + (high - low) * 2 / 3];
        chosen.dedup();
        let results: Vec<(usize, Verdict)> = (chosen.par_iter())
            .map(|&index| Ok((index, judge(index)?)))
            .collect::<Result<_, Error>>()?;
        let last_good = results.iter().rfind(|(_, verdict)| verdict.is_good());
        low = last_good.map_or(low, |(good, _)| good + 1);
        // One that cannot be judged bounds the search too, and convicts nobody if it ends there.
        high = (chosen.into_iter().find(|&index| index >= low)).unwrap_or(high);
        verdicts.extend(results);
    }
    verdicts.sort_by_key(|entry| entry.0);
    Ok(verdicts)
}
