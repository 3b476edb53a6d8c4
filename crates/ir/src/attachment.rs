//! Metadata that is attached to an instruction or a global, and the kinds that have a fixed symbol.

use crate::{MdId, Symbol};

/// `!tbaa !5` on an instruction or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub kind: Symbol,
    pub node: MdId,
}

impl Symbol {
    /// The attachment kind `dbg`.
    pub const DBG: Symbol = Symbol::at(0);
    /// The attachment kind `DIAssignID`.
    pub const ASSIGN_ID: Symbol = Symbol::at(1);
}
