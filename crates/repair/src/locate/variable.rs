//! Decides on one variable's location at one instruction.

use dbgkeep_dwarf::edit::Expression;
use hashbrown::HashMap;

use super::pieces::{Patch, compose};
use super::solve::Formula;
use super::{Locator, emit};
use crate::analysis::Moment;
use crate::flow::{Place, State};
use crate::relate::{contradicts, may_differ};
use crate::source::{self, Part, View};
use crate::stock::{self, Meaning, Piece};
use crate::term::{Leaf, Term};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// A place of its own, for what was an entry value.
    Improved,
    Gained,
    Corrected,
    Withdrawn,
}

/// The latest answer for each term, with the instruction at which it was sought. Keeping a formula
/// while it holds makes for long ranges.
pub type Memo = HashMap<(Term, bool), (usize, Option<Formula>)>;

/// The moment before an instruction, or the time during a call.
#[derive(Clone, Copy)]
pub struct When<'a> {
    pub moment: &'a Moment<'a>,
    pub state: &'a State,
    pub is_during_call: bool,
}

impl Locator<'_, '_> {
    /// `None` leaves the compiler's location.
    pub fn decide(&mut self, when: When, view: &View) -> Option<(Expression, Change)> {
        let stock = when.moment.stock.map_or(&[][..], |it| &it.bytes);
        // Splitting a coroutine can make an address of one of a variable's values, and keep it for good.
        let is_local = view
            .home
            .is_some_and(|it| matches!(self.terms.as_leaf(it.base), Some(Leaf::Object(_))));
        if self.analysis.id.is_none() && is_local && stock::is_computed_address(stock) {
            let moment = Moment {
                stock: None,
                view: None,
                ..*when.moment
            };
            let own = self.decide(
                When {
                    moment: &moment,
                    ..when
                },
                view,
            );
            return Some(
                own.map_or((Expression::default(), Change::Withdrawn), |it| {
                    (it.0, Change::Corrected)
                }),
            );
        }
        let pieces = stock::pieces(stock, view.size_bytes)?;
        if pieces.is_empty()
            && let Some(address) = self.lasting_home(when, view)
        {
            return Some((address, Change::Gained));
        }
        let (mut patches, mut change) = (Vec::new(), None);
        for part in &view.parts {
            if when.is_during_call && !self.is_private(part.place) {
                continue;
            }
            let end = part.offset + i64::from(part.bytes);
            let mut overlapping = pieces
                .iter()
                .filter(|it| it.overlaps(part.offset, part.bytes.into()));
            let outcome = match (overlapping.next(), overlapping.next()) {
                (None, _) => self
                    .locate(when, part.value, true)
                    .map(|it| (it, Change::Gained)),
                (Some(piece), None)
                    if piece.offset <= part.offset
                        && end <= piece.offset.saturating_add(piece.bytes) =>
                {
                    self.review(when, part, piece)
                }
                _ => None,
            };
            if let Some((location, kind)) = outcome {
                patches.push(Patch {
                    offset: part.offset,
                    bytes: part.bytes.into(),
                    location,
                });
                change = change.max(Some(kind));
            }
        }
        // One entry value that cannot be read hides the whole variable, so it must not join others.
        let is_entry = |location: &[u8]| stock::entry_registers(location).next().is_some();
        let is_whole = |patch: &Patch| patch.bytes == view.size_bytes;
        if pieces.iter().any(|it| !is_entry(it.location))
            || patches.iter().any(|it| !is_entry(&it.location.bytes))
        {
            for patch in patches
                .iter_mut()
                .filter(|it| !is_whole(it) && is_entry(&it.location.bytes))
            {
                patch.location = Expression::default();
            }
        }
        let is_covered = |patch: &Patch| {
            pieces
                .iter()
                .any(|it| (0..it.bytes).contains(&(patch.offset - it.offset)))
        };
        patches.retain(|patch| !patch.location.bytes.is_empty() || is_covered(patch));
        let change = change.filter(|_| !patches.is_empty())?;
        Some((compose(patches, &pieces, view.size_bytes), change))
    }

