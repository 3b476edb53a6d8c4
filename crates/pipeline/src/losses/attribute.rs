//! Finds the guilty pass for each sample.
//!
//! The back end is replayed for the whole file. The optimiser is replayed on a slice, and only for a
//! function that has a loss in IR. Dumps stay on disk and are read a function at a time.

use std::fs;

use dbgkeep_mir::MirFile;
use rayon::prelude::*;

use super::sample::Sample;
use crate::compile::Family;
use crate::replay::{Build, Error, LIVE_DEBUG_VALUES, MachineSteps, Replay, function_code};
use crate::why::FRONT_END;
use crate::why::ir::Views;
use crate::why::ir_search::IrSearch;
use crate::why::machine::Numbering;
use crate::why::machine_search::{MachineSearch, lost_its_slot};
use crate::why::place::Subject;
use crate::why::trail::{Focus, replay_slice};
use crate::why::verdict::Verdict;
use crate::why::walk::{Examined, Topic, guilty};

/// How many instructions of callees that are not inlined a slice keeps.
const BUDGET: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    Pass(String),
    /// The source has not given it a value yet, so nothing is lost.
    Unassigned,
    Unknown,
}

/// How far the outline of the back end settles a sample.
enum Lead {
    Settled(Culprit),
    InIr,
    /// Its verdict when instructions are selected, and the step that ends the gap of its loss.
    InMachineCode(Verdict, usize),
}

pub(super) struct BackEnd<'b> {
    build: &'b Build,
    replay: Replay<'b>,
    steps: MachineSteps,
    mir: Option<MirFile>,
    stock_object: Vec<u8>,
    object: Vec<u8>,
}

impl<'b> BackEnd<'b> {
    pub fn replay(build: &'b Build) -> Result<Option<Self>, Error> {
        let Some(replay) = build.replay_back_end()? else {
            return Ok(None);
        };
        let read_mir = || Ok::<_, Error>(dbgkeep_mir::read(&replay.final_mir()?).ok());
        let (steps, mir) = rayon::join(|| MachineSteps::outline(&replay), read_mir);
        let steps = steps?;
        Ok(Some(Self {
            mir: mir?,
            stock_object: fs::read(build.object_path())?,
            object: fs::read(&steps.object)?,
            build,
            replay,
            steps,
        }))
    }

    /// A culprit for each sample of each function.
    pub fn attribute(mut self, functions: &[Vec<Sample>]) -> Result<Vec<Vec<Culprit>>, Error> {
        let each = || functions.par_iter().with_max_len(1);
        let leads: Vec<_> =
            (each().map(|samples| self.leads(samples))).collect::<Result<_, _>>()?;
        let gaps: Vec<_> = (functions.iter().zip(&leads))
            .flat_map(|(samples, leads)| {
                gap_ends(leads)
                    .into_iter()
                    .map(|end| (symbol(samples), end))
            })
            .collect();
        let in_ir = |(samples, leads): (&Vec<_>, &Vec<_>)| in_ir(self.build, samples, leads);
        let (detailed, culprits) = rayon::join(
            || self.steps.add_details(&self.replay, &gaps),
            || each().zip(&leads).map(in_ir).collect::<Result<Vec<_>, _>>(),
        );
        let mut culprits = detailed.and(culprits)?;
        (each().zip(&leads).zip(&mut culprits)).try_for_each(|((samples, leads), culprits)| {
            self.in_machine(samples, leads, culprits)
        })?;
        Ok(culprits)
    }

