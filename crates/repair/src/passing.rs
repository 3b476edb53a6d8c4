//! The register numbers under which call sites describe arguments.
//!
//! An entry value names a register only to find the call site's entry of the same number. So a
//! register that carries no arguments can stand for something else, in gdb and in lldb.

use std::collections::BTreeSet;
use std::ops::Range;

use dbgkeep_dwarf::edit::{CallSite, EntryId, Function};

use crate::expression;
use crate::machine::argument_registers;

/// `xmm16` and up stand for removed arguments. Only gdb reads GCC's `DW_OP_GNU_parameter_ref`.
const REMOVED: Range<u8> = 67..83;
/// In inlined code gdb evaluates a call site's value in the callee's frame, not the caller's. So
/// such code asks for a second entry, which gives the same in both frames (see `inlined_entries`).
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

/// The parameters by which the compiler passes on an ordinary entry value from inlined code, where gdb misreads it.
pub fn read_in_wrong_frame(function: &Function) -> BTreeSet<EntryId> {
    let inlined = function
        .scopes
        .values()
        .iter()
        .filter(|it| it.inlined.is_some());
    let mut ranges: Vec<_> = inlined.flat_map(|it| it.ranges.clone()).collect();
    ranges.sort_by_key(|it| it.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        kept.end = if joins {
            kept.end.max(next.end)
        } else {
            kept.end
        };
        joins
    });
    // A site's address is behind its call, or that of its jump.
    let is_inlined = |site: &&CallSite| {
        let is_before = |start| {
            start < site.return_address || site.is_tail_call && start == site.return_address
        };
        let latest = ranges[..ranges.partition_point(|it| is_before(it.start))].last();
        latest.is_some_and(|it| site.return_address <= it.end)
    };
    let parameters = function
        .call_sites
        .iter()
        .filter(is_inlined)
        .flat_map(|it| &it.parameters);
    let misread = parameters.filter(|it| expression::entry_registers(&it.value).next().is_some());
    misread.map(|it| it.entry).collect()
}

/// Whether only call sites in the function's own object can have an entry of this number.
pub fn is_private_to_object(number: u8, is_local_function: bool) -> bool {
    let is_removed = REMOVED
        .into_iter()
        .any(|it| it == number || for_inlined_code(it) == Some(number));
    is_removed || is_local_function && is_for_inlined_code(number)
}
