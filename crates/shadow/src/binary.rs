//! An executable or a library beside its IR. Each function of either is read on first use.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use dbgkeep_dwarf::{DebugInfo, Scope};
use dbgkeep_ir::{GlobalId, Linkage, MdId, Module, Node};
use elsa::FrozenMap;
use hashbrown::HashMap;

use crate::code::{Code, Convention, Symbols, may_transfer_to};
use crate::source::{Place, Routine, Unit, lower};

/// Gives the IR that a build's front end made.
pub trait Sources {
    /// The source of a machine function and of all that was inlined into it, or a sentence on why there is none.
    fn module_of(&self, function: Scope) -> Result<Arc<Module>, String>;

    /// The module with a function that link-time optimisation inlined without a trace. It takes no compile.
    fn module_defining(&self, name: &str) -> Option<Arc<Module>>;
}

/// What has been looked for once, and may not have been found.
type Known<K, V> = RefCell<HashMap<K, Option<Rc<V>>>>;
/// A module that holds a class's description, and its node there.
type Class = (Module, Option<MdId>);

pub struct Binary<'p> {
    pub(crate) info: &'p DebugInfo,
    pub(crate) symbols: Symbols<'p>,
    /// The lines whose start the interpreter announces.
    pub(crate) watched: Vec<Place>,
    sources: Box<dyn Sources + 'p>,
    units: RefCell<Vec<Rc<Unit>>>,
    routines: Known<(usize, GlobalId), Routine>,
    /// The next three are by the function's first address.
    codes: Known<u64, Code>,
    origins: RefCell<HashMap<u64, Result<Rc<Routine>, String>>>,
    conventions: Known<u64, Convention>,
    /// By their qualified names, the classes that a unit's IR only declares.
    classes: FrozenMap<Vec<Vec<u8>>, Box<Class>>,
}

impl<'p> Binary<'p> {
    pub fn new(info: &'p DebugInfo, sources: Box<dyn Sources + 'p>, watched: Vec<Place>) -> Self {
        Self {
            info,
            symbols: Symbols::new(info),
            watched,
            sources,
            units: RefCell::default(),
            routines: RefCell::default(),
            codes: RefCell::default(),
            origins: RefCell::default(),
            conventions: RefCell::default(),
            classes: FrozenMap::new(),
        }
    }

    /// The function that starts at an address.
    pub(crate) fn code(&self, entry: u64) -> Option<Rc<Code>> {
        let read = || {
            let code = Code::new(self.info, &self.symbols, self.info.function_at(entry)?)?;
            (code.entry == entry).then(|| Rc::new(code))
        };
        self.codes
            .borrow_mut()
            .entry(entry)
            .or_insert_with(read)
            .clone()
    }

    pub(crate) fn code_around(&self, address: u64) -> Option<Rc<Code>> {
        self.code(self.info.function_at(address)?.entry_address()?)
    }

    pub(crate) fn units(&self) -> Vec<Rc<Unit>> {
        self.units.borrow().clone()
    }

    /// Whether a function's source can be had without a compile.
    pub(crate) fn has_loaded(&self, code: &Code) -> bool {
        self.units.borrow().iter().any(|unit| {
            let id = unit.find(&code.linkage_name);
            id.is_some_and(|it| unit.module.body(it).is_some())
        })
    }

    /// The same for the function that holds an address.
    pub fn has_source_at(&self, address: u64) -> bool {
        self.code_around(address)
            .is_some_and(|it| self.has_loaded(&it))
    }

    /// It may take a compile.
    pub(crate) fn load(&self, function: Scope) -> Result<Rc<Unit>, String> {
        Ok(self.unit(self.sources.module_of(function.machine_function())?))
    }

    /// The body of a function that no loaded unit has.
    pub(crate) fn distant_callee(&self, name: &str) -> Option<Rc<Routine>> {
        let unit = self.unit(self.sources.module_defining(name)?);
        self.routine(&unit, unit.find(name)?)
    }

    fn unit(&self, module: Arc<Module>) -> Rc<Unit> {
        let mut units = self.units.borrow_mut();
        let known = units.iter().position(|it| Arc::ptr_eq(&it.module, &module));
        let number = known.unwrap_or(units.len());
        if known.is_none() {
            units.push(Rc::new(Unit::new(module, number)));
        }
        Rc::clone(&units[number])
    }

