//! Reads a value from where the source loaded it, even if the code never does.

use hashbrown::{HashMap, HashSet};

use dbgkeep_ir::{GlobalId, Id};

use super::Locator;
use super::variable::When;
use crate::analysis::Analysis;
use crate::flow::{Cell, Place};
use crate::machine::is_in_frame;
use crate::source::{Event, Source, root};
use crate::term::{Leaf, Operator, Term, Terms};

/// How long a chain of pointers is followed.
const MAX_INDIRECTIONS: u32 = 3;

/// What became of the source's stores.
#[derive(Default)]
pub struct Stores {
    /// Those whose line has a store in the code, and their places.
    pub kept: HashSet<(Place, Term)>,
    pub kept_places: HashSet<Place>,
    /// Shared places with a store that was removed, or moved out of its loop.
    displaced: HashSet<Place>,
}

impl Stores {
    pub fn new(terms: &mut Terms, analysis: &Analysis) -> Self {
        let (mut stores, code) = (Self::default(), &analysis.code);
        let Some(source) = &analysis.source else {
            return stores;
        };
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
                    stores.kept.insert((place, access.value));
                    stores.kept_places.insert(place);
                    if depth < source.graph.enclosing[point.node].count_ones() {
                        stores.displaced.insert(place);
                    }
                }
            }
        }
        let removed = source
            .memory
            .assigned
            .difference(&stores.kept)
            .map(|it| &it.0);
        stores
            .displaced
            .extend(removed.chain(source.memory.written.difference(&stores.kept_places)));
        stores
            .displaced
            .retain(|it| source.memory.written.contains(it));
        stores
    }
}

fn may_overlap(terms: &Terms, left: Place, right: Place) -> bool {
    match (root(terms, left.base), root(terms, right.base)) {
        _ if left.base == right.base => left.offset.abs_diff(right.offset) < 8,
        (Some(left), Some(right)) => left == right,
        _ => true,
    }
}

impl Locator<'_, '_> {
    /// `value` with a read of memory for each loaded part of it that nothing else gives.
    pub(super) fn reloaded(&mut self, when: When, value: Term) -> Option<Term> {
        let source = self.analysis.source.as_ref()?;
        let mut form = value;
        for _ in 0..MAX_INDIRECTIONS {
            let (mut loads, before) = (Vec::new(), form);
            self.terms.each_leaf(form, &mut |leaf| {
                loads.extend(source.memory.origins.get(&leaf))
            });
            for &(place, loaded) in loads {
                let cell = Cell::new(self.terms, place, loaded);
                if self.still_holds(when, source, cell) && self.formula(when, loaded).is_none() {
                    let address = place.address(self.terms);
                    let read = self.terms.apply(Operator::Load, &[address], cell.bytes * 8);
                    form = self.terms.replace(form, loaded, read);
                }
            }
            if form == before {
                break;
            }
        }
        (form != value).then_some(form)
    }

    fn still_holds(&mut self, when: When, source: &Source, cell: Cell) -> bool {
        let (analysis, index) = (self.analysis, when.moment.index);
        let is_constant = |index: u32| {
            let global = analysis
                .program
                .module
                .global(GlobalId::from_index(index as usize));
            global.as_variable().is_some_and(|it| it.is_constant)
        };
        let is_in_source = || {
            let site = analysis.sites[index].filter(|it| it.is_own);
            site.is_some_and(|it| {
                analysis
                    .points(it)
                    .all(|it| it.memory().cell(cell.place) == Some(&cell))
            })
        };
        match root(self.terms, cell.place.base) {
            Some(Leaf::Global(index)) if is_constant(index) => true,
            Some(Leaf::Object(_)) => self.is_untouched_argument(when, source, cell).is_some(),
            _ => {
                !when.is_during_call
                    && is_in_source()
                    && self.are_stores_in_order(index)
                    && !self
                        .stores
                        .displaced
                        .iter()
                        .any(|&it| may_overlap(self.terms, it, cell.place))
            }
        }
    }

    /// A struct that was passed on the stack keeps its first contents if the code never writes there.
    fn is_untouched_argument(&mut self, when: When, source: &Source, cell: Cell) -> Option<()> {
        let (machine, loaded) = (&self.analysis.machine, self.terms.as_leaf(cell.value)?);
        let base = self.translate(when, cell.place.base)?;
        let (start, frame) = (Place::of(self.terms, base), self.terms.leaf(Leaf::Frame));
        let is_passed = |place: &Place| place.base == frame && place.offset >= 0;
        if !is_passed(&start)
            || self.terms.loops(cell.value) != 0
            || machine.exposed.iter().any(is_passed)
        {
            return None;
        }
        let mut later = source.memory.stored.get(&cell.place).into_iter().flatten();
        let is_first = later.all(|&it| self.terms.has_leaf(it, |leaf| leaf == loaded));
        let mut writes = machine.steps.iter().flatten().filter_map(|it| it.written);
        let is_written = writes.any(|it| is_passed(&Place::of(self.terms, it)));
        (is_first && !is_written).then_some(())
    }

    /// Between two calls or branches the scheduler may move a store across an instruction.
    fn are_stores_in_order(&self, index: usize) -> bool {
        let Analysis {
            code,
            machine,
            sites,
            ..
        } = self.analysis;
        let block = code.blocks[code.block_of(index)].clone();
        let earlier = (block.start..index)
            .rev()
            .take_while(|&it| !self.analysis.is_call(it));
        let later = (index + 1..block.end).take_while(|&it| !self.analysis.is_call(it));
        let is_in_order = |other: usize| {
            let Some(address) = machine.steps[other].as_ref().and_then(|it| it.written) else {
                return true;
            };
            let lines = [other.min(index), other.max(index)]
                .map(|it| sites[it].filter(|it| it.is_own).map(|it| it.position.line));
            is_in_frame(self.terms, address)
                || matches!(lines, [Some(first), Some(second)] if first.context == second.context && first.number < second.number)
        };
        self.analysis.is_call(index) || earlier.chain(later).all(is_in_order)
    }
}
