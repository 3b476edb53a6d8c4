//! Where the units and their entries are in the new `.debug_info`.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Moves {
    /// In the order of the section.
    pub units: Vec<Move>,
}

pub(super) struct Move {
    pub old: Range<u32>,
    pub new: Range<u32>,
    /// The old and the new offset in the unit of each entry, sorted. Empty for a unit that was copied.
    pub entries: Vec<(u32, u32)>,
}

impl Moves {
    /// The unit that held an offset.
    pub fn unit(&self, offset: u32) -> Option<&Move> {
        let after = self.units.partition_point(|it| it.old.start <= offset);
        self.units[..after].last().filter(|it| offset < it.old.end)
    }

    /// An offset at which no unit or entry starts stays as it is: it was damaged before.
    pub fn offset(&self, old: u32) -> u32 {
        let moved = |unit: &Move| Some(unit.new.start + unit.entry(old - unit.old.start)?);
        self.unit(old).and_then(moved).unwrap_or(old)
    }
}

impl Move {
    pub fn entry(&self, old: u32) -> Option<u32> {
        match old == 0 || self.entries.is_empty() {
            true => Some(old),
            false => new_offset(&self.entries, old),
        }
    }
}

pub(super) fn new_offset(entries: &[(u32, u32)], old: u32) -> Option<u32> {
    let found = entries.binary_search_by_key(&old, |it| it.0);
    found.ok().map(|index| entries[index].1)
}
