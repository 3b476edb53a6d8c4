//! Symbolic values, shared by the source, the machine code and the formulas that join them.
//!
//! Terms are interned and kept in a normal form, so two that are equal are the same value. A term
//! has a width of 1 to 64 bits; a floating-point number is its bits.

mod bdd;
mod counted;
mod fold;
mod print;
mod prove;
mod simplify;
mod table;
#[cfg(test)]
mod tests;

pub use counted::CountedTest;
pub use table::{Kind, Leaf, LoopSet, MAX_SIZE, Operator, Term, Terms, inverse, mask, signed};
