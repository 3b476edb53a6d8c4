//! Finds the pass after the last good snapshot of a replay.

use super::findings::{Cause, Stage, Status, Step};
use super::ir::Views;
use super::ir_search::IrSearch;
use super::machine::{MachineView, Numbering};
use super::machine_search;
use super::place::Subject;
use super::trail::Trail;
use super::verdict::{Judgement, Loss, Verdict};
use crate::replay::Error;

/// Something that a snapshot can have or lack.
pub(crate) trait Topic: Sync {
    fn in_ir(&self, views: &Views, wants_evidence: bool) -> Judgement;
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

/// A snapshot that has been judged.
pub(crate) struct Examined<'p> {
    /// The pass that made it, if that is known.
    pub pass: Option<&'p str>,
    pub stage: Stage,
    pub verdict: Verdict,
}

impl Topic for Subject {
    fn in_ir(&self, views: &Views, wants_evidence: bool) -> Judgement {
        match views.locate(&self.place) {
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

/// One blame for each topic in one machine function. The optimiser is replayed only if some topic is lost in IR.
pub(crate) fn blame(
    trail: &mut Trail,
    symbol: &str,
    topics: &[&dyn Topic],
) -> Result<Vec<Blame>, Error> {
    let mir = match &trail.mir {
        Ok(mir) => mir,
        Err(error) => {
            let unknown =
                |_| Cause::unknown(format!("the compiler's MIR cannot be read: {error}")).into();
            return Ok(topics.iter().map(unknown).collect());
        }
    };
    let views = Views::new(mir.module());
    let mut starts: Vec<_> = (topics.iter())
        .map(|topic| topic.in_ir(&views, true))
        .collect();
    let mut blames: Vec<Option<Blame>> = topics.iter().map(|_| None).collect();
    let replay = &trail.replay;
    let lost: Vec<_> = (0..topics.len())
        .filter(|&n| starts[n].verdict.is_lost())
        .collect();
    if !lost.is_empty() {
        let mut search = IrSearch::new(replay, Some(symbol), trail.paid_bytes)?;
        let verdicts = search.judge(&Vec::from_iter(lost.iter().map(|&n| topics[n])))?;
        for (n, verdicts) in lost.into_iter().zip(verdicts) {
            match IrSearch::survivor(&verdicts) {
                Some((last, verdict)) => {
                    let evidence = search.evidence(topics[n], last)?;
                    starts[n] = Judgement { verdict, evidence };
                }
                None => blames[n] = Some(search.blame(topics[n], &verdicts)?),
            }
        }
    }
    let kept: Vec<_> = (topics.iter().copied().zip(starts))
        .filter(|(_, start)| !start.verdict.is_lost())
        .collect();
    let numbering = Numbering::of(mir, symbol);
    let mut in_machine =
        machine_search::blame(replay, &mut trail.machine, symbol, &numbering, &kept)?.into_iter();
    Ok((blames.into_iter())
        .filter_map(|blame| blame.or_else(|| in_machine.next()))
        .collect())
}

/// The index after the last good snapshot.
pub(crate) fn after_last_good(examined: &[Examined]) -> usize {
    let last_good = examined.iter().rposition(|step| step.verdict.is_good());
    last_good.map_or(0, |good| good + 1)
}

/// The snapshot after the last good one and what its pass did, or why that convicts nobody.
pub(crate) fn guilty<'p>(
    examined: &[Examined<'p>],
) -> Result<(usize, &'p str, Loss), &'static str> {
    let index = after_last_good(examined);
    let was_global = index > 0 && examined[index - 1].verdict == Verdict::InGlobal;
    match examined.get(index).map(|step| (step.pass, step.verdict)) {
        Some(_) if was_global && examined[index].stage == Stage::Machine => {
            Err("its global reaches the back end, and LLVM writes no location for it")
        }
        Some((Some(pass), Verdict::Lost(_))) if was_global => Ok((index, pass, Loss::GlobalGone)),
        Some((Some(pass), Verdict::Lost(loss))) => Ok((index, pass, loss)),
        Some((_, Verdict::Unknown)) => {
            Err("the snapshot after the last good one does not hold this stop, or cannot be judged")
        }
        _ => Err("the loss comes from a pass that prints no snapshot"),
    }
}

impl Blame {
    pub fn new(examined: &[Examined]) -> Self {
        let mut blame = match guilty(examined) {
            Ok((index, pass, loss)) => Self {
                cause: Cause {
                    pass: Some(pass.to_owned()),
                    stage: Some(examined[index].stage),
                    ..Cause::default()
                },
                loss: Some(loss),
            },
            Err(reason) => Cause::unknown(reason).into(),
        };
        blame.cause.history = examined.iter().filter_map(Examined::step).collect();
        blame
    }

    /// Whether the last snapshot in front of `livedebugvalues` is still good.
    pub fn has_survived(&self) -> bool {
        self.cause.pass.is_none() && self.cause.stage == Some(Stage::Machine)
    }
}

impl Examined<'_> {
    fn step(&self) -> Option<Step> {
        Some(Step {
            pass: self.pass?.to_owned(),
            stage: self.stage,
            status: match self.verdict {
                Verdict::Described | Verdict::InSlot | Verdict::InGlobal => Some(Status::Available),
                Verdict::Lost(Loss::Wrong) => Some(Status::Wrong),
                Verdict::Lost(_) => Some(Status::Missing),
                Verdict::Unknown => None,
            },
        })
    }
}

impl From<Cause> for Blame {
    fn from(cause: Cause) -> Self {
        Self { cause, loss: None }
    }
}
