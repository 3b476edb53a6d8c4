//! Finds the addresses that an instruction names: by its relocations in an object, by their values in a linked file.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Relocation, Section};
use iced_x86::{ConstantOffsets, Mnemonic, OpKind, Register};

use super::code::Instruction;
use super::link::Link;
use super::object::Object;

/// Relocations of a displacement that reach their symbol through the global offset table.
const THROUGH_GOT: [u32; 3] = [9, 41, 42];
const PLT_32: u32 = 4;
const ABSOLUTE_32_SIGNED: u32 = 11;

impl Instruction {
    pub(super) fn link_by_relocations(
        &mut self,
        object: &Object,
        section: &Section,
        fields: &ConstantOffsets,
    ) {
        let (at, length) = (self.decoded.ip() as usize, self.decoded.len());
        for relocation in section.relocations_in(at..at + length) {
            let field = relocation.offset as usize - at;
            let link = link(object, relocation, (length - field) as i64);
            if fields.has_displacement() && field == fields.displacement_offset() {
                self.displacement = Some(link);
                self.reads_got = THROUGH_GOT.contains(&relocation.kind);
            } else {
                self.immediate = Some(link);
            }
        }
        if self.decoded.memory_base() == Register::RIP && self.displacement.is_none() {
            let start = self.address().section.start();
            self.displacement = Some(Link::Defined(start + self.decoded.memory_displacement64()));
        }
    }

    /// In a file with fixed addresses, a number may be taken for an address. That is still true, since
    /// the two are equal.
    pub(super) fn link_by_addresses(
        &mut self,
        object: &Object,
        function: &Range<Address>,
        fields: &ConstantOffsets,
    ) {
        let (decoded, elf) = (&self.decoded, object.elf);
        let is_fixed =
            |address: &Address| elf.has_fixed_addresses() && elf.locate(*address).is_some();
        let address = Address::linked(decoded.memory_displacement64());
        let is_absolute =
            fields.displacement_size() >= 4 && decoded.segment_prefix() == Register::None;
        if decoded.memory_base() == Register::RIP {
            let held = object.image.slot(address).map(|it| object.held_by(it));
            let held = held.map(|it| {
                Some(it)
                    .filter(|_| decoded.mnemonic() != Mnemonic::Lea)
                    .unwrap_or(Link::Unknown)
            });
            self.reads_got = held.is_some_and(|it| it != Link::Unknown);
            self.displacement = Some(held.unwrap_or_else(|| object.link_at(address)));
        } else if is_absolute && is_fixed(&address) {
            self.displacement = Some(Link::Defined(address));
        }
        let takes_addresses = [
            Mnemonic::Mov,
            Mnemonic::Push,
            Mnemonic::Cmp,
            Mnemonic::Add,
            Mnemonic::Sub,
        ];
        let target = if decoded.op0_kind() == OpKind::NearBranch64 {
            Some(Address::linked(decoded.near_branch64())).filter(|it| !function.contains(it))
        } else if fields.immediate_size() >= 4 && takes_addresses.contains(&decoded.mnemonic()) {
            let number = decoded.try_immediate(decoded.op_count() - 1).ok();
            number.map(Address::linked).filter(is_fixed)
        } else {
            None
        };
        self.immediate = target.map(|it| object.link_at(it));
    }
}

fn link(object: &Object, relocation: &Relocation, bytes_to_end: i64) -> Link {
    let offset = match relocation.kind {
        Relocation::ABSOLUTE_64 | Relocation::ABSOLUTE_32 | ABSOLUTE_32_SIGNED => relocation.addend,
        Relocation::RELATIVE_32 | PLT_32 => relocation.addend + bytes_to_end,
        kind if THROUGH_GOT.contains(&kind) => relocation.addend + bytes_to_end,
        _ => return Link::Unknown,
    };
    object.link(relocation.symbol, offset)
}
