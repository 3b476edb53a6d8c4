//! Globals and a function's `static` variables, which are described by a global and have no debug records.

use dbgkeep_ir::{Field, GlobalId, MdId, Module, Node, Symbol};

/// A variable, or a part of one, and the global that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Static<'m> {
    pub global: GlobalId,
    pub variable: Node<'m>,
    pub expression: Option<MdId>,
}

pub(crate) fn statics_in(module: &Module, global: GlobalId) -> impl Iterator<Item = Static<'_>> {
    let attached = (module.global(global).attachments.iter()).filter(|it| it.kind == Symbol::DBG);
    attached.filter_map(move |attached| {
        let pair = module.node(attached.node);
        Some(Static {
            global,
            variable: pair.child(Field::Var)?,
            expression: pair.child(Field::Expr).map(Node::id),
        })
    })
}
