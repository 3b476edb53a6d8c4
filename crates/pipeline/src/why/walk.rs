//! Judges the snapshots of a replay, and finds the pass after the last good one.

use std::sync::Arc;

use dbgkeep_ir::{Module, text};
use dbgkeep_mir::MirFile;
use rayon::prelude::*;

use super::findings::{Cause, FRONT_END, Stage, Status, Step};
use super::ir::locate;
use super::machine::{MachineView, Numbering};
use super::place::Subject;
use super::trail::Trail;
use super::verdict::{Judgement, Loss, Verdict};
use crate::replay::{Dump, Dumps, Error, Replay};

pub(crate) const LIVE_DEBUG_VALUES: &str = "livedebugvalues";

/// Something that a snapshot can have or lack.
pub(crate) trait Topic: Sync {
    fn in_ir(&self, module: &Module, wants_evidence: bool) -> Judgement;
    /// Also gives the numbers of the instructions on which a good verdict depends.
    fn in_machine(&self, view: &MachineView, numbering: &Numbering) -> (Judgement, Vec<u32>);
    /// Whether it is judged by debug records, which register allocation hides.
    fn is_variable(&self) -> bool;
}

/// The end of a walk.
pub(crate) struct Blame {
    pub cause: Cause,
    /// What the guilty pass did. `None` if no snapshot shows a loss.
    pub loss: Option<Loss>,
}

/// The modules of a replay: first the front end's, then one after each pass.
pub(crate) struct IrSnapshots<'r> {
    replay: &'r Replay<'r>,
    runs: Vec<(Stage, Dumps)>,
}

impl Topic for Subject {
    fn in_ir(&self, module: &Module, wants_evidence: bool) -> Judgement {
        match locate(module, &self.place) {
            Some((view, sites)) => view.judge(self, &sites, wants_evidence),
            None => Verdict::Unknown.into(),
        }
    }

    fn in_machine(&self, view: &MachineView, numbering: &Numbering) -> (Judgement, Vec<u32>) {
        view.judge(self, numbering)
    }

    fn is_variable(&self) -> bool {
        true
    }
}

/// One blame for each topic. The optimiser is replayed only if some topic is lost in IR.
pub(crate) fn blame(trail: &Trail, topics: &[&dyn Topic]) -> Result<Vec<Blame>, Error> {
    let mir = match &trail.mir {
        Ok(mir) => mir,
        Err(error) => {
            let unknown =
                |_| Cause::unknown(format!("the compiler's MIR cannot be read: {error}")).into();
            return Ok(topics.iter().map(unknown).collect());
        }
    };
    let at_selection: Vec<_> = topics
        .iter()
        .map(|topic| topic.in_ir(mir.module(), true))
        .collect();
    let lost = topics
        .iter()
        .zip(&at_selection)
        .filter(|(_, judged)| judged.verdict.is_lost());
    let lost: Vec<_> = lost.map(|(topic, _)| *topic).collect();
    let mut in_ir = blame_in_ir(&trail.replay, &lost)?.into_iter();
    let machine = MachineSnapshots::read(&trail.machine_dumps, mir, &trail.symbol)?;
    let views: Vec<_> = machine
        .texts
        .par_iter()
        .map(|text| MachineView::new(text))
        .collect();
    let blame_one = |(topic, start): (&&dyn Topic, Judgement)| match start.verdict.is_lost() {
        true => in_ir.next().expect("each lost topic has been walked"),
        false => machine.blame(&views, *topic, start),
    };
    Ok(topics.iter().zip(at_selection).map(blame_one).collect())
}

fn blame_in_ir(replay: &Replay, topics: &[&dyn Topic]) -> Result<Vec<Blame>, Error> {
    if topics.is_empty() {
        return Ok(Vec::new());
    }
    let (snapshots, verdicts) = judge_in_ir(replay, topics)?;
    topics
        .iter()
        .zip(verdicts)
        .map(|(topic, verdicts)| snapshots.blame(*topic, &verdicts))
        .collect()
}

