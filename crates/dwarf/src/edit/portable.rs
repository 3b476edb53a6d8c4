//! Serialises what concerns one function so that it can be read back after another link has moved everything.
//!
//! An address is written as a distance from the function's code or data, or as one of its callees. An
//! entry is written as its number in the order in which the function's description names them.
//! `serde` hands no context to a value, so the [`Surroundings`] are those of the thread.

use std::cell::RefCell;
use std::ops::Range;

use hashbrown::HashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Address, EntryId};

const OUTSIDE: &str = "it lies outside the function's surroundings";

thread_local! {
    static CURRENT: RefCell<Option<Surroundings>> = const { RefCell::new(None) };
}

#[derive(Clone)]
pub struct Surroundings {
    code: Range<Address>,
    callees: Vec<Address>,
    /// What all other addresses are counted from. They must keep their distances for a value to stay true.
    data: Option<Address>,
    entries: Vec<EntryId>,
    numbers: HashMap<EntryId, u32>,
    /// An entry that has no number yet gets the next.
    is_describing: bool,
}

#[derive(Serialize, Deserialize)]
enum Relative {
    Code(u64),
    Callee(usize),
    Data(i64),
}

impl Surroundings {
    pub fn new(code: Range<Address>, callees: Vec<Address>, data: Option<Address>) -> Self {
        Self {
            code,
            callees,
            data,
            entries: Vec::new(),
            numbers: HashMap::new(),
            is_describing: true,
        }
    }

    /// Runs `describe`, which serialises all that is known of the function, and so numbers its entries.
    pub fn learn<T>(self, describe: impl FnOnce() -> T) -> (Self, T) {
        let (mut learned, result) = self.run(describe);
        learned.is_describing = false;
        (learned, result)
    }

    /// Runs `work`, which serialises or deserialises on this thread.
    pub fn around<T>(&self, work: impl FnOnce() -> T) -> T {
        self.clone().run(work).1
    }

    fn run<T>(self, work: impl FnOnce() -> T) -> (Self, T) {
        let outer = CURRENT.replace(Some(self));
        let result = work();
        (CURRENT.replace(outer).expect("it was set above"), result)
    }

    fn relative(&self, address: Address) -> Option<Relative> {
        if (self.code.start..=self.code.end).contains(&address) {
            return Some(Relative::Code(address - self.code.start));
        }
        let callee = self.callees.iter().position(|&it| it == address);
        let data = self.data.filter(|it| it.section == address.section);
        (callee.map(Relative::Callee)).or_else(|| Some(Relative::Data((address - data?) as i64)))
    }

    fn absolute(&self, relative: Relative) -> Option<Address> {
        match relative {
            Relative::Code(offset) => Some(self.code.start + offset),
            Relative::Callee(number) => self.callees.get(number).copied(),
            Relative::Data(distance) => Some(self.data?.shifted(distance)),
        }
    }

    fn number(&mut self, entry: EntryId) -> Option<u32> {
        if self.is_describing && !self.numbers.contains_key(&entry) {
            self.numbers.insert(entry, self.entries.len() as u32);
            self.entries.push(entry);
        }
        self.numbers.get(&entry).copied()
    }
}

fn current<T>(ask: impl FnOnce(&mut Surroundings) -> Option<T>) -> Option<T> {
    CURRENT.with_borrow_mut(|it| ask(it.as_mut()?))
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let relative = current(|it| it.relative(*self));
        relative
            .ok_or_else(|| ser::Error::custom(OUTSIDE))?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let relative = Relative::deserialize(deserializer)?;
        current(|it| it.absolute(relative)).ok_or_else(|| de::Error::custom(OUTSIDE))
    }
}

impl Serialize for EntryId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let number = current(|it| it.number(*self));
        number
            .ok_or_else(|| ser::Error::custom(OUTSIDE))?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for EntryId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = u32::deserialize(deserializer)? as usize;
        current(|it| it.entries.get(number).copied()).ok_or_else(|| de::Error::custom(OUTSIDE))
    }
}

impl Serialize for super::ScopeId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        dbgkeep_ir::Id::index(*self).serialize(serializer)
    }
}

/// For a table, which is written as the list of its values.
pub(super) fn values<S: Serializer, I: dbgkeep_ir::Id, T: Serialize>(
    table: &dbgkeep_ir::IdMap<I, T>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    table.values().serialize(serializer)
}