    pub(crate) fn routine(&self, unit: &Rc<Unit>, function: GlobalId) -> Option<Rc<Routine>> {
        let mut known = self.routines.borrow_mut();
        let new = || lower(unit, function, &self.watched).map(Rc::new);
        known
            .entry((unit.number, function))
            .or_insert_with(new)
            .clone()
    }

    /// The source of a function's code. It may take a compile.
    pub(crate) fn origin(&self, code: &Code) -> Result<Rc<Routine>, String> {
        if let Some(known) = self.origins.borrow().get(&code.entry) {
            return known.clone();
        }
        let function = self.info.function_at(code.entry);
        let found = function
            .ok_or_else(String::new)
            .and_then(|it| self.load(it))
            .and_then(|unit| {
                // A part that was split off, as from a coroutine, has another symbol and other arguments.
                let symbol = self.symbols.target_at(code.entry);
                let is_whole = symbol.is_none_or(|it| it.is_named(&code.linkage_name));
                let id = unit.find(&code.linkage_name).filter(|_| is_whole);
                id.and_then(|it| self.routine(&unit, it))
                    .ok_or_else(String::new)
            });
        self.origins.borrow_mut().insert(code.entry, found.clone());
        found
    }

    /// The body of a function that a unit calls: its own, or one in another unit that is loaded.
    pub(crate) fn callee(&self, unit: &Rc<Unit>, function: GlobalId) -> Option<Rc<Routine>> {
        self.routine(unit, function).or_else(|| {
            let name = unit.module.global_name(function);
            self.units().iter().find_map(|other| {
                let id = other.module.find_global(name)?;
                // The linker may have chosen another body for a weak function.
                let is_weak = other.module.global(id).linkage == Some(Linkage::Weak);
                let is_visible = dbgkeep_repair::is_rust_symbol(name)
                    || other.private_to(id).is_none() && !is_weak;
                self.routine(other, other.resolve(id))
                    .filter(|_| is_visible)
            })
        })
    }

    /// The definition of a class, from the debug info of the unit that has it.
    pub(crate) fn class_for(&self, declaration: Node) -> Option<Node<'_>> {
        const MAX_SCOPES: usize = 32;
        let scopes = std::iter::successors(Some(declaration), |it| it.scope()).take(MAX_SCOPES);
        let mut path: Vec<_> = scopes.filter_map(|it| Some(it.name()?.to_vec())).collect();
        path.reverse();
        let (module, node) = self.classes.get(&path).unwrap_or_else(|| {
            let mut module = Module::new();
            let class = self.info.class_named(path.iter().map(Vec::as_slice));
            let node = class.and_then(|it| it.add_to(&mut module));
            self.classes.insert(path, Box::new((module, node)))
        });
        Some(module.node((*node)?))
    }

    /// The functions that call one, or jump to it, directly.
    pub(crate) fn callers(&self, entry: u64) -> Vec<Rc<Code>> {
        let calling = self.info.symbols().iter().filter(|it| {
            let bytes = self.info.code(&it.addresses).unwrap_or_default();
            may_transfer_to(bytes, it.addresses.start, entry)
        });
        calling
            .filter_map(|it| self.code(it.addresses.start))
            .collect()
    }

    pub(crate) fn convention(&self, code: &Code, routine: &Routine) -> Option<Rc<Convention>> {
        let new = || {
            let (function, is_local) = (
                self.info.function_at(code.entry)?,
                self.symbols.is_local(code.entry),
            );
            let source = (routine.module(), routine.function);
            let convention = Convention::of(source, code, function, is_local)?;
            // The optimiser changes only the calls that it sees.
            let is_seen = || {
                let is_near = |it: &Rc<Code>| {
                    is_local
                        || routine
                            .unit
                            .find(&it.linkage_name)
                            .is_some_and(|it| routine.module().body(it).is_some())
                };
                self.symbols.has_slot(code.entry) || self.callers(code.entry).iter().any(is_near)
            };
            Some(Rc::new(if convention.is_complete() || is_seen() {
                convention
            } else {
                Convention::usual(source)?
            }))
        };
        let mut known = self.conventions.borrow_mut();
        known.entry(code.entry).or_insert_with(new).clone()
    }
}
