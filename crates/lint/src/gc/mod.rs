//! The invariants of Julia's garbage collector, which tells pointers apart by address space.

mod argument_slot;
mod callee_rooted_access;
mod derived_load;
mod derived_store;
mod illegal_cast;
mod illegal_return;
mod integer_cast;
mod spaces;
mod tracked_gep;
mod unboxed_argument;

use crate::Rule;

pub(crate) use self::spaces::has_julia_layout;

pub(crate) static RULES: &[&Rule] = &[
    &argument_slot::RULE,
    &illegal_cast::RULE,
    &derived_store::RULE,
    &derived_load::RULE,
    &callee_rooted_access::RULE,
    &illegal_return::RULE,
    &tracked_gep::RULE,
    &unboxed_argument::RULE,
    &integer_cast::RULE,
];
