//! A global whose memory lags behind the source gets a local of its name, which a debugger finds first.
//!
//! A global has one location for the whole program. The local has the same one, except for the bytes
//! and the instructions at which a store was removed or moved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Expression, Function, Global, LocationList, NewLocation};
use dbgkeep_ir::IdMap;

use super::formulas::{Finder, needs_entry_value};
use super::list;
use super::stale::{Lag, Lags};
use crate::analysis::Analysis;
use crate::check::{Moment, Relation};
use crate::flow::{Access, Place};
use crate::ids::{InstructionId, PointId};
use crate::machine::Link;
use crate::source::root;
use crate::term::{Leaf, Terms};

/// A function gets locals for so many globals.
const MAX_GLOBALS: usize = 16;
/// After so many holes, a global is hidden whole.
const MAX_HOLES: usize = 64;

/// Stale bytes, with the location of the source's value. An empty one stands for none.
type Patch = (Range<Address>, Expression);

/// The globals that may be stale anywhere in a function, because a store to them was removed or moved.
pub struct LostInGlobals {
    /// The bytes that have no value at a stop which the repair adds.
    hidden: Vec<Range<Address>>,
    /// The starts of the globals that those are in.
    owners: BTreeSet<Address>,
    /// The stores to globals that get no local: those that the optimiser split up or shrank,
    /// those of another unit or of a thread, and those beyond the limits.
    pub exposed: Vec<PointId>,
}

impl LostInGlobals {
    pub fn new(terms: &mut Terms, analysis: &Analysis, stores: &[(PointId, Access)]) -> Self {
        let (mut hidden, mut owners, mut exposed) = (Vec::new(), BTreeSet::new(), Vec::new());
        for &(at, store) in stores {
            let fits = |(global, _): &(&Global, _)| {
                (owners.len() < MAX_GLOBALS || owners.contains(&global.bytes.start))
                    && can_shadow(analysis.function, global)
            };
            let Some((global, bytes)) = stored_bytes(terms, analysis, store).filter(fits) else {
                exposed.push(at);
                continue;
            };
            owners.insert(global.bytes.start);
            let bytes = if hidden.len() < MAX_HOLES {
                bytes
            } else {
                global.bytes.clone()
            };
            if !hidden.contains(&bytes) {
                hidden.push(bytes);
            }
        }
        Self {
            hidden,
            owners,
            exposed,
        }
    }
}

/// Where its index varies, a store may be to any byte of its global.
fn stored_bytes<'a>(
    terms: &mut Terms,
    analysis: &Analysis<'a>,
    store: Access,
) -> Option<(&'a Global, Range<Address>)> {
    let Some(Leaf::Global(id)) = root(terms, store.address) else {
        return None;
    };
    let Link::Defined(start) = analysis.program.link_of(id)? else {
        return None;
    };
    let global = analysis.program.unit.global_at(start)?;
    let (base, offset) = terms.split_offset(store.address);
    let (first, size_bytes) = (start.shifted(offset), terms.bits(store.value).div_ceil(8));
    let bytes = match terms.as_leaf(base) {
        Some(_) => first..first + u64::from(size_bytes),
        None => global.bytes.clone(),
    };
    Some((global, bytes))
}

fn can_shadow(function: &Function, global: &Global) -> bool {
    function.variables.iter().all(|it| it.name != global.name)
}

pub fn shadows(
    finder: &mut Finder,
    relation: &Relation,
    lags: &Lags,
    new_stops: &[InstructionId],
) -> Vec<NewLocation> {
    let (analysis, function) = (finder.analysis, finder.analysis.function);
    let mut changes: BTreeMap<Address, (&Global, LocationList)> = BTreeMap::new();
    let mut all = patches(finder, relation, lags);
    // These come last, and so give way to a patch that has the value.
    for &id in new_stops {
        let holes = (lags.globals.hidden.iter()).map(|it| (it.clone(), Expression::default()));
        all.entry(id).or_default().extend(holes);
    }
    for (id, mut patches) in all {
        patches.sort_by_key(|it| it.0.start);
        let owner = |patch: &Patch| analysis.program.unit.global_at(patch.0.start);
        for own in
            patches.chunk_by(|a, b| owner(a).map(|it| it.entry) == owner(b).map(|it| it.entry))
        {
            let Some(global) = owner(&own[0]) else {
                continue;
            };
            // The callee may change the global, so a calling frame goes by memory.
            let instruction = &analysis.code.instructions[id];
            let range = instruction.address()..instruction.end() - u64::from(instruction.is_call());
            let (_, list) = changes
                .entry(global.bytes.start)
                .or_insert((global, Vec::new()));
            list::push(list, range, patched(global, own));
        }
    }
    let mut shadows = Vec::new();
    let mut changes = Vec::from_iter(changes.into_values());
    changes.retain(|it| can_shadow(function, it.0));
    changes.sort_by_key(|it| !lags.globals.owners.contains(&it.0.bytes.start));
    for (global, changes) in changes.into_iter().take(MAX_GLOBALS) {
        // An inlined call does not see its caller's locals.
        let frames = function
            .scopes
            .iter()
            .filter(|it| it.1.parent.is_none() || it.1.inlined.is_some());
        for (id, scope) in frames {
            let is_inside = |it: &&Patch| {
                (scope.ranges.iter()).any(|range| range.start < it.0.end && it.0.start < range.end)
            };
            let own: LocationList = changes.iter().filter(is_inside).cloned().collect();
            if !own.is_empty() {
                let variable = global.shadow(function, id);
                shadows.push(NewLocation {
                    variable: variable.entry,
                    base: function.code.start,
                    list: list::overlay(analysis, &variable.locations, own),
                    is_uniform: false,
                });
            }
        }
    }
    shadows
}