/// For topics that are lost by the time of instruction selection: each one's verdict in each snapshot.
pub(crate) fn judge_in_ir<'r>(
    replay: &'r Replay,
    topics: &[&dyn Topic],
) -> Result<(IrSnapshots<'r>, Vec<Vec<Verdict>>), Error> {
    let mut snapshots = IrSnapshots::of_optimizer(replay)?;
    let mut verdicts = snapshots.judge(0, topics)?;
    if verdicts
        .last()
        .is_some_and(|last| last.iter().any(|verdict| verdict.is_good()))
    {
        snapshots.add_back_end()?;
        verdicts.extend(snapshots.judge(verdicts.len(), topics)?);
    }
    let of_topic = |index| verdicts.iter().map(|all: &Vec<_>| all[index]).collect();
    Ok((snapshots, (0..topics.len()).map(of_topic).collect()))
}

/// The snapshot after the last good one, or why that convicts no pass.
pub(crate) fn guilty(verdicts: &[Verdict]) -> Result<(usize, Loss), &'static str> {
    let index = verdicts
        .iter()
        .rposition(|verdict| verdict.is_good())
        .map_or(0, |good| good + 1);
    match verdicts.get(index) {
        Some(&Verdict::Lost(loss)) => Ok((index, loss)),
        Some(_) => {
            Err("the snapshot after the last good one does not hold this stop, or cannot be judged")
        }
        None => Err("the loss comes from a pass that prints no snapshot"),
    }
}

impl<'r> IrSnapshots<'r> {
    pub fn of_optimizer(replay: &'r Replay<'r>) -> Result<Self, Error> {
        Ok(Self {
            replay,
            runs: vec![(Stage::Optimizer, replay.optimizer_dumps()?)],
        })
    }

    pub fn add_back_end(&mut self) -> Result<(), Error> {
        self.runs
            .push((Stage::BackEndIr, self.replay.back_end_ir_dumps()?));
        Ok(())
    }

    fn dumps(&self) -> impl Iterator<Item = (Stage, &Dumps, &Dump)> {
        self.runs
            .iter()
            .flat_map(|(stage, dumps)| dumps.all.iter().map(move |dump| (*stage, dumps, dump)))
    }

    /// The pass that made a snapshot.
    pub fn pass(&self, index: usize) -> &str {
        let dump = index
            .checked_sub(1)
            .and_then(|index| self.dumps().nth(index));
        dump.map_or(FRONT_END, |(_, _, dump)| &dump.pass)
    }

    pub fn count(&self) -> usize {
        1 + self.dumps().count()
    }

    pub fn text(&self, index: usize) -> Result<Vec<u8>, Error> {
        Ok(
            match index
                .checked_sub(1)
                .and_then(|index| self.dumps().nth(index))
            {
                Some((_, dumps, dump)) => dumps.text(dump)?,
                None => self.replay.input()?,
            },
        )
    }

    /// For each snapshot from `first` on, each topic's verdict.
    pub fn judge(&self, first: usize, topics: &[&dyn Topic]) -> Result<Vec<Vec<Verdict>>, Error> {
        let judge = |index| {
            let module = text::read(&self.text(index)?);
            let verdict = |topic: &&dyn Topic| {
                module
                    .as_ref()
                    .map_or(Verdict::Unknown, |m| topic.in_ir(m, false).verdict)
            };
            Ok(topics.iter().map(verdict).collect())
        };
        (first..self.count()).into_par_iter().map(judge).collect()
    }

    pub fn blame(&self, topic: &dyn Topic, verdicts: &[Verdict]) -> Result<Blame, Error> {
        let passes = self
            .dumps()
            .map(|(stage, _, dump)| (dump.pass.as_str(), stage));
        let mut blame = Blame::new(
            [(FRONT_END, Stage::FrontEnd)].into_iter().chain(passes),
            verdicts,
        );
        if let Ok((index, _)) = guilty(verdicts) {
            let before = index
                .checked_sub(1)
                .map(|index| self.text(index))
                .transpose()?;
            let texts = [before.unwrap_or_default(), self.text(index)?];
            let evidence = |text: &Vec<u8>| {
                text::read(text)
                    .map(|m| topic.in_ir(&m, true).evidence)
                    .unwrap_or_default()
            };
            [blame.cause.before, blame.cause.after] = texts.each_ref().map(evidence);
            blame.cause.snapshots = Some(Arc::new(
                texts.map(|text| String::from_utf8_lossy(&text).into_owned()),
            ));
        }
        Ok(blame)
    }
}

