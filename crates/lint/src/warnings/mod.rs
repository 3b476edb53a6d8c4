//! The faults that LLVM accepts, and that a debugger then shows.
//!
//! Each rule fires only on evidence that the debugger will be wrong. Where the IR could also be
//! what a correct compiler meant, it is silent.

mod bare_tag_offset;
mod declare_in_narrow_scope;
mod extra_deref;
mod location_outside_file;
mod method_without_declaration;
mod overlapping_declares;
mod redeclare;
mod scope_gaps;
mod slot_too_small;
mod source_files;
mod stale_parameter;
mod unsplittable_fragment;
mod value_read_as_address;
mod value_too_small;

use dbgkeep_ir::Value;
use dbgkeep_ir::debug::expression::Expression;

use crate::Rule;
use crate::context::{Address, Described, Function};

pub(crate) static RULES: &[&Rule] = &[
    &extra_deref::RULE,
    &value_read_as_address::RULE,
    &bare_tag_offset::RULE,
    &stale_parameter::RULE,
    &declare_in_narrow_scope::RULE,
    &overlapping_declares::RULE,
    &unsplittable_fragment::RULE,
    &value_too_small::RULE,
    &slot_too_small::RULE,
    &location_outside_file::RULE,
    &method_without_declaration::RULE,
];

/// The declares that name a place, with those of each variable together and in layout order.
fn declares_by_variable<'m>(function: &Function<'m>) -> Vec<Described<'m>> {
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

fn is_same_variable(a: &Described<'_>, b: &Described<'_>) -> bool {
    a.instance() == b.instance()
}

impl Described<'_> {
    /// The operand of one of [`declares_by_variable`].
    fn storage(&self) -> Value {
        self.record.values()[0]
    }

    /// The first place that the expression reaches, and what it does from there.
    fn place(&self, function: &Function<'_>) -> (Address, Expression) {
        let mut address = function.address(self.storage());
        let expression = self.expression.without_tag_offset();
        let (offset_bytes, rest) = expression.split_leading_offset().unwrap_or((0, expression));
        address.offset_bytes = address.offset_bytes.wrapping_add(offset_bytes);
        (address, rest)
    }
}
