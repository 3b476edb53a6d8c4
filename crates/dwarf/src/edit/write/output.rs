//! The bytes of a section in the making, with the references that are filled in at the end.

use std::ops::Range;

use crate::edit::expression::{Reference, unsigned};
use crate::edit::{Address, BaseType, EntryId, Expression, Relocation, VariableEntry};

/// Bytes of the old file, with the relocations that apply to them.
#[derive(Clone, Copy, Default)]
pub struct Old<'a> {
    pub bytes: &'a [u8],
    /// Where `bytes` start in the section that the relocations count from.
    pub start: usize,
    pub relocations: &'a [Relocation],
}

#[derive(Default)]
pub struct Output {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub pending: Vec<(usize, Pending)>,
}

/// An entry of the new unit.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    Old(EntryId),
    Variable(VariableEntry),
    Declaration(Vec<u8>),
    Type(BaseType),
}

pub enum Pending {
    Address(Address),
    /// An offset into the unit's new location lists.
    List(u64),
    /// An offset into the unit's new range lists.
    Ranges(u64),
    /// The offset of the unit's new line table.
    Lines,
    /// An offset into one of the blocks that the unit needs in other sections, by its number.
    InBlock(usize, u64),
    InUnit(Label),
    /// Padded to four bytes.
    InUnitLeb(Label),
    InSection(Label),
}

impl Label {
    pub fn of(variable: VariableEntry) -> Self {
        match variable {
            VariableEntry::Present(id) => Self::Old(id),
            omitted => Self::Variable(omitted),
        }
    }
}

impl Output {
    pub fn copy(&mut self, old: Old, range: Range<usize>) {
        let index =
            |at| (old.relocations).partition_point(|it| it.offset < (old.start + at) as u64);
        let shift = (self.bytes.len() as u64).wrapping_sub((old.start + range.start) as u64);
        let moved = |it: &Relocation| Relocation {
            offset: it.offset.wrapping_add(shift),
            ..*it
        };
        (self.relocations).extend(
            old.relocations[index(range.start)..index(range.end)]
                .iter()
                .map(moved),
        );
        self.bytes.extend(&old.bytes[range]);
    }

    pub fn address(&mut self, address: Address) {
        self.pending
            .push((self.bytes.len(), Pending::Address(address)));
        self.bytes.extend([0; 8]);
    }

    pub fn word(&mut self, pending: Pending) {
        self.pending.push((self.bytes.len(), pending));
        self.bytes.extend([0; 4]);
    }

    pub fn expression(&mut self, expression: &Expression) {
        for &(offset, reference) in &expression.references {
            let pending = match reference {
                Reference::Address(address) => Pending::Address(address),
                Reference::Variable(variable) => Pending::InSection(Label::of(variable)),
                Reference::Type(ty) => Pending::InUnitLeb(Label::Type(ty)),
            };
            self.pending.push((self.bytes.len() + offset, pending));
        }
        self.bytes.extend(&expression.bytes);
    }

    pub fn counted_expression(&mut self, expression: &Expression) {
        unsigned(&mut self.bytes, expression.bytes.len() as u64);
        self.expression(expression);
    }

    /// Moves all of `other` to the end.
    pub fn take_from(&mut self, other: &mut Self) {
        let start = self.bytes.len();
        let moved = |it: Relocation| Relocation {
            offset: it.offset + start as u64,
            ..it
        };
        self.relocations
            .extend(other.relocations.drain(..).map(moved));
        self.pending.extend(
            other
                .pending
                .drain(..)
                .map(|(at, pending)| (start + at, pending)),
        );
        self.bytes.append(&mut other.bytes);
    }
}

/// A number below 2^28 in four bytes, so that its length is known before it is.
pub fn padded_leb(number: u32) -> [u8; 4] {
    let word = (0..4).fold(0x80_8080, |word, n| {
        word | (number >> (7 * n) & 0x7f) << (8 * n)
    });
    word.to_le_bytes()
}
