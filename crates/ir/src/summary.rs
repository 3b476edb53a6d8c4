//! The ThinLTO summary (`^0 = module: (path: "a.o", ...)`), a tree that no pass looks into.

use crate::Symbol;

#[derive(Clone, Debug)]
pub(crate) struct SummaryEntry {
    pub number: u32,
    pub value: SummaryValue,
}

#[derive(Clone, Debug)]
pub(crate) enum SummaryValue {
    /// A keyword or a number.
    Word(Symbol),
    Text(Symbol),
    /// `^3`, perhaps after `readonly` or `writeonly`.
    Reference(Option<Symbol>, u32),
    Labelled(Symbol, Box<SummaryValue>),
    List(Vec<SummaryValue>),
    /// `[0, 7]`.
    Range(Vec<SummaryValue>),
}
