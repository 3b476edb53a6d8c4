//! Which functions must be followed, so that the values at some lines or addresses are known.

use std::collections::BTreeSet;
use std::rc::Rc;

use dbgkeep_dwarf::{Scope, names_file};
use dbgkeep_ir::{GlobalId, MdId, Node};
use hashbrown::{HashMap, HashSet};

use crate::binary::Binary;
use crate::code::SiteKind;
use crate::show::in_scope;
use crate::source::{Place, Unit, linkage_name, starts_in};

/// An argument that a function is not passed is looked for so many callers up.
const MAX_CALLER_DEPTH: usize = 3;
const MAX_CALLERS: usize = 32;

/// Addresses are those of the file.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The first address of each function that holds a copy of what was asked for.
    pub functions: BTreeSet<u64>,
    /// Where the code has each watched line, with the line's index. An activation that is not followed
    /// stops there.
    pub lines: Vec<(u64, usize)>,
    /// The variables that can be named at any of those lines.
    pub names: BTreeSet<String>,
}

#[derive(Debug)]
pub enum PlanError {
    /// No code comes from the line's file.
    NoFile,
    NoStatement,
    /// The line's function was dropped, or is never called.
    NoCode,
    /// With what the build said.
    NoSource(String),
}

impl Plan {
    /// Adds every copy of the watched line with this index.
    pub fn add_line(&mut self, binary: &Binary, index: usize) -> Result<(), PlanError> {
        let place = &binary.watched[index];
        let frames = binary.info.frames_declared_in(&place.file);
        let mut holders = Vec::new();
        // One unit that has the line says which functions hold it. The others wait until they run.
        let (mut failure, mut tried) = (None, HashSet::new());
        for scope in likely_holders(binary, &frames, place).ok_or(PlanError::NoFile)? {
            match binary.load(scope) {
                Ok(unit) if tried.insert(unit.number) => holders = holders_in(&unit, place),
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
            if !holders.is_empty() {
                break;
            }
        }
        if holders.is_empty() {
            return Err(failure
                .filter(|_| tried.is_empty())
                .map_or(PlanError::NoStatement, PlanError::NoSource));
        }
        for holder in &holders {
            let routine = binary.routine(&holder.unit, holder.function);
            let locals = routine
                .iter()
                .flat_map(|it| in_scope(it, holder.level))
                .map(|it| it.node);
            let globals = holder
                .unit
                .described_globals()
                .iter()
                .map(|it| holder.unit.module.node(it.0));
            let names = locals
                .chain(globals.filter(|it| it.subprogram().is_none()))
                .filter_map(Node::name);
            self.names
                .extend(names.map(|it| String::from_utf8_lossy(it).into_owned()));
        }
        let declared: HashSet<u32> = holders.iter().map(|it| it.declared_line).collect();
        let copies = || {
            frames
                .iter()
                .filter(|it| declared.contains(&it.declared_line()))
        };
        let mut functions: BTreeSet<_> =
            (copies().filter_map(|it| it.machine_function().entry_address())).collect();
        functions.extend(traceless_copies(binary, &holders));
        if functions.is_empty() {
            return Err(PlanError::NoCode);
        }
        self.functions.extend(functions);
        let mut stops = binary.info.breakpoints(&place.file, place.line);
        if stops.is_empty() {
            let calls = copies().flat_map(|it| it.descendants());
            let inlined = calls.filter(|it| !it.is_block() && is_called_at(*it, place));
            stops.extend(inlined.filter_map(Scope::entry_address));
        }
        self.lines.extend(stops.into_iter().map(|it| (it, index)));
        Ok(())
    }

    /// Adds the function that holds an address. It may take a compile.
    pub fn add_address(&mut self, binary: &Binary, address: u64) -> Result<(), PlanError> {
        let code = binary.code_around(address).ok_or(PlanError::NoCode)?;
        binary.origin(&code).map_err(PlanError::NoSource)?;
        self.functions.insert(code.entry);
        Ok(())
    }

    /// The functions that make calls in a loop, where each iteration costs hidden stops.
    pub fn looping(&self, binary: &Binary) -> Vec<String> {
        let codes = self.functions.iter().filter_map(|&it| binary.code(it));
        let looping = codes.filter(|code| {
            (code.sites.iter())
                .any(|(&at, site)| site.kind == SiteKind::Call && code.is_in_loop(at))
        });
        let names = looping.filter_map(|it| binary.info.function_at(it.entry));
        names.map(|it| it.qualified_name().into_owned()).collect()
    }
}

/// The callers that must be followed too, because they do not pass a function all of its arguments.
pub(crate) fn needed_callers(binary: &Binary, entry: u64) -> Vec<u64> {
    let (mut found, mut level) = (vec![entry], vec![entry]);
    for _ in 0..MAX_CALLER_DEPTH {
        level.retain(|&entry| {
            let convention = || {
                let code = binary.code(entry)?;
                binary.convention(&code, &*binary.origin(&code).ok()?)
            };
            convention().is_some_and(|it| !it.is_complete())
        });
        let callers = level.iter().flat_map(|&it| binary.callers(it));
        level = callers
            .filter(|it| binary.has_loaded(it))
            .map(|it| it.entry)
            .collect();
        level.retain(|&it| {
            let is_new = !found.contains(&it) && found.len() <= MAX_CALLERS;
            found.extend(is_new.then_some(it));
            is_new
        });
    }
    found.split_off(1)
}

/// A function of the IR that has a line, itself or in what the front end inlined into it.
struct Holder {
    unit: Rc<Unit>,
    function: GlobalId,
    /// The location that has the line.
    level: MdId,
    /// Of the function that the line is written in.
    declared_line: u32,
}

fn holders_in(unit: &Rc<Unit>, place: &Place) -> Vec<Holder> {
    let module = &*unit.module;
    let each = module.definitions().flat_map(|(function, body)| {
        (starts_in(module, body, place).into_iter()).map(move |(_, level)| Holder {
            unit: Rc::clone(unit),
            function,
            level,
            declared_line: module.node(level).subprogram().map_or(0, Node::line),
        })
    });
    each.collect()
}

fn is_called_at(scope: Scope, place: &Place) -> bool {
    let call = scope.call_position();
    call.line == place.line && names_file(&place.file, call.file)
}

/// A few frames whose units may have a line, the likeliest first. `None` if there are no frames.
fn likely_holders<'a>(
    binary: &Binary<'a>,
    frames: &[Scope<'a>],
    place: &Place,
) -> Option<Vec<Scope<'a>>> {
    const MAX_TRIED: usize = 4;
    let mut nearest = frames.to_vec();
    nearest.sort_by_cached_key(|it| {
        let declared = it.declared_line();
        (
            declared > place.line,
            declared.abs_diff(place.line),
            it.is_inlined(),
        )
    });
    nearest.dedup_by_key(|it| {
        (
            it.declared_line(),
            it.is_rust().then(|| it.machine_function().id()),
        )
    });
    // One compile of a crate gives all of its units.
    if !nearest.first().is_some_and(|it| it.is_rust()) {
        nearest.truncate(MAX_TRIED);
    }
    let row = binary
        .info
        .rows_in_file(&place.file)
        .into_iter()
        .find(|it| it.position.line == place.line);
    let own = row
        .and_then(|it| binary.info.scope_at(it.address))
        .or_else(|| {
            let near = frames.iter().filter(|it| it.declared_line() <= place.line);
            near.flat_map(|it| it.descendants())
                .find(|it| !it.is_block() && is_called_at(*it, place))
        });
    (!nearest.is_empty()).then(|| own.into_iter().chain(nearest).collect())
}

