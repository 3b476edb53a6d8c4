//! Where to stop one build, and what to read at each address. It grows as libraries are loaded.

mod code;
mod globals;
mod locals;
mod names;
mod source;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use dbgkeep_dwarf::{Scope, Variable, is_standard_library};
use hashbrown::{HashMap, HashSet};

use self::code::FunctionCode;
pub use self::code::is_passed_on_every_way;
use self::globals::{GlobalKey, Globals};
use self::locals::Locals;
pub use self::names::{CalleeId, FileId, FunctionId, NameId, Names, Place};
pub use self::source::{Pointee, Source, SourceId};
use self::view::WatchList;
pub use self::view::{Access, View, Watched};
use super::result::Subject;
use crate::tracer::{CodeAddress, Module, ModuleId, Program};

pub struct Plan<'a> {
    pub program: &'a Program,
    pub names: &'a Names,
    pub modules: BTreeMap<ModuleId, ModulePlan<'a>>,
    /// For each line that has a statement, how many frames it is inlined into at most.
    pub inline_depths: HashMap<Place, usize>,
    /// For each function, the chains of calls through which it was inlined, innermost first.
    pub inline_chains: HashMap<FunctionId, HashSet<Vec<Place>>>,
    /// The tested build chooses, and the reference reads the same.
    chosen_globals: HashMap<FunctionId, Vec<GlobalKey>>,
    locals: Locals<'a>,
    views: HashMap<CodeAddress, Rc<[Rc<View<'a>>]>>,
    /// By entry.
    code: BTreeMap<CodeAddress, Rc<FunctionCode>>,
}

