//! Reads a value from where the source loaded it, even if the code never does.

use dbgkeep_dwarf::edit::Expression;
use dbgkeep_ir::{GlobalId, Id};

use super::variable::When;
use super::{Locator, emit};
use crate::analysis::Analysis;
use crate::flow::{Cell, Place};
use crate::machine::is_in_frame;
use crate::source::{Event, Part, Source, View, root};
use crate::term::{Leaf, Operator, Term};

/// How long a chain of pointers is followed.
const MAX_INDIRECTIONS: u32 = 3;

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
        let analysis = self.analysis;
        let is_constant = |index: u32| {
            let global = analysis
                .program
                .module
                .global(GlobalId::from_index(index as usize));
            global.as_variable().is_some_and(|it| it.is_constant)
        };
        match root(self.terms, cell.place.base) {
            Some(Leaf::Global(index)) if is_constant(index) => true,
            Some(Leaf::Object(_)) => self.is_untouched_argument(when, source, cell).is_some(),
            _ if self.is_frozen(cell.place.base) => self.is_up_to_date(when, source, cell.place),
            _ => {
                let is_loaded = self.translate(when, cell.value).is_some();
                self.is_unchanged(when, source, cell, is_loaded)
                    && (is_loaded || self.is_up_to_date(when, source, cell.place))
            }
        }
    }

    /// Whether shared memory holds in the code what it holds in the source. If the code has made the
    /// load itself, no store through another pointer can have been moved across it or left out.
    fn is_unchanged(&self, when: When, source: &Source, cell: Cell, is_loaded: bool) -> bool {
        let (analysis, index) = (self.analysis, when.moment.index);
        let Some(site) = analysis.sites[index].filter(|_| !when.is_during_call) else {
            return false;
        };
        let overlaps = |it: &Place| source.memory.may_overlap(self.terms, *it, cell.place);
        let is_missed = |it: &Place| overlaps(it) && (!is_loaded || it.base == cell.place.base);
        let mut block = analysis.code.blocks[analysis.code.block_of(index)].clone();
        analysis
            .points(site)
            .all(|it| it.memory().cell(cell.place) == Some(&cell))
            && match source.memory.written.iter().any(overlaps) {
                true => {
                    site.is_own
                        && self.are_stores_in_order(index)
                        && !self.accesses.displaced.iter().any(is_missed)
                }
                false => site.is_own || !block.any(|it| analysis.is_call(it)),
            }
    }

    /// Whether it is an argument whose target nothing changes during the call, like Rust's `&T`.
    fn is_frozen(&self, base: Term) -> bool {
        let module = self.analysis.program.module;
        let function = self
            .analysis
            .id
            .and_then(|it| module.global(it).as_function());
        let (Some(Leaf::Argument(number)), Some(function)) = (self.terms.as_leaf(base), function)
        else {
            return false;
        };
        let attributes = function.attributes.parameter(number as usize);
        ["noalias", "readonly"]
            .iter()
            .all(|it| module.has_attribute(attributes, it))
    }

    /// A caller may drop its stores to memory that it can see the code never reads.
    fn is_up_to_date(&mut self, when: When, source: &Source, place: Place) -> bool {
        let (analysis, is_written) = (self.analysis, source.memory.written.contains(&place));
        if !self
            .terms
            .has_leaf(place.base, |leaf| matches!(leaf, Leaf::Argument(_)))
        {
            let is_argument =
                |it: &Place| matches!(self.terms.as_leaf(it.base), Some(Leaf::Entry(_)));
            return !self.accesses.loaded.iter().all(is_argument)
                || !analysis.positions.calls.is_empty();
        }
        let address = place.address(self.terms);
        let Some(address) = self.translate(when, address) else {
            return false;
        };
        let (place, hint) = (
            Place::of(self.terms, address),
            self.terms.leaf_hint(address),
        );
        let is_related = |it: &Place| self.terms.leaf_hint(it.base) & hint != 0;
        self.accesses.loaded.contains(&place)
            || !is_written && self.accesses.loaded.iter().any(is_related)
    }

    /// The address of a variable that lives in memory which is not the function's own, such as a
    /// coroutine's state, if the code has made every store that the source makes to it.
    pub(super) fn lasting_home(&mut self, when: When, view: &View) -> Option<Expression> {
        let memory = &self.analysis.source.as_ref()?.memory;
        let home = view
            .home
            .filter(|it| memory.object_at(self.terms, it.base).is_none())?;
        let is_inside = |place: &&Place| (home..home.plus(view.size_bytes)).contains(place);
        let index = when.moment.index;
        let is_late = |place: &Place| match view.parts.iter().find(|it| it.place == *place) {
            _ if view.parts.is_empty() => !self.accesses.kept_places.contains(place),
            Some(part) if self.has_just_stored(index, part) => false,
            _ => self.accesses.displaced.contains(place) || !self.are_stores_in_order(index),
        };
        if memory.written.iter().filter(is_inside).any(is_late) {
            return None;
        }
        let address = home.address(self.terms);
        let formula = self.formula(when, address)?.term;
        let formula = self.readable(formula, when.moment.is_inlined);
        emit::value(self.terms, formula, None)
    }

    /// Whether an earlier instruction of the block makes the store that gave a part its value.
    fn has_just_stored(&self, index: usize, part: &Part) -> bool {
        let (analysis, code) = (self.analysis, &self.analysis.code);
        let mut stores = (code.blocks[code.block_of(index)].start..index)
            .filter(|&it| {
                analysis.machine.steps[it]
                    .as_ref()
                    .is_some_and(|it| it.store.is_some())
            })
            .filter_map(|it| analysis.sites[it].filter(|it| it.is_own))
            .flat_map(|site| analysis.points(site));
        stores.any(|point| matches!(point.event, Event::Store(it) if it.value == part.value && self.terms.as_sum(it.address) == (part.place.offset as u64, self.terms.as_sum(part.place.base).1)))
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
        let mut later = source.memory.stored_at(cell.place).iter();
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
