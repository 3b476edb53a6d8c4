//! An address that the linker settles.

use dbgkeep_dwarf::edit::{Address, SymbolId};

use crate::term::{Leaf, Term, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// It keeps its distance from everything else in its section.
    Defined(Address),
    /// In a constant that the linker moves by itself, and may merge with its equals.
    Pooled { start: Address, offset: i64 },
    /// From a symbol that is undefined, or that another definition may replace.
    Symbolic { symbol: SymbolId, offset: i64 },
    /// Something else, such as the offset of a thread-local variable.
    Unknown,
}

impl Link {
    pub fn term(self, terms: &mut Terms) -> Option<Term> {
        let (leaf, offset) = match self {
            Self::Defined(address) => (Leaf::Section(address.section), address.offset as i64),
            Self::Pooled { start, offset } => (Leaf::Pooled(start), offset),
            Self::Symbolic { symbol, offset } => (Leaf::Symbol(symbol), offset),
            Self::Unknown => return None,
        };
        let base = terms.leaf(leaf);
        Some(terms.offset(base, offset))
    }

    pub fn of(terms: &mut Terms, term: Term) -> Option<Self> {
        let (base, offset) = terms.split_offset(term);
        match terms.as_leaf(base)? {
            Leaf::Section(section) => Some(Self::Defined(section.start().shifted(offset))),
            Leaf::Pooled(start) => Some(Self::Pooled { start, offset }),
            Leaf::Symbol(symbol) => Some(Self::Symbolic { symbol, offset }),
            _ => None,
        }
    }
}
