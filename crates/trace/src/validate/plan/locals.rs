//! Which parameters and local variables are read in a frame.
//!
//! All that are in scope, unless there are very many. Reading each of them on each line would then
//! take quadratic time. So a crowded frame has its parameters read, its newest variables, and a
//! stretch of the older ones that moves on every few lines. The choice goes by line numbers alone,
//! which makes it the same in both builds.

use std::ops::Range;
use std::rc::Rc;

use dbgkeep_dwarf::{Location, PointerKind, Scope, Variable};
use hashbrown::{HashMap, HashSet};

use super::names::Names;
use super::source::Source;
use super::view::{Access, View, Watched};
use crate::tracer::ModuleId;

const MAX_VARIABLES: usize = 128;
/// In a crowded frame: how many lines of declarations the newest and the older variables span.
const WINDOW_LINES: u32 = 48;
/// For how many lines the older ones stay the same.
const WINDOW_DWELL_LINES: u32 = 8;

#[derive(Default)]
pub struct Locals<'a> {
    blocks: HashMap<(ModuleId, u64), Rc<Block<'a>>>,
    /// By the id that all copies of a variable share.
    sources: HashMap<(ModuleId, u64), Sources>,
}

/// A variable and its pointee.
type Sources = (Rc<Source>, Option<Rc<Source>>);

struct Block<'a> {
    parameters: Vec<Local<'a>>,
    /// Ordered by line.
    others: Vec<Local<'a>>,
    /// Within the same frame.
    parent: Option<Rc<Self>>,
    /// With those of its parents.
    count: usize,
    is_in_coroutine: bool,
}

struct Local<'a> {
    variable: Variable<'a>,
    source: Rc<Source>,
    pointee: Option<Rc<Source>>,
}

impl<'a> Locals<'a> {
    /// The variables that `print` can name, with their pointees, and whether the frame is crowded.
    pub fn of(&mut self, view: &View<'a>, names: &Names) -> (Vec<Watched<'a>>, bool) {
        let innermost = self.block(view.module.id, view.frame.block, names);
        let is_crowded = innermost.count > MAX_VARIABLES;
        let windows = is_crowded.then(|| windows(view));
        let (mut locals, mut seen) = (Vec::new(), HashSet::new());
        for block in std::iter::successors(Some(&innermost), |block| block.parent.as_ref()) {
            let own = match &windows {
                None => [&block.others[..], &[]],
                Some(windows) => windows.each_ref().map(|lines| block.declared_in(lines)),
            };
            let own = block.parameters.iter().chain(own.into_iter().flatten());
            locals.extend(own.filter(|local| seen.insert(local.source.key)));
        }
        let mut watched = Vec::new();
        for local in &locals {
            let location = local.variable.location_at(view.address);
            let slot = local.variable.frame_pointer_offset(view.address);
            let is_stale_copy =
                innermost.is_in_coroutine && local.source.is_parameter && slot.is_some();
            watched.push(Watched {
                source: Rc::clone(&local.source),
                access: location.map_or(Access::Missing, Access::At),
                slot,
                is_clobberable: location.is_some_and(Location::reads_clobberable_register),
                is_surely_live: false,
                is_stale_copy,
            });
            watched.extend(local.pointee.as_ref().map(|source| Watched {
                source: Rc::clone(source),
                access: location.map_or(Access::Missing, Access::Through),
                slot: None,
                is_clobberable: false,
                is_surely_live: is_surely_live(source, &locals),
                is_stale_copy,
            }));
        }
        (watched, is_crowded)
    }

    fn block(&mut self, module: ModuleId, scope: Scope<'a>, names: &Names) -> Rc<Block<'a>> {
        let outer = |scope: &Scope<'a>| scope.parent().filter(|_| scope.is_block());
        let (mut unknown, mut parent) = (Vec::new(), None);
        for scope in std::iter::successors(Some(scope), outer) {
            parent = self.blocks.get(&(module, scope.id())).cloned();
            if parent.is_some() {
                break;
            }
            unknown.push(scope);
        }
        for scope in unknown.into_iter().rev() {
            let all = (scope.variables().into_iter()).map(|it| self.local(module, it, names));
            let block = Rc::new(Block::new(all.collect(), parent));
            self.blocks.insert((module, scope.id()), Rc::clone(&block));
            parent = Some(block);
        }
        parent.expect("the scope itself was known or has been added")
    }

    fn local(&mut self, module: ModuleId, variable: Variable<'a>, names: &Names) -> Local<'a> {
        let sources = self.sources.entry((module, variable.id()));
        let (source, pointee) = sources.or_insert_with(|| {
            let source = Rc::new(Source::of_variable(module, variable, names));
            let pointee = Source::of_pointee(&source, variable, names).map(Rc::new);
            (source, pointee)
        });
        Local {
            variable,
            source: Rc::clone(source),
            pointee: pointee.clone(),
        }
    }
}

impl<'a> Block<'a> {
    fn new(all: Vec<Local<'a>>, parent: Option<Rc<Self>>) -> Self {
        let is_coroutines =
            |local: &Local| matches!(&*local.source.name, "__promise" | "__coro_frame");
        let count = all.len() + parent.as_ref().map_or(0, |parent| parent.count);
        let is_in_coroutine = all.iter().any(is_coroutines)
            || parent.as_ref().is_some_and(|parent| parent.is_in_coroutine);
        let (parameters, mut others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|local| local.source.is_parameter);
        others.sort_by_key(|local| local.source.line);
        Self {
            parameters,
            others,
            parent,
            count,
            is_in_coroutine,
        }
    }

    fn declared_in(&self, lines: &Range<u32>) -> &[Local<'a>] {
        let index = |line| self.others.partition_point(|it| it.source.line < line);
        &self.others[index(lines.start)..index(lines.end)]
    }
}

/// The lines of the newest declarations, and of a stretch of older ones.
fn windows(view: &View) -> [Range<u32>; 2] {
    let line = view.place.line;
    let first = view.frame.function.declared_line().min(line);
    let newest = line.saturating_sub(WINDOW_LINES)..line;
    let count = (line - first) / WINDOW_LINES + 1;
    let start = first + line / WINDOW_DWELL_LINES % count * WINDOW_LINES;
    [newest, start..start.saturating_add(WINDOW_LINES)]
}

/// A reference parameter refers to an object for as long as the call lasts. So does, in practice,
/// a pointer to a structure, unless it may be one end of a range.
fn is_surely_live(source: &Source, locals: &[&Local]) -> bool {
    let Some(pointee) = source.pointee.as_ref().filter(|_| source.is_parameter) else {
        return false;
    };
    let records = (locals.iter().filter(|local| local.source.is_parameter))
        .filter_map(|local| local.pointee.as_ref()?.pointee.as_ref())
        .filter(|other| other.kind == PointerKind::Raw && other.ty == pointee.ty);
    pointee.kind != PointerKind::Raw || pointee.is_record && records.count() == 1
}
