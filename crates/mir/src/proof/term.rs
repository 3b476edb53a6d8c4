//! The two sides of the equations that are proved.

use super::addresses::StackAddress;
use super::subject::Subject;
use crate::target::Register;
use crate::{Instruction, Kind, Operand, Substitution};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Atom {
    Register(Register),
    /// As it was when the function was entered.
    Entry(Register),
    /// So many bits at the start of a spill slot.
    Memory(StackAddress, u16),
    Address(StackAddress),
    Constant(Operand),
    Result(ResultBits),
}

/// Some bits of what a numbered instruction last gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ResultBits {
    pub number: u32,
    pub operand: u32,
    pub offset_bits: u16,
    pub size_bits: u16,
}

/// An atom, extended with zeros, plus a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub atom: Atom,
    pub addend: i64,
}

impl Atom {
    pub fn size_bits(self) -> Option<u16> {
        match self {
            Self::Register(it) | Self::Entry(it) => Some(it.size_bits),
            Self::Memory(_, size_bits) | Self::Result(ResultBits { size_bits, .. }) => {
                Some(size_bits)
            }
            Self::Address(_) | Self::Constant(_) => None,
        }
    }

    /// The same atom, with no more than its low `bits`.
    pub fn narrowed(mut self, bits: u64) -> Self {
        if let Self::Register(Register { size_bits, .. })
        | Self::Entry(Register { size_bits, .. })
        | Self::Memory(_, size_bits)
        | Self::Result(ResultBits { size_bits, .. }) = &mut self
        {
            *size_bits = bits.min((*size_bits).into()) as u16;
        }
        self
    }
}

impl Subject<'_> {
    pub(super) fn number_of(&self, instruction: &Instruction) -> Option<u32> {
        match (instruction.kind, self.function.operands(instruction)) {
            (Kind::DebugPhi, &[_, Operand::Immediate(number), ..]) => u32::try_from(number).ok(),
            _ => Some(instruction.number).filter(|&number| number != 0),
        }
    }

    /// Where a result is, just after the instruction that gives it.
    pub(super) fn result(&self, instruction: &Instruction, bits: ResultBits) -> Option<Atom> {
        let operands = self.function.operands(instruction);
        let in_slot = |slot, size_bits: u64| {
            let address = self
                .addresses
                .of_slot(self.function, slot)
                .filter(|_| bits.offset_bits == 0)?;
            Some(Atom::Memory(address, bits.size_bits).narrowed(size_bits))
        };
        let operand = match *operands {
            [Operand::Slot(slot), _, Operand::Immediate(size)]
                if instruction.kind == Kind::DebugPhi =>
            {
                return in_slot(slot, size as u64);
            }
            [first, ..] if instruction.kind == Kind::DebugPhi => first,
            _ if bits.operand == Substitution::MEMORY_OPERAND => {
                let store = self
                    .function
                    .slot_accesses(instruction)
                    .iter()
                    .find(|access| access.stores)?;
                return in_slot(store.slot, store.size_bits?.into());
            }
            _ => *operands.get(bits.operand as usize)?,
        };
        let whole = self.decoder.register(operand)?;
        let size_bits = whole
            .size_bits
            .checked_sub(bits.offset_bits)?
            .min(bits.size_bits);
        Some(Atom::Register(Register {
            offset_bits: whole.offset_bits + bits.offset_bits,
            size_bits,
            ..whole
        }))
    }
}
