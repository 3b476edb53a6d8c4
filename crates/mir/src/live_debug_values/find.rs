//! Chooses, among the places that hold a piece's values, those to show it in.

use super::flow::{Content, State, Walker};
use super::formula::{Formula, Term};
use super::machine::Value;
use super::places::{Home, Place};
use super::problem::Problem;
use super::records::{Record, Source};
use super::render::{Location, Spot};
use crate::frame::Bases;
use crate::target::Register;

/// Better places come first. All are true, but a long-lived one makes a shorter location list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Merit {
    Preserved,
    Slot,
    Scratch,
    /// Debuggers compute badly on vector registers, and read the stack pointer as an address.
    Awkward,
    /// Only readable if the caller describes its arguments.
    Entry,
}

pub(super) struct Finder<'p> {
    problem: &'p Problem<'p>,
    pub walker: Walker<'p>,
    pub bases: Bases,
    merits: Vec<Merit>,
}

impl<'p> Finder<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        let target = problem.places.target;
        let merit = |(_, home)| match home {
            Home::Register(root)
                if root == target.stack_pointer || target.whole(root).size_bits > 64 =>
            {
                Merit::Awkward
            }
            Home::Register(_) => Merit::Preserved,
            Home::Slot { .. } => Merit::Slot,
            Home::Entry(_) => Merit::Entry,
        };
        let mut merits: Vec<Merit> = problem.places.homes().map(merit).collect();
        for (container, _) in problem.events.masks.iter().flatten() {
            merits[container.index()] = merits[container.index()].max(Merit::Scratch);
        }
        Self {
            problem,
            walker: Walker::new(problem),
            bases: Bases::default(),
            merits,
        }
    }

    /// Where a piece is now. It stays where it was last shown if it can, so that ranges merge.
    ///
    /// With a mask, only what a debugger can read during that call will do.
    pub fn locate(
        &self,
        piece: u32,
        last: Option<&Location>,
        avoiding_mask: Option<u32>,
    ) -> Option<Location> {
        let mut cells = self.problem.records.pieces[piece as usize].cells.clone();
        let id = self.walker.binding(cells.start)?.formula;
        let formula = &self.problem.records.formulas[id as usize];
        let mut location = Location {
            formula: id,
            spots: Default::default(),
        };
        for (index, term) in formula.terms.iter().enumerate() {
            location.spots.push(match *term {
                Term::Constant(_) => Spot::Constant,
                Term::Address(address, base) => self
                    .bases
                    .reach(address, base)
                    .map(|(base, at)| Spot::Address(base, at))?,
                Term::Tracked(_) => {
                    let Content::Held(value) = self.walker.binding(cells.next()?)?.content else {
                        return None;
                    };
                    let last = last.and_then(|last| last.spots.get(index)).copied();
                    self.choose(value, formula, last, avoiding_mask)?
                }
            });
        }
        Some(location)
    }

    /// Where a record that has just been applied puts its piece, if the DWARF writer reads it so too.
    pub fn as_written(&self, record: &Record) -> Option<Location> {
        let (places, id) = (&self.problem.places, record.formula?);
        let is_in_body = |base| self.bases.get(base) == places.layout.in_body(base);
        let mut sources = record.sources.iter();
        let spot = |term: &Term| match *term {
            Term::Constant(_) => Some(Spot::Constant),
            Term::Address(address, base) => Some(Spot::Address(
                base,
                address.distance_from(self.bases.get(base)?)?,
            ))
            .filter(|_| is_in_body(base)),
            Term::Tracked(_) => match *sources.next()? {
                Source::Place(place) => self.spot(place).filter(|spot| match spot {
                    Spot::Slot(_, base, _) => record.base == Some(*base) && is_in_body(*base),
                    _ => true,
                }),
                Source::Value { .. } => None,
            },
        };
        let terms = &self.problem.records.formulas[id as usize].terms;
        Some(Location {
            formula: id,
            spots: terms.iter().map(spot).collect::<Option<_>>()?,
        })
    }

    /// Whether a location names nothing but what the machine holds now.
    pub fn is_current(&self, location: &Location) -> bool {
        let is_entry = |place: &Place| self.merits[place.container().index()] == Merit::Entry;
        !location
            .spots
            .iter()
            .any(|spot| matches!(spot, Spot::Register(place) if is_entry(place)))
    }

    #[inline]
    fn choose(
        &self,
        value: Value,
        formula: &Formula,
        last: Option<Spot>,
        avoiding_mask: Option<u32>,
    ) -> Option<Spot> {
        let merit = |place: Place| self.merits[place.container().index()];
        let lost = avoiding_mask.map(|mask| &self.problem.events.masks[mask as usize]);
        let is_allowed = |&place: &Place| match (merit(place), lost) {
            (Merit::Entry, _) => lost.is_none() && formula.is_single(),
            (_, Some(lost)) => !lost
                .iter()
                .any(|&(it, lanes)| it == place.container() && lanes.contains(place.lane())),
            _ => true,
        };
        if let Some(Spot::Register(place) | Spot::Slot(place, ..)) = last
            && self.walker.machine.holds(place, value)
            && merit(place) != Merit::Entry
            && let Some(spot) = Some(place)
                .filter(is_allowed)
                .and_then(|place| self.spot(place))
        {
            return Some(spot);
        }
        let places = self.walker.machine.places(value).filter(is_allowed);
        let spots = places.filter_map(|place| Some((merit(place), place, self.spot(place)?)));
        spots
            .min_by_key(|&(merit, place, _)| (merit, place))
            .map(|(.., spot)| spot)
    }

    #[inline]
    fn spot(&self, place: Place) -> Option<Spot> {
        let (lane, places) = (place.lane(), &self.problem.places);
        match places.home(place.container()) {
            Home::Slot { .. } if lane.offset_bits() != 0 => None,
            Home::Slot { address, base } => self
                .bases
                .reach(address, base)
                .map(|(base, at)| Spot::Slot(place, base, at)),
            Home::Register(root) | Home::Entry(root) => {
                // `$rsi` has a second byte, which can hold a value but has no name that DWARF knows.
                let register = Register {
                    root,
                    offset_bits: lane.offset_bits(),
                    size_bits: lane.size_bits(),
                };
                (lane.offset_bits() == 0
                    || places
                        .target
                        .name(register)
                        .is_some_and(|name| name.len() == 2))
                .then_some(Spot::Register(place))
            }
        }
    }
}

impl Problem<'_> {
    /// The pieces that come into a block that has code of their scope.
    pub(super) fn pieces_in_scope(
        &self,
        incoming: &State,
        block: usize,
    ) -> impl Iterator<Item = u32> {
        incoming.cells.iter().filter_map(move |&(cell, _)| {
            let id = self.records.piece_of(cell)?;
            let piece = &self.records.pieces[id as usize];
            (cell == piece.cells.start && self.scopes.covers(piece.scope, block)).then_some(id)
        })
    }
}
