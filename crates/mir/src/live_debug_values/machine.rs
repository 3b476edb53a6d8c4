//! Which places hold the same bits, within one block.
//!
//! Places with one value are linked in a ring. At rest each place is alone, and holds the value
//! that has its own number. Coming back to rest costs only what the block touched.

use super::places::Place;

/// Bits that some places hold. It means nothing outside the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value(u32);

impl Value {
    /// What a place held when the block began, if it was the first of its ring.
    pub fn at_start(place: Place) -> Self {
        Self(place.0)
    }
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Link {
    /// `NONE` for bits that nothing has asked about yet.
    value: u32,
    next: u32,
    previous: u32,
    is_touched: bool,
}

impl Link {
    fn at_rest(place: u32) -> Self {
        Self {
            value: place,
            next: place,
            previous: place,
            is_touched: false,
        }
    }
}

pub(super) struct Machine {
    links: Vec<Link>,
    /// For each value, a place in its ring, or `NONE`.
    heads: Vec<u32>,
    touched: Vec<u32>,
}

impl Machine {
    pub fn new(place_count: u32) -> Self {
        Self {
            links: (0..place_count).map(Link::at_rest).collect(),
            heads: (0..place_count).collect(),
            touched: Vec::new(),
        }
    }

    pub fn rest(&mut self) {
        self.heads.truncate(self.links.len());
        for place in self.touched.drain(..) {
            self.links[place as usize] = Link::at_rest(place);
            self.heads[place as usize] = place;
        }
    }

    #[inline]
    pub fn read(&mut self, place: Place) -> Value {
        if self.links[place.index()].value == NONE {
            self.links[place.index()].value = self.heads.len() as u32;
            self.heads.push(place.0);
        }
        Value(self.links[place.index()].value)
    }

    #[inline]
    pub fn holds(&self, place: Place, value: Value) -> bool {
        self.links[place.index()].value == value.0
    }

    #[inline]
    pub fn lose(&mut self, place: Place) {
        let Link {
            value,
            next,
            previous,
            ..
        } = self.links[place.index()];
        if value == NONE {
            return;
        }
        self.touch(place);
        self.links[previous as usize].next = next;
        self.links[next as usize].previous = previous;
        self.heads[value as usize] = if next == place.0 { NONE } else { next };
        self.links[place.index()] = Link {
            value: NONE,
            next: place.0,
            previous: place.0,
            is_touched: true,
        };
    }

    #[inline]
    pub fn copy(&mut self, to: Place, from: Place) {
        let value = self.read(from);
        if self.holds(to, value) {
            return;
        }
        self.lose(to);
        self.touch(from);
        let next = std::mem::replace(&mut self.links[from.index()].next, to.0);
        self.links[next as usize].previous = to.0;
        self.links[to.index()] = Link {
            value: value.0,
            next,
            previous: from.0,
            is_touched: true,
        };
    }

    pub fn places(&self, value: Value) -> impl Iterator<Item = Place> {
        let head = self.any_place(value);
        let next = move |place: &Place| {
            Some(Place(self.links[place.index()].next)).filter(|&it| Some(it) != head)
        };
        std::iter::successors(head, next)
    }

    /// Right after [`Self::copies`], the lowest.
    #[inline]
    pub fn any_place(&self, value: Value) -> Option<Place> {
        Some(self.heads[value.0 as usize])
            .filter(|&head| head != NONE)
            .map(Place)
    }

    /// Each place that holds what a lower one does, with the lowest such, in order.
    pub fn copies(&mut self) -> Vec<(Place, Place)> {
        let links = &self.links;
        let shared = self
            .touched
            .iter()
            .copied()
            .filter(|&place| links[place as usize].next != place);
        let mut copies: Vec<_> = shared.map(|place| (Place(place), Place(place))).collect();
        copies.sort_unstable();
        copies.retain_mut(|(place, lowest)| {
            let head = &mut self.heads[links[place.index()].value as usize];
            *head = place.0.min(*head);
            *lowest = Place(*head);
            lowest != place
        });
        copies
    }

    #[inline]
    fn touch(&mut self, place: Place) {
        if !std::mem::replace(&mut self.links[place.index()].is_touched, true) {
            self.touched.push(place.0);
        }
    }
}
