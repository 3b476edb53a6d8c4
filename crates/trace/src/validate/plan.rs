//! Where to stop a program, and what to read at each address.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use dbgkeep_dwarf::{
    Frame, Layout, Location, Part, PartKind, Scope, Variable, is_standard_library,
};
use hashbrown::{HashMap, HashSet};

use crate::tracer::Program;

/// How many frames around an inlined one have their variables compared too.
pub const MAX_OUTER_FRAMES: usize = 3;

/// A line of a function, numbered alike in both builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub function: u32,
    pub line: u32,
}

/// Numbers the functions. Only a file's name counts, since builds are made in different folders.
#[derive(Default)]
pub struct Places(RefCell<HashMap<(String, String), u32>>);

pub struct Plan<'a> {
    pub program: &'a Program,
    places: &'a Places,
    /// Every statement outside the standard library, by address.
    pub sites: BTreeMap<u64, Place>,
    pub addresses: HashMap<Place, Vec<u64>>,
    /// The functions that hold the sites, by entry address.
    pub functions: HashMap<u64, Scope<'a>>,
    /// The first address after each one's prologue.
    pub bodies: HashSet<u64>,
    /// For each line, how many frames it is inlined into at most.
    pub inline_depths: HashMap<Place, usize>,
    /// For each function, the chains of calls through which it was inlined, innermost first.
    pub inline_chains: HashMap<u32, HashSet<Vec<Place>>>,
    views: RefCell<HashMap<u64, Rc<[Rc<View<'a>>]>>>,
    sources: RefCell<HashMap<u64, Rc<Source>>>,
}

/// One source-level frame at one address.
pub struct View<'a> {
    pub frame: Frame<'a>,
    pub address: u64,
    pub place: Place,
    watched: OnceCell<Vec<Watched<'a>>>,
}

pub struct Watched<'a> {
    pub source: Rc<Source>,
    pub location: Option<Location<'a>>,
}

/// What all copies of a variable have in common.
pub struct Source {
    pub id: u64,
    pub name: Arc<str>,
    pub line: u32,
    /// Whether it has a value as soon as it is in scope, unlike a local variable in C.
    pub starts_initialized: bool,
    pub layout: Layout,
    /// 0 if it holds nothing but addresses.
    pub size_bytes: usize,
}

impl Places {
    fn of(&self, frame: &Frame) -> Place {
        let file = frame.position.file.rsplit('/').next().unwrap_or_default();
        let mut functions = self.0.borrow_mut();
        let next = functions.len() as u32;
        let key = (file.to_owned(), frame.function.name().into_owned());
        Place {
            function: *functions.entry(key).or_insert(next),
            line: frame.position.line,
        }
    }
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program, places: &'a Places) -> Self {
        let mut plan = Self {
            program,
            places,
            sites: BTreeMap::new(),
            addresses: HashMap::new(),
            functions: HashMap::new(),
            bodies: HashSet::new(),
            inline_depths: HashMap::new(),
            inline_chains: HashMap::new(),
            views: RefCell::default(),
            sources: RefCell::default(),
        };
        let mut prologues = HashMap::new();
        for row in program.info.rows_of(|path| !is_standard_library(path)) {
            let function = (row.is_statement && row.position.line != 0)
                .then(|| program.info.function_at(row.address));
            let Some(function) = function.flatten() else {
                continue;
            };
            let prologue = prologues.entry(function.id()).or_insert_with(|| {
                let entry = function.entry_address().unwrap_or(row.address);
                let body = function.body_address().unwrap_or(entry);
                plan.functions.insert(entry, function);
                plan.bodies.insert(body);
                entry..body
            });
            // gdb moves a breakpoint out of the prologue too.
            let is_early = prologue.contains(&row.address);
            plan.add_site(if is_early { prologue.end } else { row.address });
        }
        plan
    }

    fn add_site(&mut self, address: u64) {
        if self.sites.contains_key(&address) {
            return;
        }
        let views = self.views(address);
        let Some((own, outer)) = views.split_first().filter(|(own, _)| own.is_users()) else {
            return;
        };
        self.sites.insert(address, own.place);
        self.addresses.entry(own.place).or_default().push(address);
        let depth = self.inline_depths.entry(own.place).or_default();
        *depth = outer.len().max(*depth);
        let chains = self.inline_chains.entry(own.place.function).or_default();
        chains.insert(outer.iter().map(|view| view.place).collect());
    }

    pub fn shares_a_line_with(&self, other: &Self) -> bool {
        (self.addresses.keys()).any(|place| other.addresses.contains_key(place))
    }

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
        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_by_key(|&(entry, _)| entry);
        let scopes = (functions.into_iter()).flat_map(|(_, function)| function.descendants());
        scopes.flat_map(Scope::variables)
    }

    /// The frames at an address, innermost first.
    pub fn views(&self, address: u64) -> Rc<[Rc<View<'a>>]> {
        let view = |frame| {
            Rc::new(View {
                place: self.places.of(&frame),
                frame,
                address,
                watched: OnceCell::new(),
            })
        };
        let frames = || self.program.info.frames_at(address).into_iter();
        let mut views = self.views.borrow_mut();
        Rc::clone((views.entry(address)).or_insert_with(|| frames().map(view).collect()))
    }

    /// The variables that `print` can name in a frame.
    pub fn watch<'v>(&self, view: &'v View<'a>) -> &'v [Watched<'a>] {
        view.watched.get_or_init(|| {
            let mut names = HashSet::new();
            let variables = view.is_users().then(|| view.frame.variables());
            (variables.into_iter().flatten())
                .filter(|variable| names.insert(variable.name()))
                .map(|variable| Watched {
                    source: self.source(variable),
                    location: variable.location_at(view.address),
                })
                .collect()
        })
    }

    fn source(&self, variable: Variable) -> Rc<Source> {
        let mut sources = self.sources.borrow_mut();
        let source = sources.entry(variable.id());
        Rc::clone(source.or_insert_with(|| Rc::new(Source::of(variable))))
    }
}

impl<'a> View<'a> {
    /// Empty until [`Plan::watch`] has been asked.
    pub fn watched(&self) -> &[Watched<'a>] {
        self.watched.get().map_or(&[], Vec::as_slice)
    }

    pub fn is_users(&self) -> bool {
        self.place.line != 0 && !is_standard_library(self.frame.position.file)
    }
}

impl Source {
    fn of(variable: Variable) -> Self {
        let layout = variable.ty().map(Layout::of).unwrap_or_default();
        let has_data = layout.parts.iter().any(is_data);
        let is_static = variable.location_at(0).is_some_and(Location::is_static);
        Self {
            id: variable.id(),
            name: variable.name().into(),
            line: variable.declared_line(),
            starts_initialized: variable.is_parameter() || is_static || variable.scope().is_rust(),
            size_bytes: if has_data { layout.size_bytes() } else { 0 },
            layout,
        }
    }

    /// Whether this is the same declaration as one in the other build.
    pub fn corresponds_to(&self, other: &Self) -> bool {
        self.name == other.name
            && self.line == other.line
            && self.size_bytes == other.size_bytes
            && self.layout.parts.len() == other.layout.parts.len()
    }
}

/// False for what differs between builds by nature: addresses, and the registers that `setjmp`
/// and `getcontext` save.
pub fn is_data(part: &Part) -> bool {
    let holds_registers = || part.path.contains(".__jmpbuf") || part.path.contains(".uc_mcontext");
    !matches!(part.kind, PartKind::Pointer) && !holds_registers()
}
