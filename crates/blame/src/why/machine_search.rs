//! Searches the machine passes for the one after the last good snapshot.

use std::sync::Arc;

use rayon::prelude::*;

use super::findings::{Cause, Stage};
use super::machine::{MachineView, Numbering};
use super::verdict::{Judgement, Loss, Verdict};
use super::walk::{Blame, Examined, Topic, after_last_good, guilty};
use crate::replay::{Error, MachineStep, MachineSteps, Replay};

/// A machine function after some of its passes.
pub(crate) struct MachineSearch<'s> {
    steps: &'s [MachineStep],
    views: Vec<MachineView<'s>>,
    numbering: &'s Numbering,
}

/// Each topic comes with its judgement in the IR from which instructions are selected.
pub(super) fn blame(
    replay: &Replay,
    machine: &mut MachineSteps,
    symbol: &str,
    numbering: &Numbering,
    topics: &[(&dyn Topic, Judgement)],
) -> Result<Vec<Blame>, Error> {
    if topics.is_empty() {
        return Ok(Vec::new());
    }
    let outline = machine.of(symbol, &[])?;
    let search = MachineSearch::new(&outline, numbering);
    let ends: Vec<_> = (topics.iter())
        .filter_map(|(topic, start)| search.gap_end(*topic, start.verdict))
        .collect();
    let blame_all = |search: MachineSearch| {
        (topics
            .iter()
            .map(|(topic, start)| search.blame(*topic, start.clone())))
        .collect()
    };
    if ends.is_empty() {
        return Ok(blame_all(search));
    }
    machine.add_details(
        replay,
        &Vec::from_iter(ends.iter().map(|&end| (symbol, end))),
    )?;
    Ok(blame_all(MachineSearch::new(
        &machine.of(symbol, &ends)?,
        numbering,
    )))
}

impl<'s> MachineSearch<'s> {
    pub fn new(steps: &'s [MachineStep], numbering: &'s Numbering) -> Self {
        let views = steps.par_iter().map(|step| MachineView::new(&step.text));
        Self {
            steps,
            views: views.collect(),
            numbering,
        }
    }

    /// Whether the topic is still good when `livedebugvalues` starts.
    pub fn survives(&self, topic: &dyn Topic) -> bool {
        (self.views.last())
            .is_some_and(|last| topic.in_machine(last, self.numbering).0.verdict.is_good())
    }

    /// For an outline: the step that ends the gap in which the topic is lost, if that has passes.
    pub fn gap_end(&self, topic: &dyn Topic, start: Verdict) -> Option<usize> {
        let end = after_last_good(&self.examine(topic, start)).checked_sub(1)?;
        let is_selection = |pass: &String| pass.ends_with("-isel");
        (!self.steps.get(end)?.pass.as_ref().is_some_and(is_selection)).then_some(end)
    }

    /// `start`, and then the verdict after each step.
    pub fn examine(&self, topic: &dyn Topic, start: Verdict) -> Vec<Examined<'s>> {
        self.examined(start, &self.judge(topic))
    }

    fn examined(&self, start: Verdict, judgements: &[Judgement]) -> Vec<Examined<'s>> {
        let first = Examined {
            pass: Some("all passes on IR"),
            stage: Stage::BackEndIr,
            verdict: start,
        };
        let rest = self
            .steps
            .iter()
            .zip(judgements)
            .map(|(step, judged)| Examined {
                pass: step.pass.as_deref(),
                stage: Stage::Machine,
                verdict: judged.verdict,
            });
        [first].into_iter().chain(rest).collect()
    }

    fn judge(&self, topic: &dyn Topic) -> Vec<Judgement> {
        let mut numbering = self.numbering.clone();
        let (mut judgements, mut needed): (Vec<Judgement>, _) = (Vec::new(), Vec::new());
        let mut are_records_hidden = false;
        for (index, (step, view)) in self.steps.iter().zip(&self.views).enumerate() {
            match step.pass.as_deref() {
                Some("phi-node-elimination") => numbering
                    .set_aside
                    .extend(&self.views[index.saturating_sub(1)].dump.phi_numbers),
                Some("livedebugvars") => are_records_hidden = topic.is_variable(),
                Some("virtregrewriter") => {
                    (are_records_hidden, numbering.set_aside) = Default::default()
                }
                _ => {}
            }
            let judgement = match judgements.last().filter(|_| are_records_hidden) {
                Some(last)
                    if last.verdict.is_good()
                        && !needed.iter().all(|&n| numbering.exists(n, &view.dump)) =>
                {
                    Verdict::Lost(Loss::Dangling).into()
                }
                Some(last) => last.clone(),
                None => {
                    let judgement;
                    (judgement, needed) = topic.in_machine(view, &numbering);
                    judgement
                }
            };
            judgements.push(judgement);
        }
        judgements
    }

    fn blame(&self, topic: &dyn Topic, start: Judgement) -> Blame {
        let mut judgements = self.judge(topic);
        let examined = self.examined(start.verdict, &judgements);
        judgements.insert(0, start);
        if lost_its_slot(&examined) {
            return Cause::unknown(
                "the back end gave it a stack slot and later dropped that, which no dump shows",
            )
            .into();
        }
        let mut blame = Blame::new(&examined);
        let text = |index: usize| {
            (index.checked_sub(1)).map_or_else(String::new, |index| self.steps[index].text.clone())
        };
        if let Ok((index @ 1.., ..)) = guilty(&examined) {
            blame.cause.before = judgements[index - 1].evidence.clone();
            blame.cause.after = judgements[index].evidence.clone();
            blame.cause.snapshots = Some(Arc::new([text(index - 1), text(index)]));
        } else if let [_, .., last] = &judgements[..]
            && last.verdict.is_good()
        {
            blame.cause.before = last.evidence.clone();
            blame.cause.stage = Some(Stage::Machine);
            blame.cause.snapshots = Some(Arc::new([text(judgements.len() - 1), String::new()]));
        }
        blame
    }
}

/// A variable with a stack slot needs no record, so the lack of one convicts nobody.
pub(crate) fn lost_its_slot(examined: &[Examined]) -> bool {
    matches!(examined, [start, selected, ..] if selected.stage == Stage::Machine
        && (start.verdict, selected.verdict) == (Verdict::InSlot, Verdict::Lost(Loss::NoRecord)))
}
