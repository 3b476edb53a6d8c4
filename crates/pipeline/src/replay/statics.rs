//! A function's `static` variables, which are described by a global and have no debug records.

use dbgkeep_ir::{Field, GlobalId, Module, Node, Symbol};

/// The `DIGlobalVariable` of each variable that a function declares and this global holds.
pub(crate) fn statics_in(module: &Module, global: GlobalId) -> impl Iterator<Item = Node<'_>> {
    (module.global(global).attachments.iter())
        .filter(|attached| attached.kind == Symbol::DBG)
        .filter_map(|attached| module.node(attached.node).child(Field::Var))
        .filter(|variable| variable.subprogram().is_some())
}
