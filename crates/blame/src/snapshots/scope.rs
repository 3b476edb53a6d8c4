//! Which functions a replay is about, and the slice of the module that they need.

use std::collections::VecDeque;

use dbgkeep_driver::stamps::stamp;
use dbgkeep_dwarf::{Scope, Symbol};
use dbgkeep_ir::{GlobalId, Module};
use hashbrown::{HashMap, HashSet};

use super::replay::Replay;
use super::slice::{SliceRequest, callees, slice};
use crate::error::Error;
use crate::locate::VariableBit;
use crate::stock::{Build, Optimizer, without_unit_suffix};

#[derive(Hash)]
pub(crate) struct ReplayScope {
    /// The machine functions.
    pub symbols: Vec<String>,
    /// The functions whose changes matter.
    pub watched: Vec<String>,
    /// The functions whose variables matter.
    described: Vec<String>,
    /// What becomes of a global depends on every function, so no slice will do.
    pub has_global: bool,
}

impl ReplayScope {
    pub fn of_variables(variables: &[&VariableBit]) -> Self {
        let copies = || variables.iter().map(|variable| &variable.copy);
        let mut watched: Vec<_> = copies().flat_map(|copy| copy.function_names()).collect();
        watched.sort();
        watched.dedup();
        let mut seen = HashSet::new();
        let symbols = copies()
            .map(|copy| copy.symbol())
            .filter(|&it| seen.insert(it));
        Self {
            symbols: symbols.map(str::to_owned).collect(),
            described: watched.clone(),
            has_global: variables.iter().any(|it| it.is_global),
            watched,
        }
    }

    /// `inlined` are the functions whose calls matter besides the machine function's own.
    pub fn of_calls(symbol: &str, inlined: impl Iterator<Item = String>) -> Self {
        let mut watched: Vec<_> = inlined.chain([symbol.to_owned()]).collect();
        watched.sort();
        watched.dedup();
        Self {
            symbols: vec![symbol.to_owned()],
            watched,
            described: Vec::new(),
            has_global: false,
        }
    }

    /// The way from `holder` through its callers to the nearest function that has code of its own.
    pub fn of_function(build: &Build, holder: GlobalId) -> Self {
        let (module, functions_with_code) = (&build.module, build.functions_with_code());
        let mut callers: HashMap<GlobalId, Vec<GlobalId>> = HashMap::new();
        for (caller, _) in module.definitions() {
            callees(module, caller)
                .into_iter()
                .for_each(|callee| callers.entry(callee).or_default().push(caller));
        }
        let (mut queue, mut reached_from) = (
            VecDeque::from([holder]),
            HashMap::<_, _>::from([(holder, None)]),
        );
        let mut root = holder;
        while let Some(function) = queue.pop_front() {
            if functions_with_code.contains(module.global_name(function)) {
                root = function;
                break;
            }
            let unseen = callers.get(&function).into_iter().flatten();
            queue.extend(
                unseen.filter(|&&caller| reached_from.try_insert(caller, Some(function)).is_ok()),
            );
        }
        let name = |id| String::from_utf8_lossy(module.global_name(id)).into_owned();
        let mut watched: Vec<_> = std::iter::successors(Some(root), |id| reached_from[id])
            .map(name)
            .collect();
        // Once the last watched function is deleted nothing is printed, so one that stays is watched too.
        let has_own_code = |symbol: &&Symbol| {
            let function = build.object.function_at(symbol.addresses.start);
            function.is_some_and(|function| function.linkage_name() == symbol.name)
        };
        let mut staying = build.object.symbols().iter().filter(has_own_code);
        if !staying.clone().any(|symbol| symbol.name == watched[0]) {
            let caller = callers.get(&root).and_then(|all| all.first());
            watched.extend(
                caller
                    .map(|&id| name(id))
                    .or_else(|| Some(staying.next()?.name.clone())),
            );
        }
        Self {
            symbols: vec![name(root)],
            watched,
            described: Vec::new(),
            has_global: false,
        }
    }

    /// `budget` is as in [`SliceRequest`], and `None` as for [`Replay::of_ir`].
    pub fn replay_slice<'b>(
        &self,
        build: &'b Build,
        optimizer: Option<&Optimizer>,
        budget: usize,
    ) -> Result<Option<Replay<'b>>, Error> {
        let slice = (build.engine.as_ref()).and_then(|_| self.kept_slice(build, budget));
        slice.map_or(Ok(None), |ir| {
            Replay::of_ir(build, optimizer, &ir, &self.watched)
        })
    }

    /// The slice is kept for a question about another variable.
    pub fn kept_slice(&self, build: &Build, budget: usize) -> Option<Vec<u8>> {
        // Which functions have code of their own depends on the binary.
        let key = (self, budget, stamp([build.object_path.clone()]));
        build.kept(&key, || Some(self.slice(build, &build.module, budget)))
    }

    /// `module` is the build's own, or one that is much like it.
    pub fn slice(&self, build: &Build, module: &Module, budget: usize) -> Vec<u8> {
        let is_ours = |symbol: &&Symbol| {
            self.symbols
                .iter()
                .any(|it| it == without_unit_suffix(&symbol.name))
        };
        let ours = build.object.symbols().iter().filter(is_ours);
        let functions = ours.filter_map(|symbol| build.object.function_at(symbol.addresses.start));
        let scopes = functions.flat_map(Scope::descendants);
        let inlined = scopes.map(|scope| scope.linkage_name().into_owned());
        let request = SliceRequest {
            functions: defined(module, self.watched.iter().cloned().chain(inlined)),
            described: defined(module, self.described.iter().cloned()),
            functions_with_code: &build.functions_with_code(),
            budget,
        };
        slice(module, &request)
    }
}

fn defined(module: &Module, names: impl Iterator<Item = String>) -> Vec<GlobalId> {
    let mut ids: Vec<_> = names
        .filter_map(|name| module.find_global(name.as_bytes()))
        .collect();
    ids.retain(|&id| module.body(id).is_some());
    ids.sort();
    ids.dedup();
    ids
}
