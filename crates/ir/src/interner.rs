//! Tables that give equal values equal ids.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Id, IdMap, Symbol};

#[derive(Clone, Debug)]
pub(crate) struct Interner<I, T> {
    values: IdMap<I, T>,
    table: HashTable<I>,
    hasher: RandomState,
}

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self {
            values: IdMap::default(),
            table: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<I: Id, T: Hash + Eq> Interner<I, T> {
    #[inline]
    pub fn intern(&mut self, value: T) -> I {
        let hash = self.hasher.hash_one(&value);
        if let Some(&id) = self.table.find(hash, |&id| self.values[id] == value) {
            return id;
        }
        let id = self.values.push(value);
        let rehash = |&id: &I| self.hasher.hash_one(&self.values[id]);
        self.table.insert_unique(hash, id, rehash);
        id
    }

    pub fn values(&self) -> &IdMap<I, T> {
        &self.values
    }

    pub fn into_values(mut self) -> Vec<T> {
        std::mem::take(self.values.as_vec_mut())
    }
}

/// Strings, end to end in one buffer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Symbols {
    bytes: Vec<u8>,
    spans: IdMap<Symbol, (u32, u32)>,
    /// Each entry keeps its hash, so that growing the table does not touch the strings.
    table: HashTable<(Symbol, u32)>,
    hasher: RandomState,
}

impl Symbols {
    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        self.intern_hashed(text, self.hasher.hash_one(text) as u32)
    }

    pub fn find(&self, text: &[u8]) -> Option<Symbol> {
        self.find_hashed(text, self.hasher.hash_one(text) as u32)
    }

    #[inline]
    pub fn text(&self, symbol: Symbol) -> &[u8] {
        let (start, length) = self.spans[symbol];
        &self.bytes[start as usize..][..length as usize]
    }

    /// Interns every string of `other`, and returns its new id for each old one.
    pub fn absorb(&mut self, other: Symbols) -> IdMap<Symbol, Symbol> {
        let symbols = other.spans.ids();
        let mut own = self.spans.ids();
        if self.spans.len() <= other.spans.len()
            && own.all(|symbol| self.text(symbol) == other.text(symbol))
        {
            *self = other;
            return symbols.collect();
        }
        self.bytes.reserve(other.bytes.len());
        self.table
            .reserve(other.spans.len(), |&(_, hash)| spread(hash));
        // The pieces of one file share a hasher, so what they have worked out still holds.
        let probe = |table: &Symbols| table.hasher.hash_one(b"probe");
        if probe(self) != probe(&other) {
            return symbols
                .map(|symbol| self.intern(other.text(symbol)))
                .collect();
        }
        let mut hashes = IdMap::filled(other.spans.len(), 0);
        other
            .table
            .iter()
            .for_each(|&(symbol, hash)| hashes[symbol] = hash);
        symbols
            .map(|symbol| self.intern_hashed(other.text(symbol), hashes[symbol]))
            .collect()
    }

    #[inline]
    fn find_hashed(&self, text: &[u8], hash: u32) -> Option<Symbol> {
        let is_it = |&(symbol, other): &(Symbol, u32)| other == hash && self.text(symbol) == text;
        self.table.find(spread(hash), is_it).map(|entry| entry.0)
    }

    #[inline]
    fn intern_hashed(&mut self, text: &[u8], hash: u32) -> Symbol {
        if let Some(symbol) = self.find_hashed(text, hash) {
            return symbol;
        }
        let symbol = self
            .spans
            .push((self.bytes.len() as u32, text.len() as u32));
        self.bytes.extend_from_slice(text);
        self.table
            .insert_unique(spread(hash), (symbol, hash), |&(_, hash)| spread(hash));
        symbol
    }
}

/// The table takes its bucket from a hash's low bits and its tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