/// A machine function after each pass in front of `livedebugvalues`.
pub(crate) struct MachineSnapshots {
    pub passes: Vec<String>,
    pub texts: Vec<String>,
    pub numbering: Numbering,
}

impl MachineSnapshots {
    pub fn read(dumps: &Dumps, mir: &MirFile, symbol: &str) -> Result<Self, Error> {
        let ours = || {
            dumps
                .of_machine_function(symbol)
                .take_while(|dump| dump.pass != LIVE_DEBUG_VALUES)
        };
        Ok(Self {
            passes: ours().map(|dump| dump.pass.clone()).collect(),
            texts: ours()
                .map(|dump| dumps.string(dump))
                .collect::<Result<_, _>>()?,
            numbering: Numbering::of(mir, symbol),
        })
    }

    /// The judgement after each pass.
    pub fn judge(&self, views: &[MachineView], topic: &dyn Topic) -> Vec<Judgement> {
        let mut numbering = self.numbering.clone();
        let (mut judgements, mut needed): (Vec<Judgement>, _) = (Vec::new(), Vec::new());
        let mut are_records_hidden = false;
        for (index, (pass, view)) in self.passes.iter().zip(views).enumerate() {
            match pass.as_str() {
                "phi-node-elimination" => numbering
                    .set_aside
                    .extend(&views[index.saturating_sub(1)].dump.phi_numbers),
                "livedebugvars" => are_records_hidden = topic.is_variable(),
                "virtregrewriter" => (are_records_hidden, numbering.set_aside) = Default::default(),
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

    fn blame(&self, views: &[MachineView], topic: &dyn Topic, start: Judgement) -> Blame {
        let mut judgements = vec![start];
        judgements.extend(self.judge(views, topic));
        let verdicts: Vec<_> = judgements.iter().map(|judged| judged.verdict).collect();
        if verdicts.get(..2) == Some(&[Verdict::InSlot, Verdict::Lost(Loss::NoRecord)]) {
            return Cause::unknown(
                "the back end gave it a stack slot and later dropped that, which no dump shows",
            )
            .into();
        }
        let passes = self
            .passes
            .iter()
            .map(|pass| (pass.as_str(), Stage::Machine));
        let mut blame = Blame::new(
            [("all passes on IR", Stage::BackEndIr)]
                .into_iter()
                .chain(passes),
            &verdicts,
        );
        let text = |index: usize| {
            index
                .checked_sub(1)
                .map(|index| self.texts[index].clone())
                .unwrap_or_default()
        };
        if let Ok((index @ 1.., _)) = guilty(&verdicts) {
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

impl Blame {
    fn new<'p>(passes: impl Iterator<Item = (&'p str, Stage)>, verdicts: &[Verdict]) -> Self {
        let step = |((pass, stage), verdict): ((&str, Stage), &Verdict)| Step {
            pass: pass.to_owned(),
            stage,
            status: match verdict {
                Verdict::Described | Verdict::InSlot => Some(Status::Available),
                Verdict::Lost(Loss::Wrong) => Some(Status::Wrong),
                Verdict::Lost(_) => Some(Status::Missing),
                Verdict::Unknown => None,
            },
        };
        let history: Vec<_> = passes.zip(verdicts).map(step).collect();
        let mut blame = match guilty(verdicts) {
            Ok((index, loss)) => {
                let Step { pass, stage, .. } = history[index].clone();
                Self {
                    cause: Cause {
                        pass: Some(pass),
                        stage: Some(stage),
                        ..Cause::default()
                    },
                    loss: Some(loss),
                }
            }
            Err(reason) => Cause::unknown(reason).into(),
        };
        blame.cause.history = history;
        blame
    }

    /// Whether the last snapshot in front of `livedebugvalues` is still good.
    pub fn has_survived(&self) -> bool {
        self.cause.pass.is_none() && self.cause.stage == Some(Stage::Machine)
    }
}

impl From<Cause> for Blame {
    fn from(cause: Cause) -> Self {
        Self { cause, loss: None }
    }
}