/// The functions into which a holder was inlined without leaving an instruction of its own.
fn traceless_copies(binary: &Binary, holders: &[Holder]) -> BTreeSet<u64> {
    let units = binary.units();
    let mut callers: HashMap<&[u8], Vec<(&Unit, GlobalId)>> = HashMap::new();
    for unit in &units {
        for (caller, body) in unit.module.definitions() {
            for call in body.insts().filter_map(|it| body.call(&unit.module, it)) {
                callers.entry(call.name).or_default().push((unit, caller));
            }
        }
    }
    // Each comes with the last function on its way to the line that has code of its own.
    let mut pending: Vec<_> = holders
        .iter()
        .map(|it| (&*it.unit, it.function, None))
        .collect();
    let (mut seen, mut found) = (HashSet::new(), BTreeSet::new());
    while let Some((unit, function, mut callable)) = pending.pop() {
        let name = unit.name_of(function);
        if !seen.insert((unit.number, function)) {
            continue;
        }
        let definition = binary.symbols.definition(name, unit.private_to(function));
        if let Some(code) = definition.and_then(|it| binary.code(it.address)) {
            let own = unit
                .module
                .subprogram_of(function)
                .map(|it| linkage_name(unit.module.node(it)));
            if callable.is_some_and(|it| code.mentions(it)) {
                continue;
            }
            found.extend((own == Some(&code.linkage_name)).then_some(code.entry));
            callable = Some(name);
        }
        let next = callers.get(name.as_bytes()).into_iter().flatten();
        pending.extend(next.map(|&(unit, caller)| (unit, caller, callable)));
    }
    found
}
