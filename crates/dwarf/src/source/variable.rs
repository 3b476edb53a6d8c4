//! A parameter or local variable, and whether a debugger can read it at an address.

use std::borrow::Cow;
use std::ops::Range;

use super::{Form, Location, Locations, Scope};
use crate::entry::Entry;
use crate::{Error, Selection, Type};

/// So many calls are looked at to tell whether all supply an entry value. It also ends a recursion.
const MAX_CALLS: usize = 1000;

/// A location with its addresses; `None` stands for all.
type Located<'a> = (Option<Range<u64>>, Location<'a>);

/// A variable of one copy of a function.
#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub(crate) entry: Entry<'a>,
    pub(crate) scope: Scope<'a>,
}

/// What the debug info offers for a value. Only a run shows whether it is also right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Availability {
    Missing,
    /// It is described by an entry value that no call site supplies.
    UnsuppliedEntryValue,
    /// Some of its fields or elements have a location.
    Partial,
    Readable,
}

impl<'a> Variable<'a> {
    /// Tells the variables of one file apart. All copies of a function share their variables' ids.
    pub fn id(self) -> u64 {
        let (unit, offset) = self.entry.abstract_origin().id();
        (unit as u64) << 32 | offset as u64
    }

    pub fn name(self) -> Cow<'a, str> {
        self.entry.name().unwrap_or_default()
    }

    pub fn is_parameter(self) -> bool {
        self.entry.tag() == gimli::DW_TAG_formal_parameter
    }

    /// 0 if the compiler made the variable up.
    pub fn declared_line(self) -> u32 {
        self.entry.declared_line()
    }

    pub fn declared_file(self) -> &'a str {
        self.entry.declared_file()
    }

    pub fn scope(self) -> Scope<'a> {
        self.scope
    }

    pub fn ty(self) -> Option<Type<'a>> {
        self.entry.origins().find_map(Type::of)
    }

    pub fn location_at(self, address: u64) -> Option<Location<'a>> {
        // gcc puts a value that all copies share on the abstract variable.
        self.entry.origins().find_map(|entry| {
            let locations = Locations::of_variable(entry).ok()?;
            locations.at(entry.unit, address)
        })
    }

    pub(crate) fn locations(self) -> Result<Vec<Located<'a>>, Error> {
        for entry in self.entry.origins() {
            let (unit, mut found) = (entry.unit, Vec::new());
            match Locations::of_variable(entry).map_err(|cause| unit.damaged(cause))? {
                Locations::None => continue,
                Locations::Everywhere(form) => found.push((None, Location { unit, form })),
                Locations::List(list) => {
                    for item in list {
                        let item = item.map_err(|cause| unit.damaged(cause))?;
                        unit.info.allowance.spend(item.data.0.len() + 1)?;
                        let form = Form::Expression(item.data);
                        found.push((
                            Some(item.range.begin..item.range.end),
                            Location { unit, form },
                        ));
                    }
                }
            }
            return Ok(found);
        }
        Ok(Vec::new())
    }

    /// Whether only the abstract function has an entry for it.
    pub(crate) fn is_omitted(self) -> bool {
        let own = self.scope.tree.variables_of(self.scope.index);
        self.entry.unit.index != self.scope.unit.index
            || (own.binary_search_by_key(&self.entry.offset, |node| node.offset)).is_err()
    }

    /// Whether it is an entry value there that some caller does not let a debugger read.
    pub fn fails_for_some_caller(self, address: u64) -> bool {
        let needed = self
            .location_at(address)
            .map(|it| it.entry_registers())
            .unwrap_or_default();
        !needed.is_empty()
            && !self
                .scope
                .machine_function()
                .is_always_supplied(needed, &mut { MAX_CALLS })
    }

    /// Whether the whole variable can be read at an address. Padding does not count.
    pub fn availability(self, address: u64) -> Availability {
        match self.ty() {
            Some(ty) => self.availability_of(&Selection::whole(ty), address),
            None => Availability::Missing,
        }
    }

    /// Whether a part of the variable can be read. Behind a pointer, that depends on the pointer.
    pub fn availability_of(self, selection: &Selection, address: u64) -> Availability {
        self.location_at(address)
            .map_or(Availability::Missing, |location| {
                self.availability_in(location, &selection.needed_bits(), selection.is_indirect())
            })
    }

    /// How much of the `needed` bits one of the variable's locations describes.
    pub(crate) fn availability_in(
        self,
        location: Location<'a>,
        needed: &[Range<u64>],
        is_indirect: bool,
    ) -> Availability {
        let pieces = location.pieces();
        let is_described = |bits: &&Range<u64>| {
            let next_gap = |reached, piece: &super::location::Piece| {
                // An implicit pointer has a target but no value of its own.
                let counts = is_indirect || !piece.is_implicit_pointer;
                match counts && piece.bits.contains(&reached) {
                    true => piece.bits.end,
                    false => reached,
                }
            };
            pieces.iter().fold(bits.start, next_gap) >= bits.end
        };
        let described = needed.iter().filter(is_described).count();
        let entry_registers = location.entry_registers();
        let function = self.scope.machine_function();
        if described == 0 && !needed.is_empty() {
            Availability::Missing
        } else if !entry_registers.is_empty() && !function.supplied().includes(entry_registers) {
            Availability::UnsuppliedEntryValue
        } else if described < needed.len() {
            Availability::Partial
        } else {
            Availability::Readable
        }
    }
}
