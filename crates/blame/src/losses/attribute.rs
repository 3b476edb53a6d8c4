//! Finds the guilty pass for each sample.
//!
//! The back end is replayed for the whole file. Passes on IR are replayed on a part of the module,
//! and only for a function that has a loss there. Dumps stay on disk and are read a function at a time.

use std::fs;

use dbgkeep_ir::{Module, text};
use dbgkeep_mir::MirFile;
use rayon::prelude::*;

use super::sample::Sample;
use crate::replay::{
    self, Build, Error, LIVE_DEBUG_VALUES, MachineSteps, Replay, VariableNames, function_code,
    isolate,
};
use crate::why::FRONT_END;
use crate::why::ir::Views;
use crate::why::ir_search::IrSearch;
use crate::why::machine::Numbering;
use crate::why::machine_search::{MachineSearch, lost_its_slot};
use crate::why::place::Subject;
use crate::why::trail::{Focus, replay_slice};
use crate::why::verdict::Verdict;
use crate::why::walk::{Examined, Topic, guilty};
use dbgkeep_driver::compile::Family;

/// How many instructions of callees that are not inlined a slice keeps, at first and if it loses less than the stock compile.
const BUDGETS: [usize; 2] = [300, 5000];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    Pass(String),
    /// The source has not given it a value yet, so nothing is lost.
    Unassigned,
    Unknown,
}

/// How far a sample has been traced.
#[derive(Clone, PartialEq)]
enum Lead {
    Settled(Culprit),
    InOptimizer,
    InBackEndIr,
    /// With its verdict when instructions are selected.
    InMachineCode(Verdict),
    /// The same, and the step of the outline that ends the gap of its loss.
    InGap(Verdict, usize),
}

/// What to replay for a function.
enum Part<'m> {
    /// The optimiser.
    Slice { budget: usize },
    /// The back end's passes on IR, from the optimiser's output.
    BackEnd(&'m Module),
}

/// A culprit for each sample of each function. `None` if nothing here can replay the back end.
pub(super) fn attribute(
    build: &Build,
    functions: &[Vec<Sample>],
) -> Result<Option<Vec<Vec<Culprit>>>, Error> {
    let mut optimized = build.optimized_module()?;
    replay::thin(&mut optimized);
    let ir = replay::without_unused_nodes(&text::write(&optimized));
    let Some(replay) = build.replay_back_end(&ir)? else {
        return Ok(None);
    };
    let in_ir = || {
        let Ok(mir) = dbgkeep_mir::read(&replay.final_mir()?) else {
            return Ok(None);
        };
        let trace = |samples: &Vec<_>| trace_in_ir(build, [&optimized, mir.module()], samples);
        let leads = functions.par_iter().with_max_len(1).map(trace);
        Ok::<_, Error>(Some((leads.collect::<Result<Vec<_>, _>>()?, mir)))
    };
    let (steps, traced) = rayon::join(|| MachineSteps::outline(&replay, false), in_ir);
    let Some((mut leads, mir)) = traced? else {
        let unknown = |samples: &Vec<_>| vec![Culprit::Unknown; samples.len()];
        return Ok(Some(functions.iter().map(unknown).collect()));
    };
    trace_in_machine_code(build, &replay, steps?, &mir, functions, &mut leads)?;
    let settle = |lead| match lead {
        Lead::Settled(culprit) => culprit,
        _ => Culprit::Unknown,
    };
    let settle_all = |leads: Vec<_>| leads.into_iter().map(settle).collect();
    Ok(Some(leads.into_iter().map(settle_all).collect()))
}

/// The modules are those at the optimiser's end and at instruction selection.
fn trace_in_ir(
    build: &Build,
    [optimized, selected]: [&Module; 2],
    samples: &[Sample],
) -> Result<Vec<Lead>, Error> {
    let is_rust = build.compile.family == Family::Rustc;
    let views = || [&build.module, optimized, selected].map(Views::new);
    let lead = |[source, optimized, selected]: &mut [Views; 3], Sample { subject, .. }: &Sample| {
        let found = source.locate(&subject.place);
        if found.is_some_and(|(view, sites)| view.is_unassigned(subject, &sites, is_rust)) {
            return Lead::Settled(Culprit::Unassigned);
        }
        let verdict = |views| subject.in_ir(views, false).verdict;
        match verdict(selected) {
            Verdict::Lost(_) if verdict(optimized).is_good() => Lead::InBackEndIr,
            // What the front end never described needs no replay.
            Verdict::Lost(_) if verdict(source).is_lost() => {
                Lead::Settled(Culprit::Pass(FRONT_END.to_owned()))
            }
            Verdict::Lost(_) => Lead::InOptimizer,
            start => Lead::InMachineCode(start),
        }
    };
    let mut leads: Vec<_> = (samples.par_iter().with_min_len(256).map_init(views, lead)).collect();
    let parts = BUDGETS.map(|budget| (Lead::InOptimizer, Part::Slice { budget }));
    for (stage, part) in (parts.into_iter()).chain([(Lead::InBackEndIr, Part::BackEnd(optimized))])
    {
        let (subjects, open): (Vec<_>, Vec<_>) = (samples.iter().map(|sample| &sample.subject))
            .zip(&mut leads)
            .filter(|(_, lead)| **lead == stage)
            .unzip();
        let found = match search(build, part, &subjects) {
            // A part that does not compile leaves its samples unattributed.
            Err(Error::Compile(_)) => Vec::new(),
            found => found?,
        };
        open.into_iter()
            .zip(found)
            .for_each(|(lead, found)| *lead = found);
    }
    Ok(leads)
}

