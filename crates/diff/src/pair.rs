//! The two sides of a transformation.

use dbgkeep_ir::{GlobalId, Module, Name};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair<T> {
    pub before: T,
    pub after: T,
}

/// The definition in `other` that has the name of `function`.
pub(crate) fn counterpart(module: &Module, function: GlobalId, other: &Module) -> Option<GlobalId> {
    let found = match module.global(function).name() {
        Name::Text(name) => other.find_global(module.text(name)),
        number => other
            .globals()
            .find(|(_, global)| global.name() == number)
            .map(|(id, _)| id),
    };
    found.filter(|&id| other.body(id).is_some())
}
