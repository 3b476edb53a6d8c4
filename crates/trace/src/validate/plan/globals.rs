//! Which globals are read at the stops of which function.
//!
//! Reading all of them everywhere would take quadratic time. A function gets those that its code
//! names in the tested build, and then others of its file, in case it no longer names them.

use std::ops::Range;
use std::rc::Rc;

use dbgkeep_dwarf::{Global, Location, Type, is_standard_library};
use hashbrown::HashMap;

use super::code::FunctionCode;
use super::names::{FileId, NameId, Names};
use super::source::Source;
use super::view::{Access, View, Watched};
use crate::tracer::{Module, ModuleId};
use crate::validate::result::Subject;

const MAX_NAMED: usize = 64;
/// A function that names fewer than this many is given others.
const MIN_WATCHED: usize = 16;

/// The same in both builds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlobalKey(NameId, FileId, u32);

/// Those of one module.
pub struct Globals<'a> {
    all: HashMap<GlobalKey, Known<'a>>,
    /// The ones that the program can change, in order of address.
    writable: Vec<(Range<u64>, GlobalKey)>,
    /// These, and those whose value the debug info computes.
    by_file: HashMap<FileId, Vec<GlobalKey>>,
}

struct Known<'a> {
    global: Global<'a>,
    access: Access<'a>,
    source: Option<Rc<Source>>,
}

impl<'a> Globals<'a> {
    pub fn of(module: Module<'a>, executable: Module<'a>, names: &Names) -> Self {
        let mut globals = Self {
            all: HashMap::new(),
            writable: Vec::new(),
            by_file: HashMap::new(),
        };
        let writable = module.info.segments().writable;
        let copies: HashMap<&str, u64> = match module.id {
            ModuleId::EXECUTABLE => HashMap::new(),
            _ => (executable.info.exports().into_iter())
                .map(|it| (it.name, it.address))
                .collect(),
        };
        for global in (module.info).globals(|path| !path.is_empty() && !is_standard_library(path)) {
            let (name, file) = (
                names.variable(Subject::Global, &global.name),
                names.file(global.declared_file()),
            );
            let (key, location) = (
                GlobalKey(name, file, global.declared_line()),
                global.location(),
            );
            let address = location.and_then(Location::static_address);
            let is_constant = |at: u64| !writable.iter().any(|range| range.contains(&at));
            if location.is_some() && !address.is_some_and(is_constant) {
                let size = global.ty().and_then(Type::size_bytes).unwrap_or(1);
                (globals.writable).extend(address.map(|at| (at..at.saturating_add(size), key)));
                globals.by_file.entry(file).or_default().push(key);
            }
            let copy = (global.public_symbol()).and_then(|symbol| copies.get(&*symbol));
            let access = match (copy, location) {
                (Some(&address), _) => Access::Copied(address),
                (None, location) => location.map_or(Access::Missing, Access::At),
            };
            let source = None;
            (globals.all.entry(key)).or_insert(Known {
                global,
                access,
                source,
            });
        }
        globals.writable.sort_by_key(|(range, _)| range.start);
        globals
    }

    pub fn choose(&self, view: &View, code: &FunctionCode) -> Vec<GlobalKey> {
        let own_code = view.frame.function.ranges().iter().flat_map(|range| {
            let all = &code.data_references;
            let rest = &all[all.partition_point(|&(at, _)| at < range.start)..];
            rest.iter().take_while(|&&(at, _)| at < range.end)
        });
        let mut chosen = Vec::new();
        let mut add = |key: GlobalKey, limit: usize| {
            if chosen.len() < limit && !chosen.contains(&key) {
                chosen.push(key);
            }
        };
        own_code
            .filter_map(|&(_, address)| self.at(address))
            .for_each(|key| add(key, MAX_NAMED));
        let neighbours = self.by_file.get(&view.file).into_iter().flatten();
        (neighbours.take(MIN_WATCHED)).for_each(|&key| add(key, MIN_WATCHED));
        chosen
    }

    pub fn watched(
        &mut self,
        key: GlobalKey,
        module: ModuleId,
        names: &Names,
    ) -> Option<Watched<'a>> {
        let known = self.all.get_mut(&key)?;
        let source = (known.source)
            .get_or_insert_with(|| Rc::new(Source::of_global(module, &known.global, names)));
        Some(Watched {
            source: Rc::clone(source),
            access: known.access,
            slot: None,
            is_clobberable: false,
            is_surely_live: false,
            is_stale_copy: false,
        })
    }

    fn at(&self, address: u64) -> Option<GlobalKey> {
        let after = (self.writable).partition_point(|(range, _)| range.start <= address);
        let (range, key) = self.writable[..after].last()?;
        range.contains(&address).then_some(*key)
    }
}
