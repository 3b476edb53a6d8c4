//! The names of globals and structs.

use crate::Symbol;

/// The name of a global or a struct: `@main`, or `@0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Text(Symbol),
    Number(u32),
}
