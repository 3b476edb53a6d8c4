//! Traps in expressions that LLVM accepts.

use dbgkeep_ir::debug::expression::{Expression, Meaning, Op, Usage};

use super::steps::Trace;

pub fn notes(expression: &Expression, trace: &Trace) -> Vec<String> {
    if !expression.is_valid() {
        return Vec::new();
    }
    if let Some(op) = trace.starved {
        return vec![format!(
            "LLVM accepts this, but `{op}` finds too few values on the stack, \
             so a debugger will show an error"
        )];
    }
    let is_address = expression.meaning(Usage::Value) == Meaning::Address;
    let mixes_bits = expression.check_splittable().is_err();
    let has = |wanted: Op| expression.ops().any(|op| op == wanted);
    let would_end_in_deref = expression.without_tag_offset().ends_in_deref();
    let traps = [
        (
            is_address && would_end_in_deref && !expression.ends_in_deref(),
            "in a #dbg_value the tag offset after `DW_OP_deref` costs one load more than \
             the same expression without it; to avoid that, put the tag offset first",
        ),
        (
            is_address && !would_end_in_deref && !has(Op::Xderef),
            "in a #dbg_value the debugger will read memory at the result; \
             if the result is the value itself, end with `DW_OP_stack_value`",
        ),
        (
            expression.tag_offset().is_some() && !expression.is_complex(),
            "in a #dbg_value on a stack slot, LLVM's back end takes this tag offset to mean \
             a memory location, and the debugger shows the slot's contents, not its address",
        ),
        (
            expression.fragment().is_some() && expression.is_implicit() && mixes_bits,
            "this is a fragment of a value that cannot be split; \
             if a pass cut it from the whole, the debugger will show wrong bits",
        ),
        (
            expression.is_entry_value(),
            "a debugger can read an entry value only if the caller describes that argument \
             at the call site",
        ),
    ];
    traps
        .into_iter()
        .filter(|&(applies, _)| applies)
        .map(|(_, note)| note.into())
        .collect()
}
