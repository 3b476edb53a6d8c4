//! The second entries of call sites, which are for code that is inlined in the callee.
//!
//! There gdb evaluates a call site's value in the callee's frame, and lldb in the caller's. A value
//! that reads the caller's frame is therefore written twice, and the program counter chooses. The
//! callee finds the caller's slots above its own, and its registers where the prologue saved them.

use dbgkeep_dwarf::edit::{Argument, Expression, Function};
use gimli::Operation;
use gimli::constants::*;
use hashbrown::HashMap;

use crate::expression::operations;
use crate::locate::FunctionRepair;
use crate::machine::{PROGRAM_COUNTER, Saved};

/// Adds to each call's arguments the second entries that can be written.
pub fn supply(all: &mut [(&Function, &mut FunctionRepair)]) {
    let callees: HashMap<_, _> = (all.iter())
        .map(|(function, repair)| {
            (
                function.code.start,
                (*function, repair.saved_registers.clone()),
            )
        })
        .collect();
    for (caller, repair) in all {
        for call in &mut repair.calls {
            let callee = call.callee_start.and_then(|start| callees.get(&start));
            let saved = callee.map_or(&[][..], |it| &it.1);
            // A linker that drops or folds the callee's section would zero its address.
            let callee = callee.map(|it| it.0).filter(|it| {
                it.code.start != caller.code.start
                    && it.code.start.section == caller.code.start.section
            });
            for second in std::mem::take(&mut call.for_inlined_code) {
                let Argument { register, value } = second.argument;
                let value = match seen_from_callee(&second.uncorrected, saved, call.frame_bytes) {
                    Some(other) if other == value => Some(value),
                    other => (other.zip(callee))
                        .and_then(|(other, callee)| by_frame(callee, &other, &value)),
                };
                call.site
                    .arguments
                    .extend(value.map(|value| Argument { register, value }));
            }
        }
    }
}

/// `frame_bytes` is how far the caller's canonical frame address is above the callee's.
fn seen_from_callee(
    value: &Expression,
    saved: &[(u8, Saved)],
    frame_bytes: Option<i64>,
) -> Option<Expression> {
    let (mut out, mut start, mut has_branch) = (Expression::default(), 0, false);
    for operation in operations(&value.bytes) {
        let (operation, end) = operation?;
        let own = value.slice(std::mem::replace(&mut start, end)..end);
        match operation {
            Operation::RegisterOffset {
                register, offset, ..
            } => match saved.iter().find(|it| u16::from(it.0) == register.0)?.1 {
                Saved::Untouched => out.append(&own),
                Saved::At(slot) => {
                    let out = out.op(DW_OP_call_frame_cfa).constant(slot).op(DW_OP_plus);
                    out.op(DW_OP_deref).constant(offset).op(DW_OP_plus)
                }
            },
            Operation::CallFrameCFA => out.append(&own).constant(frame_bytes?).op(DW_OP_plus),
            Operation::EntryValue { .. } => return None,
            _ => out.append(&own),
        };
        has_branch |= matches!(operation, Operation::Bra { .. });
    }
    // A branch counts the bytes that it skips.
    (!has_branch || out == *value).then_some(out)
}

fn by_frame(
    callee: &Function,
    in_callee: &Expression,
    in_caller: &Expression,
) -> Option<Expression> {
    let distance = |to: &Expression| i16::try_from(to.bytes.len()).ok().map(i16::to_le_bytes);
    let (mut out, mut in_caller) = (Expression::default(), in_caller.clone());
    in_caller.op(DW_OP_skip).bytes.extend(distance(in_callee)?);
    out.op(DwOp(DW_OP_breg0.0 + PROGRAM_COUNTER)).signed(0);
    out.address(callee.code.start).op(DW_OP_minus);
    // After a last call that never returns, the program counter is at the callee's end.
    out.op(DW_OP_dup).constant(0).op(DW_OP_ge).op(DW_OP_swap);
    out.constant((callee.code.end - callee.code.start) as i64)
        .op(DW_OP_le)
        .op(DW_OP_and);
    out.op(DW_OP_bra).bytes.extend(distance(&in_caller)?);
    out.append(&in_caller).append(in_callee);
    Some(out)
}
