//! The faults for which LLVM 22 rejects a module or strips its debug info.

mod atom_without_key_instructions;
mod bad_checksum;
mod bad_version_flag;
mod call_without_location;
mod common;
mod conflicting_fields;
mod declaration_as_scope;
mod duplicate_argument_number;
mod entry_value_in_ir;
mod foreign_retained_node;
mod fragment_outside_variable;
mod invalid_attachment;
mod invalid_expression;
mod invalid_field;
mod invalid_named_metadata;
mod invalid_tag;
mod location_in_wrong_function;
mod malformed_record;
mod misplaced_assign_id;
mod misplaced_location;
mod missing_distinct;
mod missing_field;
mod scope_cycle;
mod shared_subprogram;
mod unknown_name;
mod unlisted_compile_unit;
mod variable_in_wrong_function;

use crate::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &bad_version_flag::RULE,
    &invalid_named_metadata::RULE,
    &missing_distinct::RULE,
    &missing_field::RULE,
    &unlisted_compile_unit::RULE,
    &invalid_field::RULE,
    &invalid_tag::RULE,
    &unknown_name::RULE,
    &conflicting_fields::RULE,
    &bad_checksum::RULE,
    &declaration_as_scope::RULE,
    &scope_cycle::RULE,
    &invalid_attachment::RULE,
    &shared_subprogram::RULE,
    &location_in_wrong_function::RULE,
    &variable_in_wrong_function::RULE,
    &foreign_retained_node::RULE,
    &call_without_location::RULE,
    &misplaced_location::RULE,
    &atom_without_key_instructions::RULE,
    &malformed_record::RULE,
    &invalid_expression::RULE,
    &fragment_outside_variable::RULE,
    &entry_value_in_ir::RULE,
    &duplicate_argument_number::RULE,
    &misplaced_assign_id::RULE,
];