    fn leads(&self, samples: &[Sample]) -> Result<Vec<Lead>, Error> {
        let Some(mir) = &self.mir else {
            return Ok(samples
                .iter()
                .map(|_| Lead::Settled(Culprit::Unknown))
                .collect());
        };
        let symbol = symbol(samples);
        let has_stock_code =
            function_code(&self.stock_object, symbol) == function_code(&self.object, symbol);
        let (outline, numbering) = (self.steps.of(symbol, &[])?, Numbering::of(mir, symbol));
        let search = MachineSearch::new(&outline, &numbering);
        let is_rust = self.build.compile.family == Family::Rustc;
        let views = || (Views::new(&self.build.module), Views::new(mir.module()));
        let lead = |(source, selected): &mut (Views, Views), Sample { subject, .. }: &Sample| {
            let found = source.locate(&subject.place);
            if found.is_some_and(|(view, sites)| view.is_unassigned(subject, &sites, is_rust)) {
                return Lead::Settled(Culprit::Unassigned);
            }
            Lead::Settled(match subject.in_ir(selected, false).verdict {
                // What the front end never described needs no replay.
                Verdict::Lost(_) if subject.in_ir(source, false).verdict.is_lost() => {
                    Culprit::Pass(FRONT_END.to_owned())
                }
                Verdict::Lost(_) => return Lead::InIr,
                _ if !has_stock_code => Culprit::Unknown,
                _ if search.survives(subject) => Culprit::Pass(LIVE_DEBUG_VALUES.to_owned()),
                start => match search.gap_end(subject, start) {
                    Some(end) => return Lead::InMachineCode(start, end),
                    None => culprit(&search.examine(subject, start)),
                },
            })
        };
        Ok((samples.par_iter().with_min_len(256).map_init(views, lead)).collect())
    }

    fn in_machine(
        &self,
        samples: &[Sample],
        leads: &[Lead],
        culprits: &mut [Culprit],
    ) -> Result<(), Error> {
        let (symbol, ends) = (symbol(samples), gap_ends(leads));
        let Some(mir) = self.mir.as_ref().filter(|_| !ends.is_empty()) else {
            return Ok(());
        };
        let (steps, numbering) = (self.steps.of(symbol, &ends)?, Numbering::of(mir, symbol));
        let search = MachineSearch::new(&steps, &numbering);
        for ((sample, lead), found) in samples.iter().zip(leads).zip(culprits) {
            if let Lead::InMachineCode(start, _) = lead {
                *found = culprit(&search.examine(&sample.subject, *start));
            }
        }
        Ok(())
    }
}

/// The culprits, but for those in machine code that take its details.
fn in_ir(build: &Build, samples: &[Sample], leads: &[Lead]) -> Result<Vec<Culprit>, Error> {
    let lost: Vec<_> = (samples.iter().zip(leads))
        .filter_map(|(sample, lead)| matches!(lead, Lead::InIr).then_some(&sample.subject))
        .collect();
    let mut found = match search_slice(build, &lost) {
        // A slice that does not compile leaves its samples unattributed.
        Err(Error::Compile(_)) => Vec::new().into_iter(),
        found => found?.into_iter(),
    };
    let culprit = |lead: &Lead| match lead {
        Lead::Settled(culprit) => culprit.clone(),
        Lead::InIr => found.next().unwrap_or(Culprit::Unknown),
        Lead::InMachineCode(..) => Culprit::Unknown,
    };
    Ok(leads.iter().map(culprit).collect())
}

fn search_slice(build: &Build, subjects: &[&Subject]) -> Result<Vec<Culprit>, Error> {
    if subjects.is_empty() {
        return Ok(Vec::new());
    }
    let focus = Focus::on(subjects);
    let Some(replay) = replay_slice(build, &focus, BUDGET)? else {
        return Ok(Vec::new());
    };
    let mut search = IrSearch::new(&replay, &focus.symbol, 0)?;
    let verdicts = search.judge(&focus.topics)?;
    replay.discard()?;
    let culprits = verdicts
        .iter()
        .map(|verdicts| culprit(&search.examined(verdicts).1));
    Ok(culprits.collect())
}

fn culprit(examined: &[Examined]) -> Culprit {
    match guilty(examined) {
        Ok((_, pass, _)) if !lost_its_slot(examined) => Culprit::Pass(pass.to_owned()),
        _ => Culprit::Unknown,
    }
}

fn gap_ends(leads: &[Lead]) -> Vec<usize> {
    let end = |lead: &Lead| match lead {
        Lead::InMachineCode(_, end) => Some(*end),
        _ => None,
    };
    let mut ends: Vec<_> = leads.iter().filter_map(end).collect();
    ends.sort_unstable();
    ends.dedup();
    ends
}

fn symbol(samples: &[Sample]) -> &str {
    samples[0].subject.place.symbol()
}
