//! Chooses the replays in which the cause of each sample is searched for.
//!
//! The back end is replayed on a few functions at a time, since LLVM numbers all of a module's metadata
//! for each dump. Passes on IR are replayed on a slice, and only for a function that has a loss there.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use dbgkeep_driver::compile::Family;
use dbgkeep_ir::{Body, GlobalId, Module, text};
use dbgkeep_mir::dump::VariableNames;
use rayon::prelude::*;

use super::sample::Sample;
use crate::cause::in_ir::{self, IrOutcome};
use crate::cause::in_machine_code::{self, Survivors};
use crate::cause::{Blame, Pass};
use crate::error::Error;
use crate::locate::{ModuleView, VariableBit};
use crate::snapshots::{MachineSteps, Replay, ReplayScope, isolate};
use crate::stock::{Build, has_same_code, thin_text};
use crate::verdict::{Criterion, Detail, Verdict};

/// How many instructions of callees that are not inlined a slice keeps, at first and if it loses less than the stock compile.
const BUDGETS: [usize; 2] = [300, 5000];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    Pass(String),
    /// The source has not given it a value yet, so nothing is lost.
    Unassigned,
    Unknown,
}

/// How far the search for a sample's cause has come.
#[derive(Clone, PartialEq)]
enum Search {
    Done(Culprit),
    InOptimizer,
    InBackEndIr,
    /// With its verdict when instructions are selected.
    InMachineCode(Verdict),
}

/// The back end is replayed on about so many instructions of IR at once.
const BATCH_INSTRUCTIONS: usize = 1000;

/// The module on each side of the optimiser, without the debug info that every slice would copy in vain.
struct Modules {
    source: Module,
    optimized: Module,
}

/// A culprit for each sample of each function. `None` if nothing here can replay the back end.
pub(super) fn attribute(
    build: &Build,
    functions: &[Vec<Sample>],
) -> Result<Option<Vec<Vec<Culprit>>>, Error> {
    let (source, optimized) = rayon::join(
        || thinned(build.module.clone()),
        || thinned(build.optimized_module()?),
    );
    let modules = Modules {
        source: source?,
        optimized: optimized?,
    };
    let mut instructions = 0;
    let batches = functions.split_inclusive(|samples| {
        let bodies =
            bodies_of(&modules.optimized, samples).filter_map(|it| modules.optimized.body(it));
        instructions += bodies.map(Body::inst_capacity).sum::<usize>();
        let is_full = instructions >= BATCH_INSTRUCTIONS;
        instructions *= usize::from(!is_full);
        is_full
    });
    let each = Vec::from_iter(batches).into_par_iter().with_max_len(1);
    let culprits: Option<Vec<_>> =
        (each.map(|batch| attribute_batch(build, &modules, batch))).collect::<Result<_, _>>()?;
    Ok(culprits.map(|it| it.concat()))
}

/// Replays of equal IR share a folder, which one thread would discard while another uses it.
fn apart(mut ir: Vec<u8>) -> Vec<u8> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    ir.extend(format!("\n; {}\n", COUNT.fetch_add(1, Ordering::Relaxed)).bytes());
    ir
}

fn thinned(module: Module) -> Result<Module, Error> {
    Ok(text::read(&thin_text(module))?)
}

/// The function that holds some samples, under whichever of its names has the body.
fn bodies_of(module: &Module, samples: &[Sample]) -> impl Iterator<Item = GlobalId> {
    let names = samples[0]
        .variable
        .copy
        .functions
        .last()
        .into_iter()
        .flatten();
    let globals = names.filter_map(|name| module.find_global(name.as_bytes()));
    globals.filter(|&id| module.body(id).is_some()).take(1)
}

