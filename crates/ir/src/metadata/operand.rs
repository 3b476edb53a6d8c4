//! What a tuple's member or a node's field holds.

use super::Field;
use crate::{ConstId, Id, MdId, Symbol};

/// What a tuple's member or a node's field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    Null,
    Node(MdId),
    Text(Symbol),
    /// `i32 7`.
    Constant(ConstId),
    /// A number, a boolean, a set of flags or a name such as `DW_TAG_member`, as the field has it.
    Unsigned(u64),
    /// A number below zero.
    Negative(i64),
    /// A number beyond 64 bits, or a name or flags that LLVM 22 does not know, as written.
    Unknown(Symbol),
}

impl Operand {
    /// `None` unless it refers to a node.
    #[inline]
    pub fn as_node(self) -> Option<MdId> {
        match self {
            Operand::Node(node) => Some(node),
            _ => None,
        }
    }
}

impl From<MdId> for Operand {
    fn from(node: MdId) -> Self {
        Operand::Node(node)
    }
}

impl From<Option<MdId>> for Operand {
    fn from(node: Option<MdId>) -> Self {
        node.map_or(Operand::Null, Operand::Node)
    }
}

impl From<Symbol> for Operand {
    fn from(text: Symbol) -> Self {
        Operand::Text(text)
    }
}

impl From<ConstId> for Operand {
    fn from(constant: ConstId) -> Self {
        Operand::Constant(constant)
    }
}

impl From<u64> for Operand {
    fn from(number: u64) -> Self {
        Operand::Unsigned(number)
    }
}

impl From<bool> for Operand {
    fn from(value: bool) -> Self {
        Operand::Unsigned(value.into())
    }
}

/// A field with its operand, in half the space of the pair. A tuple's field is `Operands`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub field: Field,
    tag: Tag,
    /// A number stood where a name could have. An older LLVM may not know the name.
    pub is_numeric: bool,
    payload: [u32; 2],
}

const _: () = assert!(size_of::<Entry>() == 12);

#[derive(Clone, Copy, Debug)]
enum Tag {
    Null,
    Node,
    Text,
    Constant,
    Unsigned,
    Negative,
    Unknown,
}

impl Entry {
    #[inline]
    pub fn new(field: Field, operand: Operand) -> Self {
        let (tag, bits) = match operand {
            Operand::Null => (Tag::Null, 0),
            Operand::Node(node) => (Tag::Node, node.index() as u64),
            Operand::Text(text) => (Tag::Text, text.index() as u64),
            Operand::Constant(constant) => (Tag::Constant, constant.index() as u64),
            Operand::Unsigned(number) => (Tag::Unsigned, number),
            Operand::Negative(number) => (Tag::Negative, number as u64),
            Operand::Unknown(text) => (Tag::Unknown, text.index() as u64),
        };
        Self {
            field,
            tag,
            is_numeric: false,
            payload: [bits as u32, (bits >> 32) as u32],
        }
    }

    #[inline]
    pub fn operand(self) -> Operand {
        let index = self.payload[0] as usize;
        let bits = u64::from(self.payload[1]) << 32 | u64::from(self.payload[0]);
        match self.tag {
            Tag::Null => Operand::Null,
            Tag::Node => Operand::Node(MdId::at(index)),
            Tag::Text => Operand::Text(Symbol::at(index)),
            Tag::Constant => Operand::Constant(ConstId::at(index)),
            Tag::Unsigned => Operand::Unsigned(bits),
            Tag::Negative => Operand::Negative(bits as i64),
            Tag::Unknown => Operand::Unknown(Symbol::at(index)),
        }
    }

    #[inline]
    pub fn with_operand(self, operand: Operand) -> Self {
        Self {
            is_numeric: self.is_numeric,
            ..Self::new(self.field, operand)
        }
    }
}
