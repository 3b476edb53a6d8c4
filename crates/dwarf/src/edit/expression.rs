//! DWARF expressions that may name addresses, entries and types whose offsets are not yet known.

use std::ops::Range;

use gimli::DwOp;
use serde::{Deserialize, Serialize};

use super::{Address, VariableEntry};

/// Sorted and disjoint ranges of one function, each with its location.
pub type LocationList = Vec<(Range<Address>, Expression)>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expression {
    pub bytes: Vec<u8>,
    /// Each with the offset of its placeholder in `bytes`.
    pub(super) references: Vec<(usize, Reference)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Reference {
    Address(Address),
    Variable(VariableEntry),
    Type(BaseType),
}

/// The types that typed operations can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BaseType {
    Unsigned { bytes: u8 },
    Signed { bytes: u8 },
    Float { bytes: u8 },
}

impl Expression {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self {
            bytes: bytes.to_vec(),
            references: Vec::new(),
        }
    }

    /// The variables that its implicit pointers name.
    pub fn pointees(&self) -> impl Iterator<Item = VariableEntry> {
        self.references.iter().filter_map(|it| match it.1 {
            Reference::Variable(variable) => Some(variable),
            _ => None,
        })
    }

    pub fn op(&mut self, op: DwOp) -> &mut Self {
        self.bytes.push(op.0);
        self
    }

    pub fn unsigned(&mut self, value: u64) -> &mut Self {
        unsigned(&mut self.bytes, value);
        self
    }

    pub fn signed(&mut self, value: i64) -> &mut Self {
        self.bytes
            .extend(gimli::leb128::write::Leb128::signed(value).bytes());
        self
    }

    /// Pushes a number, in the shortest form.
    pub fn constant(&mut self, value: i64) -> &mut Self {
        match value {
            0..32 => self.op(DwOp(gimli::DW_OP_lit0.0 + value as u8)),
            0xffff_ffff => self
                .op(gimli::DW_OP_const4u)
                .append(&Self::from_bytes(&[0xff; 4])),
            32.. => self.op(gimli::DW_OP_constu).unsigned(value as u64),
            _ => self.op(gimli::DW_OP_consts).signed(value),
        }
    }

    pub fn implicit_value(&mut self, bytes: &[u8]) -> &mut Self {
        (self.op(gimli::DW_OP_implicit_value))
            .unsigned(bytes.len() as u64)
            .bytes
            .extend(bytes);
        self
    }

    /// Names a register as the place of a value.
    pub fn register(&mut self, number: u8) -> &mut Self {
        match number {
            0..32 => self.op(DwOp(gimli::DW_OP_reg0.0 + number)),
            _ => self.op(gimli::DW_OP_regx).unsigned(number.into()),
        }
    }

    pub fn address(&mut self, address: Address) -> &mut Self {
        self.op(gimli::DW_OP_addr)
            .refer(Reference::Address(address), 8)
    }

    pub fn implicit_pointer(&mut self, target: VariableEntry, offset_bytes: i64) -> &mut Self {
        (self.op(gimli::DW_OP_implicit_pointer))
            .refer(Reference::Variable(target), 4)
            .signed(offset_bytes)
    }

    /// The type operand of the operation before it.
    pub fn base_type(&mut self, ty: BaseType) -> &mut Self {
        // The placeholder is a number as long as the final one, so that the expression can be decoded.
        self.references
            .push((self.bytes.len(), Reference::Type(ty)));
        self.bytes.extend([0x81, 0x80, 0x80, 0]);
        self
    }

    /// Whether it names a type that the writer is to add.
    pub fn has_new_types(&self) -> bool {
        (self.references.iter()).any(|it| matches!(it.1, Reference::Type(_)))
    }

    /// Some of the operations, by their offsets.
    pub fn slice(&self, span: Range<usize>) -> Self {
        let inside = self.references.iter().filter(|it| span.contains(&it.0));
        Self {
            references: inside.map(|&(at, to)| (at - span.start, to)).collect(),
            bytes: self.bytes[span].to_vec(),
        }
    }

    pub fn append(&mut self, other: &Self) -> &mut Self {
        let start = self.bytes.len();
        (self.references).extend(other.references.iter().map(|&(at, to)| (start + at, to)));
        self.bytes.extend(&other.bytes);
        self
    }

    fn refer(&mut self, reference: Reference, size_bytes: usize) -> &mut Self {
        self.references.push((self.bytes.len(), reference));
        self.bytes.resize(self.bytes.len() + size_bytes, 0);
        self
    }
}

pub(super) fn unsigned(bytes: &mut Vec<u8>, value: u64) {
    bytes.extend(gimli::leb128::write::Leb128::unsigned(value).bytes());
}
