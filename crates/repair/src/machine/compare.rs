//! Whether another file has the same code for a function, wherever a link has put things.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Elf, Symbol};
use hashbrown::HashMap;
use iced_x86::{Decoder, DecoderOptions, OpKind};

use super::image::Image;
use crate::symbol_name;

/// An object or a linked file that a build has made.
pub struct Witness<'a> {
    elf: &'a Elf,
    functions: HashMap<&'a [u8], Vec<&'a Symbol>>,
}

impl<'a> Witness<'a> {
    pub fn new(elf: &'a Elf) -> Self {
        let mut functions = HashMap::<_, Vec<_>>::new();
        for symbol in elf.symbols.values().iter().filter(|it| it.is_function()) {
            functions
                .entry(symbol_name::original(&symbol.name))
                .or_default()
                .push(symbol);
        }
        Self { elf, functions }
    }

    /// `None` if the code has no symbol to look for.
    pub(crate) fn has(&self, image: &Image, code: &Range<Address>) -> Option<bool> {
        let ours = (image.elf.bytes_from(code.start)?).get(..(code.end - code.start) as usize)?;
        let mut names = image
            .symbols_at(code.start)
            .map(|it| symbol_name::original(&it.1.name))
            .peekable();
        names.peek()?;
        let mut candidates = names.filter_map(|it| self.functions.get(it)).flatten();
        Some(candidates.any(|it| self.is_same(it, ours) == Some(true)))
    }

    fn is_same(&self, symbol: &Symbol, ours: &[u8]) -> Option<bool> {
        let start = symbol
            .address
            .filter(|_| symbol.size_bytes == ours.len() as u64)?;
        let mut theirs = self.elf.bytes_from(start)?.get(..ours.len())?.to_vec();
        for bytes in settled_by_link(self.elf, start, ours.len())? {
            let bytes = bytes.start.min(ours.len())..bytes.end.min(ours.len());
            theirs[bytes.clone()].copy_from_slice(&ours[bytes]);
        }
        Some(theirs == ours)
    }
}

/// The bytes of a function, by their offsets, that depend on where things are.
pub(super) fn settled_by_link(
    elf: &Elf,
    start: Address,
    length: usize,
) -> Option<Vec<Range<usize>>> {
    let (section, first) = elf.locate(start)?;
    let relocated = section
        .relocations_in(first..first + length)
        .iter()
        .map(|it| {
            // A linker rewrites the instructions that reach a variable through a table, where it can.
            let (before, after) = match it.kind {
                1 | 24..=31 => (0, 8),
                9 | 22 | 41..=44 => (3, 5),
                19 | 20 | 34 | 35 => (4, 13),
                _ => (0, 4),
            };
            let at = it.offset as usize - first;
            at.saturating_sub(before)..at + after
        });
    let mut found = Vec::from_iter(relocated);
    let code = section.data.get(first..)?.get(..length)?;
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    while decoder.can_decode() {
        let instruction = decoder.decode();
        let (fields, at) = (
            decoder.get_constant_offsets(&instruction),
            instruction.ip() as usize,
        );
        let is_address =
            |number| elf.has_fixed_addresses() && elf.locate(Address::linked(number)).is_some();
        if instruction.is_ip_rel_memory_operand() || is_address(instruction.memory_displacement64())
        {
            found.push(
                at + fields.displacement_offset()
                    ..at + fields.displacement_offset() + fields.displacement_size(),
            );
        }
        let leaves = instruction.op0_kind() == OpKind::NearBranch64
            && instruction.near_branch64() >= length as u64;
        if leaves || fields.immediate_size() >= 4 && is_address(instruction.immediate32().into()) {
            found.push(
                at + fields.immediate_offset()
                    ..at + fields.immediate_offset() + fields.immediate_size(),
            );
        }
    }
    Some(found)
}