/// In the order of the instructions.
fn patches(
    finder: &mut Finder,
    relation: &Relation,
    lags: &Lags,
) -> BTreeMap<InstructionId, Vec<Patch>> {
    let (code, mut found) = (finder.analysis.code, BTreeMap::<_, Vec<_>>::new());
    let mut at_ends = IdMap::filled(code.graph.node_count(), Vec::<Lag>::new());
    finder.reset();
    for &block in code.graph.order() {
        let Some(first) = code.instructions_in(block).next() else {
            continue;
        };
        // What comes round a loop is not known yet, so there the loop must leave the lag alone.
        let lasts = |lag: &Lag, from| match code.graph.is_back_edge(from, block) {
            false => at_ends[from].contains(lag),
            true => code.graph.loops.headed_by(block).is_some_and(|id| {
                let mut inside = code.graph.loops[id]
                    .nodes
                    .iter()
                    .flat_map(|&it| code.instructions_in(it));
                inside.all(|it| !code.instructions[it].is_call() && lags.at[it].contains(lag))
            }),
        };
        let mut stale = lags.at[first].to_vec();
        stale.retain(|lag| {
            code.graph
                .predecessors(block)
                .iter()
                .all(|&from| lasts(lag, from))
        });
        for id in code.instructions_in(block) {
            let before = std::mem::take(&mut stale);
            for lag in lags.at[id].iter() {
                if let Some(patch) = patch(finder, relation, id, lag, before.contains(lag)) {
                    found.entry(id).or_default().push(patch);
                    stale.extend((!code.instructions[id].is_call()).then_some(*lag));
                }
            }
        }
        at_ends[block] = stale;
    }
    found
}

/// A callee may have brought memory up to date. So bytes count as stale only while the source's value
/// is known, or if they were so at the instruction before.
fn patch(
    finder: &mut Finder,
    relation: &Relation,
    id: InstructionId,
    lag: &Lag,
    was_stale: bool,
) -> Option<Patch> {
    let address = lag.place.address(finder.terms);
    let Link::Defined(start) = Link::of(finder.terms, address)? else {
        return None;
    };
    let (bytes, place) = (
        u8::try_from(lag.bytes).ok()?,
        Place::of(finder.terms, lag.source),
    );
    let mut values =
        (relation.points(id)).map(|point| point.state.read(finder.terms, place, bytes));
    let value = values.next().flatten();
    let value =
        value.filter(|_| relation.standings[id].is_in_order && values.all(|it| it == value));
    (was_stale || value.is_some()).then_some(())?;
    let moment = Moment {
        instruction: id,
        is_during_call: false,
    };
    let proof = value
        .and_then(|it| finder.find(moment, it).ok())
        .filter(|it| !needs_entry_value(finder.terms, it));
    let context = finder.analysis.positions.contexts[id];
    let location = proof.and_then(|it| finder.location(&it, id, context));
    (lag.is_certain || location.is_some()).then_some(())?;
    Some((
        start..start + u64::from(bytes),
        location.unwrap_or_default(),
    ))
}

fn patched(global: &Global, patches: &[Patch]) -> Expression {
    let (mut out, mut done) = (Expression::default(), global.bytes.start);
    let memory = |out: &mut Expression, bytes: Range<Address>| {
        if !bytes.is_empty() {
            (out.address(bytes.start).op(gimli::DW_OP_piece)).unsigned(bytes.end - bytes.start);
        }
    };
    for (bytes, location) in patches {
        // What is left of a hole behind another patch is still one.
        let bytes = match location.bytes.is_empty() {
            true => bytes.start.max(done)..bytes.end,
            false => bytes.clone(),
        };
        if done <= bytes.start && !bytes.is_empty() && bytes.end <= global.bytes.end {
            memory(&mut out, done..bytes.start);
            (out.append(location).op(gimli::DW_OP_piece)).unsigned(bytes.end - bytes.start);
            done = bytes.end;
        }
    }
    memory(&mut out, done..global.bytes.end);
    out
}
