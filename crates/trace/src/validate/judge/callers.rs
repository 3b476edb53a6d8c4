//! Compares the frames that called the stopped machine function.

use dbgkeep_dwarf::Debugger;

use crate::validate::plan::View;
use crate::validate::record::Hit;
use crate::validate::report::Fault;

pub struct WrongCaller<'r, 'a> {
    /// The index in both stacks of the first frame that differs.
    depth: usize,
    shown: &'r View<'a>,
    /// The reference's frame at that depth, and its frame of the function that is shown. They
    /// differ where the merged calls came from inlined wrappers.
    expected: [&'r View<'a>; 2],
}

/// A frame that is absent because of a tail call is missing, not wrong.
pub fn wrong_caller<'r, 'a>(
    tested: &'r Hit<'a>,
    reference: &'r Hit<'a>,
    debugger: Debugger,
) -> Option<WrongCaller<'r, 'a>> {
    let first = tested.inline_depth + 1;
    let mut frames = tested
        .stack()
        .iter()
        .zip(reference.stack())
        .enumerate()
        .skip(first);
    let (depth, (shown, expected)) = frames.find(|(_, (a, b))| a.place != b.place)?;
    let further = &reference.stack()[depth..];
    let own_function = (further.iter()).find(|view| view.place.function == shown.place.function);
    let may_be_further_up = further.iter().any(|view| view.place == shown.place)
        || own_function.is_none() && !reference.is_stack_whole;
    // gdb then makes up frames for the tail calls, and `up` shows one of those.
    let is_tail_called = tested.stack()[first].is_tail_caller_of(&tested.stack()[first - 1]);
    // gdb gives code of line 0 the line before it. lldb says that it has none.
    let has_no_line = || {
        let row = shown.module.info.row_at(shown.address);
        depth == first && row.is_none_or(|row| row.position.line == 0)
    };
    let is_excused = !shown.is_users
        || !own_function.unwrap_or(expected).is_users
        || may_be_further_up
        || is_tail_called
        || debugger == Debugger::Lldb && has_no_line();
    (!is_excused).then_some(WrongCaller {
        depth,
        shown,
        expected: [expected, own_function.unwrap_or(expected)],
    })
}

impl<'r, 'a> WrongCaller<'r, 'a> {
    pub fn fault(self) -> Fault<'r, 'a> {
        Fault::Caller {
            up: self.depth,
            shown: self.shown,
            expected: self.expected,
        }
    }

    pub fn would_be_right_at(&self, reference: &Hit) -> bool {
        (reference.stack().iter().skip(self.depth)).any(|view| view.place == self.shown.place)
    }

    pub fn is_expected_at(&self, reference: &Hit) -> bool {
        (reference.stack().get(self.depth)).is_some_and(|it| it.place == self.expected[0].place)
    }
}

/// Whether the reference is in a recursive call that the tested build does not make. Its loop
/// then starts on the next call's lines while the variables are still those of this one.
pub fn is_recursion_made_loop(tested: &Hit, reference: &Hit) -> bool {
    (0..=tested.inline_depth).any(|depth| {
        let caller = |hit: &Hit| hit.stack().get(depth + 1).map(|view| view.place);
        let function = tested.stack()[depth].place.function;
        caller(reference).is_some_and(|place| place.function == function)
            && caller(tested).is_none_or(|place| place.function != function)
    })
}
