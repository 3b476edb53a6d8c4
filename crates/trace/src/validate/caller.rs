//! Compares the frame that called the stopped machine function.

use dbgkeep_dwarf::DebugInfo;

use super::plan::View;
use super::record::Hit;

pub struct WrongCaller<'r, 'a> {
    pub shown: &'r View<'a>,
    pub expected: &'r View<'a>,
}

/// A frame that is absent because of a tail call is missing, not wrong.
pub fn wrong_caller<'r, 'a>(
    info: &DebugInfo,
    tested: &'r Hit<'a>,
    reference: &'r Hit<'a>,
) -> Option<WrongCaller<'r, 'a>> {
    let depth = tested.inline_depth + 1;
    let shown = tested.stack.get(depth)?;
    let (expected, further) = reference.stack.get(depth..)?.split_first()?;
    if shown.place == expected.place || !shown.is_users() || !expected.is_users() {
        return None;
    }
    let may_be_further_up = match shown.place.function == expected.place.function {
        true => further.iter().any(|view| view.place == shown.place),
        false => {
            !reference.is_stack_whole
                || (further.iter()).any(|view| view.place.function == shown.place.function)
        }
    };
    let function = tested.stack[0].frame.function.machine_function();
    // gdb then makes up frames for the tail calls, and `up` shows one of those.
    let is_tail_called = info.is_reached_by_tail_call(function, shown.address + 1);
    (!may_be_further_up && !is_tail_called).then_some(WrongCaller { shown, expected })
}

/// Whether the reference is in a recursive call that the tested build does not make. Its loop
/// then starts on the next call's lines while the variables are still those of this one.
pub fn is_recursion_made_loop(tested: &Hit, reference: &Hit) -> bool {
    (0..=tested.inline_depth).any(|depth| {
        let caller = |hit: &Hit| hit.stack.get(depth + 1).map(|view| view.place);
        let function = tested.stack[depth].place.function;
        caller(reference).is_some_and(|place| place.function == function)
            && caller(tested).is_none_or(|place| place.function != function)
    })
}

pub fn describe(view: &View) -> String {
    let function = view.frame.function.qualified_name();
    format!("{function} line {}", view.place.line)
}
