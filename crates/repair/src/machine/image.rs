//! What a file says about its addresses, whatever the IR: symbols, tables, and what the loader fills in.

use std::collections::BTreeSet;

use dbgkeep_dwarf::Error;
use dbgkeep_dwarf::edit::{Address, Elf, Relocation, Section, Symbol, SymbolId};
use hashbrown::{HashMap, HashSet};
use iced_x86::{Decoder, DecoderOptions, Mnemonic};

/// The loader calls the function at the addend, and fills the slot with its result.
const RESOLVED_SLOT: u32 = 37;

pub struct Image<'a> {
    pub elf: &'a Elf,
    /// The addresses that loaded data holds.
    pub(super) stored_addresses: BTreeSet<Address>,
    /// `None` for a name that several local symbols have.
    by_name: HashMap<&'a [u8], Option<SymbolId>>,
    /// The named symbols that are defined, sorted.
    by_address: Vec<(Address, SymbolId)>,
    pub(super) exception_tables: HashMap<Address, Address>,
    /// The variables of a linked file of which the loader may choose another copy.
    pub(super) preempted: HashSet<SymbolId>,
    /// Words hold their addresses in place, and no relocation with an addend says which words.
    has_plain_addresses: bool,
}

/// What a slot of the global offset table holds.
pub(super) enum Slot {
    Symbol(SymbolId),
    Address(Address),
    /// Such as the offset of a thread-local variable.
    Other,
}

fn is_offset_table(section: &Section) -> bool {
    section.name.starts_with(b".got")
}

impl<'a> Image<'a> {
    pub fn new(elf: &'a Elf) -> Result<Self, Error> {
        let named =
            || (elf.symbols.iter()).filter(|it| !it.1.name.is_empty() && !it.1.is_section());
        let mut by_name = HashMap::new();
        for (id, symbol) in named().filter(|it| it.1.is_local()) {
            (by_name.entry(&symbol.name[..]).and_modify(|it| *it = None)).or_insert(Some(id));
        }
        by_name.extend(
            (named().filter(|it| !it.1.is_local())).map(|(id, it)| (&it.name[..], Some(id))),
        );
        let mut by_address = Vec::from_iter(named().filter_map(|(id, it)| Some((it.address?, id))));
        by_address.sort_unstable();
        let slots =
            (elf.load_time_relocations().iter()).filter(|it| it.kind == Relocation::GOT_SLOT);
        let mut image = Self {
            elf,
            stored_addresses: BTreeSet::new(),
            by_name,
            by_address,
            exception_tables: elf.exception_tables()?.into_iter().collect(),
            preempted: (slots.map(|it| it.symbol))
                .filter(|&it| !elf.symbols[it].is_function())
                .collect(),
            has_plain_addresses: elf.has_fixed_addresses() || elf.find(".relr.dyn").is_some(),
        };
        image.stored_addresses = image.find_stored_addresses();
        Ok(image)
    }

    /// The offset table does not count: code that reads it names its target as any other code does.
    fn find_stored_addresses(&self) -> BTreeSet<Address> {
        let elf = self.elf;
        let loaded = elf.sections.values().iter().filter(|it| it.is_loaded());
        let in_data = |it: &&Relocation| {
            (elf.locate(Address::linked(it.offset))).is_some_and(|it| !is_offset_table(it.0))
        };
        let relocations = (loaded.flat_map(|it| &it.relocations))
            .chain(elf.load_time_relocations().iter().filter(in_data));
        let relocated = relocations.filter_map(|it| match it.kind {
            Relocation::ABSOLUTE_64 => elf.target(it),
            Relocation::BIASED => Some(Address::linked(it.addend as u64)),
            _ => None,
        });
        let data = elf
            .loaded_sections()
            .map(|it| it.1)
            .filter(|it| self.has_plain_addresses && it.is_data() && !is_offset_table(it));
        let words = data.flat_map(|it| it.data.as_chunks().0);
        let plain = words.map(|&it| Address::linked(u64::from_le_bytes(it)));
        (relocated.chain(plain.filter(|&it| self.is_code(it)))).collect()
    }

    fn is_code(&self, address: Address) -> bool {
        self.elf.locate(address).is_some_and(|it| it.0.is_code())
    }

    /// `None` if it is not one symbol's name.
    pub fn named(&self, name: &[u8]) -> Option<SymbolId> {
        *self.by_name.get(name)?
    }

    /// The symbols that start at an address or cover it. Aliases and folded functions make several.
    pub fn symbols_at(&self, address: Address) -> impl Iterator<Item = (SymbolId, &'a Symbol)> {
        let (all, elf) = (&self.by_address, self.elf);
        let earlier = &all[..all.partition_point(|it| it.0 <= address)];
        let start = earlier.last().map_or(address, |it| it.0);
        let nearest = earlier[earlier.partition_point(|it| it.0 < start)..].iter();
        (nearest.map(move |it| (it.1, &elf.symbols[it.1]))).filter(move |it| {
            start.section == address.section && address - start < it.1.size_bytes.max(1)
        })
    }

    /// `None` for an address outside the global offset table.
    pub(super) fn slot(&self, address: Address) -> Option<Slot> {
        let elf = self.elf;
        elf.locate(address).filter(|it| is_offset_table(it.0))?;
        let all = elf.load_time_relocations();
        let found = all.binary_search_by_key(&address.offset, |it| it.offset);
        let Some(relocation) = found.ok().map(|index| all[index]) else {
            let word =
                Address::linked(u64::from_le_bytes(*elf.bytes_from(address)?.first_chunk()?));
            let is_address = self.has_plain_addresses && elf.locate(word).is_some();
            return Some(if is_address {
                Slot::Address(word)
            } else {
                Slot::Other
            });
        };
        let target = Address::linked(relocation.addend as u64);
        Some(match relocation.kind {
            Relocation::GOT_SLOT | Relocation::PLT_SLOT if relocation.symbol != SymbolId::NONE => {
                Slot::Symbol(relocation.symbol)
            }
            Relocation::BIASED => Slot::Address(target),
            RESOLVED_SLOT => (self.symbols_at(target).find(|it| !it.1.is_function()))
                .map_or(Slot::Other, |it| Slot::Symbol(it.0)),
            _ => Slot::Other,
        })
    }

    /// The slot through which a stub of the procedure linkage table jumps.
    pub(super) fn slot_of_stub(&self, address: Address) -> Option<Slot> {
        let (section, _) = self.elf.locate(address)?;
        (section.name.starts_with(b".plt") || section.name == b".iplt").then_some(())?;
        let code = self.elf.bytes_from(address)?;
        let decoder = Decoder::with_ip(64, code, address.offset, DecoderOptions::NONE);
        let jump = (decoder.into_iter().take(3))
            .find(|it| it.mnemonic() == Mnemonic::Jmp && it.is_ip_rel_memory_operand());
        let slot = jump.and_then(|it| self.slot(Address::linked(it.memory_displacement64())));
        slot.or(Some(Slot::Other))
    }
}
