//! A global whose memory lags behind the source gets a local of its name, which a debugger finds first.
//!
//! A global has one location for the whole program. The local has the same one, except for the bytes
//! and the instructions at which a store was removed or moved.

use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Expression, Global, LocationList, NewLocation};
use dbgkeep_ir::IdMap;

use super::formulas::{Finder, needs_entry_value};
use super::list;
use super::stale::{Lag, Lags};
use crate::check::{Moment, Prefer, Relation, Restated};
use crate::flow::Place;
use crate::ids::InstructionId;
use crate::machine::Link;
use crate::term::Term;

/// A function gets locals for so many globals.
const MAX_GLOBALS: usize = 16;

/// Stale bytes, with the location of the source's value. An empty one stands for none.
type Patch = (Range<Address>, Expression);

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
    for &id in new_stops
        .iter()
        .filter(|_| !lags.lost_in_globals.is_empty())
    {
        all.entry(id)
            .or_default()
            .extend(holes(finder, relation, lags, id));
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
    for (global, changes) in changes.into_values().take(MAX_GLOBALS) {
        if function.variables.iter().any(|it| it.name == global.name) {
            continue;
        }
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

/// At a stop that the repair adds, all the bytes that may be stale anywhere in the function.
fn holes(finder: &mut Finder, relation: &Relation, lags: &Lags, id: InstructionId) -> Vec<Patch> {
    let hole = |&(address, bytes): &(Term, Option<u8>)| {
        let target = relation.target(finder.terms, id, Restated::new(address), Prefer::Whole)?;
        let Link::Defined(start) = Link::of(finder.terms, target.term())? else {
            return None;
        };
        let bytes = match bytes {
            Some(bytes) => start..start + u64::from(bytes),
            None => finder.analysis.program.unit.global_at(start)?.bytes.clone(),
        };
        Some((bytes, Expression::default()))
    };
    lags.lost_in_globals.iter().filter_map(hole).collect()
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
        if done <= bytes.start && bytes.end <= global.bytes.end {
            memory(&mut out, done..bytes.start);
            (out.append(location).op(gimli::DW_OP_piece)).unsigned(bytes.end - bytes.start);
            done = bytes.end;
        }
    }
    memory(&mut out, done..global.bytes.end);
    out
}