    fn is_private(&self, place: Place) -> bool {
        self.analysis
            .source
            .as_ref()
            .is_some_and(|it| it.memory.is_private(self.terms, place.base))
    }

    pub(super) fn translate(&mut self, when: When, value: Term) -> Option<Term> {
        self.facts[when.moment.index].translate(self.terms, self.analysis.program, value)
    }

    fn locate(&mut self, when: When, value: Term, may_use_entry: bool) -> Option<Expression> {
        let formula = self
            .any_formula(when, value)
            .filter(|it| may_use_entry || !it.needs_entry_value(self.terms))?;
        let formula = self.readable(formula.term, when.moment.is_inlined);
        let here = self.analysis.code.instructions[when.moment.index].address();
        emit::location(self.terms, formula, here)
    }

    /// Tries the value as it is, then as the path taken or the loop's turn restates it, then as
    /// memory still holds it.
    fn any_formula(&mut self, when: When, value: Term) -> Option<Formula> {
        let (analysis, direct) = (self.analysis, self.formula(when, value));
        if direct.is_some() {
            return direct;
        }
        let site = analysis.sites[when.moment.index]?;
        let implied = *(self.implied.entry((site, value)))
            .or_insert_with(|| source::implied(self.terms, value, analysis.points(site)));
        let found = implied.and_then(|it| self.formula(when, it));
        found
            .or_else(|| self.by_known_turn(when, value))
            .or_else(|| {
                let reloaded = self.reloaded(when, value)?;
                self.formula(when, reloaded)
            })
    }

    fn by_known_turn(&mut self, when: When, value: Term) -> Option<Formula> {
        let (source, loops) = (self.analysis.source.as_ref()?, self.terms.loops(value));
        let recurrence = source
            .recurrences
            .iter()
            .rfind(|it| it.in_loop & loops != 0)?;
        // A count is small, and a narrow counter tells only its low bits.
        let count = self.terms.resize(recurrence.count, 32);
        let turn = self.translate(when, count)?;
        let value = recurrence.at_turn(self.terms, value, self.terms.as_constant(turn)?)?;
        self.formula(when, value)
    }

    pub(super) fn formula(&mut self, when: When, value: Term) -> Option<Formula> {
        let first = self
            .translate(when, value)
            .and_then(|it| self.remembered(when, it));
        if first
            .as_ref()
            .is_some_and(|it| !it.needs_entry_value(self.terms))
        {
            return first;
        }
        let second = self.facts[when.moment.index].recall(self.terms, value, true);
        let second = second.and_then(|it| self.remembered(when, it));
        // The first form has the better evidence.
        second
            .filter(|it| first.is_none() || !it.needs_entry_value(self.terms))
            .or(first)
    }

    fn remembered(&mut self, when: When, target: Term) -> Option<Formula> {
        let (index, code) = (when.moment.index, &self.analysis.code);
        let key = (target, when.is_during_call);
        let lasting = self.memo.get(&(target, false)).and_then(|it| it.1.as_ref());
        let found = match (
            lasting.filter(|it| {
                it.holds_in(when.state)
                    && (!it.needs_entry_value(self.terms) || self.is_like_previous(index))
            }),
            self.memo.get(&key),
        ) {
            (Some(formula), _) => Some(formula.clone()),
            (_, Some(&(at, None)))
                if at + 1 == index
                    && code.block_of(at) == code.block_of(index)
                    && self.is_like_previous(index) =>
            {
                None
            }
            _ => self.solve(when.state, target),
        };
        self.memo.insert(key, (index, found.clone()));
        found
    }

    /// Whether the machine can hold nothing at an instruction that it did not hold at the one before.
    fn is_like_previous(&self, index: usize) -> bool {
        let code = &self.analysis.code;
        let previous = index
            .checked_sub(1)
            .and_then(|it| self.analysis.machine.steps[it].as_ref());
        code.blocks[code.block_of(index)].start != index
            && previous.is_some_and(|it| it.load.is_none() && it.target.is_none())
    }