fn attribute_batch(
    build: &Build,
    modules: &Modules,
    functions: &[Vec<Sample>],
) -> Result<Option<Vec<Vec<Culprit>>>, Error> {
    let bodies = functions
        .iter()
        .flat_map(|it| bodies_of(&modules.optimized, it));
    let ir = apart(isolate(&modules.optimized, &Vec::from_iter(bodies)));
    let Some(replay) = Replay::of_back_end(build, &ir)? else {
        return Ok(None);
    };
    let in_ir = || {
        let Ok(mir) = dbgkeep_mir::read(&replay.final_mir()?) else {
            return Ok(None);
        };
        let search = |samples: &Vec<_>| search_in_ir(build, modules, mir.module(), samples);
        let searches = functions.par_iter().with_max_len(1).map(search);
        Ok::<_, Error>(Some((searches.collect::<Result<Vec<_>, _>>()?, mir)))
    };
    let (machine, searched) = rayon::join(|| MachineSteps::outline(&replay), in_ir);
    let Some((searches, mir)) = searched? else {
        let unknown = |samples: &Vec<_>| vec![Culprit::Unknown; samples.len()];
        return Ok(Some(functions.iter().map(unknown).collect()));
    };
    let mut machine = machine?;
    machine.names = VariableNames::of(mir.module());
    let replayed = fs::read(&machine.object)?;
    let survivors = functions.iter().zip(&searches).map(|(samples, searches)| {
        let symbol = samples[0].variable.copy.symbol();
        let has_stock_code = has_same_code(&build.object, &replayed, symbol);
        let criteria =
            (samples.iter().zip(searches)).filter_map(|(sample, search)| match *search {
                Search::InMachineCode(verdict) if has_stock_code => {
                    Some((&sample.variable as _, verdict.into()))
                }
                _ => None,
            });
        Survivors {
            symbol,
            criteria: criteria.collect(),
        }
    });
    let survivors: Vec<_> = survivors.collect();
    let blames =
        in_machine_code::search(&replay, &mut machine, &mir, &survivors, Detail::VerdictOnly)?;
    let culprits = searches.into_iter().zip(blames).map(|(searches, blames)| {
        let mut blames = blames.into_iter();
        let culprit = |search| match search {
            Search::Done(culprit) => culprit,
            Search::InMachineCode(_) => blames.next().map_or(Culprit::Unknown, Culprit::from),
            Search::InOptimizer | Search::InBackEndIr => Culprit::Unknown,
        };
        searches.into_iter().map(culprit).collect()
    });
    replay.discard()?;
    Ok(Some(culprits.collect()))
}

/// `selected` is the IR from which instructions are selected.
fn search_in_ir(
    build: &Build,
    Modules { source, optimized }: &Modules,
    selected: &Module,
    samples: &[Sample],
) -> Result<Vec<Search>, Error> {
    let is_rust = build.compile.family == Family::Rustc;
    let views = || [source, optimized, selected].map(ModuleView::new);
    let start = |[source, optimized, selected]: &mut [ModuleView; 3],
                 Sample { variable, .. }: &Sample| {
        let found = source.locate(&variable.copy);
        if found.is_some_and(|(view, stops)| view.is_unassigned(variable, &stops, is_rust)) {
            return Search::Done(Culprit::Unassigned);
        }
        let verdict = |view| variable.in_ir(view, Detail::VerdictOnly).verdict;
        match verdict(selected) {
            Verdict::Lost(_) if verdict(optimized).is_good() => Search::InBackEndIr,
            // What the front end never described needs no replay.
            Verdict::Lost(_) if verdict(source).is_lost() => {
                Search::Done(Culprit::Pass(Pass::front_end().name))
            }
            Verdict::Lost(_) => Search::InOptimizer,
            good => Search::InMachineCode(good),
        }
    };
    let mut searches: Vec<_> =
        (samples.par_iter().with_min_len(256).map_init(views, start)).collect();
    for budget in BUDGETS {
        advance(samples, &mut searches, Search::InOptimizer, |scope| {
            Replay::of_ir(
                build,
                build.optimizer.as_ref(),
                &apart(scope.slice(build, source, budget)),
                &scope.watched,
            )
        })?;
    }
    advance(samples, &mut searches, Search::InBackEndIr, |scope| {
        let function = optimized.find_global(scope.symbols[0].as_bytes());
        Replay::of_back_end(build, &apart(isolate(optimized, function.as_slice())))
    })?;
    Ok(searches)
}

/// Searches one replay for the samples that have come as far as `stage`.
fn advance<'b>(
    samples: &[Sample],
    searches: &mut [Search],
    stage: Search,
    replay: impl Fn(&ReplayScope) -> Result<Option<Replay<'b>>, Error>,
) -> Result<(), Error> {
    let (variables, open): (Vec<&VariableBit>, Vec<_>) =
        (samples.iter().map(|sample| &sample.variable))
            .zip(searches)
            .filter(|(_, search)| **search == stage)
            .unzip();
    let scope = ReplayScope::of_variables(&variables);
    let Some(replay) = (!open.is_empty())
        .then(|| replay(&scope))
        .transpose()?
        .flatten()
    else {
        return Ok(());
    };
    let symbol = (stage == Search::InBackEndIr).then(|| scope.symbols[0].as_str());
    let criteria: Vec<&dyn Criterion> = variables.into_iter().map(|it| it as _).collect();
    let outcomes = match in_ir::search(&replay, symbol, 0, &criteria, Detail::VerdictOnly) {
        // A part that does not compile leaves its samples unattributed.
        Err(Error::Compile(_)) => Vec::new(),
        outcomes => outcomes?,
    };
    for (search, outcome) in open.into_iter().zip(outcomes) {
        match outcome {
            IrOutcome::Lost(blame) => *search = Search::Done(blame.into()),
            IrOutcome::Survived(last) if symbol.is_some() => {
                *search = Search::InMachineCode(last.verdict)
            }
            IrOutcome::Survived(_) => {}
        }
    }
    Ok(replay.discard()?)
}

impl From<Blame> for Culprit {
    fn from(blame: Blame) -> Self {
        (blame.cause.pass()).map_or(Self::Unknown, |pass| Self::Pass(pass.name))
    }
}
