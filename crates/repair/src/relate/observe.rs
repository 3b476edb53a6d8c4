//! The compiler's own locations, as evidence.
//!
//! A location does not say which assignment it describes, and near an assignment the compiler's
//! idea of that can differ from the line table's. So it counts only where there is no doubt.

use super::coroutine;
use super::facts::{Facts, Key};
use crate::analysis::{Analysis, Track};
use crate::flow::{Place, State};

use crate::machine::is_in_frame;
use crate::passing::Passing;
use crate::position::Line;
use crate::source::{Source, View};
use crate::stock::{self, Meaning};
use crate::term::{Leaf, Term, Terms};

pub struct Observation {
    pub source: Term,
    pub machine: Term,
    /// The source's place that holds the value.
    pub place: Option<Place>,
}

/// For each instruction.
pub fn observations(
    terms: &mut Terms,
    analysis: &Analysis,
    source: &Source,
    tracks: &[Track],
) -> Vec<Vec<Observation>> {
    let mut all: Vec<Vec<_>> = analysis
        .code
        .instructions
        .iter()
        .map(|_| Vec::new())
        .collect();
    let moments = tracks.iter().flat_map(|track| &track.moments);
    for moment in moments.filter(|it| !it.is_outside_frame) {
        let (Some(view), Some(stock), Some(step)) = (
            &moment.view,
            moment.stock,
            &analysis.machine.steps[moment.index],
        ) else {
            continue;
        };
        let mut found = observe(terms, analysis, source, &step.before, view, &stock.bytes);
        // By a branch, all of the block's assignments have been made.
        let is_branch = analysis.sites[moment.index].is_some_and(|it| it.branch.is_some());
        found.retain(|it| {
            let is_only_value = |place| source.memory.stored_at(place) == [it.source];
            moment.is_settled || is_branch || it.place.is_none_or(is_only_value)
        });
        all[moment.index].extend(found);
    }
    // Of two that disagree the first wins, and a value that took less salvaging is more often right.
    for found in &mut all {
        found.sort_by_key(|it| terms.size(it.source));
    }
    all
}

fn observe(
    terms: &mut Terms,
    analysis: &Analysis,
    source: &Source,
    state: &State,
    view: &View,
    expression: &[u8],
) -> Vec<Observation> {
    let mut found = Vec::new();
    for piece in stock::pieces(expression, view.size_bytes).unwrap_or_default() {
        let meaning = stock::meaning(terms, state, analysis, piece.location);
        let Some(meaning) = meaning.filter(|_| !stock::is_unreliable(piece.location)) else {
            continue;
        };
        if let (Meaning::Memory(machine), Some(home)) = (
            &meaning,
            view.home.filter(|_| piece.bytes == view.size_bytes),
        ) {
            let has_escaped = source
                .memory
                .object_at(terms, home.base)
                .map(|it| it.has_escaped);
            let place = Place::of(terms, *machine);
            // Anything else on the stack is a slot that the variable is only spilled to.
            let is_its_own = match has_escaped {
                Some(has_escaped) => {
                    is_in_frame(terms, *machine)
                        && (view.size_bytes > 8
                            || place.offset >= 0
                            || has_escaped && analysis.machine.exposed.contains(&place))
                }
                None => !is_in_frame(terms, *machine),
            };
            found.extend(is_its_own.then(|| Observation {
                source: home.address(terms),
                machine: *machine,
                place: None,
            }));
            if is_its_own {
                // Its memory can be stale, if a store to it was removed.
                continue;
            }
        }
        let inside = view.parts.iter().filter(|it| {
            piece.offset <= it.offset
                && it.offset + i64::from(it.bytes) <= piece.offset + piece.bytes
        });
        for part in inside {
            let machine = meaning.read(terms, state, part.offset - piece.offset, part.bytes);
            let machine = machine.filter(|_| terms.as_constant(part.value).is_none());
            found.extend(machine.map(|machine| Observation {
                source: part.value,
                machine,
                place: Some(part.place),
            }));
        }
    }
    found
}

/// Where the arguments are on entry.
pub fn given(terms: &mut Terms, analysis: &Analysis, source: &Source, tracks: &[Track]) -> Facts {
    let mut facts = Facts::default();
    if analysis.id.is_none() {
        for (argument, slot) in coroutine::saved_arguments(terms, analysis, source) {
            facts.insert(Key::new(terms, argument, false), slot);
        }
    }
    let Some((id, body)) = analysis
        .id
        .and_then(|id| Some((id, analysis.program.module.body(id)?)))
    else {
        return facts;
    };
    for number in 0..body.arguments().len() {
        let entry = match analysis.program.own_passing(id, number) {
            Passing::Register(register) | Passing::Removed(register) => register,
            Passing::Unknown => continue,
        };
        let argument = terms.leaf(Leaf::Argument(number as u32));
        facts.insert(
            Key {
                term: argument,
                is_second: false,
            },
            terms.leaf(Leaf::Entry(entry)),
        );
    }
    let (Some(point), Some(step)) = (source.first_point(), &analysis.machine.steps[0]) else {
        return facts;
    };
    for track in tracks
        .iter()
        .filter(|it| it.variable.scope == dbgkeep_dwarf::edit::ScopeId::FUNCTION)
    {
        let declared = source.declared(
            Line {
                context: 0,
                number: track.variable.line,
            },
            &track.variable.name,
        );
        let stock = track
            .moments
            .first()
            .filter(|it| it.index == 0 && !it.is_outside_frame)
            .and_then(|it| it.stock);
        let Some((view, stock)) = source
            .view(terms, declared, None, [point].into_iter())
            .zip(stock)
        else {
            continue;
        };
        for found in observe(terms, analysis, source, &step.before, &view, &stock.bytes) {
            let key = Key::new(terms, found.source, false);
            let is_original = found
                .place
                .is_none_or(|place| source.memory.stored_at(place).first() == Some(&found.source));
            if matches!(terms.as_leaf(found.source), Some(Leaf::Argument(_)))
                && is_original
                && facts.get(key).is_none()
            {
                facts.insert(key, found.machine);
            }
        }
    }
    facts
}
