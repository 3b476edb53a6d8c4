//! The compiler's locations that a user would only meet because of the repair. They need a proof, like ours.

use dbgkeep_dwarf::edit::{Expression, LocationList, Variable};

use super::list;
use crate::analysis::Analysis;
use crate::expression;
use crate::ids::InstructionId;

/// Between the compiler's own stops, a register can be ahead of the source or behind it. A variable in
/// memory is left to the search for stale bytes.
pub fn needs_proof_at_new_stop(location: &Expression) -> bool {
    expression::has_implicit_piece(&location.bytes)
}

/// The compiler's list without them, except at the instructions in `proved`. Both lists of instructions are in order.
pub fn without(
    analysis: &Analysis,
    variable: &Variable,
    new_stops: &[InstructionId],
    proved: &[InstructionId],
) -> LocationList {
    let (code, mut cuts) = (analysis.code, LocationList::new());
    for (range, location) in &variable.locations {
        // Where the compiler describes no calls, its entry values become readable only through our
        // call sites. It can keep one past an assignment.
        let is_new_entry_value = !analysis.function.describes_calls
            && expression::entry_registers(&location.bytes)
                .next()
                .is_some();
        let mut cut = |id: InstructionId, spared_bytes: u64| {
            let instruction = &code.instructions[id];
            if proved.binary_search(&id).is_err() {
                let range = instruction.address()..instruction.end() - spared_bytes;
                list::push(&mut cuts, range, Expression::default());
            }
        };
        if is_new_entry_value {
            code.instructions_at(range).for_each(|id| cut(id, 0));
        } else if needs_proof_at_new_stop(location) {
            let address = |id: &InstructionId| code.instructions[*id].address();
            let later = &new_stops[new_stops.partition_point(|it| address(it) < range.start)..];
            for &id in later.iter().take_while(|it| address(it) < range.end) {
                // The last byte of a call speaks for a calling frame, which is no new stop.
                cut(id, u64::from(code.instructions[id].is_call()));
            }
        }
    }
    list::overlay(analysis, &variable.locations, cuts)
}
