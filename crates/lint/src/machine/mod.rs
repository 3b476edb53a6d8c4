//! The rules over machine functions.

mod indirect_implicit_value;
mod lost_at_scope_gap;
mod machine_variable_in_wrong_function;
mod unproved_location;

use crate::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &indirect_implicit_value::RULE,
    &machine_variable_in_wrong_function::RULE,
    &lost_at_scope_gap::RULE,
    &unproved_location::RULE,
];
