//! What is known at one point: the values of places, and conditions that hold.

use std::rc::Rc;

use crate::term::{Term, Terms};

/// An address, as a constant distance from a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub base: Term,
    pub offset: i64,
}

/// At most eight bytes, and their value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub place: Place,
    pub bytes: u8,
    pub value: Term,
}

/// A load or a store of at most eight bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub address: Term,
    pub value: Term,
}

/// Cheap to copy. Cells are sorted, and those of one base are disjoint.
#[derive(Clone, Default)]
pub struct State {
    cells: Rc<Vec<Cell>>,
    /// The path condition: 1-bit terms that the branches on the way here have made true.
    pub conditions: Rc<Vec<Term>>,
}

/// Only the latest conditions are kept, so that a long function's states stay small.
const MAX_CONDITIONS: usize = 24;

impl Place {
    pub fn of(terms: &mut Terms, address: Term) -> Self {
        let (base, offset) = terms.split_offset(address);
        Self { base, offset }
    }

    pub fn plus(self, bytes: i64) -> Self {
        Self {
            offset: self.offset.saturating_add(bytes),
            ..self
        }
    }

    pub fn address(self, terms: &mut Terms) -> Term {
        terms.offset(self.base, self.offset)
    }
}

impl Cell {
    pub fn new(terms: &Terms, place: Place, value: Term) -> Self {
        Self {
            place,
            bytes: terms.bits(value).div_ceil(8),
            value,
        }
    }

    pub fn end(&self) -> Place {
        self.place.plus(self.bytes.into())
    }
}

impl State {
    pub fn new(cells: Vec<Cell>, conditions: Vec<Term>) -> Self {
        Self {
            cells: Rc::new(cells),
            conditions: Rc::new(conditions),
        }
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub fn has_same_cells(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.cells, &other.cells)
    }

    pub fn cell(&self, place: Place) -> Option<&Cell> {
        Some(
            &self.cells[self
                .cells
                .binary_search_by_key(&place, |cell| cell.place)
                .ok()?],
        )
    }

    /// The cells that share a byte with a range.
    pub fn overlapping(&self, start: Place, bytes: i64) -> &[Cell] {
        &self.cells[self.span(start, bytes)]
    }

    fn span(&self, start: Place, bytes: i64) -> std::ops::Range<usize> {
        let first = self.cells.partition_point(|cell| cell.end() <= start);
        first..first + self.cells[first..].partition_point(|cell| cell.place < start.plus(bytes))
    }

    /// The value of some bytes, cut out of one cell or put together from several.
    pub fn read(&self, terms: &mut Terms, start: Place, bytes: u8) -> Option<Term> {
        let cells = self.overlapping(start, bytes.into());
        if let [cell] = cells
            && (cell.place, terms.bits(cell.value)) == (start, bytes * 8)
        {
            return Some(cell.value);
        }
        let (mut total, mut done) = (terms.constant(0, bytes * 8), 0);
        for cell in cells {
            let skipped = u8::try_from(start.offset + i64::from(done) - cell.place.offset).ok()?;
            let taken = (cell.bytes - skipped).min(bytes - done);
            let whole = terms.resize(cell.value, cell.bytes * 8);
            let part = terms.extract(whole, skipped * 8, taken * 8);
            let part = terms.resize(part, bytes * 8);
            total = terms.add_scaled(total, part, 1 << (done * 8));
            done += taken;
        }
        (done == bytes).then_some(total)
    }

    /// Forgets a range, and keeps the rest of any cell that it cuts.
    pub fn erase(&mut self, terms: &mut Terms, start: Place, bytes: i64) {
        self.replace(terms, start, bytes, None);
    }

    pub fn write(&mut self, terms: &mut Terms, place: Place, value: Term) {
        let cell = Cell::new(terms, place, value);
        self.replace(terms, place, cell.bytes.into(), Some(cell));
    }

    fn replace(&mut self, terms: &mut Terms, start: Place, bytes: i64, new: Option<Cell>) {
        let (span, end) = (self.span(start, bytes), start.plus(bytes));
        if span.is_empty() && new.is_none() {
            return;
        }
        let mut rest = |from: Place, to: Place| {
            let bytes = (from < to).then(|| (to.offset - from.offset) as u8)?;
            Some(Cell {
                place: from,
                bytes,
                value: self.read(terms, from, bytes)?,
            })
        };
        let cut = &self.cells[span.clone()];
        let before = cut.first().and_then(|cell| rest(cell.place, start));
        let after = cut.last().and_then(|cell| rest(end, cell.end()));
        Rc::make_mut(&mut self.cells).splice(span, before.into_iter().chain(new).chain(after));
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&Cell) -> bool) {
        if !self.cells.iter().all(&mut keeps) {
            Rc::make_mut(&mut self.cells).retain(keeps);
        }
    }

    /// Keeps a state below `limit` cells, so that a function's states take linear space. Returns the
    /// cells that it dropped: those of the lowest `worth`.
    pub fn shrink<K: Ord>(&mut self, limit: usize, worth: impl Fn(&Cell) -> K) -> Vec<Cell> {
        if self.cells.len() <= limit {
            return Vec::new();
        }
        let cells = Rc::make_mut(&mut self.cells);
        cells.sort_by_key(worth);
        let dropped = cells.drain(..cells.len() - limit * 3 / 4).collect();
        cells.sort_by_key(|cell| cell.place);
        dropped
    }

    pub fn assume(&mut self, condition: Term) {
        let conditions = Rc::make_mut(&mut self.conditions);
        conditions.drain(..(conditions.len() + 1).saturating_sub(MAX_CONDITIONS));
        conditions.push(condition);
    }
}
