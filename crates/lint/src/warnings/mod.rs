//! The faults that LLVM accepts, and that a debugger then shows.
//!
//! Each rule fires only on evidence that the debugger will be wrong. Where the IR could also be
//! what a correct compiler meant, it is silent.

mod address_as_value;
mod bad_basic_type;
mod bad_dwarf_version;
mod bare_tag_offset;
mod declare_in_inner_scope;
mod declare_in_narrow_scope;
mod declares;
mod disconnected_global;
mod extra_deref;
mod function_without_locations;
mod function_without_subprogram;
mod impossible_layout;
mod located_prologue;
mod location_outside_file;
mod method_without_declaration;
mod missing_name;
mod missing_type;
mod overlapping_declares;
mod pointer_declared_on_target;
mod prologue;
mod redeclare;
mod scope_gaps;
mod slot_too_small;
mod source_files;
mod stale_parameter;
mod storage;
mod type_contradicts_storage;
mod unnumbered_parameter;
mod unsplittable_fragment;
mod unusable_expression;
mod unusable_scope;
mod value_read_as_address;
mod value_too_small;
mod variables_not_emitted;
mod wrong_element;
mod wrong_tag_offset;

use crate::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &bad_dwarf_version::RULE,
    &variables_not_emitted::RULE,
    &function_without_subprogram::RULE,
    &function_without_locations::RULE,
    &disconnected_global::RULE,
    &unusable_scope::RULE,
    &unusable_expression::RULE,
    &extra_deref::RULE,
    &value_read_as_address::RULE,
    &address_as_value::RULE,
    &pointer_declared_on_target::RULE,
    &bare_tag_offset::RULE,
    &wrong_tag_offset::RULE,
    &stale_parameter::RULE,
    &declare_in_narrow_scope::RULE,
    &declare_in_inner_scope::RULE,
    &located_prologue::RULE,
    &unnumbered_parameter::RULE,
    &overlapping_declares::RULE,
    &unsplittable_fragment::RULE,
    &value_too_small::RULE,
    &slot_too_small::RULE,
    &type_contradicts_storage::RULE,
    &missing_type::RULE,
    &missing_name::RULE,
    &bad_basic_type::RULE,
    &wrong_element::RULE,
    &impossible_layout::RULE,
    &location_outside_file::RULE,
    &method_without_declaration::RULE,
];
