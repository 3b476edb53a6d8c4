//! One source-level frame at one address, and what is read in it.

use std::cell::OnceCell;
use std::rc::Rc;

use dbgkeep_dwarf::{Frame, Location, Part, is_standard_library};

use super::code::FunctionCode;
use super::names::{FileId, NameId, Names, Place};
use super::source::Source;
use crate::tracer::{CodeAddress, Module};

pub struct View<'a> {
    pub module: Module<'a>,
    pub frame: Frame<'a>,
    pub address: u64,
    pub file: FileId,
    pub place: Place,
    /// Whether it is on a line outside the standard library.
    pub is_users: bool,
    pub(super) watch_list: OnceCell<WatchList<'a>>,
}

pub struct WatchList<'a> {
    /// Ordered by name.
    pub watched: Vec<Watched<'a>>,
    /// The frame has so many variables that only some of them are here.
    pub is_crowded: bool,
    pub code: Rc<FunctionCode>,
}

pub struct Watched<'a> {
    pub source: Rc<Source>,
    pub access: Access<'a>,
    /// Its offset from the frame pointer, as variables have in an unoptimised build.
    pub slot: Option<i64>,
    /// Whether it is read from a register that a call may change, as an entry value can be too.
    pub is_clobberable: bool,
    /// For a pointee: whether there must be a live object of its type.
    pub is_surely_live: bool,
    /// clang describes the slot in which a coroutine's parameter arrives, and never updates that.
    pub is_stale_copy: bool,
}

#[derive(Clone, Copy)]
pub enum Access<'a> {
    Missing,
    At(Location<'a>),
    /// Through the pointer at this location.
    Through(Location<'a>),
    /// A library's global, of which the executable has the live copy at this address.
    Copied(u64),
}

impl<'a> View<'a> {
    pub fn new(module: Module<'a>, address: u64, frame: Frame<'a>, names: &Names) -> Self {
        Self {
            module,
            address,
            file: names.file(frame.position.file),
            place: names.place(&frame),
            is_users: frame.position.line != 0 && !is_standard_library(frame.position.file),
            frame,
            watch_list: OnceCell::new(),
        }
    }

    /// Whether it is in one of the user's functions and on no line, as a merged call is.
    pub fn lacks_line(&self) -> bool {
        self.place.line == 0 && !is_standard_library(self.frame.function.declared_file())
    }

    pub fn code_address(&self) -> CodeAddress {
        self.module.at(self.address)
    }

    /// Whether this frame's call is of another function, which went on to `callee` by tail calls.
    pub fn is_tail_caller_of(&self, callee: &Self) -> bool {
        let function = callee.frame.function;
        !function.is_inlined()
            && (self.module.info).is_reached_by_tail_call(function, self.address + 1)
    }

    /// Empty until [`super::Plan::watch`] has been asked.
    pub fn watched(&self) -> &[Watched<'a>] {
        self.watch_list.get().map_or(&[], |list| &list.watched)
    }

    pub fn is_crowded(&self) -> bool {
        self.watch_list.get().is_some_and(|list| list.is_crowded)
    }

    /// The index in [`Self::watched`] of what a name means here.
    pub fn position(&self, name: NameId) -> Option<usize> {
        (self
            .watched()
            .binary_search_by_key(&name, |it| it.source.key))
        .ok()
    }

    pub fn find(&self, source: &Source) -> Option<&Watched<'a>> {
        Some(&self.watched()[self.position(source.key)?]).filter(|it| it.source.id == source.id)
    }

    /// Whether the machine code shows that a part of a local variable has been assigned by now.
    pub fn has_stored(&self, source: &Source, part: &Part) -> bool {
        let slot = self.find(source).and_then(|watched| watched.slot);
        let byte = slot.map(|slot| slot.wrapping_add_unsigned(part.offset_bits / 8));
        // A store to one bit field also writes its neighbours, with what they happened to hold.
        let is_whole_bytes = (part.offset_bits | u64::from(part.size_bits)).is_multiple_of(8);
        (self.watch_list.get().zip(byte)).is_some_and(|(list, byte)| {
            is_whole_bytes && list.code.is_stored_before(self.address, byte)
        })
    }
}
