//! The faults that LLVM accepts, and that a debugger then shows.
//!
//! Each rule fires only on evidence that the debugger will be wrong. Where the IR could also be
//! what a correct compiler meant, it is silent.

mod bare_tag_offset;
mod declare_in_narrow_scope;
mod declares;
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

use crate::Rule;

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
