//! Searches the machine passes for the one after the last good snapshot.
//!
//! The first round judges an outline of each function. The second has the compiler print every
//! pass of the gaps in which something was lost, for all functions in one run.

use std::sync::{Arc, OnceLock};

use dbgkeep_mir::MirFile;
use dbgkeep_mir::dump::Numbering;
use dbgkeep_mir::passes::Trait::{HidesPhis, HidesRecords};
use dbgkeep_mir::passes::{ALLOCATION_END, selects_instructions};
use dbgkeep_mir::target::Target;
use rayon::prelude::*;

use super::blame::{Blame, Cause, Pass, Reason, Stage, Step, first_after_last_good};
use super::tracking;
use crate::error::Error;
use crate::locate::MachineView;
use crate::snapshots::{MachineStep, MachineSteps, Replay};
use crate::verdict::{Criterion, Detail, Judgement, Loss, Verdict};

/// Fewer criteria than this are not worth another thread.
const MIN_BATCH: usize = 256;

/// What one machine function still has when its instructions are selected, and how it was judged there.
pub(crate) struct Survivors<'a> {
    pub symbol: &'a str,
    pub criteria: Vec<(&'a dyn Criterion, Judgement)>,
}

/// A blame, and the step of the outline in front of which more passes could be examined.
type Provisional = (Blame, Option<usize>);

/// A blame for each criterion of each function.
pub(crate) fn search(
    replay: &Replay,
    machine: &mut MachineSteps,
    mir: &MirFile,
    functions: &[Survivors],
    detail: Detail,
) -> Result<Vec<Vec<Blame>>, Error> {
    let round = |machine: &MachineSteps, function: &Survivors, found: &mut Vec<Provisional>| {
        let (symbol, ends) = (function.symbol, gap_ends(found));
        if function.criteria.is_empty() || !found.is_empty() && ends.is_empty() {
            return Ok(());
        }
        let steps = machine.of(symbol, &ends)?;
        let tracked = machine.after_tracking(symbol)?;
        let snapshots = FunctionSnapshots {
            views: steps.iter().map(|_| OnceLock::new()).collect(),
            steps: &steps,
            tracked: (&tracked, OnceLock::new()),
            numbering: Numbering::of(mir, symbol),
            target: Target::named_by(&replay.build.module),
            detail,
        };
        let all = function
            .criteria
            .par_iter()
            .enumerate()
            .with_min_len(MIN_BATCH);
        *found = (all.map(|(index, (criterion, start))| match found.get(index) {
            // With evidence, all histories of a function are to have the same passes.
            Some(settled @ (_, None)) if detail == Detail::VerdictOnly => settled.clone(),
            _ => snapshots.blame(*criterion, start),
        }))
        .collect();
        Ok::<_, Error>(())
    };
    let mut found = vec![Vec::new(); functions.len()];
    let for_all = |machine: &MachineSteps, found: &mut [Vec<Provisional>]| {
        let each = functions.par_iter().zip(found).with_max_len(1);
        each.try_for_each(|(function, found)| round(machine, function, found))
    };
    for_all(machine, &mut found)?;
    let gaps = (functions.iter().zip(&found)).flat_map(|(function, found)| {
        gap_ends(found)
            .into_iter()
            .map(|end| (function.symbol, end))
    });
    machine.add_details(replay, &Vec::from_iter(gaps))?;
    for_all(machine, &mut found)?;
    let blames = |found: Vec<Provisional>| found.into_iter().map(|(blame, _)| blame).collect();
    Ok(found.into_iter().map(blames).collect())
}

fn gap_ends(found: &[Provisional]) -> Vec<usize> {
    let mut ends: Vec<_> = found.iter().filter_map(|&(_, end)| end).collect();
    ends.sort_unstable();
    ends.dedup();
    ends
}

/// A machine function after some of its passes. Each text is parsed when it is first judged.
struct FunctionSnapshots<'s> {
    steps: &'s [MachineStep],
    views: Vec<OnceLock<MachineView<'s>>>,
    /// After `livedebugvalues`.
    tracked: (&'s str, OnceLock<MachineView<'s>>),
    numbering: Numbering,
    target: Option<&'static Target>,
    detail: Detail,
}

