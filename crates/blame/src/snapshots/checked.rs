//! A replay of a few machine functions that has been checked against the stock compile.

use std::fs;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::Module;
use dbgkeep_mir::MirFile;
use dbgkeep_mir::dump::VariableNames;

use super::machine_steps::MachineSteps;
use super::replay::{Replay, can_choose_snapshots};
use super::scope::ReplayScope;
use super::timeline::Timeline;
use crate::error::Error;
use crate::stock::{Build, has_same_code};

/// Below this much IR, a slice would save less than it costs to make.
const ALWAYS_WHOLE_BYTES: usize = 16 << 10;
/// Up to here the whole is tried instead of a second slice, even by a compiler that prints it after every pass.
const MAX_WHOLE_BYTES: usize = 4 << 20;
/// Up to here a slice whose code differs is given up for the whole.
const CHEAP_WHOLE_BYTES: usize = 128 << 10;
/// How many instructions of callees that are not inlined a slice keeps, on each attempt.
pub(crate) const BUDGETS: [usize; 2] = [1500, 20_000];

pub(crate) struct CheckedReplay<'b> {
    pub replay: Replay<'b>,
    pub machine: MachineSteps,
    /// The code in front of `livedebugvalues`, with the IR from which it was selected.
    pub mir: Result<MirFile, dbgkeep_mir::ReadError>,
    pub object: DebugInfo,
    pub has_stock_code: bool,
}

/// Says from the IR at instruction selection whether the optimiser's snapshots will be needed.
type NeedsOptimizer<'a> = &'a (dyn Fn(&Module) -> bool + Sync);

impl<'b> CheckedReplay<'b> {
    /// The cheapest replay that gives the stock code, or failing that the stock symptom.
    /// `None` if the module is too large to replay whole and cannot be sliced.
    pub fn find(
        build: &'b Build,
        scope: &ReplayScope,
        has_symptom: impl Fn(&DebugInfo) -> bool,
        needs_optimizer: NeedsOptimizer,
    ) -> Result<Option<Self>, Error> {
        let check = |replay| Self::new(replay, scope, needs_optimizer);
        let mut last = None;
        for budget in (BUDGETS.into_iter())
            .filter(|_| build.module_bytes > ALWAYS_WHOLE_BYTES && !scope.has_global)
        {
            let replay = scope.replay_slice(build, build.optimizer.as_ref(), budget);
            let checked = match replay.transpose().map(|it| it.and_then(check)) {
                // The whole module can still be replayed.
                None | Some(Err(Error::Compile(_) | Error::Object(_))) => break,
                Some(checked) => checked?,
            };
            let is_whole_cheap = build.module_bytes <= CHEAP_WHOLE_BYTES;
            if has_symptom(&checked.object) && (checked.has_stock_code || !is_whole_cheap) {
                return Ok(Some(checked));
            }
            last = Some(checked);
            if build.module_bytes <= MAX_WHOLE_BYTES {
                break;
            }
        }
        match can_replay_whole(build) {
            true => check(Replay::of_source(build, &scope.watched)?).map(Some),
            false => Ok(last),
        }
    }

    fn new(
        replay: Replay<'b>,
        scope: &ReplayScope,
        needs_optimizer: NeedsOptimizer,
    ) -> Result<Self, Error> {
        let build = replay.build;
        let read_mir = || {
            let mir = dbgkeep_mir::read(&replay.final_mir()?);
            // The outline takes longer, so this thread has time to print the search's first round.
            if mir.as_ref().is_ok_and(|mir| needs_optimizer(mir.module())) {
                let timeline = Timeline::of_optimizer(&replay, build.module_bytes)?;
                timeline.prepare(&timeline.choose(std::slice::from_ref(&(0..timeline.len()))))?;
            }
            Ok::<_, Error>(mir)
        };
        let (machine, mir) = rayon::join(|| MachineSteps::outline(&replay), read_mir);
        let (mut machine, mir) = (machine?, mir?);
        if let Ok(mir) = &mir {
            machine.names = VariableNames::of(mir.module());
        }
        let replayed = fs::read(&machine.object)?;
        Ok(Self {
            has_stock_code: (scope.symbols.iter())
                .all(|symbol| has_same_code(&build.object, &replayed, symbol)),
            object: DebugInfo::from_bytes(replayed)?,
            replay,
            machine,
            mir,
        })
    }
}

pub(crate) fn can_replay_whole(build: &Build) -> bool {
    can_choose_snapshots(build) || build.module_bytes <= MAX_WHOLE_BYTES
}
