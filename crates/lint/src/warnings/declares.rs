//! The declares of a function, by variable.

use dbgkeep_ir::Value;
use dbgkeep_ir::debug::expression::Expression;

use crate::context::{Address, Described, Function};

/// The declares that name a place, with those of each variable together and in layout order.
pub(super) fn declares_by_variable<'m>(function: &Function<'m>) -> Vec<Described<'m>> {
    let is_placed = |it: &&Described<'m>| {
        it.record.single_value().is_some() && !it.record.is_unavailable(function.module)
    };
    let mut declares: Vec<_> = function
        .declares
        .iter()
        .filter(is_placed)
        .copied()
        .collect();
    declares.sort_by_key(Described::instance);
    declares
}

pub(super) fn is_same_variable(a: &Described<'_>, b: &Described<'_>) -> bool {
    a.instance() == b.instance()
}

impl Described<'_> {
    /// The operand of one of [`declares_by_variable`].
    pub(super) fn storage(&self) -> Value {
        self.record.values()[0]
    }

    /// The first place that the expression reaches, and what it does from there.
    pub(super) fn place(&self, function: &Function<'_>) -> (Address, Expression) {
        let mut address = function.address(self.storage());
        let expression = self.expression.without_tag_offset();
        let (offset_bytes, rest) = expression.split_leading_offset().unwrap_or((0, expression));
        address.offset_bytes = address.offset_bytes.wrapping_add(offset_bytes);
        (address, rest)
    }
}
