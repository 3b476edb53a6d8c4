//! Finds the guilty pass for each sample of a function.
//!
//! The back end is replayed once for the whole file. The optimiser is replayed on a slice, and only
//! for a function that has a loss in IR. Dumps stay on disk and are read a function at a time.

use std::fs;

use dbgkeep_mir::MirFile;

use super::sample::Sample;
use crate::replay::{Build, Dumps, Error, function_code};
use crate::why::ir::locate;
use crate::why::machine::MachineView;
use crate::why::place::Subject;
use crate::why::trail::{Focus, replay_slice};
use crate::why::verdict::{Loss, Verdict};
use crate::why::walk::{self, LIVE_DEBUG_VALUES, MachineSnapshots, Topic, guilty};

/// How many instructions of callees that are not inlined a slice keeps.
const BUDGET: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    Pass(String),
    /// The source has not given it a value yet, so nothing is lost.
    Unassigned,
    Unknown,
}

pub(super) struct BackEnd {
    dumps: Dumps,
    mir: Option<MirFile>,
    stock_object: Vec<u8>,
    object: Vec<u8>,
}

impl BackEnd {
    pub fn replay(build: &Build) -> Result<Option<Self>, Error> {
        let Some(replay) = build.replay_back_end()? else {
            return Ok(None);
        };
        let read_mir =
            || Ok::<_, Error>(dbgkeep_mir::read(&replay.mir_before(LIVE_DEBUG_VALUES)?).ok());
        let (dumps, mir) = rayon::join(|| replay.machine_dumps(), read_mir);
        Ok(Some(Self {
            dumps: dumps?,
            mir: mir?,
            stock_object: fs::read(build.object_path())?,
            object: fs::read(replay.object_path())?,
        }))
    }
}

pub(super) fn function(
    build: &Build,
    back_end: &BackEnd,
    samples: &[Sample],
) -> Result<Vec<Culprit>, Error> {
    let mut culprits = vec![Culprit::Unknown; samples.len()];
    let Some(mir) = &back_end.mir else {
        return Ok(culprits);
    };
    let symbol = samples[0].subject.place.symbol();
    let has_stock_code =
        function_code(&back_end.stock_object, symbol) == function_code(&back_end.object, symbol);
    let machine = MachineSnapshots::read(&back_end.dumps, mir, symbol)?;
    let views: Vec<_> = machine
        .texts
        .iter()
        .map(|text| MachineView::new(text))
        .collect();
    let mut lost_in_ir = Vec::new();
    for (Sample { subject, .. }, culprit) in samples.iter().zip(&mut culprits) {
        if is_unassigned(build, subject) {
            *culprit = Culprit::Unassigned;
            continue;
        }
        match subject.in_ir(mir.module(), false).verdict {
            Verdict::Lost(_) => lost_in_ir.push((subject, culprit)),
            start if has_stock_code => *culprit = in_machine(&machine, &views, subject, start),
            _ => {}
        }
    }
    match in_ir(build, &mut lost_in_ir) {
        // A slice that does not compile leaves its samples unattributed.
        Ok(()) | Err(Error::Compile(_)) => Ok(culprits),
        Err(error) => Err(error),
    }
}

fn is_unassigned(build: &Build, subject: &Subject) -> bool {
    let is_rust = build.compile.family == crate::compile::Family::Rustc;
    locate(&build.module, &subject.place)
        .is_some_and(|(view, sites)| view.is_unassigned(subject, &sites, is_rust))
}

fn in_machine(
    machine: &MachineSnapshots,
    views: &[MachineView],
    subject: &Subject,
    start: Verdict,
) -> Culprit {
    // Most values last until the end, which spares the walk.
    match views
        .last()
        .map(|last| last.judge(subject, &machine.numbering).0.verdict)
    {
        Some(Verdict::Lost(_)) => {}
        Some(verdict) if verdict.is_good() => return Culprit::Pass(LIVE_DEBUG_VALUES.to_owned()),
        _ => return Culprit::Unknown,
    }
    let later = machine
        .judge(views, subject)
        .into_iter()
        .map(|judged| judged.verdict);
    match guilty(&[start].into_iter().chain(later).collect::<Vec<_>>()) {
        Ok((1, Loss::NoRecord)) if start == Verdict::InSlot => Culprit::Unknown,
        Ok((index @ 1.., _)) => Culprit::Pass(machine.passes[index - 1].clone()),
        _ => Culprit::Unknown,
    }
}

fn in_ir(build: &Build, lost: &mut [(&Subject, &mut Culprit)]) -> Result<(), Error> {
    // What the front end never described needs no replay.
    let is_there = |subject: &Subject| !subject.in_ir(&build.module, false).verdict.is_lost();
    let (mut open, from_the_start): (Vec<_>, Vec<_>) =
        lost.iter_mut().partition(|(subject, _)| is_there(subject));
    for (_, culprit) in from_the_start {
        **culprit = Culprit::Pass(crate::why::FRONT_END.to_owned());
    }
    let subjects: Vec<&Subject> = open.iter().map(|(subject, _)| *subject).collect();
    if subjects.is_empty() {
        return Ok(());
    }
    let focus = Focus::on(&subjects);
    let Some(replay) = replay_slice(build, &focus, BUDGET)? else {
        return Ok(());
    };
    let (snapshots, verdicts) = walk::judge_in_ir(&replay, &focus.topics)?;
    for ((_, culprit), verdicts) in open.iter_mut().zip(verdicts) {
        if let Ok((index, _)) = guilty(&verdicts) {
            **culprit = Culprit::Pass(snapshots.pass(index).to_owned());
        }
    }
    Ok(replay.discard()?)
}
