//! A pointer to a variable that has no address any more still leads to that variable's value.

use dbgkeep_dwarf::edit::{Expression, LocationList};
use hashbrown::HashMap;

use super::{Locator, list};
use crate::analysis::{Moment, Track};
use crate::flow::Place;
use crate::term::{Leaf, Term};

/// The variables, and for each stack object of the source those that live in it.
struct Pointees<'a> {
    tracks: &'a [Track<'a>],
    by_home: HashMap<Term, Vec<usize>>,
}

impl Locator<'_, '_> {
    pub(super) fn point_at_variables(&mut self, tracks: &[Track], lists: &mut [LocationList]) {
        let mut by_home: HashMap<Term, Vec<usize>> = HashMap::new();
        for (number, track) in tracks.iter().enumerate() {
            let home = track.moments.iter().find_map(|it| it.view.as_ref()?.home);
            let is_object = |it: &Place| {
                it.offset == 0 && matches!(self.terms.as_leaf(it.base), Some(Leaf::Object(_)))
            };
            if let Some(home) = home.filter(is_object) {
                by_home.entry(home.base).or_default().push(number);
            }
        }
        let pointees = Pointees { tracks, by_home };
        for (number, track) in tracks.iter().enumerate() {
            let mut changes = LocationList::new();
            for moment in &track.moments {
                if let Some(location) = self.pointer(&pointees, lists, number, moment) {
                    let instruction = &self.analysis.code.instructions[moment.index];
                    self.stats.gained_bytes += instruction.end() - instruction.address();
                    list::push(
                        &mut changes,
                        instruction.address()..instruction.end(),
                        location,
                    );
                }
            }
            if !changes.is_empty() {
                lists[number] = self.overlay(&lists[number], changes);
            }
        }
    }

    /// Only a whole variable is given one: gdb 13 fails an assertion on such a reference in a struct.
    fn pointer(
        &mut self,
        pointees: &Pointees,
        lists: &[LocationList],
        number: usize,
        moment: &Moment,
    ) -> Option<Expression> {
        let view = moment.view.as_ref().filter(|it| it.size_bytes == 8)?;
        let target = Place::of(
            self.terms,
            view.parts.first().filter(|it| it.bytes == 8)?.value,
        );
        let start = self.analysis.code.instructions[moment.index].address();
        let has_location =
            |number: usize| list::covering(&lists[number], &(start..start + 1)).is_some();
        let holds_target = |&&other: &&usize| {
            let view = pointees.tracks[other].view_at(moment.index);
            has_location(other)
                && view.is_some_and(|it| {
                    it.home
                        == Some(Place {
                            offset: 0,
                            ..target
                        })
                        && (0..it.size_bytes).contains(&target.offset)
                })
        };
        let candidates = pointees
            .by_home
            .get(&target.base)
            .filter(|_| !has_location(number))?;
        let pointee = &pointees.tracks[*candidates.iter().find(holds_target)?];
        let mut location = Expression::default();
        location.implicit_pointer(pointee.variable.entry, target.offset);
        Some(location)
    }
}