pub struct ModulePlan<'a> {
    pub module: Module<'a>,
    /// Every statement outside the standard library, by address.
    pub sites: BTreeMap<u64, Place>,
    /// The functions that hold the sites, by entry address.
    pub functions: BTreeMap<u64, Scope<'a>>,
    /// The first address after each one's prologue.
    pub bodies: HashSet<u64>,
    globals: Globals<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program, names: &'a Names) -> Self {
        let mut plan = Self {
            program,
            names,
            modules: BTreeMap::new(),
            inline_depths: HashMap::new(),
            inline_chains: HashMap::new(),
            chosen_globals: HashMap::new(),
            locals: Locals::default(),
            views: HashMap::new(),
            code: BTreeMap::new(),
        };
        plan.add_module(program.executable());
        plan
    }

    pub fn add_module(&mut self, module: Module<'a>) {
        if self.modules.contains_key(&module.id) {
            return;
        }
        let mut own = ModulePlan {
            module,
            sites: BTreeMap::new(),
            functions: BTreeMap::new(),
            bodies: HashSet::new(),
            globals: Globals::of(module, self.program.executable(), self.names),
        };
        let mut prologues = HashMap::new();
        for row in module.info.rows_of(|path| !is_standard_library(path)) {
            let function = (row.is_statement && row.position.line != 0)
                .then(|| module.info.function_at(row.address));
            let Some(function) = function.flatten() else {
                continue;
            };
            let prologue = prologues.entry(function.id()).or_insert_with(|| {
                let entry = function.entry_address().unwrap_or(row.address);
                let body = function.body_address().unwrap_or(entry);
                own.functions.insert(entry, function);
                own.bodies.insert(body);
                entry..body
            });
            // gdb moves a breakpoint out of the prologue too.
            let is_early = prologue.contains(&row.address);
            self.add_site(&mut own, if is_early { prologue.end } else { row.address });
        }
        self.modules.insert(module.id, own);
    }

    fn add_site(&mut self, module: &mut ModulePlan<'a>, address: u64) {
        let views = self.views(module.module, address);
        let Some((own, outer)) = views.split_first().filter(|(own, _)| own.is_users) else {
            return;
        };
        module.sites.insert(address, own.place);
        let depth = self.inline_depths.entry(own.place).or_default();
        *depth = outer.len().max(*depth);
        let chains = self.inline_chains.entry(own.place.function).or_default();
        chains.insert(outer.iter().map(|view| view.place).collect());
    }

    pub fn has_line(&self, place: Place) -> bool {
        self.inline_depths.contains_key(&place)
    }

    /// Those of some lines that have a statement which can run without an exception. The closing
    /// brace of a block often has none, though every path leaves the block there.
    pub fn with_ordinary_code(&self, places: &HashSet<Place>) -> HashSet<Place> {
        let mut ordinary = HashSet::new();
        for own in self.modules.values() {
            let info = own.module.info;
            for (&address, place) in own.sites.iter().filter(|(_, it)| places.contains(*it)) {
                if !ordinary.contains(place)
                    && let Some(function) = info.function_at(address)
                    && !FunctionCode::of(info, function).is_cleanup(address)
                {
                    ordinary.insert(*place);
                }
            }
        }
        ordinary
    }

    /// The frames at an address, innermost first.
    pub fn views(&mut self, module: Module<'a>, address: u64) -> Rc<[Rc<View<'a>>]> {
        let view = |frame| Rc::new(View::new(module, address, frame, self.names));
        let frames = || module.info.frames_at(address).into_iter();
        let views = self.views.entry(module.at(address));
        Rc::clone(views.or_insert_with(|| frames().map(view).collect()))
    }

    /// The machine code that a scope is part of.
    pub fn code(&mut self, module: Module, scope: Scope) -> Rc<FunctionCode> {
        let function = scope.machine_function();
        let code = self
            .code
            .entry(module.at(function.entry_address().unwrap_or(0)));
        Rc::clone(code.or_insert_with(|| Rc::new(FunctionCode::of(module.info, function))))
    }

    /// What is read in a frame. A reference is given the plan of the tested build.
    pub fn watch<'v>(&mut self, view: &'v View<'a>, tested: Option<&Self>) -> &'v [Watched<'a>] {
        if view.is_users && self.modules.contains_key(&view.module.id) {
            (view.watch_list).get_or_init(|| self.watch_list(view, tested));
        }
        view.watched()
    }

    fn watch_list(&mut self, view: &View<'a>, tested: Option<&Self>) -> WatchList<'a> {
        let code = self.code(view.module, view.frame.function);
        let (mut watched, is_crowded) = self.locals.of(view, self.names);
        let module = self.modules.get_mut(&view.module.id);
        let globals = &mut module.expect("only planned modules are watched").globals;
        let chosen: &[GlobalKey] = match tested {
            Some(tested) => (tested.chosen_globals.get(&view.place.function)).map_or(&[], |it| it),
            None => (self.chosen_globals.entry(view.place.function))
                .or_insert_with(|| globals.choose(view, &code)),
        };
        let locals: HashMap<_, _> = (watched.iter())
            .map(|it| {
                (
                    it.source.key,
                    (it.source.line == 0 && !it.source.is_parameter, it.access),
                )
            })
            .collect();
        let as_shown = |global: Watched<'a>| {
            let name = self.names.variable(Subject::Variable, &global.source.name);
            match locals.get(&name) {
                None => Some(global),
                // A repair gives a global whose memory is stale a local that stands for it.
                Some(&(true, access)) => Some(Watched { access, ..global }),
                Some(_) => None,
            }
        };
        let chosen =
            (chosen.iter()).filter_map(|&it| globals.watched(it, view.module.id, self.names));
        watched.extend(chosen.filter_map(as_shown));
        watched.sort_by_key(|it| it.source.key);
        watched.dedup_by_key(|it| it.source.key);
        WatchList {
            watched,
            is_crowded,
            code,
        }
    }

    /// The functions without debug info that are called by those which have run. Names that C
    /// reserves belong to a runtime.
    pub fn undescribed_callees(&self) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::new();
        for (entry, code) in &self.code {
            let own = (self.modules.get(&entry.module))
                .filter(|it| it.functions.contains_key(&entry.address));
            let Some(info) = own.map(|it| it.module.info) else {
                continue;
            };
            let symbols = info.symbols();
            let named = (code.callees.iter().filter(|&&it| info.row_at(it).is_none()))
                .filter_map(|it| {
                    symbols
                        .binary_search_by_key(it, |it| it.addresses.start)
                        .ok()
                })
                .map(|index| symbols[index].name.as_str());
            names.extend(named.filter(|name| !name.starts_with('_') || name.starts_with("_Z")));
        }
        names
    }
}

impl<'a> ModulePlan<'a> {
    pub fn has_variables(&self) -> bool {
        self.variables().next().is_some()
    }

    /// Whether the variables move about, as they never do in an unoptimised build.
    pub fn looks_optimized(&self) -> bool {
        let (mut fixed, mut moving) = (0, 0);
        for variable in self.variables().take(1000) {
            let start = variable.scope().ranges().first().map_or(0, |at| at.start);
            let location = variable.location_at(variable.scope().after_prologue(start));
            match location.is_some_and(|at| at.frame_offset().is_some() || at.is_static()) {
                true => fixed += 1,
                false => moving += 1,
            }
        }
        moving > fixed
    }

    fn variables(&self) -> impl Iterator<Item = Variable<'a>> {
        let scopes = (self.functions.values()).flat_map(|function| function.descendants());
        scopes.flat_map(Scope::variables)
    }
}
