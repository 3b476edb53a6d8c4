//! A replay of a few machine functions that has been checked against the stock compile.

use std::fs;

use dbgkeep_dwarf::{DebugInfo, Scope};
use dbgkeep_ir::GlobalId;
use dbgkeep_mir::MirFile;
use hashbrown::HashSet;

use super::ir::Views;
use super::ir_search::IrSearch;
use super::place::Subject;
use super::walk::Topic;
use crate::replay::{
    self, Build, Error, MachineSteps, Replay, VariableNames, Wanted, can_choose_snapshots,
    function_code,
};

/// Below this much IR, a slice would save less than it costs to make.
const ALWAYS_WHOLE_BYTES: usize = 16 << 10;
/// Up to here the whole is tried instead of a second slice, even by a compiler that prints it after every pass.
const MAX_WHOLE_BYTES: usize = 4 << 20;
/// Up to here a slice whose code differs is given up for the whole.
const CHEAP_WHOLE_BYTES: usize = 128 << 10;
/// How many instructions of callees that are not inlined a slice keeps, on each attempt.
const BUDGETS: [usize; 2] = [1500, 20_000];

pub(crate) struct Trail<'b> {
    pub replay: Replay<'b>,
    pub symbols: Vec<String>,
    pub machine: MachineSteps,
    /// The size of the source's IR, which says how much printing a question can afford.
    pub paid_bytes: usize,
    /// The code in front of `livedebugvalues`, with the IR from which it was selected.
    pub mir: Result<MirFile, dbgkeep_mir::ReadError>,
    pub object: DebugInfo,
    pub has_stock_code: bool,
}

/// What to replay.
pub(crate) struct Focus<'t> {
    pub topics: Vec<&'t dyn Topic>,
    /// The machine functions.
    pub symbols: Vec<String>,
    /// The functions whose changes matter.
    pub watched: Vec<String>,
    /// The functions whose variables matter.
    pub described: Vec<String>,
}

impl<'b> Trail<'b> {
    /// The cheapest replay that gives the stock code, or failing that the stock symptom.
    /// `None` if the module is too large to replay whole and cannot be sliced.
    pub fn find(
        build: &'b Build,
        focus: &Focus,
        has_symptom: impl Fn(&DebugInfo) -> bool,
    ) -> Result<Option<Self>, Error> {
        let mut last = None;
        for budget in BUDGETS
            .into_iter()
            .filter(|_| build.module_bytes > ALWAYS_WHOLE_BYTES)
        {
            let Some(trail) = Self::of_slice(build, focus, budget)? else {
                break;
            };
            let is_whole_cheap = build.module_bytes <= CHEAP_WHOLE_BYTES;
            if has_symptom(&trail.object) && (trail.has_stock_code || !is_whole_cheap) {
                return Ok(Some(trail));
            }
            last = Some(trail);
            if build.module_bytes <= MAX_WHOLE_BYTES {
                break;
            }
        }
        match can_replay_whole(build) {
            true => Self::new(build, focus, build.replay_whole(&focus.watched)?).map(Some),
            false => Ok(last),
        }
    }

    fn of_slice(build: &'b Build, focus: &Focus, budget: usize) -> Result<Option<Self>, Error> {
        let replay = replay_slice(build, focus, budget)?;
        match replay
            .map(|replay| Self::new(build, focus, replay))
            .transpose()
        {
            // The whole module can still be replayed.
            Err(Error::Compile(_) | Error::Object(_)) => Ok(None),
            other => other,
        }
    }

    fn new(build: &Build, focus: &Focus, replay: Replay<'b>) -> Result<Self, Error> {
        let read_mir = || {
            let mir = dbgkeep_mir::read(&replay.final_mir()?);
            // The outline takes longer, which leaves this thread time for the next need.
            let is_lost = |mir: &MirFile| {
                let views = Views::new(mir.module());
                (focus.topics.iter()).any(|topic| topic.in_ir(&views, false).verdict.is_lost())
            };
            if mir.as_ref().is_ok_and(is_lost) {
                IrSearch::new(&replay, None, build.module_bytes)?.next_round(&mut [Vec::new()])?;
            }
            Ok::<_, Error>(mir)
        };
        let (machine, mir) = rayon::join(|| MachineSteps::outline(&replay, true), read_mir);
        let (mut machine, mir) = (machine?, mir?);
        machine.names = mir
            .as_ref()
            .map(|mir| VariableNames::of(mir.module()))
            .unwrap_or_default();
        let (stock, replayed) = (fs::read(build.object_path())?, fs::read(&machine.object)?);
        Ok(Self {
            has_stock_code: (focus.symbols.iter())
                .all(|symbol| function_code(&stock, symbol) == function_code(&replayed, symbol)),
            object: DebugInfo::from_bytes(replayed)?,
            symbols: focus.symbols.clone(),
            replay,
            machine,
            paid_bytes: build.module_bytes,
            mir,
        })
    }

    /// What the user should know about how far the replay can be trusted.
    pub fn caveat(&self) -> Option<String> {
        (!self.has_stock_code).then(|| {
            "The function was replayed apart from the rest of the file. That gave the same symptom, \
             but not the same bytes of code."
                .to_owned()
        })
    }
}

pub(super) fn can_replay_whole(build: &Build) -> bool {
    can_choose_snapshots(build) || build.module_bytes <= MAX_WHOLE_BYTES
}

/// `None` if nothing here can take IR through the compiler's passes.
pub(crate) fn replay_slice<'b>(
    build: &'b Build,
    focus: &Focus,
    budget: usize,
) -> Result<Option<Replay<'b>>, Error> {
    if build.engine.is_none() {
        return Ok(None);
    }
    let ours =
        (build.object.symbols().iter()).filter(|symbol| focus.symbols.contains(&symbol.name));
    let functions = ours.filter_map(|symbol| build.object.function_at(symbol.addresses.start));
    let scopes = functions.flat_map(Scope::descendants);
    let inlined = scopes.map(|scope| scope.linkage_name().into_owned());
    let wanted = Wanted {
        functions: defined(build, focus.watched.iter().cloned().chain(inlined)),
        described: defined(build, focus.described.iter().cloned()),
        survivors: &survivors(build),
        budget,
    };
    build.replay_ir(&replay::slice(&build.module, &wanted), &focus.watched)
}

/// The functions that have code of their own.
pub(super) fn survivors(build: &Build) -> HashSet<&[u8]> {
    build
        .object
        .symbols()
        .iter()
        .map(|symbol| symbol.name.as_bytes())
        .collect()
}

impl<'t> Focus<'t> {
    pub fn on(subjects: &[&'t Subject]) -> Self {
        let mut watched: Vec<_> = subjects
            .iter()
            .flat_map(|subject| subject.place.watched())
            .collect();
        watched.sort();
        watched.dedup();
        let mut symbols: Vec<_> = subjects
            .iter()
            .map(|subject| subject.place.symbol().to_owned())
            .collect();
        let mut seen = HashSet::new();
        symbols.retain(|symbol| seen.insert(symbol.clone()));
        Self {
            topics: subjects.iter().map(|&subject| subject as _).collect(),
            symbols,
            described: watched.clone(),
            watched,
        }
    }
}

fn defined(build: &Build, names: impl Iterator<Item = String>) -> Vec<GlobalId> {
    let mut ids: Vec<_> = names
        .filter_map(|name| build.module.find_global(name.as_bytes()))
        .collect();
    ids.retain(|&id| build.module.body(id).is_some());
    ids.sort();
    ids.dedup();
    ids
}