fn search(build: &Build, part: Part, subjects: &[&Subject]) -> Result<Vec<Lead>, Error> {
    if subjects.is_empty() {
        return Ok(Vec::new());
    }
    let focus = Focus::on(subjects);
    let (replay, symbol) = match part {
        Part::BackEnd(module) => {
            let function = module.find_global(focus.symbols[0].as_bytes());
            let replay = build.replay_back_end(&isolate(module, function.as_slice()))?;
            (replay, Some(focus.symbols[0].as_str()))
        }
        Part::Slice { budget } => (replay_slice(build, &focus, budget)?, None),
    };
    let Some(replay) = replay else {
        return Ok(Vec::new());
    };
    let mut search = IrSearch::new(&replay, symbol, 0)?;
    let verdicts = search.judge(&focus.topics)?;
    replay.discard()?;
    let lead = |verdicts| match IrSearch::survivor(verdicts) {
        Some((_, start)) if symbol.is_some() => Lead::InMachineCode(start),
        Some(_) => Lead::InOptimizer,
        None => Lead::Settled(culprit(&search.examined(verdicts).1)),
    };
    Ok(verdicts.iter().map(lead).collect())
}

fn trace_in_machine_code(
    build: &Build,
    replay: &Replay,
    mut steps: MachineSteps,
    mir: &MirFile,
    functions: &[Vec<Sample>],
    leads: &mut [Vec<Lead>],
) -> Result<(), Error> {
    let (stock, replayed) = (fs::read(build.object_path())?, fs::read(&steps.object)?);
    steps.names = VariableNames::of(mir.module());
    let mut ours: Vec<_> = functions.iter().zip(leads).collect();
    ours.retain(|(samples, _)| {
        function_code(&stock, symbol(samples)) == function_code(&replayed, symbol(samples))
    });
    let follow_all = |steps: &MachineSteps, ours: &mut [(&Vec<Sample>, &mut Vec<Lead>)]| {
        (ours.par_iter_mut().with_max_len(1))
            .try_for_each(|(samples, leads)| follow(steps, mir, samples, leads))
    };
    follow_all(&steps, &mut ours)?;
    ours.retain(|(_, leads)| !gap_ends(leads).is_empty());
    let gaps: Vec<_> = (ours.iter())
        .flat_map(|(samples, leads)| {
            gap_ends(leads)
                .into_iter()
                .map(|end| (symbol(samples), end))
        })
        .collect();
    steps.add_details(replay, &gaps)?;
    follow_all(&steps, &mut ours)
}

/// Takes each of a function's leads in machine code one step further.
fn follow(
    steps: &MachineSteps,
    mir: &MirFile,
    samples: &[Sample],
    leads: &mut [Lead],
) -> Result<(), Error> {
    let symbol = symbol(samples);
    let (steps, numbering) = (
        steps.of(symbol, &gap_ends(leads))?,
        Numbering::of(mir, symbol),
    );
    let search = MachineSearch::new(&steps, &numbering);
    let each = samples.par_iter().zip(leads).with_min_len(256);
    each.for_each(|(Sample { subject, .. }, lead)| {
        let settled = |start| Lead::Settled(culprit(&search.examine(subject, start)));
        *lead = match *lead {
            Lead::InMachineCode(_) if search.survives(subject) => {
                Lead::Settled(Culprit::Pass(LIVE_DEBUG_VALUES.to_owned()))
            }
            Lead::InMachineCode(start) => (search.gap_end(subject, start))
                .map_or_else(|| settled(start), |end| Lead::InGap(start, end)),
            Lead::InGap(start, _) => settled(start),
            _ => return,
        };
    });
    Ok(())
}

fn culprit(examined: &[Examined]) -> Culprit {
    match guilty(examined) {
        Ok((_, pass, _)) if !lost_its_slot(examined) => Culprit::Pass(pass.to_owned()),
        _ => Culprit::Unknown,
    }
}

fn gap_ends(leads: &[Lead]) -> Vec<usize> {
    let end = |lead: &Lead| match lead {
        Lead::InGap(_, end) => Some(*end),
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
