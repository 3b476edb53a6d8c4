//! What the analysis of one function needs to know about the file around it, object or linked.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Elf, SectionId, Symbol, SymbolId};
use gimli::Reader as _;
use hashbrown::HashSet;

use super::image::{Image, Slot};
use super::link::Link;
use crate::symbol_name;

/// The back end calls these itself, so the IR does not declare them.
const NEVER_RETURN: [&[u8]; 2] = [b"__stack_chk_fail", b"_Unwind_Resume"];
/// The compiler knows these by their attribute, unless it is told to know no library.
const RETURN_TWICE: [&[u8]; 7] = [
    b"setjmp",
    b"_setjmp",
    b"sigsetjmp",
    b"__sigsetjmp",
    b"vfork",
    b"getcontext",
    b"savectx",
];
const OMITTED: u8 = 0xff;

/// What the IR says about symbols, by their names, and the object does not.
#[derive(Default)]
pub struct Linkage<'a> {
    pub never_return: HashSet<&'a [u8]>,
    pub return_twice: HashSet<&'a [u8]>,
    /// Variables of which the linker or the loader may choose another copy.
    pub replaceable: HashSet<&'a [u8]>,
}

pub struct Object<'a> {
    pub elf: &'a Elf,
    pub image: &'a Image<'a>,
    linkage: Linkage<'a>,
}

impl<'a> Object<'a> {
    pub fn new(image: &'a Image, mut linkage: Linkage<'a>) -> Self {
        linkage.never_return.extend(NEVER_RETURN);
        linkage.return_twice.extend(RETURN_TWICE);
        Self {
            elf: image.elf,
            image,
            linkage,
        }
    }

    /// `None` if it is not one symbol's name.
    pub fn symbol(&self, name: &[u8]) -> Option<(&'a Symbol, Link)> {
        let symbol = self.image.named(name)?;
        Some((&self.elf.symbols[symbol], self.link(symbol, 0)))
    }

    /// The symbols that a link points into, each with the link to its start.
    pub fn symbols_of(&self, link: Link) -> Vec<(&'a Symbol, Link)> {
        let ids = match link {
            Link::Defined(start) | Link::Pooled { start, .. } => {
                self.image.symbols_at(start).map(|it| it.0).collect()
            }
            Link::Symbolic { symbol, .. } => vec![symbol],
            Link::Unknown => Vec::new(),
        };
        (ids.into_iter()
            .map(|id| (&self.elf.symbols[id], self.link(id, 0))))
        .collect()
    }

    /// What the code of a linked file means by an address. A stub stands for the function that it leads to.
    pub(super) fn link_at(&self, address: Address) -> Link {
        (self.image.slot_of_stub(address)).map_or(Link::Defined(address), |it| self.held_by(it))
    }

    pub(super) fn held_by(&self, slot: Slot) -> Link {
        match slot {
            Slot::Symbol(symbol) if self.elf.symbols[symbol].is_function() => self.link(symbol, 0),
            Slot::Symbol(symbol) => Link::Symbolic { symbol, offset: 0 },
            Slot::Address(address) => self.link_at(address),
            Slot::Other => Link::Unknown,
        }
    }

    pub(super) fn link(&self, id: SymbolId, offset: i64) -> Link {
        let symbol = &self.elf.symbols[id];
        let is_replaceable = match self.elf.is_linked() {
            true => self.image.preempted.contains(&id),
            false => self.linkage.replaceable.contains(symbol.name.as_slice()),
        };
        let Some(address) = symbol.address.filter(|_| !is_replaceable) else {
            return Link::Symbolic { symbol: id, offset };
        };
        match self.elf.sections.get(address.section) {
            // An assembler names a constant by its section only where it adds nothing to it.
            Some(section) if section.is_merged() && symbol.is_section() => Link::Pooled {
                start: address.shifted(offset),
                offset: 0,
            },
            Some(section) if section.is_merged() => Link::Pooled {
                start: address,
                offset,
            },
            _ => Link::Defined(address.shifted(offset)),
        }
    }

    pub fn function(&self, link: Link) -> Option<&'a Symbol> {
        match link {
            Link::Defined(address) => (self.image.symbols_at(address).map(|it| it.1))
                .find(|it| it.is_function() && it.address == Some(address)),
            Link::Symbolic { symbol, offset: 0 } => self.elf.symbols.get(symbol),
            _ => None,
        }
    }

    /// Whether loaded data, such as a table of virtual functions, holds an address.
    pub fn is_stored(&self, address: Address) -> bool {
        self.image.stored_addresses.contains(&address)
    }

    pub fn returns_twice(&self, callee: Link) -> bool {
        self.function(callee)
            .is_some_and(|it| self.linkage.return_twice.contains(it.name.as_slice()))
    }

    /// Whether an address in a section is still that of the same data after any link. Linkers fold
    /// equal code and equal constant sections, and then zero the addresses that debug info has in them.
    pub fn is_never_folded(&self, section: SectionId) -> bool {
        section == SectionId::IMAGE
            || self.elf.sections.get(section).is_some_and(|it| {
                it.is_merged() || it.is_writable() && !it.name.starts_with(b".data.rel.ro")
            })
    }

    pub(super) fn may_return(&self, callee: Link) -> bool {
        self.function(callee).is_none_or(|it| {
            !self
                .linkage
                .never_return
                .contains(symbol_name::original(&it.name))
        })
    }

    /// Each range of calls with the place where unwinding resumes. `None` for a table that we cannot read.
    pub(super) fn landing_pads(&self, function: Address) -> Option<Vec<(Range<Address>, Address)>> {
        let Some(&table) = self.image.exception_tables.get(&function) else {
            return Some(Vec::new());
        };
        let mut rest = gimli::EndianSlice::new(self.elf.bytes_from(table)?, gimli::LittleEndian);
        let has_own_base = rest.read_u8().ok()? != OMITTED;
        if rest.read_u8().ok()? != OMITTED {
            rest.read_uleb128().ok()?;
        }
        if has_own_base || rest.read_u8().ok()? != gimli::DW_EH_PE_uleb128.0 {
            return None;
        }
        let length = rest.read_uleb128().ok()?;
        rest.truncate(length as usize).ok()?;
        let mut pads = Vec::new();
        while !rest.is_empty() {
            let [start, length, pad, _action] = [(); 4].map(|()| rest.read_uleb128().ok());
            let start = function + start?;
            if pad? != 0 {
                pads.push((start..start + length?, function + pad?));
            }
        }
        Some(pads)
    }
}
