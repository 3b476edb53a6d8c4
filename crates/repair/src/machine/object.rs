//! What the analysis of one function needs to know about the object around it.

use std::collections::BTreeSet;
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Elf, Relocation, SectionId, Symbol, SymbolId};
use gimli::Reader as _;
use hashbrown::{HashMap, HashSet};

use super::link::Link;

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
    /// The addresses that loaded data holds.
    pub(super) stored_addresses: BTreeSet<Address>,
    by_name: HashMap<&'a [u8], SymbolId>,
    functions: HashMap<Address, &'a Symbol>,
    /// Each function's exception table.
    exception_tables: HashMap<Address, Address>,
    linkage: Linkage<'a>,
}

impl<'a> Object<'a> {
    pub fn new(elf: &'a Elf, mut linkage: Linkage<'a>) -> Self {
        linkage.never_return.extend(NEVER_RETURN);
        linkage.return_twice.extend(RETURN_TWICE);
        let loaded = elf
            .sections
            .values()
            .iter()
            .filter(|section| section.is_loaded());
        let stored = loaded
            .flat_map(|it| &it.relocations)
            .filter(|it| it.kind == Relocation::ABSOLUTE_64);
        let frames = elf
            .find(".eh_frame")
            .map_or(&[][..], |at| &elf.sections[at].relocations);
        // A frame description names its function, and next its exception table.
        let exception_tables = frames.windows(2).filter_map(|pair| {
            let table = elf.target(&pair[1])?;
            elf.locate(table)?
                .0
                .name
                .starts_with(b".gcc_except_table")
                .then_some((elf.target(&pair[0])?, table))
        });
        let functions = elf
            .symbols
            .values()
            .iter()
            .rev()
            .filter(|it| it.is_function());
        Self {
            elf,
            stored_addresses: stored.filter_map(|it| elf.target(it)).collect(),
            by_name: elf
                .symbols
                .iter()
                .map(|(index, it)| (it.name.as_slice(), index))
                .collect(),
            functions: functions.filter_map(|it| Some((it.address?, it))).collect(),
            exception_tables: exception_tables.collect(),
            linkage,
        }
    }

    pub fn symbol(&self, name: &[u8]) -> Option<(&'a Symbol, Link)> {
        let symbol = *self.by_name.get(name)?;
        Some((&self.elf.symbols[symbol], self.link(symbol, 0)))
    }

    pub(super) fn link(&self, id: SymbolId, offset: i64) -> Link {
        let symbol = &self.elf.symbols[id];
        let is_replaceable = self.linkage.replaceable.contains(symbol.name.as_slice());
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
            Link::Defined(address) => self.functions.get(&address).copied(),
            Link::Symbolic { symbol, offset: 0 } => self.elf.symbols.get(symbol),
            _ => None,
        }
    }

    /// Whether loaded data, such as a table of virtual functions, holds an address.
    pub fn is_stored(&self, address: Address) -> bool {
        self.stored_addresses.contains(&address)
    }

    pub fn returns_twice(&self, callee: Link) -> bool {
        self.function(callee)
            .is_some_and(|it| self.linkage.return_twice.contains(it.name.as_slice()))
    }

    /// Whether an address in a section is still that of the same data after any link. Linkers fold
    /// equal code and equal constant sections, and then zero the addresses that debug info has in them.
    pub fn is_never_folded(&self, section: SectionId) -> bool {
        self.elf.sections.get(section).is_some_and(|it| {
            it.is_merged() || it.is_writable() && !it.name.starts_with(b".data.rel.ro")
        })
    }

    pub(super) fn may_return(&self, callee: Link) -> bool {
        self.function(callee)
            .is_none_or(|it| !self.linkage.never_return.contains(it.name.as_slice()))
    }

    /// Each range of calls with the place where unwinding resumes. `None` for a table that we cannot read.
    pub(super) fn landing_pads(&self, function: Address) -> Option<Vec<(Range<Address>, Address)>> {
        let Some(&table) = self.exception_tables.get(&function) else {
            return Some(Vec::new());
        };
        let (section, offset) = self.elf.locate(table)?;
        let mut rest = gimli::EndianSlice::new(section.data.get(offset..)?, gimli::LittleEndian);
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