    /// Weighs the compiler's location of a part against the source.
    fn review(&mut self, when: When, part: &Part, piece: &Piece) -> Option<(Expression, Change)> {
        let moment = Some(when.moment).filter(|it| !it.is_outside_frame)?;
        let before = &self.analysis.machine.steps[moment.index].as_ref()?.before;
        let is_exact = (piece.offset, piece.bytes) == (part.offset, part.bytes.into());
        let is_own_position = self.analysis.sites[moment.index].is_some_and(|site| site.is_own);
        if stock::is_unreliable(piece.location) && is_exact {
            let location = self.locate(when, part.value, false);
            return location
                .filter(|_| is_own_position && self.is_grounded(when, part.value))
                .map(|it| (it, Change::Improved));
        }
        let meaning = stock::meaning(self.terms, before, self.analysis, piece.location)?;
        let is_memory = matches!(meaning, Meaning::Memory(_));
        let theirs = meaning.read(self.terms, before, part.offset - piece.offset, part.bytes);
        let ours = self.translate(when, part.value);
        let is_wrong = match theirs {
            _ if !is_exact && !is_memory => return None,
            Some(_) if theirs == ours => {
                stock::entry_registers(piece.location).next()?;
                return self
                    .locate(when, part.value, false)
                    .filter(|_| is_exact)
                    .map(|it| (it, Change::Improved));
            }
            // What a join comes to is known from another location, which may be the wrong one.
            Some(_)
                if !is_memory
                    && self
                        .terms
                        .has_leaf(part.value, |it| matches!(it, Leaf::Join { .. })) =>
            {
                return None;
            }
            Some(theirs) if contradicts(self.terms, before, ours?, theirs) => true,
            Some(theirs) => {
                let is_doubtful = is_exact
                    && is_own_position
                    && !is_memory
                    && may_differ(self.terms, before, ours?, theirs);
                let location = is_doubtful.then(|| self.locate(when, part.value, false))??;
                return Some((location, Change::Improved));
            }
            None => self.is_store_removed(when, before, &meaning, part, piece),
        };
        // A variable in memory keeps its address, which a user may need, unless it is plainly stale.
        if !is_wrong || !moment.is_settled && (is_memory || !is_own_position) {
            return None;
        }
        // Two formulas can differ because of a relation that we do not know. So a location gives way
        // to an entry value, or to nothing, only if it is memory, a constant, or off by a constant.
        let is_certain = moment.is_settled
            && ours.zip(theirs).is_none_or(|(ours, theirs)| {
                let difference = self.terms.sub(ours, theirs);
                is_memory
                    || self
                        .terms
                        .as_constant(theirs)
                        .or(self.terms.as_constant(difference))
                        .is_some()
            });
        match self.locate(when, part.value, is_certain) {
            Some(location) => Some((location, Change::Corrected)),
            None => is_certain.then(|| (Expression::default(), Change::Withdrawn)),
        }
    }

    /// Whether a value follows from its inputs, and not only from another variable's location.
    fn is_grounded(&mut self, when: When, value: Term) -> bool {
        let mut leaves = Vec::new();
        self.terms.each_leaf(value, &mut |leaf| leaves.push(leaf));
        leaves.into_iter().all(|leaf| {
            let lowest_bit = self.terms.leaf_in(leaf, 1, 0);
            self.translate(when, lowest_bit).is_some()
        })
    }

    /// Whether the source has stored a part's value, and no instruction does so.
    fn is_store_removed(
        &mut self,
        when: When,
        state: &State,
        meaning: &Meaning,
        part: &Part,
        piece: &Piece,
    ) -> bool {
        let (Meaning::Memory(address), Some(source)) = (meaning, &self.analysis.source) else {
            return false;
        };
        let place = Place::of(self.terms, *address).plus(part.offset - piece.offset);
        let own = part.place.address(self.terms);
        self.translate(when, own) == Some(place.address(self.terms))
            && state.overlapping(place, part.bytes.into()).is_empty()
            && source.memory.assigned.contains(&(part.place, part.value))
            && !self.accesses.kept.contains(&(part.place, part.value))
    }
}
