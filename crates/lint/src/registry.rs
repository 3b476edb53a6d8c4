//! The list of all rules.

use crate::machine;
use crate::rule::Rule;
use crate::{errors, gc, warnings};

/// Every rule. Fixes are applied in this order.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    let groups = [errors::RULES, warnings::RULES, gc::RULES, machine::RULES];
    groups.into_iter().flatten().copied()
}

/// The rule with this name.
pub fn find_rule(name: &str) -> Option<&'static Rule> {
    rules().find(|rule| rule.name() == name)
}
