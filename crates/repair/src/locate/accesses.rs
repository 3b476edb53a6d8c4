//! Which of the source's accesses to memory the code still makes.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};

use crate::analysis::Analysis;
use crate::flow::Place;
use crate::machine::is_in_frame;
use crate::source::Event;
use crate::term::{Term, Terms};

/// What became of the source's loads and stores.
#[derive(Default)]
pub struct Accesses {
    /// The stores whose line has a store in the code, and their places.
    pub kept: HashSet<(Place, Term)>,
    pub kept_places: HashSet<Place>,
    /// Shared places with a store that was removed, or moved out of its loop.
    pub displaced: HashSet<Place>,
    /// What the code reads outside its frame.
    pub loaded: BTreeSet<Place>,
}

impl Accesses {
    pub fn new(terms: &mut Terms, analysis: &Analysis) -> Self {
        let (mut accesses, code) = (Self::default(), &analysis.code);
        let Some(source) = &analysis.source else {
            return accesses;
        };
        for access in analysis
            .machine
            .steps
            .iter()
            .flatten()
            .filter_map(|it| it.load)
        {
            if !is_in_frame(terms, access.address) {
                accesses.loaded.insert(Place::of(terms, access.address));
            }
        }
        let mut depths = HashMap::new();
        for (index, (step, site)) in analysis
            .machine
            .steps
            .iter()
            .zip(&analysis.sites)
            .enumerate()
        {
            if let Some(site) =
                site.filter(|_| step.as_ref().is_some_and(|it| it.written.is_some()))
            {
                let depth = depths.entry(site.position.line).or_insert(0);
                *depth = code.graph.enclosing[code.block_of(index)]
                    .count_ones()
                    .max(*depth);
            }
        }
        let mut depths: Vec<_> = depths.into_iter().collect();
        depths.sort_unstable_by_key(|(line, _)| (line.context, line.number));
        for (line, depth) in depths {
            for point in source.on_line(line) {
                if let Event::Store(access) = point.event {
                    let place = Place::of(terms, access.address);
                    accesses.kept.insert((place, access.value));
                    accesses.kept_places.insert(place);
                    if depth < source.graph.enclosing[point.node].count_ones() {
                        accesses.displaced.insert(place);
                    }
                }
            }
        }
        let removed = source
            .memory
            .assigned
            .difference(&accesses.kept)
            .map(|it| &it.0);
        accesses
            .displaced
            .extend(removed.chain(source.memory.written.difference(&accesses.kept_places)));
        accesses
            .displaced
            .retain(|it| source.memory.written.contains(it));
        accesses
    }
}
