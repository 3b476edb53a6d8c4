//! What the rules ask about the variable of every record. A variable has many records, so it is remembered.

use dbgkeep_ir::{Id, MdId, NodeKind};

use super::{Context, Sort};

#[derive(Clone, Copy)]
pub(super) struct VariableFacts {
    pub size_bits: Option<u64>,
    pub is_float: bool,
    pub is_named: bool,
}

/// The variables that one thread met last, each in the place that its id gives.
pub(crate) struct VariableMemo(Box<[Option<(MdId, VariableFacts)>]>);

impl VariableMemo {
    const PLACES: usize = 512;

    pub fn new() -> Self {
        Self(vec![None; Self::PLACES].into())
    }

    /// `None` unless the node is a local variable.
    #[inline]
    pub(super) fn facts(&mut self, cx: &Context<'_>, id: MdId) -> Option<VariableFacts> {
        let place = &mut self.0[id.index() % Self::PLACES];
        if place.is_none_or(|(known, _)| known != id) {
            let variable = cx
                .is(id, NodeKind::LocalVariable)
                .then(|| cx.module.node(id))?;
            let size_bits = cx.size_bits(variable);
            let is_number = cx
                .type_of(variable)
                .is_some_and(|ty| ty.kind() == NodeKind::BasicType);
            let facts = VariableFacts {
                size_bits,
                is_float: is_number && cx.typed(variable).is_some_and(|it| it.sort == Sort::Float),
                is_named: variable.name().is_some_and(|name| !name.is_empty()),
            };
            *place = Some((id, facts));
        }
        place.map(|(_, facts)| facts)
    }
}
