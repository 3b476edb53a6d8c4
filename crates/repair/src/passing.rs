//! The register numbers under which call sites describe arguments.
//!
//! An entry value names a register only to find the call site's entry of the same number. So a
//! register that carries no arguments can stand for something else, in gdb and in lldb.

use std::ops::Range;

use dbgkeep_dwarf::edit::{CallParameter, CallSite, Function};

use crate::expression;
use crate::machine::argument_registers;

/// `xmm16` and up stand for removed arguments. Only gdb reads GCC's `DW_OP_GNU_parameter_ref`.
const REMOVED: Range<u8> = 67..83;
/// In inlined code gdb evaluates a call site's value in the callee's frame, not the caller's. So
/// such code asks for a second entry, which a call site has only if both frames give the same.
/// Those entries have numbers that no register has.
const FOR_INLINED_CODE: Range<u8> = 83..113;

pub fn numbers_for_removed_arguments() -> Range<u8> {
    REMOVED
}

fn described() -> impl Iterator<Item = u8> {
    argument_registers().chain(REMOVED)
}

pub fn has_entry_value(number: u8) -> bool {
    described().any(|it| it == number)
}

pub fn for_inlined_code(number: u8) -> Option<u8> {
    Some(
        described()
            .zip(FOR_INLINED_CODE)
            .find(|it| it.0 == number)?
            .1,
    )
}

pub fn is_for_inlined_code(number: u8) -> bool {
    FOR_INLINED_CODE.contains(&number)
}

/// Whether the compiler passes on an ordinary entry value from inlined code, where gdb misreads it.
pub fn is_read_in_wrong_frame(
    function: &Function,
    site: &CallSite,
    parameter: &CallParameter,
) -> bool {
    let inlined = function
        .scopes
        .values()
        .iter()
        .filter(|it| it.inlined.is_some());
    // A site's address is behind its call, or that of its jump.
    let holds_site = |range: &Range<_>| {
        (range.start < site.return_address && site.return_address <= range.end)
            || (site.is_tail_call && range.start == site.return_address)
    };
    expression::entry_registers(&parameter.value)
        .next()
        .is_some()
        && inlined.flat_map(|it| &it.ranges).any(holds_site)
}

/// Whether only call sites in the function's own object can have an entry of this number.
pub fn is_private_to_object(number: u8, is_local_function: bool) -> bool {
    let is_removed = REMOVED
        .into_iter()
        .any(|it| it == number || for_inlined_code(it) == Some(number));
    is_removed || is_local_function && is_for_inlined_code(number)
}
