//! The two sides of a transformation.

use dbgkeep_ir::{Body, GlobalId, Module, Name, Op};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair<T> {
    pub before: T,
    pub after: T,
}

/// The definition in `other` that has the name of `function`. The inliner empties a function some passes before it deletes it.
pub(crate) fn counterpart(module: &Module, function: GlobalId, other: &Module) -> Option<GlobalId> {
    let found = match module.global(function).name() {
        Name::Text(name) => other.find_global(module.text(name)),
        number => other
            .globals()
            .find(|(_, global)| global.name() == number)
            .map(|(id, _)| id),
    };
    let is_empty = |body: &Body| body.insts().all(|inst| body[inst].op == Op::Unreachable);
    found.filter(|&id| {
        other
            .body(id)
            .is_some_and(|body| !is_empty(body) || module.body(function).is_some_and(is_empty))
    })
}
