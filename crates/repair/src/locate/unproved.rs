//! The compiler's locations that a user would only meet because of the repair. They need a proof, like ours.

use dbgkeep_dwarf::edit::{Expression, LocationList, Variable};

use super::list;
use super::views::{Views, view_at};
use crate::analysis::Analysis;
use crate::expression;
use crate::ids::InstructionId;

/// The instructions at which all of a variable's location is proved, in order.
#[derive(Default)]
pub struct Proved {
    pub before: Vec<InstructionId>,
    pub during_call: Vec<InstructionId>,
}

/// Whether a variable is at one address throughout. Only a lost store can make that wrong, whereas
/// a register or a spill slot can be ahead of the source or behind it between the compiler's own stops.
pub fn has_fixed_home(analysis: &Analysis, variable: &Variable) -> bool {
    matches!(&variable.locations[..], [(range, location)]
        if *range == analysis.code.range && !expression::has_implicit_piece(&location.bytes))
}

/// The compiler's list without them, except at the instructions in `proved`. Both lists of instructions are in order.
pub fn without(
    analysis: &Analysis,
    variable: &Variable,
    views: &Views,
    is_reassigned: bool,
    new_stops: &[InstructionId],
    proved: &[InstructionId],
) -> LocationList {
    let (code, mut cuts) = (analysis.code, LocationList::new());
    // Our call sites make entry values readable that were not. The compiler can keep one past an assignment.
    let doubts_entry_values = is_reassigned || !analysis.function.describes_calls;
    for (range, location) in &variable.locations {
        let is_doubtful_entry_value = doubts_entry_values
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
        if is_doubtful_entry_value {
            code.instructions_at(range).for_each(|id| cut(id, 0));
        } else {
            // What looks like a home may be a spill slot, which only the source's view of the variable tells.
            let is_home = |id| {
                has_fixed_home(analysis, variable)
                    && (!expression::is_on_stack(&location.bytes) || view_at(views, id).is_some())
            };
            let address = |id: &InstructionId| code.instructions[*id].address();
            let later = &new_stops[new_stops.partition_point(|it| address(it) < range.start)..];
            let inside = later.iter().take_while(|it| address(it) < range.end);
            for &id in inside.filter(|&&it| !is_home(it)) {
                // The last byte of a call speaks for a calling frame, which is no new stop.
                cut(id, u64::from(code.instructions[id].is_call()));
            }
        }
    }
    list::overlay(analysis, &variable.locations, cuts)
}
