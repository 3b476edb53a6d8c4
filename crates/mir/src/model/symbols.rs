//! The words of one function: opcodes, registers, metadata references and other operands.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Span;

/// An interned word of one function, as written: `MOV64rr`, `$rax`, `!12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Symbols {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    table: HashTable<Symbol>,
    hasher: RandomState,
}

impl Symbols {
    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        let (bytes, spans) = (&self.bytes, &self.spans);
        let text_of = |symbol: &Symbol| &bytes[spans[symbol.index()].range()];
        let new = Symbol(spans.len() as u32);
        let symbol = *(self.table)
            .entry(
                self.hasher.hash_one(text),
                |symbol| text_of(symbol) == text,
                |symbol| self.hasher.hash_one(text_of(symbol)),
            )
            .or_insert(new)
            .get();
        if symbol == new {
            let span = Span::append(&mut self.bytes, text.iter().copied());
            self.spans.push(span);
        }
        symbol
    }

    pub fn text(&self, symbol: Symbol) -> &[u8] {
        &self.bytes[self.spans[symbol.index()].range()]
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = Symbol> + use<> {
        (0..self.spans.len() as u32).map(Symbol)
    }
}