impl<'s> FunctionSnapshots<'s> {
    fn blame(&self, criterion: &dyn Criterion, start: &Judgement) -> Provisional {
        // Only the last snapshot decides for a survivor, and most variables are survivors.
        let survives = |last| {
            let judgement =
                criterion.in_machine_code(self.view(last), &self.numbering, self.detail);
            judgement.verdict.is_good()
        };
        if self.detail == Detail::VerdictOnly
            && self.steps.len().checked_sub(1).is_some_and(survives)
        {
            return (
                self.blame_survivor(criterion, Reason::NoSnapshot.into()),
                None,
            );
        }
        let judgements = self.judge(criterion, start);
        let passes =
            (self.steps.iter()).map(|step| Some(Pass::new(step.pass.as_ref()?, Stage::Machine)));
        let steps: Vec<_> = ([None].into_iter().chain(passes).zip(&judgements))
            .map(|(pass, judgement)| Step {
                pass,
                verdict: judgement.verdict,
            })
            .collect();
        let (mut blame, guilty) = Blame::after_last_good(&steps);
        blame.history.insert(0, steps[0].clone());
        // The IR comes first among the judgements, and has no machine code to show.
        let text = |index: usize| match index.checked_sub(1) {
            Some(index) if self.detail == Detail::WithEvidence => self.steps[index].text.clone(),
            _ => String::new(),
        };
        let end = first_after_last_good(&steps);
        if let Some(index @ 1..) = guilty {
            blame.evidence = [index - 1, index].map(|at| judgements[at].evidence.clone());
            blame.snapshots = Some(Arc::new([text(index - 1), text(index)]));
        } else if end == steps.len() && end > 1 {
            blame.evidence[0].clone_from(&judgements[end - 1].evidence);
            blame.snapshots = Some(Arc::new([text(end - 1), self.tracked.0.to_owned()]));
            return (self.blame_survivor(criterion, blame), None);
        }
        // No pass comes between the IR and instruction selection.
        let has_gap = |step: &MachineStep| !step.pass.as_deref().is_some_and(selects_instructions);
        let gap_end = (end.checked_sub(1)).filter(|&end| self.steps.get(end).is_some_and(has_gap));
        (blame, gap_end)
    }

    fn blame_survivor(&self, criterion: &dyn Criterion, mut blame: Blame) -> Blame {
        let Some(variable) = criterion.as_variable() else {
            blame.cause = Cause::Unknown(Reason::LostAfterLastSnapshot);
            return blame;
        };
        let view = (self.tracked.1).get_or_init(|| MachineView::new(self.tracked.0));
        tracking::conclude(blame, view, variable, self.target, self.detail)
    }

    /// `start`, and then the judgement after each step.
    fn judge(&self, criterion: &dyn Criterion, start: &Judgement) -> Vec<Judgement> {
        let (mut numbering, mut judgements) = (self.numbering.clone(), vec![start.clone()]);
        let mut are_records_hidden = false;
        for (index, step) in self.steps.iter().enumerate() {
            match step.pass.as_deref() {
                Some(ALLOCATION_END) => {
                    (are_records_hidden, numbering.set_aside) = Default::default()
                }
                Some(pass) if HidesPhis.holds_for(pass) => {
                    let earlier = self.view(index.saturating_sub(1));
                    numbering.set_aside.extend(&earlier.dump.phi_numbers);
                }
                Some(pass) if HidesRecords.holds_for(pass) => {
                    are_records_hidden = criterion.as_variable().is_some()
                }
                _ => {}
            }
            let (view, last) = (self.view(index), &judgements[index]);
            // While the records are hidden, only the instructions that they refer to can be judged.
            let is_gone = |&number: &u32| !numbering.exists(number, &view.dump);
            judgements.push(if !are_records_hidden {
                criterion.in_machine_code(view, &numbering, self.detail)
            } else if last.verdict.is_good() && last.instruction_numbers.iter().any(is_gone) {
                Verdict::Lost(Loss::Dangling).into()
            } else {
                last.clone()
            });
        }
        judgements
    }

    fn view(&self, index: usize) -> &MachineView<'s> {
        self.views[index].get_or_init(|| MachineView::new(&self.steps[index].text))
    }
}
