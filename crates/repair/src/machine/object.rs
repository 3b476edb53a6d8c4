//! What the analysis of one function needs to know about the object around it.

use std::collections::BTreeSet;
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Elf, Relocation, Symbol, SymbolId};
use gimli::Reader as _;
use hashbrown::{HashMap, HashSet};

use super::code::Link;
use crate::term::{Leaf, Term, Terms};

/// The back end calls these itself, so the IR does not declare them.
const NEVER_RETURN: [&[u8]; 2] = [b"__stack_chk_fail", b"_Unwind_Resume"];
const OMITTED: u8 = 0xff;

pub struct Object<'a> {
    pub elf: &'a Elf,
    /// The addresses that loaded data holds.
    pub stored_addresses: BTreeSet<Address>,
    by_name: HashMap<&'a [u8], SymbolId>,
    functions: HashMap<Address, &'a Symbol>,
    /// Each function's exception table.
    exception_tables: HashMap<Address, Address>,
    never_return: HashSet<&'a [u8]>,
}

impl<'a> Object<'a> {
    pub fn new(elf: &'a Elf, never_return: impl Iterator<Item = &'a [u8]>) -> Self {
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
            never_return: never_return.chain(NEVER_RETURN).collect(),
        }
    }

    pub fn symbol(&self, name: &[u8]) -> Option<(&'a Symbol, Link)> {
        let index = *self.by_name.get(name)?;
        let symbol = &self.elf.symbols[index];
        Some((
            symbol,
            symbol.address.map_or(
                Link::External {
                    symbol: index,
                    offset: 0,
                },
                Link::Defined,
            ),
        ))
    }

    pub fn function(&self, link: Link) -> Option<&'a Symbol> {
        match link {
            Link::Defined(address) => self.functions.get(&address).copied(),
            Link::External { symbol, offset: 0 } => self.elf.symbols.get(symbol),
            _ => None,
        }
    }

    pub fn may_return(&self, callee: Link) -> bool {
        self.function(callee)
            .is_none_or(|it| !self.never_return.contains(it.name.as_slice()))
    }

    /// Each range of calls with the place where unwinding resumes. `None` for a table that we cannot read.
    pub fn landing_pads(&self, function: Address) -> Option<Vec<(Range<Address>, Address)>> {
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

impl Link {
    pub fn term(self, terms: &mut Terms) -> Option<Term> {
        let (leaf, offset) = match self {
            Self::Defined(address) => (Leaf::Section(address.section), address.offset as i64),
            Self::External { symbol, offset } => (Leaf::External(symbol), offset),
            Self::Unknown => return None,
        };
        let base = terms.leaf(leaf);
        Some(terms.offset(base, offset))
    }

    pub fn of(terms: &mut Terms, term: Term) -> Option<Self> {
        let (base, offset) = terms.split_offset(term);
        match terms.as_leaf(base)? {
            Leaf::Section(section) => Some(Self::Defined(section.start().shifted(offset))),
            Leaf::External(symbol) => Some(Self::External { symbol, offset }),
            _ => None,
        }
    }
}
